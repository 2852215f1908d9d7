"""Looks toward a partner, away, and at each other."""

import itertools
from collections.abc import Iterator

import numpy as np

from socialsig.interaction.faces.bearings import bearings
from socialsig.interaction.faces.covers import covered
from socialsig.interaction.faces.expressions import blinks
from socialsig.interaction.faces.facing import facing
from socialsig.interaction.faces.series import (
    Values,
    column,
    during,
    episodes,
    faces_of,
    measured,
    quantile,
    ranked,
    smoothed,
    where,
)
from socialsig.timeline import Cue, Signal, Span, Spans, Timeline

_SURE, _BY_HEAD, _GUESSED = 0.8, 0.6, 0.5
"""Confidence of a look toward a partner: by the eyes, by the head, and the latest speaker among several."""
_GLIMPSE = 1.0
_EYES_DOWN, _HEAD_DOWN, _HEAD_BOWED = 7.0, 3.0, 10.0
_WORDING = {"down": "down", "up": "up", "left": "aside", "right": "aside"}


def looks(timeline: Timeline) -> Iterator[Cue]:
    toward: dict[tuple[str, str], list[Span]] = {}
    by_head: dict[str, list[Span]] = {}
    for name, face in faces_of(timeline):
        for cue in _Looker(timeline, name, face).cues():
            if cue.kind == "gaze_toward" and cue.confidence > _GUESSED:
                toward.setdefault((name, cue.target), []).append(cue.span)
                by_head.setdefault(name, []).extend([cue.span] if cue.label == "head" else [])
            yield cue
    for one, other in itertools.combinations(sorted({name for name, _ in toward}), 2):
        both = Spans(toward.get((one, other), ())) & Spans(toward.get((other, one), ()))
        heads = Spans([*by_head[one], *by_head[other]])
        for span in both.lasting(timeline.settings.faces.shortest_look):
            label = "head" if heads.coverage(span) > 0.2 else ""
            text = f"{one} and {other} {'face' if label else 'look toward'} each other for {span.duration:.1f} s."
            confidence = _lasting(_BY_HEAD if label else _SURE, span) ** 2
            yield measured("mutual_gaze", one, span, text, target=other, label=label, confidence=confidence)


def _lasting(confidence: float, span: Span) -> float:
    """A longer look is surer."""
    return confidence + 0.1 * span.duration / (span.duration + 3) if confidence > _GUESSED else confidence


class _Looker:
    """One person's gaze, as degrees from each partner and from the nearest direction that is not away."""

    def __init__(self, timeline: Timeline, name: str, face: Signal) -> None:
        self._timeline, self._rules, self._name, self._face = timeline, timeline.settings.faces, name, face
        blinking = blinks(face, self._rules).padded(0.09).mask(face.times)
        angles = (np.where(blinking, np.nan, column(face, key)) for key in ("gaze_yaw", "gaze_pitch"))
        gaze = np.column_stack([smoothed(face, values, 0.4) for values in angles])
        self._from_partner: dict[str, Values] = {}
        self._stray = np.full_like(gaze, np.nan)
        self._head_lift = column(face, "pitch").copy()
        for rows, usual, partners in bearings(timeline, name, gaze):
            for partner, direction in partners.items():
                distances = self._from_partner.setdefault(partner, np.full(len(face), np.inf))
                distances[rows] = np.hypot(*(gaze[rows] - direction).T)
            if partners or usual is not None:
                self._stray[rows] = self._strays(gaze[rows], usual, list(partners.values()))
                on_target = np.hypot(*self._stray[rows].T) < self._rules.toward_degrees
                self._head_lift[rows] -= quantile(self._head_lift[rows][on_target])

    def _strays(self, gaze: Values, usual: Values | None, partners: list[Values]) -> Values:
        """Gaze less the nearest partner's direction or, with no partner to place, less the usual direction."""
        offsets = gaze[:, None] - np.reshape(np.array(partners if partners else usual), (-1, 2))
        lengths = np.nan_to_num(np.hypot(offsets[..., 0], offsets[..., 1]))
        strays = offsets[np.arange(len(gaze)), lengths.argmin(axis=1)]
        if usual is not None and self._rules.layout == "auto" and (partners or self._others_seen):
            # Someone who mostly faces elsewhere may be facing a screen or a partner who is out of the picture.
            reach = self._rules.away_degrees
            if all(np.hypot(*(usual - partner)) > reach for partner in partners):
                at_partner = (lengths.min(axis=1) < reach) & bool(partners)
                strays[(np.hypot(*(gaze - usual).T) < reach) & ~at_partner] = np.nan
        return np.asarray(strays)

    @property
    def _others_seen(self) -> bool:
        return any(person.tracks and person.name != self._name for person in self._timeline.people)

    def cues(self) -> Iterator[Cue]:
        name, face, rules = self._name, self._face, self._rules
        distance = np.hypot(*self._stray.T)
        seen = self._timeline.seen(name) | covered(face, "mouth")
        there = self._timeline.in_view(name)
        unknown = (there - (where(face, np.isfinite(distance)) & seen)).lasting(rules.lost_face)
        # Eyes that are read for a few frames only do not give a direction either.
        unread = unknown & where(face, np.isnan(column(face, "gaze_yaw"))).bridged(_GLIMPSE)
        faced, told = facing(self._timeline, name, face)
        for partner, spans in faced.items():
            for span in (spans & unread).lasting(rules.shortest_look):
                text = f"{name} faces {partner} for {span.duration:.1f} s (by the head; the eyes cannot be read)."
                confidence = _lasting(_BY_HEAD, span)
                yield measured("gaze_toward", name, span, text, target=partner, label="head", confidence=confidence)
        by_head = ((told & unread) - covered(face, "eyes")).lasting(rules.shortest_look)
        for span in (unknown - by_head).lasting(rules.lost_face):
            text = f"Where {name} looks cannot be told for {span.duration:.1f} s."
            yield measured("unobserved_gaze", name, span, text)
        away = episodes(face, distance, rules.away_degrees, shortest=rules.shortest_look, dip=rules.lost_face)
        for span in away:
            direction = self._direction(span)
            text = f"{name} looks {_WORDING[direction]} for {span.duration:.1f} s."
            degrees = quantile(during(face, distance, span))
            confidence = ranked(degrees / rules.away_degrees)
            yield measured("gaze_away", name, span, text, label=direction, value=degrees, confidence=confidence)
        for partner, spans, confidence in self._toward():
            for span in ((spans.bridged(rules.lost_face) & seen) - away - unknown).lasting(rules.shortest_look):
                text = f"{name} looks toward {partner} for {span.duration:.1f} s."
                yield measured("gaze_toward", name, span, text, target=partner, confidence=_lasting(confidence, span))

    def _toward(self) -> Iterator[tuple[str, Spans, float]]:
        if not self._from_partner:
            return
        face, partners = self._face, list(self._from_partner)
        near = np.array([self._from_partner[partner] <= self._rules.toward_degrees for partner in partners])
        talks = np.array([self._timeline.spans("speech", partner).mask(face.times) for partner in partners])
        last_talk = np.where(near, np.maximum.accumulate(np.where(talks, face.times, -1), axis=1), -1)
        shared = near.sum(axis=0) > 1
        for index, partner in enumerate(partners):
            sure = where(face, near[index] & ~shared)
            guessed = where(face, shared & (last_talk.argmax(axis=0) == index) & (last_talk[index] >= 0))
            yield partner, sure, _SURE
            yield partner, guessed - sure.bridged(self._rules.lost_face), _GUESSED

    def _direction(self, span: Span) -> str:
        right, up, head = (quantile(during(self._face, values, span)) for values in (*self._stray.T, self._head_lift))
        if head <= -_HEAD_BOWED and up <= 0:
            return "down"
        # The mesh understates vertical gaze, so it wins over a larger sideways turn when the head agrees.
        if abs(up) >= abs(right) or (abs(up) >= _EYES_DOWN and np.sign(up) * head >= _HEAD_DOWN):
            return "up" if up > 0 else "down"
        return "right" if right > 0 else "left"
