"""Follows faces from frame to frame, and tells a picture of a face from a face."""

import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face import mesh
from socialsig.extractors.face.crops import Image, Region, change, other_scales, thumbnail, whole
from socialsig.extractors.face.mesh import Networks
from socialsig.extractors.head import Landmarks
from socialsig.media.chunks import Frame

MOST_FACES = 16
_SEARCH_EVERY_SECONDS = 0.5
"""Each search for new faces covers the whole picture and one tile, changed or not: bodies always move."""
_SEEK_LOST_SECONDS = 1.0
_MOST_SOUGHT_FACES = 2
_LONGEST_STEP_SECONDS = 1.5
_UNCONFIRMED_SECONDS = 1.0
"""The mesh can cling to a hand or a wall, so a face that has changed is dropped unless the detector agrees."""
_STILL_A_FACE_CHANGE = 0.35
_LONGEST_TRUST_SECONDS = 10.0
_CUT_CHANGE = 0.5
_SAME_FACE_CHANGE = 0.24
_OTHER_FACE_CHANGE = 0.55
_SUDDEN_FACTOR = 4
"""Between the two limits above, a face is in doubt when it changes this many times as much as usual."""
_LARGEST_LOG_GROWTH = 0.3

_VIEW_PIXELS = 48
_BORDER_PIXELS = 6
_VIEW_EVERY_SECONDS = 0.7
_KEPT_VIEWS = 5
"""Each view of a face is compared with the one this many views back."""
_ECC_STEPS = 25
_ECC_TOLERANCE = 1e-4


class Sighting(NamedTuple):
    run: int
    """Numbers an unbroken stretch of one face."""
    landmarks: Landmarks
    region: Region


@dataclass(eq=False)
class _Run:
    number: int
    fit: mesh.Fit
    thumbnail: Image
    seen: float
    confirmed: float
    usual_change: float = _OTHER_FACE_CHANGE / _SUDDEN_FACTOR
    vouched: Image | None = None
    """The thumbnail when the detector last agreed that this is a face."""
    agreements: int = 0

    def confirm(self, time: float) -> None:
        self.confirmed, self.vouched, self.agreements = time, self.thumbnail, self.agreements + 1


class Tracker:
    """Runs the mesh on each known face, and the detector only now and then, or where a face was just lost.

    `is_false` can refuse a new face.
    """

    def __init__(self, networks: Networks, is_false: Callable[[Image, mesh.Fit], bool] | None = None) -> None:
        self.shot = 0
        """Counts the cuts, from 1."""
        self._networks, self._is_false = networks, is_false
        self._runs: list[_Run] = []
        self._lost: list[_Run] = []
        self._runs_begun = self._turns = 0
        self._scene: Image | None = None
        self._time = self._searched = self._swept = -math.inf

    @property
    def open_runs(self) -> set[int]:
        """The runs that are in view or may still go on."""
        return {run.number for run in self._runs + self._lost}

    def update(self, frame: Frame) -> list[Sighting]:
        cut = self._is_cut(frame)
        self._time = frame.time
        self._follow(frame, cut=cut)
        if cut:
            self.shot += 1
            self._lost = []
            areas = self._areas(frame, everywhere=frame.time - self._swept >= _SEARCH_EVERY_SECONDS)
        else:
            areas = self._areas(frame) if frame.time - self._searched >= _SEARCH_EVERY_SECONDS else []
            areas += [_surroundings(run.fit.region) for run in self._lost[-_MOST_SOUGHT_FACES:]]
        if areas:
            self._search(frame, areas)
        return [Sighting(run.number, *run.fit) for run in self._runs]

    def _is_cut(self, frame: Frame) -> bool:
        before, self._scene = self._scene, thumbnail(frame.image, 24, 16)
        skipped = frame.time - self._time > _LONGEST_STEP_SECONDS
        return before is None or skipped or change(before, self._scene) > _CUT_CHANGE

    def _areas(self, frame: Frame, *, everywhere: bool = False) -> list[Region]:
        self._searched = frame.time
        parts = other_scales(frame.image)
        if everywhere:
            self._swept = frame.time
        else:
            parts = [parts[self._turns % len(parts)]]
            self._turns += 1
        return [whole(frame.image), *parts]

    def _follow(self, frame: Frame, *, cut: bool) -> None:
        followed: list[_Run] = []
        self._lost = [run for run in self._lost if frame.time - run.seen < _SEEK_LOST_SECONDS]
        for run in self._runs:
            found = mesh.fit(self._networks, frame.image, run.fit.region)
            if found and self._continues(run, found, frame, strict=cut) and self._is_confirmed(run, frame):
                followed.append(run)
            else:
                self._lost.append(run)
        # Where two faces cross, either mesh may have taken the other's face, so both runs end.
        self._runs = [
            run
            for run in followed
            if not any(other is not run and run.fit.region.same_face(other.fit.region) for other in followed)
        ]
        if len(self._runs) < len(followed):
            self._searched = -math.inf

    def _continues(self, run: _Run, found: mesh.Fit, frame: Frame, *, strict: bool = False) -> bool:
        """Move `run` on to `found`, unless that may be another face, as when a call switches speaker."""
        picture = face_thumbnail(frame.image, found.region)
        changed = change(run.thumbnail, picture)
        sudden = min(max(_SAME_FACE_CHANGE, _SUDDEN_FACTOR * run.usual_change), _OTHER_FACE_CHANGE)
        allowed = _SAME_FACE_CHANGE if strict else sudden
        if changed > allowed or abs(math.log(found.region.side / run.fit.region.side)) > _LARGEST_LOG_GROWTH:
            return False
        run.fit, run.thumbnail, run.seen = found, picture, frame.time
        run.usual_change += 0.3 * (changed - run.usual_change)
        return True

    def _is_confirmed(self, run: _Run, frame: Frame) -> bool:
        if frame.time - run.confirmed < _UNCONFIRMED_SECONDS:
            return True
        trusted = frame.time - run.confirmed < min(run.agreements * _SEARCH_EVERY_SECONDS, _LONGEST_TRUST_SECONDS)
        if trusted and run.vouched is not None and change(run.vouched, run.thumbnail) < _STILL_A_FACE_CHANGE:
            return True
        detected = mesh.detect(self._networks, frame.image, [_surroundings(run.fit.region)])
        if any(map(run.fit.region.same_face, detected)):
            run.confirm(frame.time)
        return run.confirmed == frame.time

    def _search(self, frame: Frame, areas: list[Region]) -> None:
        detected = mesh.detect(self._networks, frame.image, areas)
        for run in self._runs:
            if any(map(run.fit.region.same_face, detected)):
                run.confirm(frame.time)
        known = [run.fit.region for run in self._runs]
        fits = mesh.new_faces(self._networks, frame.image, detected, known) if len(known) < MOST_FACES else []
        fits = [found for found in fits if not (self._is_false and self._is_false(frame.image, found))]
        for found in sorted(fits, key=lambda found: -found.region.side)[: MOST_FACES - len(known)]:
            near = [run for run in self._lost if found.region.distance(run.fit.region) < 0.5]
            self._lost = [run for run in self._lost if run not in near]
            if len(near) == 1 and self._continues(near[0], found, frame):
                near[0].confirm(frame.time)
                self._runs.append(near[0])
            else:
                picture = face_thumbnail(frame.image, found.region)
                self._runs.append(_Run(self._runs_begun, found, picture, frame.time, frame.time))
                self._runs_begun += 1


def _surroundings(region: Region) -> Region:
    return Region(region.x, region.y, 3 * region.side)


def face_thumbnail(image: Image, region: Region) -> Image:
    return thumbnail(region.crop(image, 48, extend=True), 12, 12)


class Flatness:
    """Tells a picture of a face from a face: all views of a flat thing differ by a homography."""

    def __init__(self) -> None:
        self._views: dict[int, deque[tuple[float, NDArray[np.float32]]]] = {}

    def update(self, frame: Frame, sightings: Sequence[Sighting], open_runs: Collection[int]) -> dict[int, float]:
        """By run, for the faces that are due: what no movement of the camera explains, as a share of the contrast."""
        self._views = {run: views for run, views in self._views.items() if run in open_runs}
        deformation: dict[int, float] = {}
        for run, _, region in sightings:
            views = self._views.setdefault(run, deque(maxlen=_KEPT_VIEWS))
            if not views or frame.time - views[-1][0] >= _VIEW_EVERY_SECONDS:
                view = _view(frame.image, region)
                if views:
                    deformation[run] = _unexplained(views[0][1], view)
                views.append((frame.time, view))
        return deformation


def _view(image: Image, region: Region) -> NDArray[np.float32]:
    import cv2

    grey = cv2.cvtColor(region.crop(image, 2 * _VIEW_PIXELS, extend=True), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (_VIEW_PIXELS, _VIEW_PIXELS), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(small, (5, 5), 0))


def _unexplained(before: NDArray[np.float32], after: NDArray[np.float32]) -> float:
    import cv2

    middle = np.ascontiguousarray(before[_BORDER_PIXELS:-_BORDER_PIXELS, _BORDER_PIXELS:-_BORDER_PIXELS])
    start = np.array([[1, 0, _BORDER_PIXELS], [0, 1, _BORDER_PIXELS], [0, 0, 1]], np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _ECC_STEPS, _ECC_TOLERANCE)
    try:
        correlation, _ = cv2.findTransformECC(middle, after, start, cv2.MOTION_HOMOGRAPHY, until, None, 1)
    except cv2.error:  # Raised where the two have nothing in common.
        return 1.0
    return math.sqrt(max(0.0, 1 - correlation**2))
