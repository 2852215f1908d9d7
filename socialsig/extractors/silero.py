"""Silero's probability of speech for each 32 ms of a stream."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socialsig.media.chunks import SAMPLE_RATE, Samples

WINDOW = 512
_CONTEXT = 64
# A 200 Hz Butterworth high-pass as 8 ms of impulse response. Breath and rumble make Silero miss the words among them.
_S = 1j * np.fft.rfftfreq(4096, 1 / SAMPLE_RATE) / 200
_HIGH_PASS = np.fft.irfft(_S**2 / (_S**2 + np.sqrt(2) * _S + 1))[:128].astype(np.float32)


class Silero:
    def __init__(self) -> None:
        self._state = {name: np.zeros((1, 1, 128), np.float32) for name in ("h", "c")}
        self._past = np.zeros(_CONTEXT + len(_HIGH_PASS) - 1, np.float32)

    def hear(self, samples: Samples) -> NDArray[np.float32]:
        """One probability for each `WINDOW` of the next samples, which must fill whole windows."""
        from faster_whisper.vad import get_vad_model

        # The wrapper forgets the model's state between calls, so its session, which is loaded once, is run directly.
        session = get_vad_model().session
        sound = np.concatenate([self._past, samples], dtype=np.float32)
        self._past = sound[len(samples) :]
        windows = sliding_window_view(np.convolve(sound, _HIGH_PASS, "valid"), _CONTEXT + WINDOW)[::WINDOW]
        probability, *state = session.run(None, {"input": np.ascontiguousarray(windows), **self._state})
        self._state = dict(zip(self._state, state, strict=True))
        return np.ravel(probability)
