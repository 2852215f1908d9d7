"""Follows heads on which the mesh finds no face, as in profile, by the body and clothes beneath them."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face.body_pose import SHOULDERS, Skeleton, Skeletons, search_areas
from socialsig.extractors.face.crops import Image, Region, change
from socialsig.extractors.face.measurement import Box
from socialsig.extractors.face.mesh import SMALLEST_FACE, Fit
from socialsig.extractors.face.tracking import Sighting, face_thumbnail
from socialsig.extractors.head import pose
from socialsig.media.chunks import Frame

_CLOTHES_EVERY_SECONDS = 0.5
_MIN_CLOTHES_LIKENESS = 0.6  # The Bhattacharyya coefficient of the colours.
_MIN_CLOTHES_LEAD = 0.15  # Over the next person.
_LAB_EDGES = ([0, 45, 110, 180, 256], [0, 108, 121, 135, 148, 256], [0, 108, 121, 135, 148, 256])
"""Of lightness, green to red and blue to yellow. Grey has the middle bins to itself."""

_MOST_HEADS = 4
_SOONEST_SECONDS = 0.25
_LATEST_SECONDS = 2.0
_MOVED_CHANGE = 0.15
"""A head is measured again when its picture has changed this much, within the two times above."""
_FIRST_WAIT_SECONDS = 0.5
_LONGEST_WAIT_SECONDS = 4.0
"""The wait between searches for more people doubles from each cut, up to this."""
_MIN_SIZE_SHARE = 0.6
"""A head under this share of the largest one's size is in the background, or is a hand."""
_SAME_HEAD_MISMATCH = 0.5
_PROFILE_DEGREES = (45.0, 125.0)
_CLEAR_PROFILE_DEGREES = 65.0
_MOST_DISAGREEMENT_DEGREES = 35.0
_LEAST_PROFILE_SECONDS = 3.0
"""A head whose face is never seen counts as a person after so long in profile."""


class _Wardrobe:
    """Tells whose a turned head is by the colours of the clothes, which are not stored in a result.

    Runs of a face are numbered from 0, and turned heads from -1 down.
    """

    def __init__(self) -> None:
        self._colours: dict[int, NDArray[np.float64]] = {}
        self._beside: dict[int, set[int]] = defaultdict(set)
        self._looked = -math.inf

    def update(self, frame: Frame, faces: Mapping[int, Region], heads: Mapping[int, Skeleton]) -> None:
        for number in heads:
            self._beside[number] |= {*faces, *heads} - {number}
        if frame.time - self._looked < _CLOTHES_EVERY_SECONDS:
            return
        self._looked = frame.time
        chests = {run: Region(face.x, face.y + 1.15 * face.side, 1.1 * face.side) for run, face in faces.items()}
        for number, body in heads.items():
            x, y = body.points[SHOULDERS].mean(axis=0).tolist()
            chests[number] = Region(x, y + 0.5 * body.head.side, 0.9 * body.head.side)
        for number, chest in chests.items():
            self._colours[number] = _colours(frame.image, chest) + self._colours.get(number, 0)

    def matched(self, owners: Mapping[int, int], owner: Callable[[int], int]) -> dict[int, int]:
        """`owners`, with each head that has no owner yet given to whoever is dressed alike and is elsewhere."""
        found = dict(owners)
        unknown = sorted(number for number in found if found[number] == number and number in self._colours)
        known: dict[int, NDArray[np.float64]] = {}
        for run in (run for run in self._colours if run >= 0 and unknown):
            known[owner(run)] = self._colours[run] + known.get(owner(run), 0)
        for number in reversed(unknown):
            beside = {owner(other) if other >= 0 else found[other] for other in self._beside[number]}
            scores = [(_likeness(self._colours[number], known[person]), person) for person in known.keys() - beside]
            (next_best, _), (best, person) = sorted([(0.0, number), (0.0, number), *scores])[-2:]
            if best >= _MIN_CLOTHES_LIKENESS and best - next_best >= _MIN_CLOTHES_LEAD:
                found[number] = person
            else:
                known[number] = self._colours[number]
        return found


def _colours(image: Image, chest: Region) -> NDArray[np.float64]:
    """A histogram of what the picture shows of the chest."""
    import cv2

    left, top, right, bottom = (
        max(0, round(at + way * chest.side / 2)) for way in (-1, 1) for at in (chest.x, chest.y)
    )
    stride = max(1, round(chest.side / 24))
    part = np.ascontiguousarray(image[top:bottom:stride, left:right:stride])
    pixels = cv2.cvtColor(part, cv2.COLOR_RGB2LAB) if part.size else part
    return np.asarray(np.histogramdd(pixels.reshape(-1, 3), _LAB_EDGES)[0].ravel())


def _likeness(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    return float(np.sqrt(one * other).sum() / max(math.sqrt(one.sum() * other.sum()), 1))


@dataclass(eq=False)
class Head:
    number: int
    """Negative, so that it is never the number of a face's run."""
    skeleton: Skeleton
    picture: Image
    measured: float

    @property
    def box(self) -> Box:
        """About where the face would be."""
        place = self.skeleton.head
        height = place.side / Region.MARGIN
        return Box(place.x - 0.42 * height, place.y - height / 2, 0.84 * height, height)


class TurnedHeads:
    """Follows turned heads. It costs one search every few seconds, and more only while a face is turned."""

    def __init__(self, same_person: Callable[[int, int], None]) -> None:
        self._same_person, self._skeletons, self._wardrobe = same_person, Skeletons(), _Wardrobe()
        self._heads: list[Head] = []
        self._faces: dict[int, Region] = {}
        self._run_of: dict[int, int] = {}
        self._in_profile: dict[int, float] = {}
        self._shot = self._turns = 0
        self._time = self._next_search = self._wait = 0.0
        self._cut = -math.inf

    def update(self, frame: Frame, shot: int, sightings: Sequence[Sighting]) -> list[Head]:
        before, self._faces = self._faces, {sighting.run: sighting.region for sighting in sightings}
        if cut := shot != self._shot:
            self._shot, self._heads, before, self._wait = shot, [], {}, _FIRST_WAIT_SECONDS
            # A dissolve or a flash is a run of cuts, and the detector is slow.
            cut, self._cut = frame.time - self._cut >= _FIRST_WAIT_SECONDS, frame.time
            self._next_search = frame.time + _SOONEST_SECONDS
        self._heads = [head for head in self._heads if not self._shows_face(head) and self._follow(head, frame)]
        for run, lost in before.items():
            if run not in self._faces and not self._is_taken(lost) and len(self._heads) < _MOST_HEADS:
                self._begin(self._skeletons.under(frame.image, lost, self._taken()), frame, run)
        if (cut or frame.time >= self._next_search) and len(self._heads) < _MOST_HEADS:
            self._search(frame, everywhere=cut)
        for head in self._heads:
            if _PROFILE_DEGREES[0] <= abs(head.skeleton.yaw) <= _PROFILE_DEGREES[1]:
                self._in_profile[head.number] += min(frame.time - self._time, _FIRST_WAIT_SECONDS)
        self._wardrobe.update(frame, self._faces, {head.number: head.skeleton for head in self._heads})
        self._time = frame.time
        return list(self._heads)

    def contradicts(self, image: Image, face: Fit) -> bool:
        """Whether a new mesh faces the camera on a head that is still in profile: it can take an ear for an eye."""
        for head in (head for head in self._heads if head.skeleton.same_head(face.region)):
            # Found afresh, since after an unnoticed cut the old crop would give the old pose.
            now = self._skeletons.under(image, face.region, self._taken(head))
            if now and abs(now.yaw) >= _CLEAR_PROFILE_DEGREES:
                return abs(now.yaw - pose(face.landmarks).yaw) > _MOST_DISAGREEMENT_DEGREES
        return False

    def owners(self, owner: Callable[[int], int]) -> dict[int, int]:
        """Whose each head is: a face's first run, or the first head of someone with no face. Others are nobody's."""
        found = {number: owner(run) for number, run in self._run_of.items()}
        for number in self._in_profile.keys() - found.keys():
            found[number] = number
        found = self._wardrobe.matched(found, owner)
        seconds = dict.fromkeys(found.values(), 0.0)
        for number, person in found.items():
            seconds[person] += self._in_profile[number]
        people = {person for person in seconds if person >= 0 or seconds[person] >= _LEAST_PROFILE_SECONDS}
        return {number: person for number, person in found.items() if person in people}

    def _taken(self, besides: Head | None = None) -> list[Region]:
        return [*self._faces.values(), *(head.skeleton.head for head in self._heads if head is not besides)]

    def _is_taken(self, place: Region, besides: Head | None = None) -> bool:
        return any(place.distance(other) < _SAME_HEAD_MISMATCH for other in self._taken(besides))

    def _shows_face(self, head: Head) -> bool:
        """Whether a face has appeared on this head, which then tells whose it is."""
        run = next((run for run, face in self._faces.items() if head.skeleton.has_face(face)), None)
        if run is not None and self._run_of.setdefault(head.number, run) != run and self._in_profile[head.number]:
            self._same_person(self._run_of[head.number], run)
        return run is not None

    def _follow(self, head: Head, frame: Frame) -> bool:
        waited, place = frame.time - head.measured, head.skeleton.head
        if waited < _SOONEST_SECONDS:
            return True
        if waited < _LATEST_SECONDS and change(head.picture, face_thumbnail(frame.image, place)) < _MOVED_CHANGE:
            return True
        found = self._skeletons.fit(frame.image, head.skeleton.region, self._taken(head))
        if not found or not _is_whole(found) or self._is_taken(found.head, head):
            return False
        head.skeleton, head.picture, head.measured = found, face_thumbnail(frame.image, found.head), frame.time
        return found.head.distance(place) < 1 and abs(math.log(found.head.side / place.side)) < _SAME_HEAD_MISMATCH

    def _search(self, frame: Frame, *, everywhere: bool) -> None:
        self._next_search, self._wait = frame.time + self._wait, min(2 * self._wait, _LONGEST_WAIT_SECONDS)
        areas = search_areas(frame.image)
        self._turns += 1
        for area in areas if everywhere else [areas[self._turns % len(areas)]]:
            for region in self._skeletons.detect(frame.image, area, self._taken())[:2]:
                found = self._skeletons.fit(frame.image, region, self._taken())
                largest = max((other.side for other in self._taken()), default=0)
                if found and found.head.side >= _MIN_SIZE_SHARE * largest:
                    self._begin(found, frame)

    def _begin(self, found: Skeleton | None, frame: Frame, run: int | None = None) -> None:
        if found and _is_whole(found) and not self._is_taken(found.head):
            number = -1 - len(self._in_profile)
            self._in_profile[number] = 0.0
            if run is not None:
                self._run_of[number] = run
            self._heads.append(Head(number, found, face_thumbnail(frame.image, found.head), frame.time))


def _is_whole(found: Skeleton) -> bool:
    """Whether head and shoulders are in the picture. The model also draws people who have just left it."""
    large = found.head.side >= Region.MARGIN * SMALLEST_FACE
    return bool(large and found.visibility[0] >= 0.8 and found.visibility[SHOULDERS].max() >= 0.8)
