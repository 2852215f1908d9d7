"""Smiles, and actions of the brows, lips and lids."""

from collections.abc import Iterator

import numpy as np

from socialsig.interaction.faces.series import column, during, episodes, faces_of, measured, smoothed, where
from socialsig.settings import FaceRules
from socialsig.timeline import Cue, Signal, Spans, Timeline

_NARROWED = 0.6
"""Closed eyes have opened again below this `eye_closure`."""
_ACTIONS = {
    "brow_raise": "{} raises their brows",
    "brow_furrow": "{} lowers their brows",
    "lip_press": "{} presses their lips together",
    "lip_corner_drop": "{}'s lip corners turn down",
}
_BLINK, _CLOSED = 0.55, 0.7
"""A blink narrows the eyes to this share of their opening around it; closed is this much `eye_closure`."""


def expressions(timeline: Timeline) -> Iterator[Cue]:
    rules = timeline.settings.faces
    for name, face in faces_of(timeline):
        yield from _held(name, face, "smile", "{} smiles", rules.smile, rules.shortest_smile)
        for kind, wording in _ACTIONS.items():
            yield from _held(name, face, kind, wording, rules.action, rules.shortest_action)
        closure = column(face, "eye_closure")
        closed = episodes(face, closure * (closure >= _NARROWED), _CLOSED, shortest=rules.longest_blink)
        for span in closed:
            text = f"{name}'s eyes are closed or lowered for {span.duration:.1f} s."
            yield measured("eyes_closed", name, span, text, confidence=np.nanmean(during(face, closure, span)))
        for span in blinks(face, rules):
            if not closed.coverage(span):
                yield measured("blink", name, span, f"{name} blinks.")


def blinks(face: Signal, rules: FaceRules) -> Spans:
    opening = 1 - column(face, "eye_closure")
    usual = smoothed(face, opening, 3 * rules.longest_blink)
    dips = where(face, (opening < _BLINK * usual) & (usual > 0.5))
    return Spans(span for span in dips if span.duration <= rules.longest_blink)


def _held(name: str, face: Signal, kind: str, wording: str, threshold: float, shortest: float) -> Iterator[Cue]:
    strength = column(face, kind)
    for span in episodes(face, strength, threshold, shortest=shortest):
        values = during(face, strength, span)
        text = f"{wording.format(name)} for {span.duration:.1f} s."
        yield measured(kind, name, span, text, value=np.nanmax(values), confidence=np.nanmean(values))
