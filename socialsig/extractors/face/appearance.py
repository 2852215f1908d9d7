"""How a head looks, as a DINOv2 vector."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.face.regions import Image
from socialsig.models.cache import in_onnx
from socialsig.models.hardware import onnx_session

SIDE = 112
"""Pixels of a crop."""
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)

Vector = NDArray[np.float32]


def prepare() -> Path:
    """The network in int8, downloaded and converted if need be."""
    return in_onnx("appearance", "appearance-onnx", (1, 3, SIDE, SIDE))


class Appearance:
    def __init__(self) -> None:
        self._session = onnx_session(prepare(), 1)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """A checkpoint loads the model anew."""
        return Appearance, ()

    def __call__(self, crop: Image) -> Vector:
        """A unit vector for an RGB crop of `SIDE` by `SIDE` pixels."""
        pixels = ((crop / 255 - _MEAN) / _SPREAD).astype(np.float32)
        summary = self._session.run(None, {"pixels": pixels.transpose(2, 0, 1)[None]})[0][0, 0]
        return np.asarray(summary / np.linalg.norm(summary))
