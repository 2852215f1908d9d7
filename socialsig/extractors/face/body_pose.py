"""MediaPipe's body detector and pose model, run on crops that the caller chooses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face.crops import Image, Region, whole
from socialsig.extractors.litert import Detector, Network, Values, levels, sigmoid

Point = NDArray[np.float64]

# The model's numbers for its points, with the person's own left first.
NOSE = 0
_EARS = [7, 8]
SHOULDERS = [11, 12]
_DETECTOR_PIXELS = 224
_POSE_PIXELS = 256
_CROP_MARGIN = 1.25
_OFF_CENTRE_MISMATCH = 0.08
# In heights of a face: from its middle down to the hips, and from those to above the head.
_FACES_TO_HIPS = 3.2
_FACES_ABOVE_HIPS = 4.4
_POINTS = 35  # 33 of the body and two of its axis.
_HEAT_OFFSETS = np.arange(-3, 4)
_LEAST_HEAT = 0.5
"""A point is moved within the cells at `_HEAT_OFFSETS` around it, if the heat map peaks this high there."""


@dataclass(frozen=True, eq=False)
class Skeleton:
    points: NDArray[np.float64]
    """Shape (33, 2), in pixels. Hidden points are guesses."""
    visibility: NDArray[np.float64]
    """From 0 to 1 for each point, and 0 outside the picture."""
    region: Region
    """Where to look for this body in the next frame."""

    @cached_property
    def head(self) -> Region:
        """The crop that the face would have."""
        nose, ears, neck = self.points[NOSE], self.points[_EARS], self.points[SHOULDERS].mean(axis=0)
        middle = (nose + ears.mean(axis=0)) / 2
        # The first length holds from the front and the second from the side.
        across = math.hypot(1.25 * math.dist(*ears), 1.5 * math.dist(nose, ears.mean(axis=0)))
        return Region(middle[0], middle[1], Region.MARGIN * max(across, 0.6 * math.dist(middle, neck), 1.0))

    @property
    def yaw(self) -> float:
        """Degrees by which the head is turned to the right of the picture: 90 in profile, 180 from behind."""
        left, right = self.points[_EARS, 0]
        return math.degrees(math.atan2(1.2 * (self.points[NOSE, 0] - (left + right) / 2), left - right))

    def same_head(self, head: Region) -> bool:
        return self.head.distance(head) < 0.5

    def has_face(self, face: Region) -> bool:
        return self.head.distance(face) < 0.4 and abs(math.log(self.head.side / face.side)) < 0.7


class Skeletons:
    """The body detector and the pose model, each loaded when first needed. One thread uses them at a time."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """The networks keep nothing from one picture to the next, so a checkpoint loads them anew."""
        return Skeletons, ()

    def detect(self, image: Image, within: Region, others: Sequence[Region] = ()) -> list[Region]:
        """The crops of the people in an upright region, apart from those whose heads are at `others`.

        The detector seldom reports more than one person, so the known ones are painted out.
        """
        crop = _without_heads(within.crop(image, _DETECTOR_PIXELS), within, others, below=3)
        return [_along(*within.to_image(found.keypoints[:2].astype(float))) for found in self._detector.detect(crop)]

    def fit(self, image: Image, region: Region, others: Sequence[Region] = ()) -> Skeleton | None:
        """The body in the middle of `region`, or None. The model would stray to the heads at `others`."""
        raw, is_body, heat = self._pose.run(levels(_without_heads(region.crop(image, _POSE_PIXELS), region, others)))
        if is_body.item() <= 0.5:
            return None
        values = raw.reshape(-1, 5)[:_POINTS]
        points = region.to_image(_sharpened(values[:, :2].astype(float) / _POSE_PIXELS, heat))
        inside = ((points >= 0) & (points < image.shape[1::-1])).all(axis=1)
        visibility = np.where(inside, sigmoid(values[:, 3]).astype(float), 0.0)
        return Skeleton(points[:-2], visibility[:-2], _along(*points[-2:]))

    def settled(self, image: Image, region: Region, others: Sequence[Region] = ()) -> Skeleton | None:
        """As `fit`, from a rough region: it is measured again while the body is off the crop's centre."""
        for _ in range(3):
            found = self.fit(image, region, others)
            if found is None or found.region.mismatch(region) < _OFF_CENTRE_MISMATCH:
                break
            region = found.region
        return found

    def under(self, image: Image, face: Region, others: Sequence[Region] = ()) -> Skeleton | None:
        """The body to which a face belongs."""
        height = face.side / Region.MARGIN

        def regions() -> Iterator[Region]:
            yield Region(face.x, face.y + _FACES_TO_HIPS * height, 2 * _CROP_MARGIN * _FACES_ABOVE_HIPS * height)
            yield from self.detect(image, Region(face.x, face.y + height, 7 * height), others)[:1]

        fits = (self.settled(image, region, others) for region in regions())
        return next((found for found in fits if found and found.has_face(face)), None)

    @cached_property
    def _detector(self) -> Detector:
        return Detector("body_detector", _DETECTOR_PIXELS, {8: 2, 16: 2, 32: 6}, least=0.5, darkest=-1)

    @cached_property
    def _pose(self) -> Network:
        return Network("body_points")


def _sharpened(points: Point, heat: Values) -> Point:
    """Each point moved to the middle of the heat around it, where there is enough."""
    side = len(heat)
    cells = np.trunc(points * side).astype(int)
    columns, rows = cells[:, 0, None, None] + _HEAT_OFFSETS, cells[:, 1, None, None] + _HEAT_OFFSETS[:, None]
    inside = (columns >= 0) & (columns < side) & (rows >= 0) & (rows < side)
    numbers = np.arange(len(points))[:, None, None]
    near = np.where(inside, sigmoid(heat[rows.clip(0, side - 1), columns.clip(0, side - 1), numbers]), 0)
    sure = ((cells >= 0) & (cells < side)).all(axis=1) & (near.max(axis=(1, 2)) >= _LEAST_HEAT)
    sums = np.column_stack([(near * places).sum(axis=(1, 2)) for places in (columns, rows)])
    return np.where(sure[:, None], sums / np.maximum(near.sum(axis=(1, 2)), 1e-9)[:, None] / side, points)


def search_areas(image: Image) -> list[Region]:
    """The whole picture and, of a wide one, each half."""
    height, width = image.shape[:2]
    halves = (Region(share * width, height / 2, max(height, width / 2)) for share in (0.25, 0.75))
    return [whole(image), *(halves if width > height else ())]


def _along(hips: Point, top: Point) -> Region:
    """The crop on which the pose model was trained: centred on the hips, with the trunk upright."""
    across, down = top - hips
    side = max(2 * _CROP_MARGIN * math.hypot(across, down), 1.0)
    return Region(float(hips[0]), float(hips[1]), side, math.atan2(across, -down))


def _without_heads(crop: Image, region: Region, heads: Sequence[Region], below: float = 0.35) -> Image:
    """`crop` with each head painted black, down to `below` times the side of the head's own crop."""
    import cv2

    for head in heads:
        reach = max(0.3, below / 4)
        corners = np.array([[-reach, -0.5], [reach, -0.5], [reach, below], [-reach, below]])
        in_crop = region.from_image(corners * head.side + (head.x, head.y)) * len(crop)
        cv2.fillConvexPoly(crop, in_crop.round().astype(np.int32), (0, 0, 0))
    return crop
