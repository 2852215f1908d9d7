"""Two tracks that show one person at once: a call's self-view, mirrored or not, or a monitor behind a speaker."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np

from socialsig.interaction.faces.series import Values, column, quantile, rolling, step
from socialsig.interaction.faces.stills import moves
from socialsig.timeline import Signal

_MOVEMENTS = ("yaw", "pitch", "roll", "mouth_opening", "mouth_width", "eye_opening", "brow_height")
_REVERSED_IN_A_MIRROR = np.isin(_MOVEMENTS, ("yaw", "roll"))
_LEAST_CHANGE = np.array([0.1, 0.1, 0.1, 0.001, 0.001, 0.001, 0.001])
"""Standard deviations, in degrees and eye spans, under which a movement is none."""
_TREND_SECONDS = 2.0
"""Slower movement is taken out, because two people often drift alike by chance."""
_WINDOW_SECONDS = 4.0
_LEAST_SECONDS = 3.0
_MOST_WINDOWS = 12
_LONGEST_LAG_SECONDS = 0.6
_BEST_MOVEMENTS = 4
_LEAST_CORRELATION = 0.6
_CHANCE_SECONDS = 0.5
"""Divided by the time together, it is added to `_LEAST_CORRELATION`: brief movements agree by chance."""
_MUCH_LONGER = 1.5


def doubles(faces: Mapping[str, Signal]) -> dict[str, str]:
    """For each track that repeats another, the track that stands for both: the larger, or one seen much longer."""
    moving = [track for track, face in faces.items() if len(faces) > 1 and moves(face)]
    ripples = {track: _ripples(faces[track]) for track in moving}
    found: dict[str, str] = {}
    for larger, smaller in combinations(sorted(moving, key=lambda track: -quantile(column(faces[track], "height"))), 2):
        if larger in found or smaller in found:
            continue
        if _move_as_one(faces[larger], faces[smaller], ripples[larger], ripples[smaller]):
            is_brief = len(faces[smaller]) > _MUCH_LONGER * len(faces[larger])
            kept, double = (smaller, larger) if is_brief else (larger, smaller)
            found = {track: kept if own == double else own for track, own in found.items()} | {double: kept}
    return found


def _move_as_one(one: Signal, other: Signal, own: Values, others: Values) -> bool:
    """Whether two faces' `_ripples` correlate at one lag, in three quarters of the windows in which both are seen."""
    _, here, there = np.intersect1d(one.times, other.times, return_indices=True)
    both = np.isfinite(own[here, 0]) & np.isfinite(others[there, 0])
    seconds = both.sum() * step(one)
    if seconds < _LEAST_SECONDS:
        return False
    windows = np.array_split(np.flatnonzero(both), max(1, round(seconds / _WINDOW_SECONDS)))
    lag = round(_LONGEST_LAG_SECONDS / step(one))
    scores = [
        list(_correlations(own[here[window]], others[there[window]], lag))
        for window in windows[:: 1 + (len(windows) - 1) // _MOST_WINDOWS]
    ]
    return bool(np.quantile(scores, 0.25, axis=0).max() >= _LEAST_CORRELATION + _CHANCE_SECONDS / seconds)


def _ripples(face: Signal) -> Values:
    """Shape (samples, movements)."""
    series = (column(face, name) for name in _MOVEMENTS)
    return np.column_stack([values - rolling(face, values, _TREND_SECONDS).mean().to_numpy() for values in series])


def _correlations(one: Values, other: Values, longest_lag: int) -> Iterator[float]:
    """At each lag in samples, the mean correlation of the movements that agree best."""
    for lag in range(-longest_lag, longest_lag + 1):
        start, end = max(0, lag), len(one) + min(0, lag)
        first, second = _standard(one[start:end]), _standard(other[start - lag : end - lag])
        each = (first * second).mean(axis=0)
        each[_REVERSED_IN_A_MIRROR] *= np.sign(each[_REVERSED_IN_A_MIRROR].sum())
        yield float(np.sort(each)[-_BEST_MOVEMENTS:].mean())


def _standard(ripples: Values) -> Values:
    known = np.nan_to_num(ripples)
    return np.asarray((known - known.mean(axis=0)) / np.maximum(known.std(axis=0), _LEAST_CHANGE))
