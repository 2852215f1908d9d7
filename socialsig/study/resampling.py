"""Intervals that resample whole recordings, since the turns of one conversation are not independent.

`report/assets/resampling.js` does the same on the corpus page, draw for draw, and a test holds the two together.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

RESAMPLES = 10_000
FEWEST_RECORDINGS = 3
Points = Mapping[str, float]
"""A value for each recording, by its name."""


def interval(points: Points, minus: Points | None = None) -> tuple[float, float]:
    """The 95 % interval of the mean, or of a difference of means. A recording that is in both is drawn for both.

    It is NaN with too few recordings, and where none differs from another, which would read as certainty.
    """
    groups = [points] if minus is None else [points, minus]
    fewest = min(map(len, groups))
    if fewest < FEWEST_RECORDINGS or all(len({*group.values()}) == 1 for group in groups):
        return math.nan, math.nan
    if minus is not None and points.keys().isdisjoint(minus):
        means = [_means(group, [*group], seed) for seed, group in enumerate(groups)]
    else:
        names = list(dict.fromkeys(name for group in groups for name in group))
        means = [_means(group, names, 0) for group in groups]
    low, high = np.nanquantile(means[0] - sum(means[1:]), [tail(fewest), 1 - tail(fewest)])
    return float(low), float(high)


def _means(points: Points, names: Sequence[str], seed: int) -> NDArray[np.float64]:
    """The mean of `points` in each resample of `names`. NaN where a resample has none of them."""
    drawn = _times_drawn(len(names), seed)
    with np.errstate(invalid="ignore"):
        return drawn @ [points.get(name, 0.0) for name in names] / (drawn @ [float(name in points) for name in names])


@cache
def tail(recordings: int) -> float:
    """The share of resamples cut off at each end. A plain 2.5 % gives too narrow an interval for a small study."""
    widened = math.sqrt(recordings / (recordings - 1)) * special.stdtrit(recordings - 1, 0.025)
    return float(special.ndtr(widened))


@lru_cache(maxsize=8)
def _times_drawn(recordings: int, seed: int) -> NDArray[np.float64]:
    """How often each recording is in each resample. The generator is Mulberry32, which a browser can repeat."""
    bits = np.arange(1, RESAMPLES * recordings + 1, dtype=np.uint32) * np.uint32(0x6D2B79F5) + np.uint32(seed)
    bits = (bits ^ bits >> 15) * (bits | 1)
    bits ^= bits + (bits ^ bits >> 7) * (bits | 61)
    places = (bits ^ bits >> 14) % recordings + np.repeat(np.arange(RESAMPLES) * recordings, recordings)
    return np.bincount(places, minlength=len(bits)).reshape(RESAMPLES, recordings).astype(float)
