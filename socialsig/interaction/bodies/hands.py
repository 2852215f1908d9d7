"""Gestures, touches of one's own face, and where the hands cannot be seen."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from socialsig.interaction.bodies.figure import SIDES, Figure
from socialsig.interaction.faces.series import Values, during, measured, quantile, ranked, step, where
from socialsig.timeline import Cue, Span, Spans

_SLOWEST, _CHANGED = 0.8, 0.25
"""A moving hand covers so many face heights a second, and changes the picture by this much."""
_HOLD, _SHORTEST_HOLE = 0.5, 0.5
"""Seconds: a gesture goes on through a hold, and hands stay observed through a blur."""
_LONGEST_RAISED = 4.0


def hand_cues(figure: Figure) -> Iterator[Cue]:
    name, body = figure.name, figure.body
    seen = where(body, np.isfinite(np.fmax(*(figure.point(f"{side}_hand")[:, 0] for side in SIDES))))
    for hole in seen.gaps(figure.timeline.span).lasting(_SHORTEST_HOLE if seen else 0):
        yield measured("unobserved_hands", name, hole, f"{name}'s hands are not seen for {hole.duration:.1f} s.")
    distances = {side: _from_face(figure, side) for side in SIDES}
    touches = {
        side: where(body, distance <= figure.rules.touch).bridged(_HOLD + 0.2).lasting(figure.rules.shortest_touch)
        for side, distance in distances.items()
    }
    for span in touches["left"] | touches["right"]:
        nearest = quantile(during(body, np.fmin(*distances.values()), span))
        confidence = ranked(figure.rules.touch / max(nearest, 0.1), span.duration / figure.rules.shortest_touch)
        text = f"{name} has a hand at their face for {span.duration:.1f} s."
        yield measured("self_touch", name, span, text, label=_which(touches, span), confidence=confidence)
    # Bringing a hand to the face and back is part of the touch.
    moves = {side: _movements(figure, side, touches[side].padded(_HOLD)) for side in SIDES}
    for span in (moves["left"] | moves["right"]).bridged(_HOLD):
        reach = max(_reach(figure, side, span) for side in SIDES if moves[side].coverage(span))
        confidence = ranked(reach / figure.rules.gesture, span.duration / _HOLD)
        text = f"{name} gestures for {span.duration:.1f} s."
        yield measured("hand_gesture", name, span, text, label=_which(moves, span), value=reach, confidence=confidence)


def _movements(figure: Figure, side: str, excluded: Spans) -> Spans:
    body, speed = figure.body, figure.speed(figure.from_shoulder(side, "hand"))
    # A hand that comes into the picture has no speed yet.
    moving = ~(speed < _SLOWEST) & (figure.values(f"{side}_hand_change") >= _CHANGED) & ~excluded.mask(body.times)
    # A sample tells of the movement since the one before.
    steps = Spans(Span(max(0.0, span.start - step(body)), span.end - step(body) / 2) for span in where(body, moving))
    strokes = [
        span
        for span in steps.bridged(_HOLD)
        if during(body, moving.astype(float), span).sum() >= 3 and _reach(figure, side, span) >= figure.rules.gesture
    ]
    depth, holds = figure.from_shoulder(side, "hand")[:, 1], []
    for first, second in pairwise(strokes):
        # Raising a hand, holding it up and lowering it again are one gesture.
        hold, whole = Span(first.end, second.start), Span(first.start, second.end)
        raised = quantile(during(body, depth, whole), 1) - quantile(during(body, depth, hold), 1)
        if hold.duration <= _LONGEST_RAISED and raised >= figure.rules.gesture and not excluded.coverage(hold):
            holds.append(hold)
    return Spans([*strokes, *holds])


def _reach(figure: Figure, side: str, span: Span) -> float:
    """How far the hand ranges, in face heights."""
    places = during(figure.body, figure.from_shoulder(side, "hand"), span.padded(0.01))
    places = places[np.isfinite(places).all(axis=1)]
    return float(np.hypot(*np.ptp(places, axis=0))) if len(places) else 0.0


def _from_face(figure: Figure, side: str) -> Values:
    """From the knuckles to the middle of the face, in face heights."""
    return np.asarray(np.linalg.norm(figure.point(f"{side}_hand") - figure.head, axis=1) / figure.size)


def _which(by_side: dict[str, Spans], span: Span) -> str:
    sides = [side for side, spans in by_side.items() if spans.coverage(span)]
    return sides[0] if len(sides) == 1 else "both"
