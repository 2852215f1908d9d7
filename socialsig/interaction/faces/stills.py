"""Faces that are no further person: stalled calls, profile photos, self-views and monitors."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from socialsig.interaction.faces.series import (
    Mask,
    Values,
    by_track,
    changes,
    column,
    quantile,
    rolling,
    smoothed,
    spread,
    step,
    where,
)
from socialsig.timeline import Observations, Signal, Spans, Timeline

# Where a still picture stands in for a face: a call that has stalled, or the profile photo of a camera that is off.

_PLACING = ("time", "track", "person", "x", "y", "width", "height", "shot", "interval", "tiled")
"""The columns that say where a face is. The others say what it does."""
_WINDOW_SECONDS = 1.0
_FLICKER_SHARE = 0.25
"""A still picture flickers in up to this share of its frames, where it is encoded afresh."""
_MOVING_DEGREES = 0.1
"""From one frame to the next. A living head turns this much for `_SHORTEST_SECONDS` on end, at some time."""
_SHORTEST_SECONDS = 1.5
_STALLED_SHARE = 0.05
"""Of the face's usual turning."""
_PHOTO_SHARE = 0.4
"""The same for a picture that comes and goes with a jump, which is evidence in itself."""
_PHOTO_DEGREES = 0.1
"""From one frame to the next, by the noise of the video alone."""
_PHOTO_EYE_SPANS = 0.02
_SHORTEST_PIECE_SECONDS = 0.5
_JUMP_FACES = 0.15
"""The change of a box from one frame to the next, in face heights, from which it is another picture."""
_GAP_SECONDS = 0.3
_LIVING: WeakKeyDictionary[Observations, pd.DataFrame] = WeakKeyDictionary()


def frozen(face: Signal) -> Spans:
    """Where a face that moves at other times is a still picture. A face that never moves has no such stretch."""
    if not moves(face):
        return Spans()
    turning = _turning(face)
    usual = quantile(turning[_moving(face)])
    calm = rolling(face, turning, _WINDOW_SECONDS).quantile(1 - _FLICKER_SHARE).to_numpy() < _STALLED_SHARE * usual
    # The window's quantile falls only once the picture has been still for a moment.
    still = rolling(face, calm.astype(float), 2 * _FLICKER_SHARE * _WINDOW_SECONDS).max().to_numpy() > 0
    eyes = column(face, "eye_opening")
    for piece in _pieces(face):
        still[piece] |= _is_photo(turning[piece], eyes[piece], min(_PHOTO_DEGREES, _PHOTO_SHARE * usual))
    return where(face, still & np.isfinite(column(face, "yaw"))).bridged(_GAP_SECONDS).lasting(_SHORTEST_SECONDS)


def moves(face: Signal) -> bool:
    """Whether a head ever keeps moving as a living one does. A dissolve between two photographs is too brief."""
    return bool(where(face, _moving(face)).lasting(_SHORTEST_SECONDS))


def is_photo(face: Signal) -> bool:
    """Whether a face is a still picture from first to last, however short the time."""
    return _is_photo(_turning(face), column(face, "eye_opening"), _PHOTO_DEGREES)


def without_stills(table: pd.DataFrame) -> pd.DataFrame:
    """A table of tracks with a column `frozen`, and NaN there for all that a face does."""
    rows = np.zeros(len(table), bool)
    for of_track in table.groupby("track").indices.values():
        rows[of_track] = frozen(Signal.from_table(table.iloc[of_track])).mask(table["time"].to_numpy()[of_track])
    return blanked(table, rows).assign(frozen=rows.astype(np.float32))


def blanked(table: pd.DataFrame, rows: Mask) -> pd.DataFrame:
    """The table with NaN for all that a face does in `rows`."""
    measures = table.columns.difference(list(_PLACING))
    return table.assign(**{name: table[name].mask(rows) for name in measures}) if rows.any() else table


def living_faces(observations: Observations) -> pd.DataFrame:
    """The observed faces `without_stills`. No edit or setting changes them, so they are worked out once."""
    if observations not in _LIVING:
        _LIVING[observations] = without_stills(observations.faces)
    return _LIVING[observations]


def stills_of(timeline: Timeline, name: str) -> Spans:
    """Where a person's face is `frozen`."""
    table = living_faces(timeline.observations)
    rows = table[table["track"].isin(timeline.person(name).tracks)] if table["frozen"].any() else table[:0]
    return Spans(span for face in by_track(rows).values() for span in where(face, column(face, "frozen") > 0))


def _turning(face: Signal) -> Values:
    return np.hypot(*(changes(face, column(face, angle)) for angle in ("yaw", "pitch")))


def _moving(face: Signal) -> Mask:
    return smoothed(face, _turning(face), _WINDOW_SECONDS) >= _MOVING_DEGREES


def _is_photo(turning: Values, eyes: Values, most_degrees: float) -> bool:
    return quantile(turning, 1 - _FLICKER_SHARE) < most_degrees and not spread(eyes) >= _PHOTO_EYE_SPANS


def _pieces(face: Signal) -> Iterator[slice]:
    """The stretches between cuts, holes and jumps of the box."""
    moves = np.abs([changes(face, column(face, name)) for name in ("x", "y", "height")]).max(axis=0)
    starts = np.flatnonzero(~(moves < _JUMP_FACES * column(face, "height"))).tolist()
    for start, end in zip(starts, [*starts[1:], len(face)], strict=True):
        if (end - start) * step(face) >= _SHORTEST_PIECE_SECONDS:
            yield slice(start, end)


# Two tracks that show one person at once: a call's self-view, mirrored or not, or a monitor behind a speaker.

_MOVEMENTS = ("yaw", "pitch", "roll", "mouth_opening", "mouth_width", "eye_opening", "brow_height")
_REVERSED_IN_A_MIRROR = np.isin(_MOVEMENTS, ("yaw", "roll"))
_LEAST_CHANGE = np.array([0.1, 0.1, 0.1, 0.001, 0.001, 0.001, 0.001])
"""Standard deviations, in degrees and eye spans, under which a movement is none."""
_TREND_SECONDS = 2.0
"""Slower movement is taken out, because two people often drift alike by chance."""
_DOUBLE_WINDOW_SECONDS = 4.0
_LEAST_SECONDS = 3.0
_MOST_WINDOWS = 12
_LONGEST_LAG_SECONDS = 0.6
_BEST_MOVEMENTS = 4
_LEAST_CORRELATION = 0.6
_CHANCE_SECONDS = 0.5
"""Divided by the time together, it is added to `_LEAST_CORRELATION`: brief movements agree by chance."""
_MUCH_LONGER_RATIO = 1.5


def doubles(faces: Mapping[str, Signal]) -> dict[str, str]:
    """For each track that repeats another, the track that stands for both: the larger, or one seen much longer."""
    moving = [track for track, face in faces.items() if len(faces) > 1 and moves(face)]
    ripples = {track: _ripples(faces[track]) for track in moving}
    found: dict[str, str] = {}
    for larger, smaller in combinations(sorted(moving, key=lambda track: -quantile(column(faces[track], "height"))), 2):
        if larger in found or smaller in found:
            continue
        if _move_as_one(faces[larger], faces[smaller], ripples[larger], ripples[smaller]):
            is_brief = len(faces[smaller]) > _MUCH_LONGER_RATIO * len(faces[larger])
            kept, double = (smaller, larger) if is_brief else (larger, smaller)
            found = {track: kept if original == double else original for track, original in found.items()}
            found[double] = kept
    return found


def _move_as_one(one: Signal, other: Signal, ripples: Values, others: Values) -> bool:
    """Whether two faces' `_ripples` correlate at one lag, in three quarters of the windows in which both are seen."""
    _, here, there = np.intersect1d(one.times, other.times, return_indices=True)
    both = np.isfinite(ripples[here, 0]) & np.isfinite(others[there, 0])
    seconds = both.sum() * step(one)
    if seconds < _LEAST_SECONDS:
        return False
    windows = np.array_split(np.flatnonzero(both), max(1, round(seconds / _DOUBLE_WINDOW_SECONDS)))
    lag = round(_LONGEST_LAG_SECONDS / step(one))
    scores = [
        list(_correlations(ripples[here[window]], others[there[window]], lag))
        for window in windows[:: 1 + (len(windows) - 1) // _MOST_WINDOWS]
    ]
    return bool(np.quantile(scores, 0.25, axis=0).max() >= _LEAST_CORRELATION + _CHANCE_SECONDS / seconds)


def _ripples(face: Signal) -> Values:
    """A face's movements without their slow trend, with shape (samples, movements)."""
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
