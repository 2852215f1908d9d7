"""Nods, a speaker's beats and head shakes: quick strokes of the head, to and fro along one axis."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from socialsig.interaction.faces.series import (
    Values,
    changes,
    column,
    during,
    faces_of,
    measured,
    quantile,
    ranked,
    where,
)
from socialsig.timeline import Cue, Signal, Span, Spans, Timeline

_DEGREES_PER_FACE = 100
"""The head turns about the neck, so the face also shifts: by its own height in about this many degrees."""
_MIN_DEGREES_PER_SECOND = 5.0
_LONGEST_STROKE_SECONDS = 0.65
_LONGEST_REST_SECONDS = 0.2
_LONG_TALK_SECONDS = 1.5
_BREATH_SECONDS = 0.7
_MIN_AXIS_RATIO = 1.3  # Of the movement along a gesture's axis to that across it.
_SHAKE_STROKE_SECONDS = 0.4  # Slower strokes are looks from side to side.
_WIDE_SHAKE_STROKE_SECONDS = 0.25
_WIDE_DEGREES = 30.0
_MAX_YAW_DEGREES = 50
"""Degrees beyond which the mesh jumps about."""


class _Stroke(NamedTuple):
    start: float
    end: float
    degrees: float


class _Move(NamedTuple):
    strokes: list[_Stroke]
    span: Span
    purity: float
    """From 1: how well it keeps to its own axis."""

    @property
    def swing(self) -> float:
        return max(abs(stroke.degrees) for stroke in self.strokes)

    @property
    def is_turn(self) -> bool:
        """Whether this is a look from side to side, which is wider and slower than a shake, or ends elsewhere."""
        drift = abs(sum(stroke.degrees for stroke in self.strokes))
        slowest = _WIDE_SHAKE_STROKE_SECONDS if self.swing > _WIDE_DEGREES else _SHAKE_STROKE_SECONDS
        return self.span.duration / len(self.strokes) > slowest or drift > 1.3 * self.swing

    def cue(self, kind: str, name: str, text: str, least: float) -> Cue:
        confidence = ranked(len(self.strokes) / 2, self.swing / least, self.purity)
        return measured(kind, name, self.span, text, value=self.swing, confidence=confidence)


def gestures(timeline: Timeline) -> Iterator[Cue]:
    rules = timeline.settings.faces
    for name, face in faces_of(timeline):
        size, frontal = column(face, "height"), np.abs(column(face, "yaw")) <= _MAX_YAW_DEGREES
        middle = column(face, "x") + column(face, "width") / 2
        yaw, pitch, across, down = (
            changes(face, np.where(frontal, values, np.nan))
            for values in (column(face, "yaw"), column(face, "pitch"), middle, column(face, "y"))
        )
        talk = _long_talk(timeline, name, face)
        for move in _moves(face, pitch, -down / size, yaw, rules.nod_degrees):
            talking = talk.coverage(move.span) > 0.5
            tossed = len(move.strokes) == 2 and move.strokes[0].degrees > 0
            # A talker's head is seldom still, so it takes more to count.
            least = rules.nod_degrees * (1.5 if talking else 1)
            if sum(abs(stroke.degrees) >= least for stroke in move.strokes) >= 2 and not tossed:
                kind, verb = ("head_beat", "stresses their words with the head") if talking else ("nod", "nods")
                yield move.cue(kind, name, f"{name} {verb}.", least)
        for move in _moves(face, yaw, across / size, pitch, rules.shake_degrees):
            if len(move.strokes) >= (4 if talk.coverage(move.span) > 0.5 else 3) and not move.is_turn:
                yield move.cue("head_shake", name, f"{name} shakes their head.", rules.shake_degrees)


def _long_talk(timeline: Timeline, name: str, face: Signal) -> Spans:
    """When a person talks at length, by the voice or by the lips. A nod often comes with a brief "yes"."""
    lips = where(face, column(face, "lip_movement") >= timeline.settings.faces.talking_lips)
    heard = timeline.spans("speech", name).bridged(_BREATH_SECONDS).lasting(_LONG_TALK_SECONDS)
    return heard | lips.bridged(0.5).lasting(_LONG_TALK_SECONDS)


def _moves(face: Signal, turn: Values, shift: Values, crosswise: Values, least: float) -> Iterator[_Move]:
    for strokes in _chains(_strokes(face, turn, shift, least)):
        span = Span(strokes[0].start, strokes[-1].end)
        along, across = (np.nansum(np.abs(during(face, steps, span.padded(0.01)))) for steps in (turn, crosswise))
        if along > _MIN_AXIS_RATIO * across:
            yield _Move(strokes, span, float(along / max(across, along / 4) / _MIN_AXIS_RATIO))


def _strokes(face: Signal, turn: Values, shift: Values, least: float) -> Iterator[_Stroke]:
    """Movements in which the face both turns and shifts: a shaken camera only shifts it, jitter only turns it."""
    turn, shift = np.nan_to_num(turn), np.nan_to_num(shift) * _DEGREES_PER_FACE
    steps = (turn + shift) / 2
    seconds = np.diff(face.times, prepend=face.times[0] - 1)
    way = np.where(np.abs(steps) >= _MIN_DEGREES_PER_SECOND * seconds, np.sign(steps), 0.0)
    firsts = np.flatnonzero(np.diff(way, prepend=np.nan))
    turned, shifted = (np.add.reduceat(part, firsts) * way[firsts] for part in (turn, shift))
    starts, ends = face.times[np.maximum(firsts - 1, 0)], face.times[np.append(firsts[1:], len(face)) - 1]
    jitter = np.nan_to_num(quantile(np.abs(np.diff(turn - shift))))
    degrees = (turned + shifted) / 2
    clear = (degrees >= least) & (turned >= max(least / 2, 1.5 * jitter)) & (shifted >= least / 4)
    for index in np.flatnonzero(clear & (ends - starts <= _LONGEST_STROKE_SECONDS)):
        yield _Stroke(float(starts[index]), float(ends[index]), float(degrees[index] * way[firsts[index]]))


def _chains(strokes: Iterator[_Stroke]) -> list[list[_Stroke]]:
    """Strokes that follow each other at once, in opposite ways and of like size."""
    chains: list[list[_Stroke]] = []
    for stroke in strokes:
        last = chains[-1][-1] if chains else None
        at_once = last and stroke.start - last.end <= _LONGEST_REST_SECONDS
        if last and at_once and 0.35 <= -stroke.degrees / last.degrees <= 1 / 0.35:
            chains[-1].append(stroke)
        else:
            chains.append([stroke])
    return chains
