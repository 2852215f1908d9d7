"""Finds and suppresses one channel's late return on another, as on a call without an echo canceller."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import ceil

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from socialsig.extractors.channels import excerpt
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples

_MIN_DELAY_SAMPLES = to_samples(0.02)
"""A shorter delay is crosstalk through the air, which the speech detector learns by itself."""
_MAX_DELAY_SAMPLES = to_samples(0.8)
_SEGMENT_SAMPLES = to_samples(2.0)

_FFT = fft.next_fast_len(_SEGMENT_SAMPLES + _MAX_DELAY_SAMPLES, real=True)
_HERTZ = fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
_BAND = (_HERTZ > 200) & (_HERTZ < 3400)
_TAPER = np.hanning(_SEGMENT_SAMPLES).astype(np.float32) ** 0.25
_MOST_SEGMENTS = 300
_MIN_PEAK_RATIO = 12.0
"""Times the correlation's usual size. Two unrelated voices seldom reach it, and never twice at one delay."""
_JITTER_SAMPLES = to_samples(0.01)
_FEWEST_SEGMENTS = 2
_LEAST_SHARE = 0.02
_LOUDER_GAIN = 2.0

_MARGIN_DB = 8.0
"""How far a sound must exceed the expected echo, at its time and frequency, to stay."""
_DECAY_DB_A_SECOND = 100.0
_MIN_KEPT_SHARE = 0.15
"""A moment of which a smaller share would stay is all echo. The rest is the line's distortion."""

_HOP = 256
_FRAME_TAPER = np.sqrt(np.hanning(2 * _HOP + 1)[:-1]).astype(np.float32)
_PIECE_SAMPLES = 1000 * _HOP
_CONTEXT_SAMPLES = 32 * _HOP
_BAND_BINS = 9
_MOST_FITTED_SEGMENTS = 30

Spectra = NDArray[np.complex64]


@dataclass(frozen=True)
class Echo:
    source: int
    hearer: int
    delay: int
    """In samples. Below zero where the channels were put together out of step."""
    starts: tuple[int, ...]
    """The first sample of each segment in which the echo was clear."""


def _find_echoes(audio: Samples) -> list[Echo]:
    """The echoes in `audio`, shape (channels, n). A long recording is sampled throughout."""
    starts = range(0, audio.shape[1] - _SEGMENT_SAMPLES // 4, _SEGMENT_SAMPLES) if len(audio) > 1 else range(0)
    starts = starts[:: ceil(len(starts) / _MOST_SEGMENTS) or 1]
    seen: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for start in starts:
        spectra = fft.rfft(excerpt(audio, start, start + _SEGMENT_SAMPLES) * _TAPER, _FFT) * _BAND
        for pair in combinations(range(len(audio)), 2):
            lag = _lag(*spectra[list(pair)])
            if abs(lag) >= _MIN_DELAY_SAMPLES:
                early, late = pair if lag > 0 else pair[::-1]
                # A sound belongs to the channel that has it first, unless another has it far louder.
                if _gain(spectra[early], spectra[late], abs(lag)) > _LOUDER_GAIN:
                    seen[late, early].append((-abs(lag), start))
                else:
                    seen[early, late].append((abs(lag), start))
    echoes = []
    for (source, hearer), left in seen.items():
        while left:
            group = max(([each for each in left if abs(each[0] - lag) <= _JITTER_SAMPLES] for lag, _ in left), key=len)
            left = [each for each in left if each not in group]
            if len(group) >= max(_FEWEST_SEGMENTS, _LEAST_SHARE * len(starts)):
                lags, clear = zip(*group, strict=True)
                echoes.append(Echo(source, hearer, round(np.median(lags)), clear))
    return echoes


def _lag(first: Samples, second: Samples) -> int:
    """By how many samples the second spectrum's sound follows the first's. 0 where they are unrelated."""
    cross = second * first.conj()
    # With the phase alone, an echo's peak is sharp whatever its level and colour.
    by_lag = fft.irfft(cross / (np.abs(cross) + 1e-30), _FFT)
    correlation = np.abs(np.roll(by_lag, _MAX_DELAY_SAMPLES)[: 2 * _MAX_DELAY_SAMPLES + 1])
    clear = correlation.max() > _MIN_PEAK_RATIO * np.sqrt(np.mean(correlation**2))
    return int(correlation.argmax()) - _MAX_DELAY_SAMPLES if clear else 0


def _gain(early: Samples, late: Samples, lag: int) -> float:
    """How strong the early spectrum's sound is in the late one. Other talk on the late channel does not count."""
    shared = np.vdot(early * np.exp(-2j * np.pi * _HERTZ * lag / SAMPLE_RATE), late)
    return float(abs(shared) / np.vdot(early, early).real)


def remove_echoes(audio: Samples, write: Callable[[int, Samples], object] | None = None) -> tuple[str, ...]:
    """Clean `audio`, shape (channels, n) at 16 kHz, in place, and return a note on each echo.

    Where `audio` is read-only, `write` stores each cleaned piece, given its first sample's number.
    """
    gains = {echo: _gain_by_frequency(audio, echo) for echo in _find_echoes(audio)}
    if not gains:
        return ()
    # The next piece's echoes come from this one, which must still be as it was recorded.
    cleaned = _cleaned(audio, gains, 0)
    for start in range(0, audio.shape[1], _PIECE_SAMPLES):
        done, cleaned = cleaned, _cleaned(audio, gains, start + _PIECE_SAMPLES)
        if write:
            write(start, done)
        else:
            audio[:, start : start + _PIECE_SAMPLES] = done
    return tuple(
        f"Channel {echo.source + 1} is heard again on channel {echo.hearer + 1}, "
        f"{1000 * abs(echo.delay) / SAMPLE_RATE:.0f} ms {'later' if echo.delay > 0 else 'earlier'}. "
        "That echo was taken out, and very quiet speech under it may be missed."
        for echo in gains
    )


def _gain_by_frequency(audio: Samples, echo: Echo) -> Samples:
    """For each frequency, the echo's power as a share of its source's."""
    starts = echo.starts[:: len(echo.starts) // _MOST_FITTED_SEGMENTS + 1]
    sent, heard = (
        np.vstack([_power(excerpt(audio, start + shift, start + shift + _SEGMENT_SAMPLES)[row]) for start in starts])
        for row, shift in ((echo.source, 0), (echo.hearer, echo.delay))
    )
    sent, heard = (ndimage.uniform_filter1d(power, _BAND_BINS, axis=1) + 1e-20 for power in (sent, heard))
    # The median passes over the moments in which the hearer speaks too.
    loudest = np.argsort(sent, axis=0)[-len(sent) // 5 :]
    return np.asarray(np.median(np.take_along_axis(heard / sent, loudest, axis=0), axis=0), np.float32)


def _cleaned(audio: Samples, gains: dict[Echo, Samples], start: int) -> Samples:
    first, last = start - _CONTEXT_SAMPLES, start + _PIECE_SAMPLES + _CONTEXT_SAMPLES
    sound = excerpt(audio, first, last)
    for hearer in {echo.hearer for echo in gains}:
        expected = [
            gain * _lingering(_power(excerpt(audio, first - echo.delay, last - echo.delay)[echo.source]))
            for echo, gain in gains.items()
            if echo.hearer == hearer
        ]
        sound[hearer] = _without_echo(sound[hearer], np.max(expected, axis=0), np.random.default_rng(start))
    return sound[:, _CONTEXT_SAMPLES:-_CONTEXT_SAMPLES][:, : max(0, audio.shape[1] - start)]


def _without_echo(samples: Samples, expected: Samples, random: np.random.Generator) -> Samples:
    spectra = _spectra(samples)
    power = np.abs(spectra) ** 2
    kept = power > 10 ** (_MARGIN_DB / 10) * expected
    kept &= (np.where(kept, power, 0).sum(axis=1) >= _MIN_KEPT_SHARE * power.sum(axis=1))[:, None]
    # The line's own hiss fills the holes, so that the speech detector keeps its noise floor.
    sounding = power[power.any(axis=1)]
    hiss = 4 * np.percentile(sounding, 10, axis=0) if len(sounding) else 0.0
    filling = np.sqrt(np.minimum(hiss, power)) * np.exp(2j * np.pi * random.random(power.shape, np.float32))
    frames = fft.irfft(np.where(kept, spectra, filling)) * _FRAME_TAPER
    return np.pad(frames[:, :_HOP].ravel(), (0, _HOP)) + np.pad(frames[:, _HOP:].ravel(), (_HOP, 0))


def _lingering(power: Samples) -> Samples:
    """The power spread to its neighbours in time, and fading as in a room."""
    spread = ndimage.maximum_filter1d(power, 3, axis=0)
    fading = 10 ** (-_DECAY_DB_A_SECOND * _HOP / SAMPLE_RATE / 10)
    for frame in range(1, len(spread)):
        spread[frame] = np.maximum(spread[frame], fading * spread[frame - 1])
    return np.asarray(spread)


def _power(samples: Samples) -> Samples:
    return np.abs(_spectra(samples)) ** 2


def _spectra(samples: Samples) -> Spectra:
    return np.asarray(fft.rfft(sliding_window_view(samples, len(_FRAME_TAPER))[::_HOP] * _FRAME_TAPER))
