"""Windowed cross-correlation of two signals, tested against surrogates that pair the windows at random."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from socialsig.interaction.bodies.figure import SIDES, Figure
from socialsig.settings import PairRules
from socialsig.timeline import Timeline

Values = NDArray[np.float64]

RATE = 5
"""Samples a second."""
_LEAST_OBSERVED = 0.8
# With fewer windows there are too few pairings for p to fall under 0.05.
_FEWEST_WINDOWS = 4
_LONGEST_GAP = 0.5


@dataclass(frozen=True)
class Synchrony:
    """NaN where too few windows were observed."""

    observed: float = math.nan
    surrogate: float = math.nan
    p: float = math.nan


def synchrony(one: Values, other: Values, rules: PairRules) -> Synchrony:
    """For two signals of one length at `RATE`, with NaN where unobserved."""
    size, lag = round(rules.window * RATE), round(rules.lag * RATE)
    count = len(one) // size
    windows = np.stack([one, other])[:, : count * size].reshape(2, count, size)
    windows = windows[:, (np.isfinite(windows).mean(axis=2) >= _LEAST_OBSERVED).all(axis=0)]
    windows = windows[:, (np.nanstd(windows, axis=2) > 1e-6).all(axis=0)]
    count = windows.shape[1]
    if not count:
        return Synchrony()
    scores = (windows - np.nanmean(windows, axis=2, keepdims=True)) / np.nanstd(windows, axis=2, keepdims=True)
    first, second = np.nan_to_num(scores)
    shifted = sliding_window_view(np.pad(second, ((0, 0), (lag, lag))), size, axis=1)
    # Every window of one signal against every window of the other, so that a surrogate is only a look-up.
    strength = np.zeros((count, count))
    for step in range(2 * lag + 1):
        strength += np.abs(first @ shifted[:, step].T) / (size - abs(step - lag)) / (2 * lag + 1)
    observed = float(np.diag(strength).mean())
    if count < _FEWEST_WINDOWS or not rules.surrogates:
        return Synchrony(observed)
    orders = np.random.default_rng(rules.seed).permuted(np.tile(np.arange(count), (rules.surrogates, 1)), axis=1)
    surrogates = strength[np.arange(count), orders].mean(axis=1)
    reached = int((surrogates >= observed - 1e-12).sum())
    return Synchrony(observed, float(surrogates.mean()), (reached + 1) / (rules.surrogates + 1))


def smile_strength(timeline: Timeline, person: str) -> Values:
    return _sampled(timeline, person, "smile")


def head_speed(timeline: Timeline, person: str) -> Values:
    """Degrees a second, on a log scale so that one jerk does not outweigh a window."""
    angles = np.stack([_sampled(timeline, person, axis) for axis in ("yaw", "pitch", "roll")])
    return np.log1p(RATE * np.linalg.norm(np.diff(angles, axis=1, prepend=np.nan), axis=0))


def body_speed(timeline: Timeline, person: str) -> Values:
    """The mean speed of the shoulders, elbows and hands that are visible, on a log scale."""
    figure = Figure(timeline, person)
    parts = (figure.point(f"{side}_{part}") for side in SIDES for part in ("shoulder", "elbow", "hand"))
    speeds = np.ma.masked_invalid([figure.speed(part) / figure.size for part in parts])
    return _resampled(timeline, figure.body.times, np.log1p(5 * speeds.mean(axis=0).filled(np.nan)))


def _sampled(timeline: Timeline, person: str, column: str) -> Values:
    face = timeline.face_signal(person)
    return _resampled(timeline, face.times, face[column])


def _resampled(timeline: Timeline, times: Values, values: Values) -> Values:
    grid, known = np.arange(0, timeline.media.duration, 1 / RATE), np.isfinite(values)
    if known.sum() < 2:
        return np.full(len(grid), np.nan)
    times = times[known]
    after = np.searchsorted(times, grid, side="right").clip(1, len(times) - 1)
    close = (times[after] - times[after - 1] <= _LONGEST_GAP) & (grid >= times[0]) & (grid <= times[-1])
    return np.where(close, np.interp(grid, times, values[known]), np.nan)
