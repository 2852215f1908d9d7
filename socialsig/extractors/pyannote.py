"""The probability of speech according to pyannote's segmentation model, which hears both before and after a moment."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socialsig import models
from socialsig.media.chunks import Samples, to_samples
from socialsig.models.hardware import onnx_session

LONGEST_SECONDS = 10.0
"""The length of sound that the model was trained on."""
_SHORTEST_SECONDS = 3.0
"""Shorter sound is filled up with silence. The model takes a moment of any noise, heard alone, for speech."""
_HOP_SAMPLES = 270
_FIELD_SAMPLES = 991
"""The sound from which the model's convolutions make one frame."""


def speech_probability(sound: Samples, moments: NDArray[np.integer]) -> NDArray[np.floating]:
    """At each of `moments`, which are sample numbers in `sound`."""
    lacking = max(0, to_samples(_SHORTEST_SECONDS) - len(sound))
    padded = np.pad(sound, (lacking, 0))
    nobody = np.exp(load().run(None, {"input_values": padded[None, None]})[0][0, :, 0])
    middles = np.arange(len(nobody)) * _HOP_SAMPLES + _FIELD_SAMPLES / 2 - lacking
    return np.asarray(np.interp(moments, middles, 1 - nobody))


@cache
def load() -> Any:
    return onnx_session(models.fetch("segmentation") / "onnx" / "model.onnx", 1)
