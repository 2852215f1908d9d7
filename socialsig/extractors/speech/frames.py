"""Evidence of speech for each 16 ms of one channel: the models' probabilities, the level, periodicity and pulses."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socialsig.extractors import silero
from socialsig.media.chunks import SAMPLE_RATE, Samples

HOP = 256
FRAME = HOP / SAMPLE_RATE
DIGITAL_SILENCE = -100.0
"""The level, in dB below full scale, of a frame of zeros."""

EVIDENCE = np.dtype(
    [
        ("silero", "f4"),
        ("pyannote", "f4"),
        ("level", "f4"),
        ("periodicity", "f4"),
        ("rise", "f4"),
        ("floor", "f4"),
        ("own", "?"),
    ]
)
"""One frame. `silero` and `pyannote` are those models' probabilities of speech, and `rise` is the steepest rise in
level, in dB. `floor` is the level of the background; `own` is false where the sound leaked from another channel."""
PRESUMED_PROBABILITY = 0.8
"""It stands in for pyannote's until that model is run. It is high, so that doubtful sound is kept for the model."""
Frames = NDArray[np.void]

_FFT = 1024
_TAPER = np.hanning(3 * HOP).astype(np.float32)
_TAPER_CORRELATION = np.correlate(_TAPER, _TAPER, "full")[len(_TAPER) - 1 :]
_HERTZ = np.fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
_PITCHED = (_HERTZ > 100) & (_HERTZ < 2500)
_PITCH_LAGS = slice(SAMPLE_RATE // 500, SAMPLE_RATE // 65)
_FORMANTS = (_HERTZ > 300) & (_HERTZ < 3500)
_PULSE_SAMPLES = 64


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME)


class FrameMeter:
    """Measures a stream. The result does not depend on how the stream is cut into pieces."""

    def __init__(self) -> None:
        self._silero = silero.Silero()
        self._waiting = np.zeros(HOP, np.float32)

    def measure(self, samples: Samples) -> Frames:
        """The frames that `samples` complete, without `floor` and `own`."""
        sound = np.concatenate([self._waiting, samples])
        used = max(0, len(sound) - 2 * HOP) // silero.WINDOW * silero.WINDOW
        self._waiting = sound[used:]
        frames = np.zeros(used // HOP, EVIDENCE)
        if used:
            frames["silero"] = self._silero.hear(sound[HOP : HOP + used]).repeat(2)
            frames["pyannote"] = PRESUMED_PROBABILITY
            spectra = _spectra(sound[: used + 2 * HOP])
            frames["level"], frames["periodicity"] = _acoustics(np.abs(spectra))
            frames["rise"] = _rise(spectra)
        return frames


def _spectra(sound: Samples) -> NDArray[np.complexfloating]:
    """One for each frame, with the frames before and after it."""
    windows = sliding_window_view(sound, len(_TAPER))[::HOP]
    return np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * _TAPER, _FFT)


def _rise(spectra: NDArray[np.complexfloating]) -> NDArray[np.floating]:
    """The most that the formants' level gains within 8 ms, in dB: the power peaks that show a creaky voice's pulses."""
    part = slice(HOP - 2 * _PULSE_SAMPLES, 2 * HOP)
    sound = np.fft.irfft(spectra * _FORMANTS)[:, part] / _TAPER[part]
    levels = 10 * np.log10((sound.reshape(len(sound), -1, _PULSE_SAMPLES) ** 2).mean(axis=2) + 1e-10)
    return np.asarray((levels[:, 2:] - np.minimum(levels[:, 1:-1], levels[:, :-2])).max(axis=1))


def _acoustics(magnitude: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Level in dB and periodicity from 0 to 1, without the rumble under 100 Hz."""
    power = 2 * (magnitude[:, _HERTZ > 100] ** 2).sum(axis=1) / (_FFT * _TAPER_CORRELATION[0])
    # Correlating magnitudes rather than powers keeps one resonance, such as a breath's, from passing for a pitch.
    correlation = np.fft.irfft(magnitude * _PITCHED)[:, : _PITCH_LAGS.stop] / _TAPER_CORRELATION[: _PITCH_LAGS.stop]
    peaks = correlation * np.logical_or.accumulate(correlation < 0, axis=1)
    periodicity = peaks[:, _PITCH_LAGS].max(axis=1) / np.maximum(correlation[:, 0], 1e-12)
    return 10 * np.log10(np.maximum(power, 10 ** (DIGITAL_SILENCE / 10))), np.clip(periodicity, 0, 1)
