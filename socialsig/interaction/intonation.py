"""Pitch contours without the tracker's slips, and how they end."""

from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Ending = Literal["rising", "falling", "level"]

TURN_ST = 2.0
"""The least movement that counts as a rise or a fall."""
_OCTAVE = 12.0
_BREAK_SECONDS = 0.025
_JUMP_ST = 3.5
_SHORTEST_RUN = 4
_CREAK_ST = -8.0
_SLIP_ST = 9.0
_SLIP_SECONDS = 0.1
_FINAL_SECONDS = 0.45
_VOICELESS_END_SECONDS = 0.4
_FEWEST_FINAL_FRAMES = 6


@dataclass(frozen=True, eq=False)
class Contour:
    times: Values
    semitones: Values
    """From the speaker's median."""


def contour(times: Values, semitones: Values) -> Contour:
    """The voiced frames that can be trusted, lightly smoothed.

    A voice glides; it does not leap. So the frames are cut into runs at each break and leap. A run an octave from
    the one before is moved back if that brings it nearer to the speaker's median. Brief runs and creak, whose
    pulses are far below the speaker's range, are left out.
    """
    voiced = np.isfinite(semitones)
    times, semitones = times[voiced], semitones[voiced].astype(np.float64)
    cuts = np.flatnonzero((np.diff(times) > _BREAK_SECONDS) | (np.abs(np.diff(semitones)) > _JUMP_ST)) + 1
    kept_times: list[Values] = []
    kept: list[Values] = []
    for run_times, run in zip(np.split(times, cuts), np.split(semitones, cuts), strict=True):
        if len(run) < _SHORTEST_RUN or median(run.tolist()) < _CREAK_ST:
            continue
        if kept and run_times[0] - kept_times[-1][-1] < _SLIP_SECONDS:
            leap = run[0] - kept[-1][-1]
            moved = run - _OCTAVE * np.sign(leap)
            if abs(leap) > _SLIP_ST and abs(np.median(moved)) < abs(np.median(run)):
                run = moved
        # The median of three also drops the first and last frame, which neighbouring consonants bend.
        kept.append(_median_of_three(run))
        kept_times.append(run_times[1:-1])
    return Contour(np.concatenate([[], *kept_times]), np.concatenate([[], *kept]))


def final_movement(pitch: Contour, end: float) -> float | None:
    """Semitones moved in the last rise (positive) or fall before `end`. None where too little of it is voiced."""
    if not len(pitch.times) or end - pitch.times[-1] > _VOICELESS_END_SECONDS:
        return None
    final = pitch.semitones[pitch.times >= pitch.times[-1] - _FINAL_SECONDS]
    if len(final) < _FEWEST_FINAL_FRAMES:
        return None
    final = _median_of_three(final)
    rise, fall = float(final[-1] - final.min()), float(final[-1] - final.max())
    later = rise if final.argmin() > final.argmax() else fall
    return later if abs(later) >= TURN_ST else max(rise, fall, key=abs)


def ending(movement: float | None) -> Ending | None:
    if movement is None:
        return None
    return "rising" if movement >= TURN_ST else "falling" if movement <= -TURN_ST else "level"


def _median_of_three(values: Values) -> Values:
    before, own, after = values[:-2], values[1:-1], values[2:]
    return np.clip(own, np.minimum(before, after), np.maximum(before, after))
