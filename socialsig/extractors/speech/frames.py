"""Evidence of speech for each 16 ms of a channel, and what the channel hears when its person is silent."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socialsig.extractors import vad
from socialsig.media.chunks import SAMPLE_RATE, Samples

HOP = 256
FRAME = HOP / SAMPLE_RATE
_DIGITAL_SILENCE_DB = -100.0
"""The level, in dB below full scale, of a frame of zeros."""

EVIDENCE = np.dtype(
    [
        ("silero", "f4"),
        ("pyannote", "f4"),
        ("level", "f4"),
        ("periodicity", "f4"),
        ("rise", "f4"),
        ("floor", "f4"),
        ("direct", "?"),
    ]
)
"""One frame. `silero` and `pyannote` are those models' probabilities of speech, and `rise` is the steepest rise in
level, in dB. `floor` is the level of the background; `direct` is false where the sound leaked from another channel."""
_PRESUMED_PROBABILITY = 0.8
"""The stand-in for pyannote's probability until that model is run. It is high, so that doubtful sound is kept."""
Frames = NDArray[np.void]

_FFT_SAMPLES = 1024
_TAPER = np.hanning(3 * HOP).astype(np.float32)
_TAPER_CORRELATION = np.correlate(_TAPER, _TAPER, "full")[len(_TAPER) - 1 :]
_HERTZ = np.fft.rfftfreq(_FFT_SAMPLES, 1 / SAMPLE_RATE)
_PITCHED = (_HERTZ > 100) & (_HERTZ < 2500)
_PITCH_LAGS = slice(SAMPLE_RATE // 500, SAMPLE_RATE // 65)
_FORMANTS = (_HERTZ > 300) & (_HERTZ < 3500)
_PULSE_SAMPLES = 64

_FLOOR_MEMORY_SECONDS = 4.0
_FLOOR_PERCENTILE = 10
_LEAK_MARGIN_DB = 7.0
"""Decibels by which a sound must exceed the expected leak to be the channel's own."""
_ECHO_DECAY_DB_PER_SECOND = 100.0
"""Decibels a second by which a leak dies away: a room with a reverberation time of 0.6 s."""
_DEEPEST_LEAK_DB = 60


def to_frames(seconds: float) -> int:
    return round(seconds / FRAME)


class FrameMeter:
    """Measures a stream. The result does not depend on how the stream is cut into pieces."""

    def __init__(self) -> None:
        self._silero = vad.Silero()
        self._waiting = np.zeros(HOP, np.float32)

    def measure(self, samples: Samples) -> Frames:
        """The frames that `samples` complete, without `floor` and `direct`."""
        sound = np.concatenate([self._waiting, samples])
        used = max(0, len(sound) - 2 * HOP) // vad.WINDOW * vad.WINDOW
        self._waiting = sound[used:]
        frames = np.zeros(used // HOP, EVIDENCE)
        if used:
            frames["silero"] = self._silero.hear(sound[HOP : HOP + used]).repeat(2)
            frames["pyannote"] = _PRESUMED_PROBABILITY
            spectra = _spectra(sound[: used + 2 * HOP])
            frames["level"], frames["periodicity"] = _acoustics(np.abs(spectra))
            frames["rise"] = _rise(spectra)
        return frames


def _spectra(sound: Samples) -> NDArray[np.complexfloating]:
    """A spectrum for each frame, with the frames before and after it."""
    windows = sliding_window_view(sound, len(_TAPER))[::HOP]
    return np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * _TAPER, _FFT_SAMPLES)


def _rise(spectra: NDArray[np.complexfloating]) -> NDArray[np.floating]:
    """The most that the formants' level gains within 8 ms, in dB: the power peaks that show a creaky voice's pulses."""
    part = slice(HOP - 2 * _PULSE_SAMPLES, 2 * HOP)
    sound = np.fft.irfft(spectra * _FORMANTS)[:, part] / _TAPER[part]
    levels = 10 * np.log10((sound.reshape(len(sound), -1, _PULSE_SAMPLES) ** 2).mean(axis=2) + 1e-10)
    return np.asarray((levels[:, 2:] - np.minimum(levels[:, 1:-1], levels[:, :-2])).max(axis=1))


def _acoustics(magnitude: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
    """Level in dB and periodicity from 0 to 1, without the rumble under 100 Hz."""
    power = 2 * (magnitude[:, _HERTZ > 100] ** 2).sum(axis=1) / (_FFT_SAMPLES * _TAPER_CORRELATION[0])
    # Correlating magnitudes rather than powers keeps one resonance, such as a breath's, from passing for a pitch.
    correlation = np.fft.irfft(magnitude * _PITCHED)[:, : _PITCH_LAGS.stop] / _TAPER_CORRELATION[: _PITCH_LAGS.stop]
    peaks = correlation * np.logical_or.accumulate(correlation < 0, axis=1)
    periodicity = peaks[:, _PITCH_LAGS].max(axis=1) / np.maximum(correlation[:, 0], 1e-12)
    return 10 * np.log10(np.maximum(power, 10 ** (_DIGITAL_SILENCE_DB / 10))), np.clip(periodicity, 0, 1)


class Background:
    """Follows the noise floor of each channel and the leak between each pair as the recording goes on."""

    def __init__(self, channels: int) -> None:
        self._recent = np.empty((channels, 0), np.float32)
        self._echo = np.full(channels, _DIGITAL_SILENCE_DB)
        # [hearer, speaker, d]: in how many frames the hearer's channel was d decibels under the speaker's.
        self._leaks = np.zeros((channels, channels, _DEEPEST_LEAK_DB + 1))

    def mark(self, frames: Frames) -> None:
        """Fill in `floor` and `direct` of the next fraction of a second, shape (channels, n)."""
        frames["floor"] = self._floor(frames["level"])[:, None]
        frames["direct"] = self._is_direct(frames) if len(frames) > 1 else True

    def _floor(self, level: NDArray[np.float32]) -> NDArray[np.float64]:
        self._recent = np.hstack([self._recent, level])[:, -to_frames(_FLOOR_MEMORY_SECONDS) :]
        # Zeros from a hole or a noise gate say nothing about the room.
        heard = [np.sort(row[row > _DIGITAL_SILENCE_DB + 1]) for row in self._recent]
        return np.array(
            [row[len(row) * _FLOOR_PERCENTILE // 100] if len(row) else _DIGITAL_SILENCE_DB for row in heard]
        )

    def _is_direct(self, frames: Frames) -> NDArray[np.bool_]:
        level = frames["level"]
        decay = _ECHO_DECAY_DB_PER_SECOND * FRAME * np.arange(level.shape[1] + 1)
        echo = (np.maximum.accumulate(np.hstack([self._echo[:, None], level]) + decay, axis=1) - decay)[:, 1:]
        self._echo = echo[:, -1]

        speaker, moments = echo.argmax(axis=0), np.arange(level.shape[1])
        lead = frames[speaker, moments]
        clear = (lead["level"] >= echo.max(axis=0) - 3) & (lead["level"] > lead["floor"] + 15)
        for hearer, row in enumerate(level):
            under = np.clip(lead["level"] - row, 0, _DEEPEST_LEAK_DB).round().astype(int)
            np.add.at(self._leaks[hearer], (speaker[clear], under[clear]), 1)

        counts = self._leaks.cumsum(axis=2)
        usual = (counts < counts[..., -1:] / 2).sum(axis=2)
        # The louder of two channels is always its own, however strong the leak.
        allowance = np.minimum(_LEAK_MARGIN_DB - usual, 0.0)
        np.fill_diagonal(allowance, -np.inf)
        return np.asarray(level > (echo[None] + allowance[..., None]).max(axis=1))
