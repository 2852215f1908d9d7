"""Finds where one channel's sound returns late on another, as on a call whose far end has no echo canceller."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from math import ceil

import numpy as np
from scipy import fft

from socialsig.extractors.channels.survey import excerpt
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples

SHORTEST, LONGEST = to_samples(0.02), to_samples(0.8)
"""Delays in samples. A shorter one is crosstalk through the air, which the speech detector learns by itself."""
SEGMENT = to_samples(2.0)

_FFT = fft.next_fast_len(SEGMENT + LONGEST, real=True)
_HERTZ = fft.rfftfreq(_FFT, 1 / SAMPLE_RATE)
_BAND = (_HERTZ > 200) & (_HERTZ < 3400)
_TAPER = np.hanning(SEGMENT).astype(np.float32) ** 0.25
_MOST_SEGMENTS = 300
_PEAK = 12.0
"""Times the correlation's usual size. Two unrelated voices seldom reach it, and never twice at one delay."""
_JITTER = to_samples(0.01)
_FEWEST, _LEAST_SHARE = 2, 0.02
_LOUDER = 2.0


@dataclass(frozen=True)
class Echo:
    source: int
    hearer: int
    delay: int
    """In samples. Below zero where the channels were put together out of step."""
    starts: tuple[int, ...]
    """The first sample of each `SEGMENT` in which it was clear."""


def find_echoes(audio: Samples) -> list[Echo]:
    """The echoes in `audio`, shape (channels, n). A long recording is sampled throughout."""
    starts = range(0, audio.shape[1] - SEGMENT // 4, SEGMENT) if len(audio) > 1 else range(0)
    starts = starts[:: ceil(len(starts) / _MOST_SEGMENTS) or 1]
    seen: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for start in starts:
        spectra = fft.rfft(excerpt(audio, start, start + SEGMENT) * _TAPER, _FFT) * _BAND
        for pair in combinations(range(len(audio)), 2):
            lag = _lag(*spectra[list(pair)])
            if abs(lag) >= SHORTEST:
                early, late = pair if lag > 0 else pair[::-1]
                # A sound belongs to the channel that has it first, unless another has it far louder.
                if _gain(spectra[early], spectra[late], abs(lag)) > _LOUDER:
                    seen[late, early].append((-abs(lag), start))
                else:
                    seen[early, late].append((abs(lag), start))
    echoes = []
    for (source, hearer), left in seen.items():
        while left:
            group = max(([own for own in left if abs(own[0] - lag) <= _JITTER] for lag, _ in left), key=len)
            left = [own for own in left if own not in group]
            if len(group) >= max(_FEWEST, _LEAST_SHARE * len(starts)):
                lags, clear = zip(*group, strict=True)
                echoes.append(Echo(source, hearer, round(np.median(lags)), clear))
    return echoes


def _lag(first: Samples, second: Samples) -> int:
    """By how many samples the second spectrum's sound follows the first's. 0 where they are unrelated."""
    cross = second * first.conj()
    # With the phase alone, an echo's peak is sharp whatever its level and colour.
    correlation = np.abs(np.roll(fft.irfft(cross / (np.abs(cross) + 1e-30), _FFT), LONGEST)[: 2 * LONGEST + 1])
    clear = correlation.max() > _PEAK * np.sqrt(np.mean(correlation**2))
    return int(correlation.argmax()) - LONGEST if clear else 0


def _gain(early: Samples, late: Samples, lag: int) -> float:
    """How strong the early spectrum's sound is in the late one. Other talk on the late channel does not count."""
    shared = np.vdot(early * np.exp(-2j * np.pi * _HERTZ * lag / SAMPLE_RATE), late)
    return float(abs(shared) / np.vdot(early, early).real)
