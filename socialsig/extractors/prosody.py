"""How a voice sounds: pitch, loudness and harmonicity."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray

from socialsig import models
from socialsig.errors import UsageError
from socialsig.extractors.processor import StreamProcessor, Utterance, mono_16k
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples
from socialsig.timeline import Findings, Spans

__all__ = ["ProsodyProcessor", "harmonicity", "loudness", "pitch"]


Values = NDArray[np.float64]

HOP = 256
_STEP_SECONDS = HOP / SAMPLE_RATE
_MODEL_RANGE_HZ = (47.0, 2093.0)
_VOICED_CONFIDENCE = 0.5
_WORKING_PEAK = 0.5
_LOUDNESS_WINDOW_SAMPLES = 1024
_QUIETEST_DB = -100.0
_COMPARED_SAMPLES = 400
_PERIOD_SLACK_SHARE = 0.06
_HNR_RANGE_DB = (-10.0, 40.0)
_BATCH_FRAMES = 2048


@dataclass(frozen=True, eq=False)
class Pitch:
    """A pitch track, with a frame every 16 ms."""

    times: Values
    """Frame centres in seconds from the first sample."""
    f0_hz: Values
    """NaN where unvoiced."""
    confidence: Values
    """The probability that the frame is voiced."""


@dataclass(frozen=True, eq=False)
class Loudness:
    """The level in each frame, on the `times` of `Pitch`."""

    times: Values
    loudness_db: Values
    """RMS level relative to full scale: a full-scale sine is -3 dB, and digital silence -100."""


@dataclass(frozen=True, eq=False)
class Harmonicity:
    """The periodicity of each frame, on the `times` of `Pitch`."""

    times: Values
    hnr_db: Values
    """Harmonics-to-noise ratio, from -10 to 40. NaN where unvoiced."""


def pitch(samples: ArrayLike, sample_rate: float, *, fmin: float = 50.0, fmax: float = 700.0) -> Pitch:
    """The fundamental frequency of `samples`, shape (n,), searched between `fmin` and `fmax` hertz.

    >>> tone = np.sin(2 * np.pi * 220 * np.arange(16_000) / 16_000)
    >>> round(np.nanmedian(pitch(tone, 16_000).f0_hz) / 10)
    22
    """
    lowest, highest = _MODEL_RANGE_HZ
    if not (lowest <= fmin and 1.1 * fmin <= fmax <= highest):
        raise UsageError(
            f"fmin and fmax must lie between {lowest:.0f} and {highest:.0f} Hz, with fmax at least 10 % above fmin, "
            f"not {fmin} and {fmax}."
        )
    sound = mono_16k(samples, sample_rate)
    times = _times(sound)
    if not len(times) or not np.ptp(sound):
        return Pitch(times, np.full(len(times), np.nan), np.zeros(len(times)))
    sound = sound - sound.mean()
    # The detector takes anything under -60 dB for silence, and a quiet recording is not that.
    found = _detector().detect(sound * (_WORKING_PEAK / np.abs(sound).max()), SAMPLE_RATE, fmin, fmax)
    return Pitch(times, np.where(found.confidence >= _VOICED_CONFIDENCE, found.pitch_hz, np.nan), found.confidence)


def loudness(samples: ArrayLike, sample_rate: float) -> Loudness:
    """The level of `samples`, shape (n,), in a 64 ms Hann window. It is uncalibrated: compare within a recording.

    >>> round(np.median(loudness(np.sin(np.arange(16_000)), 16_000).loudness_db))
    -3
    """
    sound = mono_16k(samples, sample_rate)
    times = _times(sound)
    weights = np.hanning(_LOUDNESS_WINDOW_SAMPLES) / np.hanning(_LOUDNESS_WINDOW_SAMPLES).sum()
    power = np.zeros(len(times))
    for numbers, frames in _frames(sound, np.arange(len(times)), _LOUDNESS_WINDOW_SAMPLES):
        power[numbers] = np.square(frames - (frames @ weights)[:, None]) @ weights
    return Loudness(times, 10 * np.log10(np.maximum(power, 10 ** (_QUIETEST_DB / 10))))


def harmonicity(samples: ArrayLike, sample_rate: float, *, track: Pitch | None = None) -> Harmonicity:
    """How closely each voiced frame repeats after one period. Pass their `track` if you have measured pitch already."""
    sound = mono_16k(samples, sample_rate)
    times = _times(sound)
    f0_hz = (track or pitch(sound, SAMPLE_RATE)).f0_hz
    if len(f0_hz) != len(times):
        raise UsageError(f"track has {len(f0_hz)} frames and the samples {len(times)}. Measure both on the same sound.")
    size = _COMPARED_SAMPLES + 2 * int(SAMPLE_RATE / _MODEL_RANGE_HZ[0])
    periodic = np.full(len(times), np.nan)
    for numbers, frames in _frames(sound, np.flatnonzero(np.isfinite(f0_hz)), size):
        periodic[numbers] = _periodic_share(frames, SAMPLE_RATE / f0_hz[numbers])
    periodic = np.clip(periodic, 1e-6, 1 - 1e-6)
    return Harmonicity(times, np.clip(10 * np.log10(periodic / (1 - periodic)), *_HNR_RANGE_DB))


@cache
def _detector() -> Any:
    from swift_f0 import SwiftF0

    return SwiftF0(threads=min(models.threads(), 4), spin=False)


def _times(sound: Samples) -> Values:
    return np.arange(len(sound) // HOP, dtype=np.float64) * _STEP_SECONDS


def _frames(sound: Samples, numbers: NDArray[np.intp], size: int) -> Iterator[tuple[NDArray[np.intp], Values]]:
    """The frames `numbers`, shape (n, size), in batches that keep an hour of sound within memory."""
    if len(numbers):
        view = sliding_window_view(np.pad(sound, size // 2, mode="reflect"), size)[::HOP]
        for first in range(0, len(numbers), _BATCH_FRAMES):
            batch = numbers[first : first + _BATCH_FRAMES]
            yield batch, view[batch].astype(np.float64)


def _periodic_share(frames: Values, periods: Values) -> Values:
    """The peak, near each frame's period, of the normalised correlation of its middle with what follows."""
    frames = frames - frames.mean(axis=1, keepdims=True)
    size, rows = frames.shape[1], np.arange(len(frames))[:, None]
    # Starting half a period early centres the compared pair on the frame.
    firsts = ((size - _COMPARED_SAMPLES - periods) // 2).astype(int)
    frames = frames[rows, np.minimum(firsts[:, None] + np.arange(size), size - 1)]
    length = 1 << size.bit_length()
    spectrum = np.fft.rfft(frames, length) * np.fft.rfft(frames[:, :_COMPARED_SAMPLES], length).conj()
    energy = sliding_window_view(np.cumsum(np.pad(frames**2, ((0, 0), (1, 0))), axis=1), _COMPARED_SAMPLES + 1, axis=1)
    energy = energy[..., -1] - energy[..., 0]
    lags = np.arange(energy.shape[1])
    correlation = np.fft.irfft(spectrum, length)[:, lags] / np.sqrt(np.maximum(energy * energy[:, :1], 1e-30))
    near = np.abs(lags - periods[:, None]) <= np.maximum(1.0, _PERIOD_SLACK_SHARE * periods[:, None])
    best = np.where(near, correlation, -np.inf).argmax(axis=1)
    before, peak, after = correlation[rows, best[:, None] + [-1, 0, 1]].T
    # A period is rarely a whole number of samples: a parabola finds the peak between them.
    bend = np.maximum(2 * peak - before - after, 1e-12)
    return peak + np.where(peak >= np.maximum(before, after), (after - before) ** 2 / (8 * bend), 0.0)


_tracks: WeakKeyDictionary[Utterance, Pitch] = WeakKeyDictionary()
"""Each utterance's pitch, measured once for all the processors that want it."""


def _on_grid(utterance: Utterance) -> Samples:
    """The samples from the first frame on. All utterances share one grid, so their tables can be joined on time."""
    return utterance.samples[-to_samples(utterance.start) % HOP :]


def pitch_of(utterance: Utterance) -> Pitch:
    """The pitch of `_on_grid(utterance)`, with times on the player's clock."""
    if utterance not in _tracks:
        track = pitch(_on_grid(utterance), SAMPLE_RATE)
        first_frame = math.ceil(to_samples(utterance.start) / HOP)
        _tracks[utterance] = replace(track, times=first_frame * _STEP_SECONDS + track.times)
    return _tracks[utterance]


class ProsodyProcessor(StreamProcessor):
    """Measures `f0_hz`, `loudness_db` and `hnr_db` every 16 ms of speech."""

    needs = (Utterance,)

    def __init__(self) -> None:
        self._tables: list[pd.DataFrame] = []

    def process(self, chunk: Utterance) -> None:
        samples, track = _on_grid(chunk), pitch_of(chunk)
        table = pd.DataFrame(
            {
                "time": np.round(track.times, 3),
                "channel": chunk.channel,
                "f0_hz": track.f0_hz.astype(np.float32),
                "loudness_db": loudness(samples, SAMPLE_RATE).loudness_db.astype(np.float32),
                "hnr_db": harmonicity(samples, SAMPLE_RATE, track=track).hnr_db.astype(np.float32),
            }
        )
        self._tables.append(table[Spans(chunk.speech).mask(table["time"])])

    def snapshot(self) -> Findings:
        if not self._tables:
            return Findings()
        self._tables = [pd.concat(self._tables, ignore_index=True).sort_values(["time", "channel"], ignore_index=True)]
        return Findings(voice=self._tables[0].copy(), models=(models.used("pitch", "pitch"),))
