"""Gestures, self-touches, leans and shifts of posture, from the points of the stream `body`."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from socialsig.interaction.faces.gaze import sides
from socialsig.interaction.faces.series import (
    Mask,
    Values,
    changes,
    column,
    during,
    episodes,
    measured,
    quantile,
    ranked,
    rolling,
    smoothed,
    step,
    where,
)
from socialsig.timeline import Cue, Signal, Span, Spans, Timeline

SIDES = ("left", "right")
_HAND_CHECK_SECONDS = 2.5


class Figure:
    """A person's body points.

    Lengths are in heights of their face, about 18 cm. Unlike the width of the shoulders, that holds in profile.
    """

    def __init__(self, timeline: Timeline, name: str) -> None:
        self.timeline, self.name, self.rules = timeline, name, timeline.settings.bodies
        self._points, self._face = timeline.signal("body", name), timeline.face_signal(name)
        times = self._points.times if len(self._face) else np.empty(0)
        self._rows = np.searchsorted(self._face.times, times).clip(max=len(self._face) - 1)
        self.body = Signal({"time": times, "shot": self.of_face("shot")})
        x, y, width, height = (self.of_face(key) for key in ("x", "y", "width", "height"))
        self.head = np.column_stack([x + width / 2, y + height / 2])
        self.size = np.maximum(height, 1)
        for shot in np.unique(np.nan_to_num(self.body["shot"])):
            in_shot = np.nan_to_num(self.body["shot"]) == shot
            self.size[in_shot] = smoothed(Signal({"time": times[in_shot]}), self.size[in_shot], 3.0)

    def of_face(self, name: str) -> Values:
        """A column of the faces table, at the times of the body."""
        return column(self._face, name)[self._rows]

    def values(self, name: str) -> Values:
        return column(self._points, name)[: len(self.body)]

    def point(self, name: str) -> Values:
        """Shape (samples, 2), in pixels. NaN where it is not visible."""
        places = np.column_stack([self.values(f"{name}_x"), self.values(f"{name}_y")])
        if name.endswith("hand"):
            # Of a hand that was checked in these seconds and never found, the pose model has only guessed.
            guessed = rolling(self.body, self.values(f"{name}_found"), _HAND_CHECK_SECONDS).max().to_numpy() == 0
            places[guessed | self._in_another_tile(places)] = np.nan
        return places

    def _in_another_tile(self, places: Values) -> Mask:
        """Where a hand is nearer to a neighbour in a call: the pose model does not know that arms end with a tile."""
        distance, elsewhere = _from_chest(self._face, self._rows, places), np.zeros(len(places), bool)
        for person in self.timeline.people:
            if person.name != self.name and len(other := self.timeline.face_signal(person.name)):
                rows = np.searchsorted(other.times, self.body.times).clip(max=len(other) - 1)
                elsewhere |= (other.times[rows] == self.body.times) & (_from_chest(other, rows, places) < distance)
        return elsewhere & (quantile(self.of_face("tiled")) >= 0.5)

    def between(self, part: str) -> Values:
        """The point halfway between the left and the right one."""
        return (self.point(f"left_{part}") + self.point(f"right_{part}")) / 2

    def from_shoulder(self, side: str, part: str) -> Values:
        """A point relative to the shoulder, which no step or camera move changes. In a close-up, to the face."""
        shoulder = self.point(f"{side}_shoulder")
        anchor = shoulder if 2 * np.isfinite(shoulder).sum() > shoulder.size else self.head
        return np.asarray((self.point(f"{side}_{part}") - anchor) / self.size[:, None])

    def speed(self, places: Values) -> Values:
        """The speed of a point, from the sample before, in its unit a second."""
        seconds = np.diff(self.body.times, prepend=np.nan)
        return np.asarray(np.hypot(*(changes(self.body, along) for along in places.T)) / seconds)

    def views(self) -> Iterator[Mask]:
        """The samples of each stretch in which the camera stands still."""
        framing = np.nan_to_num(self.body["shot"]) + np.nan_to_num(self.values("view"))
        numbers = np.cumsum(np.diff(framing, prepend=np.nan) != 0)
        return (numbers == number for number in np.flatnonzero(np.bincount(numbers) >= 12))


def _from_chest(face: Signal, rows: NDArray[np.intp], places: Values) -> Values:
    x, y, width, height = (column(face, key)[rows] for key in ("x", "y", "width", "height"))
    return np.asarray(np.hypot(places[:, 0] - x - width / 2, places[:, 1] - y - 1.5 * height))


# Gestures, touches of one's own face, and where the hands cannot be seen.

_MIN_HAND_SPEED = 0.8  # Face heights a second.
_MIN_HAND_CHANGE = 0.25  # How much a moving hand changes the picture.
_HOLD_SECONDS = 0.5  # A gesture goes on through a hold this long.
_SHORTEST_HOLE_SECONDS = 0.5  # Hands stay observed through a briefer blur.
_LONGEST_RAISED_SECONDS = 4.0


def _hand_cues(figure: Figure) -> Iterator[Cue]:
    name, body = figure.name, figure.body
    seen = where(body, np.isfinite(np.fmax(*(figure.point(f"{side}_hand")[:, 0] for side in SIDES))))
    for hole in seen.gaps(figure.timeline.span).lasting(_SHORTEST_HOLE_SECONDS if seen else 0):
        yield measured("unobserved_hands", name, hole, f"{name}'s hands are not seen for {hole.duration:.1f} s.")
    distances = {side: _from_face(figure, side) for side in SIDES}
    at_face = {side: where(body, distances[side] <= figure.rules.touch) for side in SIDES}
    touches = {side: at_face[side].bridged(_HOLD_SECONDS + 0.2).lasting(figure.rules.shortest_touch) for side in SIDES}
    for span in touches["left"] | touches["right"]:
        nearest = quantile(during(body, np.fmin(*distances.values()), span))
        confidence = ranked(figure.rules.touch / max(nearest, 0.1), span.duration / figure.rules.shortest_touch)
        text = f"{name} has a hand at their face for {span.duration:.1f} s."
        yield measured("self_touch", name, span, text, label=_which(touches, span), confidence=confidence)
    # Bringing a hand to the face and back is part of the touch.
    moves = {side: _movements(figure, side, touches[side].padded(_HOLD_SECONDS)) for side in SIDES}
    for span in (moves["left"] | moves["right"]).bridged(_HOLD_SECONDS):
        reach = max(_reach(figure, side, span) for side in SIDES if moves[side].coverage(span))
        confidence = ranked(reach / figure.rules.gesture, span.duration / _HOLD_SECONDS)
        text = f"{name} gestures for {span.duration:.1f} s."
        yield measured("hand_gesture", name, span, text, label=_which(moves, span), value=reach, confidence=confidence)


def _movements(figure: Figure, side: str, excluded: Spans) -> Spans:
    body, speed = figure.body, figure.speed(figure.from_shoulder(side, "hand"))
    # A hand that comes into the picture has no speed yet.
    fast = ~(speed < _MIN_HAND_SPEED)
    moving = fast & (figure.values(f"{side}_hand_change") >= _MIN_HAND_CHANGE) & ~excluded.mask(body.times)
    # A sample tells of the movement since the one before.
    steps = Spans(Span(max(0.0, span.start - step(body)), span.end - step(body) / 2) for span in where(body, moving))
    strokes = [
        span
        for span in steps.bridged(_HOLD_SECONDS)
        if during(body, moving.astype(float), span).sum() >= 3 and _reach(figure, side, span) >= figure.rules.gesture
    ]
    depth, holds = figure.from_shoulder(side, "hand")[:, 1], []
    for first, second in pairwise(strokes):
        # Raising a hand, holding it up and lowering it again are one gesture.
        hold, whole = Span(first.end, second.start), Span(first.start, second.end)
        raised = quantile(during(body, depth, whole), 1) - quantile(during(body, depth, hold), 1)
        if hold.duration <= _LONGEST_RAISED_SECONDS and raised >= figure.rules.gesture and not excluded.coverage(hold):
            holds.append(hold)
    return Spans([*strokes, *holds])


def _reach(figure: Figure, side: str, span: Span) -> float:
    """How far the hand ranges, in face heights."""
    places = during(figure.body, figure.from_shoulder(side, "hand"), span.padded(0.01))
    places = places[np.isfinite(places).all(axis=1)]
    return float(np.hypot(*np.ptp(places, axis=0))) if len(places) else 0.0


def _from_face(figure: Figure, side: str) -> Values:
    """The distance from the knuckles to the middle of the face, in face heights."""
    return np.asarray(np.linalg.norm(figure.point(f"{side}_hand") - figure.head, axis=1) / figure.size)


def _which(by_side: dict[str, Spans], span: Span) -> str:
    sides = [side for side, spans in by_side.items() if spans.coverage(span)]
    return sides[0] if len(sides) == 1 else "both"


# Leans and shifts of posture: movements of the shoulders while the camera stands still.

_FACE_HEIGHTS_AWAY = 3.5
"""The usual distance to a webcam. It turns the growth of a face into a length."""
_UPRIGHT_FACE_HEIGHTS = 0.5
"""Face heights from above the hips within which the shoulders are those of an upright trunk."""
_SETTLED_SECONDS = 1.0
"""Seconds before and after a shift over which the postures are compared."""


def leans(figure: Figure) -> Iterator[Cue]:
    """Leans: the shoulders stay nearer to a partner, or further, than usual. On a call the partner is the camera."""
    timeline, name, rules = figure.timeline, figure.name, figure.rules
    placed = sides(timeline, name, figure.body.times)
    for view in figure.views():
        body, (across, _, nearer) = Signal({"time": figure.body.times[view]}), _posture(figure, view).T
        in_room = {partner: side for partner, placing in placed.items() if np.isfinite(side := quantile(placing[view]))}
        slant = ((figure.between("shoulder") - figure.between("hip"))[:, 0] / figure.size)[view]
        # Someone who mostly leans one way does not lean the other by standing straight.
        across = np.where(np.abs(smoothed(body, slant, _SETTLED_SECONDS)) < _UPRIGHT_FACE_HEIGHTS, 0, across)
        for way in (-1, 1):
            offset = way * (across if in_room else nearer)
            ahead = [partner for partner, side in in_room.items() if side == way]
            label = "toward" if (ahead if in_room else way > 0) else "away"
            partners = ahead or list(in_room)
            target = partners[0] if len(partners) == 1 else ""
            whom = target or (" and ".join(partners) if in_room else "the camera")
            for span in episodes(body, offset, rules.lean, shortest=rules.shortest_lean):
                text = (
                    f"{name} leans {'toward' if label == 'toward' else 'away from'} {whom} for {span.duration:.1f} s."
                )
                far = quantile(during(body, offset, span))
                confidence = ranked(far / rules.lean, span.duration / rules.shortest_lean)
                yield measured("lean", name, span, text, label=label, target=target, value=far, confidence=confidence)


def _posture_shifts(figure: Figure) -> Iterator[Cue]:
    """Shifts of posture: the shoulders come to a new place, in any direction."""
    name, least = figure.name, figure.rules.posture_shift
    for view in figure.views():
        body, posture = Signal({"time": figure.body.times[view]}), _posture(figure, view)
        before, after = (_at(body, posture, body.times + way * _SETTLED_SECONDS / 2) for way in (-1, 1))
        moved = np.linalg.norm(after - before, axis=1)
        for span in episodes(body, moved, least, shortest=0.3, dip=_SETTLED_SECONDS):
            far = float(np.nanmax(during(body, moved, span)))
            whole = Span(max(body.times[0], span.start - 0.3), min(body.times[-1], span.end + 0.3))
            text = f"{name} shifts their posture."
            yield measured("posture_shift", name, whole, text, value=far, confidence=ranked(far / least))


def _posture(figure: Figure, view: Mask) -> Values:
    """Face heights by which the shoulders are to the right of their usual place, below it and nearer the camera."""
    body, size = Signal({"time": figure.body.times[view]}), quantile(figure.size[view])
    left, right = (figure.point(f"{side}_shoulder")[view] for side in ("left", "right"))
    shoulders, hips, head = (left + right) / 2, figure.between("hip")[view], figure.head[view]
    # The pose model's points wander and a head moves alone, so only what both show counts.
    across, down = (_agreed(_centred(shoulders[:, axis]), _centred(head[:, axis])) / size for axis in (0, 1))
    if np.isfinite(hips[:, 0]).mean() > 0.8:
        # Someone who takes a step does not lean.
        across = _agreed(across, _centred(shoulders[:, 0] - hips[:, 0]) / size)
    lengths = np.linalg.norm(left - right, axis=1), figure.of_face("height")[view]
    nearer = _FACE_HEIGHTS_AWAY * _agreed(*(_centred(np.log(np.maximum(length, 1))) for length in lengths))
    return np.column_stack([smoothed(body, values, _SETTLED_SECONDS) for values in (across, down, nearer)])


def _centred(values: Values) -> Values:
    return values - quantile(values)


def _agreed(one: Values, other: Values) -> Values:
    """The smaller of two changes, or none where their signs differ."""
    return np.asarray(np.where(one * other < 0, 0, np.sign(one) * np.minimum(np.abs(one), np.abs(other))))


def _at(body: Signal, values: Values, times: Values) -> Values:
    rows = np.searchsorted(body.times, times).clip(max=len(body) - 1)
    return np.where((np.abs(body.times[rows] - times) < 0.3)[:, None], values[rows], np.nan)


def behaviour(timeline: Timeline) -> Iterator[Cue]:
    """Every person's cues of the hands and trunk. There are none without the stream `body`."""
    for person in timeline.people if "body" in timeline.signals else ():
        figure = Figure(timeline, person.name)
        for rule in (_hand_cues, leans, _posture_shifts):
            yield from rule(figure)
