"""Compares people who were filmed from different sides, by hair and upper body. Nothing here is stored in a result.

A face's own picture changes more with the camera than from one person to the next. Hair and clothes change less.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from socialsig.extractors.face import image_text
from socialsig.extractors.face.image_text import Vectors, unit
from socialsig.extractors.face.regions import Image, Region

_HAIR_WEIGHT = 0.5
_CHEST_WEIGHT = 0.1
"""Against 1 for the upper body's SigLIP vector."""
_PATCH_PIXELS = 48
_CHROMA_EDGES = [0, 115, 124, 132, 138, 148, 256]
_LAB_EDGES = ([0, 16, 35, 65, 110, 170, 256], _CHROMA_EDGES, _CHROMA_EDGES)
"""The bins are narrow among dark and dull colours, where most hair lies."""
_Y, _X = np.mgrid[:_PATCH_PIXELS, :_PATCH_PIXELS] / _PATCH_PIXELS - 0.5
_HAIR = (np.hypot(_X / 0.36, (_Y + 0.05) / 0.45) < 1) & (np.hypot(_X / 0.25, _Y / 0.33) > 1) & (_Y < 0)
"""The arch around the upper half of the face, within the face's crop."""


class Figure:
    """One person at one moment, from the hair to the waist."""

    def __init__(self, image: Image, face: Region) -> None:
        body = Region(face.x, face.y + 0.45 * face.side, 2.1 * face.side)
        chest = Region(face.x, face.y + face.side, face.side)
        self._crop = body.crop(image, image_text.SIDE, extend=True)
        self.hair = _colours(face.crop(image, _PATCH_PIXELS, extend=True)[_HAIR])
        self.chest = _colours(chest.crop(image, _PATCH_PIXELS, extend=True))

    @cached_property
    def body(self) -> Vectors:
        return image_text.of_picture(self._crop)


def similarity(one: Sequence[Figure], other: Sequence[Figure]) -> float:
    """A weighted sum of three cosines, which is 1 for the same picture."""
    weights = {"body": 1.0, "hair": _HAIR_WEIGHT, "chest": _CHEST_WEIGHT}
    total = sum(weight * float(_mean(one, part) @ _mean(other, part)) for part, weight in weights.items())
    return total / sum(weights.values())


def _mean(figures: Sequence[Figure], part: str) -> Vectors:
    return unit(np.mean([getattr(figure, part) for figure in figures], axis=0))


def _colours(pixels: Image) -> Vectors:
    """The square roots of a colour histogram, so that the product of two is their Bhattacharyya coefficient."""
    import cv2

    lab = cv2.cvtColor(pixels.reshape(-1, 1, 3), cv2.COLOR_RGB2LAB).reshape(-1, 3)
    return unit(np.sqrt(np.histogramdd(lab, _LAB_EDGES)[0].ravel()).astype(np.float32))
