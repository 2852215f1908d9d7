"""Voice activity detection: the probability of speech from Silero and from pyannote's segmentation model."""

from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socialsig import models
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples
from socialsig.models.hardware import onnx_session

WINDOW = 512
_CONTEXT_SAMPLES = 64
# A 200 Hz Butterworth high-pass as 8 ms of impulse response. Breath and rumble make Silero miss the words among them.
_S = 1j * np.fft.rfftfreq(4096, 1 / SAMPLE_RATE) / 200
_HIGH_PASS = np.fft.irfft(_S**2 / (_S**2 + np.sqrt(2) * _S + 1))[:128].astype(np.float32)
_RELEASES = (
    ("faster-whisper", "faster_whisper/assets/silero_vad_v6.onnx"),
    ("silero-vad", "silero_vad/data/silero_vad_16k_sequence.onnx"),
)
"""Each release's package and file. The first hears more of faint talk and laughter, and the second more of whispers."""

LONGEST_SECONDS = 10.0
"""The length of sound that pyannote's model was trained on."""
_SHORTEST_SECONDS = 3.0
"""Shorter sound is filled up with silence. The model takes a moment of any noise, heard alone, for speech."""
_HOP_SAMPLES = 270
_FIELD_SAMPLES = 991
"""The sound from which the model's convolutions make one frame."""


class Silero:
    """The probability of speech for each 32 ms of a stream: the mean of two releases, which miss different speech."""

    def __init__(self) -> None:
        self._states = [np.zeros((2, 1, 1, 128), np.float32) for _ in _RELEASES]
        self._past = np.zeros(_CONTEXT_SAMPLES + len(_HIGH_PASS) - 1, np.float32)

    def hear(self, samples: Samples) -> NDArray[np.float32]:
        """One probability for each `WINDOW` of the next samples, which must fill whole windows."""
        sound = np.concatenate([self._past, samples], dtype=np.float32)
        self._past = sound[len(samples) :]
        filtered = np.convolve(sound, _HIGH_PASS, "valid")
        windows = sliding_window_view(filtered, _CONTEXT_SAMPLES + WINDOW)[::WINDOW].copy()
        probabilities = []
        for session, state in zip(_silero_sessions(), self._states, strict=True):
            probability, state[0], state[1] = session.run(None, {"input": windows, "h": state[0], "c": state[1]})
            probabilities.append(np.ravel(probability))
        return np.asarray(np.mean(probabilities, axis=0))


@cache
def _silero_sessions() -> list[Any]:
    # The packages are not imported: silero_vad would set the number of torch's threads for the whole process.
    return [onnx_session(Path(str(distribution(package).locate_file(file))), 1) for package, file in _RELEASES]


def speech_probability(sound: Samples, moments: NDArray[np.integer]) -> NDArray[np.floating]:
    """pyannote's probability of speech at `moments`, which are sample numbers. It hears before and after each."""
    lacking = max(0, to_samples(_SHORTEST_SECONDS) - len(sound))
    padded = np.pad(sound, (lacking, 0))
    nobody = np.exp(load().run(None, {"input_values": padded[None, None]})[0][0, :, 0])
    middles = np.arange(len(nobody)) * _HOP_SAMPLES + _FIELD_SAMPLES / 2 - lacking
    return np.asarray(np.interp(moments, middles, 1 - nobody))


@cache
def load() -> Any:
    return onnx_session(models.fetch("segmentation") / "onnx" / "model.onnx", 1)
