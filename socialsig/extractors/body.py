"""Upper bodies and hands, in a picture (`measure`) or in a stream of frames (`processors`)."""

import math
import threading
from array import array
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from socialsig import models
from socialsig.extractors.face import Box, Face, FacesInFrame, measure as measure_faces
from socialsig.extractors.face.body_pose import NOSE, SHOULDERS, Skeleton, Skeletons, search_areas
from socialsig.extractors.face.crops import Image, Region, change, other_scales, thumbnail
from socialsig.extractors.litert import Detector, Network, levels
from socialsig.extractors.processor import StreamProcessor
from socialsig.media.chunks import Frame
from socialsig.timeline import Findings

__all__ = ["Body", "measure", "processors"]


Point = tuple[float, float]

_CAMERA_MOVED_CHANGE = 0.25
_HAND_PIXELS = 224
_PALM_PIXELS = 192
_HAND_CROP_FACE_HEIGHTS = 1.7
_WRIST_AND_KNUCKLE = [0, 2]

_PAIRED = {"eye": [[2], [5]], "ear": [[7], [8]], "shoulder": [[11], [12]], "elbow": [[13], [14]]}
_PAIRED |= {"wrist": [[15], [16]], "hand": [[17, 19], [18, 20]], "hip": [[23], [24]]}
_NUMBERS = {"nose": [0]} | {
    f"{side}_{part}": numbers
    for part, both in _PAIRED.items()
    for side, numbers in zip(("left", "right"), both, strict=True)
}
"""The model's points whose mean each of ours is. A hand is at its knuckles."""
POINTS = tuple(_NUMBERS)
"""The names of the points. Left and right are the person's own."""
_MIN_VISIBILITY = 0.5
_MOST_BODIES = 16
_MIRROR_TOLERANCE_HEADS = 0.3
_one_at_a_time = threading.Lock()
_skeletons = cache(Skeletons)

_MIN_INTERVAL_SECONDS = 0.13
_FIRST_WAIT_SECONDS = 0.25
_LONGEST_WAIT_SECONDS = 4.0
"""A body that was not found is sought again after a wait, which doubles up to this."""
_SIDES = ("left", "right")
_CHECK_AGAIN_SECONDS = {True: 1.0, False: 0.25}
"""The wait before a hand is checked again, by whether it was found."""
_PALM_INTERVAL_SECONDS = 0.45


class _Backdrop:
    """Detects a movement of the camera, which would otherwise pass for a movement of the body.

    It watches the two upper corners of the picture. A person or a hand changes one of them, and the camera both.
    """

    def __init__(self) -> None:
        self._corners: list[Image] = []
        self._view = 0

    def view(self, image: Image) -> int:
        """A number that goes up whenever the camera has moved since it last went up."""
        height, width = (max(1, length // 4) for length in image.shape[:2])
        corners = [thumbnail(part, 16, 12) for part in (image[:height, :width], image[:height, -width:])]
        if all(change(before, now) > _CAMERA_MOVED_CHANGE for before, now in zip(self._corners, corners, strict=False)):
            self._corners, self._view = corners, self._view + 1
        return self._view


class _HandFinder:
    """MediaPipe's palm detector and hand model. One thread uses them at a time.

    In a close shot the pose model invents arms, and misses a hand whose arm is out of the picture.
    """

    def __init__(self) -> None:
        self._palms = Detector("palm_detector", _PALM_PIXELS, {8: 2, 16: 6}, least=0.5, darkest=0)
        self._hand = Network("hand_presence")

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A checkpoint loads the models anew."""
        return _HandFinder, ()

    def finds(self, image: Image, wrist: Point, hand: Point, head: Region) -> bool:
        """Whether there is a hand, of a size to suit `head`, with this wrist and these knuckles."""
        upright = math.atan2(hand[0] - wrist[0], wrist[1] - hand[1])
        place = Region(*hand, _HAND_CROP_FACE_HEIGHTS * head.side / Region.MARGIN, upright)
        return self._hand.run(levels(place.crop(image, _HAND_PIXELS)))[0].item() > 0.5

    def near(self, image: Image, head: Region) -> Point | None:
        """The knuckles of a hand that is at or beside a head."""
        around = Region(head.x, head.y + head.side / 4, 2 * head.side)
        for palm in self._palms.detect(around.crop(image, _PALM_PIXELS)):
            wrist, hand = map(tuple, around.to_image(palm.keypoints[_WRIST_AND_KNUCKLE].astype(float)).tolist())
            if self.finds(image, wrist, hand, head):
                return hand
        return None


@dataclass(frozen=True, kw_only=True, eq=False)
class Body:
    """One person's upper body, by the names in `POINTS`."""

    points: dict[str, tuple[float, float]]
    """x and y in pixels. A point that is not `visible` is the model's guess."""
    visibility: dict[str, float]
    """From 0 to 1, and 0 outside the picture."""
    face: Face | None = None
    """The person's face, where `face.measure` finds it."""

    def visible(self, point: str) -> bool:
        return self.visibility[point] >= _MIN_VISIBILITY


def measure(image: ArrayLike) -> list[Body]:
    """The people in an RGB picture of shape (height, width, 3) and type uint8: first those with a face, largest first.

    >>> [found.visible("left_shoulder") for found in measure(picture)]
    [True, True]
    """
    faces = measure_faces(image)
    pixels = np.ascontiguousarray(image)
    regions = [Region.around(found.landmarks) for found in faces]
    bodies, heads = [], []
    with _one_at_a_time:
        skeletons = _skeletons()
        for found, region in zip(faces, regions, strict=True):
            if skeleton := skeletons.under(pixels, region, [other for other in regions if other is not region]):
                bodies.append(describe(skeleton, found))
                heads.append(region)
        for area in (*search_areas(pixels), *other_scales(pixels)):
            while len(heads) < _MOST_BODIES and (skeleton := _another_body(skeletons, pixels, area, heads)):
                bodies.append(describe(skeleton))
                heads.append(skeleton.head)
    return bodies


def describe(skeleton: Skeleton, face: Face | None = None) -> Body:
    means = {name: skeleton.points[numbers].mean(axis=0) for name, numbers in _NUMBERS.items()}
    return Body(
        points={name: (float(x), float(y)) for name, (x, y) in means.items()},
        visibility={name: float(skeleton.visibility[numbers].min()) for name, numbers in _NUMBERS.items()},
        face=face,
    )


def _seen_points(body: Body) -> list[float]:
    """x and y of each of `POINTS`, with NaN for those that are not visible."""
    return [at for name in POINTS for at in (body.points[name] if body.visible(name) else (math.nan, math.nan))]


def _another_body(skeletons: Skeletons, image: Image, area: Region, heads: list[Region]) -> Skeleton | None:
    # The detector goes by the face. The pose model itself can settle on a body that fills the picture without one.
    for region in [*skeletons.detect(image, area, heads), *([] if heads else [area])]:
        found = skeletons.settled(image, region, heads)
        if found and not any(map(found.same_head, heads)) and _holds_in_a_mirror(skeletons, image, found, heads):
            return found
    return None


def _holds_in_a_mirror(skeletons: Skeletons, image: Image, found: Skeleton, heads: list[Region]) -> bool:
    """Whether the mirrored picture gives the same body. The model also draws bodies on birds, but seldom twice."""
    width = image.shape[1]
    region, *others = (Region(width - each.x, each.y, each.side, -each.angle) for each in (found.region, *heads))
    again = skeletons.fit(np.ascontiguousarray(image[:, ::-1]), region, others)
    if again is None:
        return False
    mirrored = again.points[[NOSE, *reversed(SHOULDERS)]] * (-1, 1) + (width, 0)
    distances = np.linalg.norm(mirrored - found.points[[NOSE, *SHOULDERS]], axis=1)
    return bool(distances.max() < _MIRROR_TOLERANCE_HEADS * found.head.side)


_COLUMNS = [
    *(f"{point}_{axis}" for point in POINTS for axis in "xy"),
    *(f"{side}_hand_{measure}" for measure in ("change", "found") for side in _SIDES),
    "view",
]


@dataclass
class _Followed:
    skeleton: Skeleton | None = None
    next_search: float = -math.inf
    wait: float = _FIRST_WAIT_SECONDS
    next_check: dict[str, float] = field(default_factory=dict)
    next_palm: float = -math.inf
    palm_side: str = ""


class BodyProcessor(StreamProcessor):
    """Fits the pose model beneath each face and each turned head, so that a body has its face's track."""

    needs = (FacesInFrame,)

    def __init__(self) -> None:
        self._skeletons, self._hands, self._backdrop = Skeletons(), _HandFinder(), _Backdrop()
        self._followed: dict[str, _Followed] = {}
        self._before: Frame | None = None
        self._keys: dict[str, int] = {}
        self._times, self._key_of_row, self._values = array("d"), array("i"), array("f")

    def process(self, chunk: FacesInFrame) -> None:
        frame, before = chunk.frame, self._before
        if before and frame.time - before.time < _MIN_INTERVAL_SECONDS:
            return
        self._before, view = frame, self._backdrop.view(frame.image)
        boxes = {key: face.box for key, face in chunk.faces.items()} | chunk.turned
        heads = {key: _region(box) for key, box in boxes.items()}
        self._followed = {key: self._followed.get(key) or _Followed() for key in heads}
        for key, head in heads.items():
            others = [other for other in heads.values() if other is not head]
            if skeleton := self._find(self._followed[key], frame, head, others):
                body, found = self._with_hands(self._followed[key], describe(skeleton), head, frame)
                changes = [_hand_change(body, f"{side}_hand", head, before, frame) for side in _SIDES]
                self._times.append(frame.time)
                self._key_of_row.append(self._keys.setdefault(key, len(self._keys)))
                self._values.extend([*_seen_points(body), *changes, *found, view])

    def snapshot(self) -> Findings:
        table = pd.DataFrame(np.array(self._values).reshape(-1, len(_COLUMNS)), columns=_COLUMNS)
        table.insert(0, "time", np.array(self._times))
        table.insert(1, "track", pd.Series(pd.array([*self._keys], dtype="str").take(np.array(self._key_of_row))))
        return Findings(signals={"body": table}, models=(models.used("body", "body"),))

    def _with_hands(self, followed: _Followed, body: Body, head: Region, frame: Frame) -> tuple[Body, list[float]]:
        """`body` with any hand near the face that it lacked, and `_check` for each side, in a close shot."""
        found = dict.fromkeys(_SIDES, math.nan)
        if body.visible("left_hip") and body.visible("right_hip"):
            return body, [*found.values()]
        if any(body.visible(f"{side}_hand") for side in _SIDES):
            return body, [self._check(followed, body, side, head, frame) for side in _SIDES]
        if frame.time >= followed.next_palm:
            if hand := self._hands.near(frame.image, head):
                side = followed.palm_side = followed.palm_side or ("left" if hand[0] > head.x else "right")
                found[side], name = 1.0, f"{side}_hand"
                body = Body(points=body.points | {name: hand}, visibility=body.visibility | {name: 1.0})
            else:
                followed.next_palm, followed.palm_side = frame.time + _PALM_INTERVAL_SECONDS, ""
        return body, [*found.values()]

    def _check(self, followed: _Followed, body: Body, side: str, head: Region, frame: Frame) -> float:
        """Whether the hand model finds the hand; NaN where it was not asked."""
        if frame.time < followed.next_check.get(side, -math.inf) or not body.visible(f"{side}_hand"):
            return math.nan
        wrist, hand = body.points[f"{side}_wrist"], body.points[f"{side}_hand"]
        found = self._hands.finds(frame.image, wrist, hand, head)
        followed.next_check[side] = frame.time + _CHECK_AGAIN_SECONDS[found]
        return float(found)

    def _find(self, followed: _Followed, frame: Frame, head: Region, others: list[Region]) -> Skeleton | None:
        found = followed.skeleton and self._skeletons.fit(frame.image, followed.skeleton.region, others)
        followed.skeleton = found if found and found.has_face(head) else None
        if not followed.skeleton and frame.time >= followed.next_search:
            followed.skeleton = self._skeletons.under(frame.image, head, others)
            followed.next_search = frame.time + followed.wait
            followed.wait = min(2 * followed.wait, _LONGEST_WAIT_SECONDS)
        elif followed.skeleton:
            followed.wait = _FIRST_WAIT_SECONDS
        return followed.skeleton


def _region(box: Box) -> Region:
    return Region(box.x + box.width / 2, box.y + box.height / 2, Region.MARGIN * max(box.width, box.height))


def _hand_change(body: Body, hand: str, head: Region, before: Frame | None, frame: Frame) -> float:
    """How much the picture has changed at the hand. The model's points also wander over one that lies still."""
    if not before or not body.visible(hand):
        return math.nan
    place = Region(*body.points[hand], head.side / Region.MARGIN)
    crops: list[Image] = [place.crop(each.image, 16, extend=True) for each in (before, frame)]
    return change(*crops)


def processors() -> list[StreamProcessor]:
    """The processors that measure the body beneath each face. They go after `face.processors`."""
    return [BodyProcessor()]
