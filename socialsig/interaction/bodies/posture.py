"""Leans and shifts of posture: movements of the shoulders while the camera stands still."""

from collections.abc import Iterator

import numpy as np

from socialsig.interaction.bodies.figure import Figure
from socialsig.interaction.faces.bearings import sides
from socialsig.interaction.faces.series import Mask, Values, during, episodes, measured, quantile, ranked, smoothed
from socialsig.timeline import Cue, Signal, Span

_FACE_HEIGHTS_AWAY = 3.5
"""The usual distance to a webcam. It turns the growth of a face into a length."""
_UPRIGHT = 0.5
"""Face heights from above the hips within which the shoulders are those of an upright trunk."""
_SETTLED = 1.0
"""Seconds before and after a shift over which the postures are compared."""


def leans(figure: Figure) -> Iterator[Cue]:
    """The shoulders stay nearer to a partner, or further, than usual. On a call the partner is at the camera."""
    timeline, name, rules = figure.timeline, figure.name, figure.rules
    placed = sides(timeline, name, figure.body.times)
    for view in figure.views():
        body, (across, _, nearer) = Signal({"time": figure.body.times[view]}), _posture(figure, view).T
        in_room = {partner: side for partner, own in placed.items() if np.isfinite(side := quantile(own[view]))}
        slant = ((figure.between("shoulder") - figure.between("hip"))[:, 0] / figure.size)[view]
        # Someone who mostly leans one way does not lean the other by standing straight.
        across = np.where(np.abs(smoothed(body, slant, _SETTLED)) < _UPRIGHT, 0, across)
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


def posture_shifts(figure: Figure) -> Iterator[Cue]:
    """The shoulders come to a new place, in any direction."""
    name, least = figure.name, figure.rules.posture_shift
    for view in figure.views():
        body, posture = Signal({"time": figure.body.times[view]}), _posture(figure, view)
        before, after = (_at(body, posture, body.times + way * _SETTLED / 2) for way in (-1, 1))
        moved = np.linalg.norm(after - before, axis=1)
        for span in episodes(body, moved, least, shortest=0.3, dip=_SETTLED):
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
    return np.column_stack([smoothed(body, values, _SETTLED) for values in (across, down, nearer)])


def _centred(values: Values) -> Values:
    return values - quantile(values)


def _agreed(one: Values, other: Values) -> Values:
    """The smaller of two changes, or none where their signs differ."""
    return np.asarray(np.where(one * other < 0, 0, np.sign(one) * np.minimum(np.abs(one), np.abs(other))))


def _at(body: Signal, values: Values, times: Values) -> Values:
    rows = np.searchsorted(body.times, times).clip(max=len(body) - 1)
    return np.where((np.abs(body.times[rows] - times) < 0.3)[:, None], values[rows], np.nan)
