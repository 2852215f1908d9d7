"""How loud and how tonal a stream is, for each 128 ms."""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from socialsig.media.chunks import SAMPLE_RATE, Samples

_SIZE = 2048
CELL = _SIZE / SAMPLE_RATE
MEASURES = np.dtype([("level", "f4"), ("dip", "f4"), ("tonal", "f4")])
"""`level` is in dB, and `dip` is that of the quietest quarter. `tonal` is about 0 for noise, and up to 1 for notes."""
Cells = NDArray[np.void]

_TAPER = np.hanning(_SIZE).astype(np.float32)
_HERTZ = fft.rfftfreq(_SIZE, 1 / SAMPLE_RATE)
_BAND = (_HERTZ > 150) & (_HERTZ < 3500)
_PITCHED = _HERTZ[_BAND] < 2000
_SMOOTHED_BINS = 15
_NEAR_QUIETEST = 4.0
_MEMORY = round(8.0 / CELL)


class CellMeter:
    """Notes show as spectral peaks that last from one cell to the next. Those of a steady hum are left out."""

    def __init__(self) -> None:
        self._waiting = np.empty(0, np.float32)
        self._levels: deque[float] = deque(maxlen=_MEMORY)
        self._count = 0
        self._usual = np.zeros(_PITCHED.sum(), np.float32)
        self._last = self._usual.copy()

    def measure(self, samples: Samples) -> Cells:
        """The cells that `samples` complete."""
        sound = np.concatenate([self._waiting, samples])
        frames, self._waiting = np.split(sound, [len(sound) // _SIZE * _SIZE])
        frames = frames.reshape(-1, _SIZE)
        cells = np.zeros(len(frames), MEASURES)
        quarters = _decibels(fft.irfft(fft.rfft(frames) * _BAND).reshape(-1, 4, _SIZE // 4).var(axis=2))
        cells["level"], cells["dip"] = _decibels((10 ** (quarters / 10)).mean(axis=1)), quarters.min(axis=1)
        spectra = _decibels(np.abs(fft.rfft(frames * _TAPER)[:, _BAND][:, _PITCHED]) ** 2)
        peaks = spectra - ndimage.uniform_filter1d(spectra, _SMOOTHED_BINS, axis=1)
        cells["tonal"] = [self._lasting(own, level) for own, level in zip(peaks, cells["level"], strict=True)]
        return cells

    def _lasting(self, peaks: Samples, level: float) -> float:
        steady = self._usual / (np.linalg.norm(self._usual) + 1e-6)
        now, before = (own - (own @ steady) * steady for own in (peaks, self._last))
        # Talk covers a hum, so it is learned from the quietest moments.
        self._levels.append(level)
        if level <= sorted(self._levels)[len(self._levels) // 10] + _NEAR_QUIETEST:
            self._count += 1
            self._usual += (peaks - self._usual) / min(self._count, _MEMORY)
        self._last = peaks
        return float(now @ before / (np.linalg.norm(now) * np.linalg.norm(before) + 1e-6))


def _decibels(power: Samples) -> Samples:
    return 10 * np.log10(power + np.float32(1e-10))
