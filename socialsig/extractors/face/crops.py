"""Square regions of a picture, their crops, and evening out the light on a crop."""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.head import OUTER_EYE_CORNERS, Landmarks

Image = NDArray[np.uint8]

# Grey levels of a crop's brightest part, from which it is left alone, and up to which it is wholly brightened.
_LIT_LEVEL = 96
_DARK_LEVEL = 48
_BRIGHTEST_LEVEL = 200
_MOST_GAIN = 12
_BLACK_SHARE = 0.7
_BLUR_PIXELS = 0.7
_MEAN_LEVEL = 128
_SPREAD_LEVELS = 55
_NOISE_LEVELS = 2


@dataclass(frozen=True)
class Region:
    """A square by its centre and side in pixels, turned clockwise by `angle` radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    MARGIN: ClassVar[float] = 1.5
    """The mesh was trained on crops this many times the size of the face."""

    @classmethod
    def around(cls, landmarks: Landmarks) -> "Region":
        """The crop in which the mesh expects this face."""
        across = np.diff(landmarks[OUTER_EYE_CORNERS], axis=0)[0]
        angle = math.atan2(across[1], across[0])
        upright = landmarks[:, :2] @ rotation(angle)
        low, high = upright.min(axis=0), upright.max(axis=0)
        x, y = rotation(angle) @ (low + high) / 2
        return cls(float(x), float(y), cls.MARGIN * float(max(high - low)), angle)

    def distance(self, other: "Region") -> float:
        """Between the centres, as a share of the larger side."""
        return math.hypot(self.x - other.x, self.y - other.y) / max(self.side, other.side)

    def mismatch(self, other: "Region") -> float:
        """The largest of the differences in place, size and angle; 0 for the same region."""
        turn = abs(math.remainder(self.angle - other.angle, math.tau))
        return max(self.distance(other), abs(math.log(self.side / other.side)) / 2, turn / 3)

    def same_face(self, other: "Region") -> bool:
        return self.distance(other) < 0.28

    def to_image(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Points given from 0 to 1 within the region, in pixels of the picture."""
        return np.asarray((points - 0.5) * self.side @ rotation(self.angle).T + (self.x, self.y))

    def from_image(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.asarray((points - (self.x, self.y)) @ rotation(self.angle) / self.side + 0.5)

    def crop(self, image: Image, size: int, *, extend: bool = False) -> Image:
        """The region as `size` by `size` pixels. Outside the picture it is black, or `extend`s the picture's edge."""
        import cv2

        reach = self.side / 2 * (abs(math.cos(self.angle)) + abs(math.sin(self.angle))) + 2
        left, top = max(0, int(self.x - reach)), max(0, int(self.y - reach))
        part = image[top : max(0, int(self.y + reach)), left : max(0, int(self.x + reach))]
        shrink = 1
        # Halving first averages the pixels that interpolation would skip.
        while self.side / shrink >= 2 * size and min(part.shape[:2]) >= 2:
            height, width = part.shape[0] // 2, part.shape[1] // 2
            part = np.asarray(
                cv2.resize(part[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
            )
            shrink *= 2
        if not part.size:
            return np.zeros((size, size, 3), np.uint8)
        first_pixel = (self.to_image(np.full(2, 0.5 / size)) - (left, top)) / shrink - 0.5
        to_part = np.column_stack([rotation(self.angle) * self.side / size / shrink, first_pixel])
        flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
        return np.asarray(cv2.warpAffine(part, to_part, (size, size), flags=flags, borderMode=border))


def whole(image: Image) -> Region:
    height, width = image.shape[:2]
    return Region(width / 2, height / 2, max(width, height))


def other_scales(image: Image) -> list[Region]:
    """Where to find what the detector misses in the whole picture: a wide view for close-ups, tiles for small faces."""
    height, width = image.shape[:2]
    wide = Region(width / 2, height / 2, 2 * max(width, height))
    side = max(0.4 * max(width, height), 256)
    if side > 0.7 * max(width, height):
        return [wide]

    def centres(length: int) -> list[float]:
        count = math.ceil((length - side) / (0.85 * side)) + 1
        return np.linspace(side / 2, length - side / 2, count).tolist() if count > 1 else [length / 2]

    return [wide, *(Region(x, y, side) for y in centres(height) for x in centres(width))]


def thumbnail(image: Image, width: int, height: int) -> Image:
    import cv2

    sampled = cv2.resize(image, (4 * width, 4 * height), interpolation=cv2.INTER_LINEAR)
    return np.asarray(cv2.resize(sampled, (width, height), interpolation=cv2.INTER_AREA))


def change(before: Image, after: Image) -> float:
    """How much two thumbnails differ, against their own contrast: about 1 for unrelated pictures."""
    import cv2

    contrast = sum(float(np.abs(one - np.array(cv2.mean(one)[:3])).sum()) for one in (before, after)) / 2
    return float(cv2.norm(before, after, cv2.NORM_L1) / (1.4 * contrast + 4 * before.size))


def rotation(angle: float) -> NDArray[np.float64]:
    return np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])


def brightened(crop: Image) -> tuple[Image, float]:
    """The crop brightened, and its darkness from 0 to 1. The effect sets in gradually, so a mesh does not flicker.

    Without it, small faces in poor light are lost far more often for some people than others.
    """
    import cv2

    levels = np.sort(crop[::3, ::3], axis=None, kind="stable")
    low, high = (float(level) for level in levels[[len(levels) // 500, -1 - len(levels) // 500]])
    darkness = min(1.0, (_LIT_LEVEL - high) / (_LIT_LEVEL - _DARK_LEVEL))
    if darkness <= 0:
        return crop, 0.0
    gain = min(_MOST_GAIN, _BRIGHTEST_LEVEL / max(high - _BLACK_SHARE * low, 1))
    # Gain lifts the camera's noise too, which the blur takes down again.
    lifted = gain * (cv2.GaussianBlur(crop.astype(np.float32), (0, 0), _BLUR_PIXELS) - _BLACK_SHARE * low)
    return (darkness * lifted + (1 - darkness) * crop).clip(0, 255).astype(np.uint8), darkness


def balanced(crop: Image) -> Image:
    """The crop with the same mean and spread in each colour channel, which takes out a colour cast and the exposure."""
    pixels = crop.astype(np.float32)
    standard = (pixels - pixels.mean(axis=(0, 1))) / (pixels.std(axis=(0, 1)) + _NOISE_LEVELS)
    return np.asarray((_MEAN_LEVEL + _SPREAD_LEVELS * standard).clip(0, 255), np.uint8)
