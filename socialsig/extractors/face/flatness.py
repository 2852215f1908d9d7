"""Tells a picture of a face from a face. However the camera moves, all views of a flat thing differ by a homography."""

import math
from collections import deque
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face.regions import Image, Region
from socialsig.extractors.face.tracking import Sighting
from socialsig.media.chunks import Frame

_SIDE, _BORDER = 48, 6
_EVERY, _KEPT = 0.7, 5
"""Seconds between views, and how many views back the one lies that each is compared with."""
_STEPS, _SETTLED = 25, 1e-4


class Flatness:
    """Keeps the last few views of each face."""

    def __init__(self) -> None:
        self._views: dict[int, deque[tuple[float, NDArray[np.float32]]]] = {}

    def update(self, frame: Frame, sightings: Sequence[Sighting], open_runs: Collection[int]) -> dict[int, float]:
        """By run, for the faces that are due: what no movement of the camera explains, as a share of the contrast."""
        self._views = {run: views for run, views in self._views.items() if run in open_runs}
        deformation: dict[int, float] = {}
        for run, _, region in sightings:
            views = self._views.setdefault(run, deque(maxlen=_KEPT))
            if not views or frame.time - views[-1][0] >= _EVERY:
                view = _view(frame.image, region)
                deformation |= {run: _unexplained(views[0][1], view)} if views else {}
                views.append((frame.time, view))
        return deformation


def _view(image: Image, region: Region) -> NDArray[np.float32]:
    import cv2

    grey = cv2.cvtColor(region.crop(image, 2 * _SIDE, extend=True), cv2.COLOR_RGB2GRAY)
    small = cv2.resize(grey, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA).astype(np.float32)
    return np.asarray(cv2.GaussianBlur(small, (5, 5), 0))


def _unexplained(before: NDArray[np.float32], after: NDArray[np.float32]) -> float:
    import cv2

    middle = np.ascontiguousarray(before[_BORDER:-_BORDER, _BORDER:-_BORDER])
    start = np.array([[1, 0, _BORDER], [0, 1, _BORDER], [0, 0, 1]], np.float32)
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _STEPS, _SETTLED)
    try:
        correlation, _ = cv2.findTransformECC(middle, after, start, cv2.MOTION_HOMOGRAPHY, until, None, 1)
    except cv2.error:  # Raised where the two have nothing in common.
        return 1.0
    return math.sqrt(max(0.0, 1 - correlation**2))
