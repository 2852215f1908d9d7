"""Tells whose a turned head is by the colours of the clothes. Nothing here is stored in a result."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face.regions import Image, Region
from socialsig.extractors.face.skeletons import SHOULDERS, Skeleton
from socialsig.media.chunks import Frame

_EVERY = 0.5
"""Seconds between looks at everyone's clothes."""
_ALIKE, _LEAD = 0.6, 0.15
"""The least Bhattacharyya coefficient of the colours, and the least lead over the next person."""
_EDGES = ([0, 45, 110, 180, 256], [0, 108, 121, 135, 148, 256], [0, 108, 121, 135, 148, 256])
"""Of lightness, green to red and blue to yellow. Grey has the middle bins to itself."""


class Wardrobe:
    """The colours under each run of a face (numbered from 0) and each turned head (numbered from -1 down)."""

    def __init__(self) -> None:
        self._colours: dict[int, NDArray[np.float64]] = {}
        self._beside: dict[int, set[int]] = defaultdict(set)
        self._looked = -math.inf

    def update(self, frame: Frame, faces: Mapping[int, Region], heads: Mapping[int, Skeleton]) -> None:
        for number in heads:
            self._beside[number] |= {*faces, *heads} - {number}
        if frame.time - self._looked < _EVERY:
            return
        self._looked = frame.time
        chests = {run: Region(face.x, face.y + 1.15 * face.side, 1.1 * face.side) for run, face in faces.items()}
        for number, body in heads.items():
            x, y = body.points[SHOULDERS].mean(axis=0).tolist()
            chests[number] = Region(x, y + 0.5 * body.head.side, 0.9 * body.head.side)
        for number, chest in chests.items():
            self._colours[number] = _colours(frame.image, chest) + self._colours.get(number, 0)

    def matched(self, owners: Mapping[int, int], owner: Callable[[int], int]) -> dict[int, int]:
        """`owners` of the heads, in which one that is its own goes to whoever is dressed alike and is elsewhere."""
        found = dict(owners)
        unknown = sorted(number for number in found if found[number] == number and number in self._colours)
        known: dict[int, NDArray[np.float64]] = {}
        for run in (run for run in self._colours if run >= 0 and unknown):
            known[owner(run)] = self._colours[run] + known.get(owner(run), 0)
        for number in reversed(unknown):
            beside = {owner(other) if other >= 0 else found[other] for other in self._beside[number]}
            scores = [(_likeness(self._colours[number], known[own]), own) for own in known.keys() - beside]
            (next_best, _), (best, own) = sorted([(0.0, number), (0.0, number), *scores])[-2:]
            if best >= _ALIKE and best - next_best >= _LEAD:
                found[number] = own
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
    return np.asarray(np.histogramdd(pixels.reshape(-1, 3), _EDGES)[0].ravel())


def _likeness(one: NDArray[np.float64], other: NDArray[np.float64]) -> float:
    return float(np.sqrt(one * other).sum() / max(math.sqrt(one.sum() * other.sum()), 1))
