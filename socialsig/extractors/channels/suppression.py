"""Takes echoes out of the sound, and leaves what is said over them."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft, ndimage

from socialsig.extractors.channels.echoes import SEGMENT, Echo, find_echoes
from socialsig.extractors.channels.survey import excerpt
from socialsig.media.chunks import SAMPLE_RATE, Samples

MARGIN = 8.0
"""Decibels by which a sound must exceed the expected echo, at its time and frequency, to stay."""
DECAY = 100.0
"""Decibels a second by which an echo dies away."""
LEAST_OWN = 0.15
"""A moment of which a smaller share would stay is all echo. The rest is the line's distortion."""

_HOP = 256
_TAPER = np.sqrt(np.hanning(2 * _HOP + 1)[:-1]).astype(np.float32)
_PIECE, _CONTEXT = 1000 * _HOP, 32 * _HOP
_BAND_BINS = 9
_MOST_SEGMENTS = 30

Spectra = NDArray[np.complex64]


def remove_echoes(audio: Samples, write: Callable[[int, Samples], object] | None = None) -> tuple[str, ...]:
    """Clean `audio`, shape (channels, n) at 16 kHz, in place, and return a note on each echo.

    Where `audio` is read-only, `write` stores each cleaned piece, given its first sample's number.
    """
    gains = {echo: _gain(audio, echo) for echo in find_echoes(audio)}
    if not gains:
        return ()
    # The next piece's echoes come from this one, which must still be as it was recorded.
    cleaned = _cleaned(audio, gains, 0)
    for start in range(0, audio.shape[1], _PIECE):
        done, cleaned = cleaned, _cleaned(audio, gains, start + _PIECE)
        if write:
            write(start, done)
        else:
            audio[:, start : start + _PIECE] = done
    return tuple(
        f"Channel {echo.source + 1} is heard again on channel {echo.hearer + 1}, "
        f"{1000 * abs(echo.delay) / SAMPLE_RATE:.0f} ms {'later' if echo.delay > 0 else 'earlier'}. "
        "That echo was taken out, and very quiet speech under it may be missed."
        for echo in gains
    )


def _gain(audio: Samples, echo: Echo) -> Samples:
    """For each frequency, the echo's power as a share of its source's."""
    starts = echo.starts[:: len(echo.starts) // _MOST_SEGMENTS + 1]
    sent, heard = (
        np.vstack([_power(excerpt(audio, start + shift, start + shift + SEGMENT)[row]) for start in starts])
        for row, shift in ((echo.source, 0), (echo.hearer, echo.delay))
    )
    sent, heard = (ndimage.uniform_filter1d(power, _BAND_BINS, axis=1) + 1e-20 for power in (sent, heard))
    # The median passes over the moments in which the hearer speaks too.
    loudest = np.argsort(sent, axis=0)[-len(sent) // 5 :]
    return np.asarray(np.median(np.take_along_axis(heard / sent, loudest, axis=0), axis=0), np.float32)


def _cleaned(audio: Samples, gains: dict[Echo, Samples], start: int) -> Samples:
    first, last = start - _CONTEXT, start + _PIECE + _CONTEXT
    sound = excerpt(audio, first, last)
    for hearer in {echo.hearer for echo in gains}:
        expected = [
            gain * _lingering(_power(excerpt(audio, first - echo.delay, last - echo.delay)[echo.source]))
            for echo, gain in gains.items()
            if echo.hearer == hearer
        ]
        sound[hearer] = _without(sound[hearer], np.max(expected, axis=0), np.random.default_rng(start))
    return sound[:, _CONTEXT:-_CONTEXT][:, : max(0, audio.shape[1] - start)]


def _without(samples: Samples, expected: Samples, random: np.random.Generator) -> Samples:
    spectra = _spectra(samples)
    power = np.abs(spectra) ** 2
    own = power > 10 ** (MARGIN / 10) * expected
    own &= ((power * own).sum(axis=1) >= LEAST_OWN * power.sum(axis=1))[:, None]
    # The line's own hiss fills the holes, so that the speech detector keeps its noise floor.
    sounding = power[power.any(axis=1)]
    hiss = 4 * np.percentile(sounding, 10, axis=0) if len(sounding) else 0.0
    filling = np.sqrt(np.minimum(hiss, power)) * np.exp(2j * np.pi * random.random(power.shape, np.float32))
    frames = fft.irfft(np.where(own, spectra, filling)) * _TAPER
    return np.pad(frames[:, :_HOP].ravel(), (0, _HOP)) + np.pad(frames[:, _HOP:].ravel(), (_HOP, 0))


def _lingering(power: Samples) -> Samples:
    """The power spread to its neighbours in time, and fading as in a room."""
    spread = ndimage.maximum_filter1d(power, 3, axis=0)
    fading = 10 ** (-DECAY * _HOP / SAMPLE_RATE / 10)
    for frame in range(1, len(spread)):
        spread[frame] = np.maximum(spread[frame], fading * spread[frame - 1])
    return np.asarray(spread)


def _power(samples: Samples) -> Samples:
    return np.abs(_spectra(samples)) ** 2


def _spectra(samples: Samples) -> Spectra:
    return np.asarray(fft.rfft(sliding_window_view(samples, len(_TAPER))[::_HOP] * _TAPER))
