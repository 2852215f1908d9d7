"""Evidence of speech for each 16 ms of a channel, and what the channel hears when its person is silent."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socialsig.extractors import vad
from socialsig.media.chunks import SAMPLE_RATE, Samples

# Evidence of speech for each 16 ms of one channel: the models' probabilities, the level, periodicity and pulses.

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
        self._silero = vad.Silero()
        self._waiting = np.zeros(HOP, np.float32)

    def measure(self, samples: Samples) -> Frames:
        """The frames that `samples` complete, without `floor` and `own`."""
        sound = np.concatenate([self._waiting, samples])
        used = max(0, len(sound) - 2 * HOP) // vad.WINDOW * vad.WINDOW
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


# What each channel hears when its own person is silent: room noise, and the others' voices leaking in.

FLOOR_MEMORY = 4.0
FLOOR_PERCENTILE = 10
LEAK_MARGIN = 7.0
"""Decibels by which a sound must exceed the expected leak to be the channel's own."""
ECHO_DECAY = 100.0
"""Decibels a second by which a leak dies away: a room with a reverberation time of 0.6 s."""
_DEEPEST_LEAK = 60


class Background:
    """Follows the noise floor of each channel and the leak between each pair as the recording goes on."""

    def __init__(self, channels: int) -> None:
        self._recent = np.empty((channels, 0), np.float32)
        self._echo = np.full(channels, DIGITAL_SILENCE)
        # [hearer, speaker, d]: in how many frames the hearer's channel was d decibels under the speaker's.
        self._leaks = np.zeros((channels, channels, _DEEPEST_LEAK + 1))

    def mark(self, frames: Frames) -> None:
        """Fill in `floor` and `own` of the next fraction of a second, shape (channels, n)."""
        frames["floor"] = self._floor(frames["level"])[:, None]
        frames["own"] = self._own(frames) if len(frames) > 1 else True

    def _floor(self, level: NDArray[np.float32]) -> NDArray[np.float64]:
        self._recent = np.hstack([self._recent, level])[:, -to_frames(FLOOR_MEMORY) :]
        # Zeros from a hole or a noise gate say nothing about the room.
        heard = [np.sort(row[row > DIGITAL_SILENCE + 1]) for row in self._recent]
        return np.array([row[len(row) * FLOOR_PERCENTILE // 100] if len(row) else DIGITAL_SILENCE for row in heard])

    def _own(self, frames: Frames) -> NDArray[np.bool_]:
        level = frames["level"]
        decay = ECHO_DECAY * FRAME * np.arange(level.shape[1] + 1)
        echo = (np.maximum.accumulate(np.hstack([self._echo[:, None], level]) + decay, axis=1) - decay)[:, 1:]
        self._echo = echo[:, -1]

        speaker, moments = echo.argmax(axis=0), np.arange(level.shape[1])
        lead = frames[speaker, moments]
        clear = (lead["level"] >= echo.max(axis=0) - 3) & (lead["level"] > lead["floor"] + 15)
        for hearer, row in enumerate(level):
            under = np.clip(lead["level"] - row, 0, _DEEPEST_LEAK).round().astype(int)
            np.add.at(self._leaks[hearer], (speaker[clear], under[clear]), 1)

        counts = self._leaks.cumsum(axis=2)
        usual = (counts < counts[..., -1:] / 2).sum(axis=2)
        # The louder of two channels is always its own, however strong the leak.
        allowance = np.minimum(LEAK_MARGIN - usual, 0.0)
        np.fill_diagonal(allowance, -np.inf)
        return np.asarray(level > (echo[None] + allowance[..., None]).max(axis=1))
