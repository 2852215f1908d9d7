"""MediaPipe's body detector and pose model, run on crops that the caller chooses."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face.regions import Image, Region, whole
from socialsig.extractors.mediapipe_network import Network

Point = NDArray[np.float64]

NOSE, EARS, SHOULDERS = 0, [7, 8], [11, 12]
"""The model's numbers for its points, with the person's own left first."""
_DETECTOR_SIDE, _POSE_SIDE, _MARGIN = 224, 256, 1.25
_OFF_CENTRE = 0.08
_HIPS_BELOW, _REACH = 3.2, 4.4
"""In heights of a face: from its middle down to the hips, and from those to above the head."""
_DETECTOR = """
    input_stream: "image" input_stream: "all"
    node { calculator: "PoseDetectionCpu" input_stream: "IMAGE:image" output_stream: "DETECTIONS:found" }
"""
_POSE = """
    input_stream: "image" input_stream: "all"
    node {
        calculator: "PoseLandmarkByRoiCpu" input_stream: "IMAGE:image" input_stream: "ROI:all"
        output_stream: "LANDMARKS:found" output_stream: "AUXILIARY_LANDMARKS:axis"
    }
"""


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
        nose, ears, neck = self.points[NOSE], self.points[EARS], self.points[SHOULDERS].mean(axis=0)
        middle = (nose + ears.mean(axis=0)) / 2
        # The first length holds from the front and the second from the side.
        across = math.hypot(1.25 * math.dist(*ears), 1.5 * math.dist(nose, ears.mean(axis=0)))
        return Region(middle[0], middle[1], Region.MARGIN * max(across, 0.6 * math.dist(middle, neck), 1.0))

    @property
    def yaw(self) -> float:
        """Degrees by which the head is turned to the right of the picture: 90 in profile, 180 from behind."""
        left, right = self.points[EARS, 0]
        return math.degrees(math.atan2(1.2 * (self.points[NOSE, 0] - (left + right) / 2), left - right))

    def same_head(self, head: Region) -> bool:
        return self.head.distance(head) < 0.5

    def has_face(self, face: Region) -> bool:
        return self.head.distance(face) < 0.4 and abs(math.log(self.head.side / face.side)) < 0.7


class Skeletons:
    """Both networks, each loaded when it is first needed. One thread uses them at a time."""

    def __init__(self) -> None:
        self._loaded: dict[str, Network] = {}

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """They keep nothing from one picture to the next, so a checkpoint loads them anew."""
        return Skeletons, ()

    def detect(self, image: Image, within: Region, others: Sequence[Region] = ()) -> list[Region]:
        """The crops of the people in an upright region, apart from those whose heads are at `others`.

        The detector seldom reports more than one person, so the known ones are painted out.
        """
        crop = _without(within.crop(image, _DETECTOR_SIDE), within, others, below=3)
        detections = self._network(_DETECTOR).run(crop) or ()
        axes = ([(point.x, point.y) for point in found.location_data.relative_keypoints[:2]] for found in detections)
        return [_along(*within.to_image(np.array(axis))) for axis in axes]

    def fit(self, image: Image, region: Region, others: Sequence[Region] = ()) -> Skeleton | None:
        """The body in the middle of `region`, or None. The model would stray to the heads at `others`."""
        found = self._network(_POSE).run(_without(region.crop(image, _POSE_SIDE), region, others))
        if found is None:
            return None
        values = np.array([(point.x, point.y, point.visibility) for part in found for point in part.landmark])
        points = region.to_image(values[:, :2])
        inside = ((points >= 0) & (points < image.shape[1::-1])).all(axis=1)
        return Skeleton(points[:-2], (values[:, 2] * inside)[:-2], _along(*points[-2:]))

    def settled(self, image: Image, region: Region, others: Sequence[Region] = ()) -> Skeleton | None:
        """As `fit`, from a rough region: it is measured again while the body is off the crop's centre."""
        for _ in range(3):
            found = self.fit(image, region, others)
            if found is None or found.region.mismatch(region) < _OFF_CENTRE:
                break
            region = found.region
        return found

    def under(self, image: Image, face: Region, others: Sequence[Region] = ()) -> Skeleton | None:
        """The body to which a face belongs."""
        height = face.side / Region.MARGIN

        def regions() -> Iterator[Region]:
            yield Region(face.x, face.y + _HIPS_BELOW * height, 2 * _MARGIN * _REACH * height)
            yield from self.detect(image, Region(face.x, face.y + height, 7 * height), others)[:1]

        fits = (self.settled(image, region, others) for region in regions())
        return next((found for found in fits if found and found.has_face(face)), None)

    def close(self) -> None:
        for network in self._loaded.values():
            network.close()

    def _network(self, config: str) -> Network:
        if config not in self._loaded:
            self._loaded[config] = Network(config, many=True) if config == _DETECTOR else Network(config, also="axis")
        return self._loaded[config]


def search_areas(image: Image) -> list[Region]:
    """The whole picture and, of a wide one, each half."""
    height, width = image.shape[:2]
    halves = (Region(share * width, height / 2, max(height, width / 2)) for share in (0.25, 0.75))
    return [whole(image), *(halves if width > height else ())]


def _along(hips: Point, top: Point) -> Region:
    """The crop on which the pose model was trained: centred on the hips, with the trunk upright."""
    across, down = top - hips
    side = max(2 * _MARGIN * math.hypot(across, down), 1.0)
    return Region(float(hips[0]), float(hips[1]), side, math.atan2(across, -down))


def _without(crop: Image, region: Region, heads: Sequence[Region], below: float = 0.35) -> Image:
    """`crop` with each head painted black, down to `below` times the side of the head's own crop."""
    import cv2

    for head in heads:
        reach = max(0.3, below / 4)
        corners = np.array([[-reach, -0.5], [reach, -0.5], [reach, below], [-reach, below]])
        in_crop = region.from_image(corners * head.side + (head.x, head.y)) * len(crop)
        cv2.fillConvexPoly(crop, in_crop.round().astype(np.int32), (0, 0, 0))
    return crop
