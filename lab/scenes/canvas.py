"""Soft-edged painting in centimetres, with x to the right and y down."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Points = NDArray[np.float64]
SUPERSAMPLING = 3


@dataclass(frozen=True)
class Canvas:
    pixels: NDArray[np.float32]
    """RGBA from 0 to 255 with premultiplied alpha, shape (height, width, 4)."""
    origin: tuple[float, float]
    """Where the top left corner lies."""
    scale: float
    """Pixels to the centimetre."""

    @classmethod
    def blank(cls, left: float, top: float, right: float, bottom: float, scale: float) -> "Canvas":
        shape = (round((bottom - top) * scale), round((right - left) * scale), 4)
        return cls(np.zeros(shape, np.float32), (left, top), scale)

    def copy(self) -> "Canvas":
        return replace(self, pixels=self.pixels.copy())

    def grid(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The x and y of each pixel."""
        places = np.indices(self.pixels.shape[:2], dtype=np.float32)
        rows, columns = places[0], places[1]
        return columns / self.scale + self.origin[0], rows / self.scale + self.origin[1]

    def fill(
        self, shape: Points, colour: ArrayLike, *, opacity: float = 1.0, blur: float = 0.0, inside: Points | None = None
    ) -> None:
        """Paint a polygon, with its edge blurred by `blur` centimetres and cut to the polygon `inside`."""
        corners = (shape - self.origin) * self.scale
        margin = 2.5 * blur * self.scale + 2
        left, top = np.maximum(corners.min(axis=0) - margin, 0).astype(int)
        right, bottom = np.minimum(corners.max(axis=0) + margin, self.pixels.shape[1::-1]).astype(int)
        if right <= left or bottom <= top:
            return
        box = (left, top, right - left, bottom - top)
        mask = self._mask(shape, *box)
        if blur:
            mask = cv2.GaussianBlur(mask, (0, 0), blur * self.scale)
        if inside is not None:
            mask *= self._mask(inside, *box)
        region = self.pixels[top:bottom, left:right]
        region += (np.append(colour, 255).astype(np.float32) - region) * (mask * opacity)[..., None]

    def _mask(self, shape: Points, left: int, top: int, width: int, height: int) -> NDArray[np.float32]:
        fine = np.zeros((height * SUPERSAMPLING, width * SUPERSAMPLING), np.uint8)
        corners = ((shape - self.origin) * self.scale - (left, top) + 0.5) * SUPERSAMPLING - 0.5
        cv2.fillPoly(fine, [np.round(corners * 16).astype(np.int32)], 255, shift=4)
        return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def ellipse(x: float, y: float, half_width: float, half_height: float) -> Points:
    angles = np.linspace(0, 2 * np.pi, 40, endpoint=False)
    return np.column_stack([x + half_width * np.cos(angles), y + half_height * np.sin(angles)])


def rectangle(left: float, top: float, right: float, bottom: float) -> Points:
    return np.array([(left, top), (right, top), (right, bottom), (left, bottom)], float)


def curve(*points: tuple[float, float], closed: bool = False) -> Points:
    """A Catmull-Rom spline through `points`. Give a point twice for a corner."""
    padded = np.array([points[-1], *points, *points[:2]] if closed else [points[0], *points, points[-1]], float)
    t = np.linspace(0, 1, 8, endpoint=False)[:, None]
    a, b, c, d = (padded[shift : len(padded) - 3 + shift, None] for shift in range(4))
    line = b + t * (c - a + t * (2 * a - 5 * b + 4 * c - d + t * (3 * (b - c) + d - a))) / 2
    return np.vstack([line.reshape(-1, 2), padded[-2]])


def symmetric(*half: tuple[float, float]) -> Points:
    """A closed curve from its right half, which starts and ends at x = 0."""
    return curve(*half, *((-x, y) for x, y in half[-2:0:-1]), closed=True)


def between(upper: Points, lower: Points) -> Points:
    """The polygon between two lines that run the same way."""
    return np.vstack([upper, lower[::-1]])


def stroke(line: Points, half_width: float) -> Points:
    """A brush stroke along `line` that tapers at both ends."""
    along = np.gradient(line, axis=0)
    normal = along[:, ::-1] * (1, -1) / (np.linalg.norm(along, axis=1, keepdims=True) + 1e-9)
    reach = normal * half_width * np.sin(np.linspace(0.08, np.pi - 0.08, len(line)))[:, None] ** 0.6
    return between(line + reach, line - reach)


def shade(colour: ArrayLike, light: float) -> NDArray[np.float64]:
    """`colour` in more light (above 1) or less. Shadows turn warm, as they do on skin."""
    return np.minimum(np.asarray(colour) * light ** np.array([0.85, 1.05, 1.1]), 255)
