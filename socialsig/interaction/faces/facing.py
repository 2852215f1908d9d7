"""Whom a person faces where their eyes cannot be read, as in profile or in a wide shot."""

import numpy as np

from socialsig.interaction.faces.bearings import sides
from socialsig.interaction.faces.series import column, head_yaw, smoothed, where
from socialsig.timeline import Signal, Spans, Timeline

_BEHIND, _LOWERED = 150.0, -25.0
"""Degrees of yaw and of pitch beyond which a head faces nobody at its side."""


def facing(timeline: Timeline, name: str, face: Signal) -> tuple[dict[str, Spans], Spans]:
    """When the head is turned toward each partner in the room, and when it is known whether it is.

    A head that never turns to a partner tells nothing, since the eyes may do the turning.
    """
    rules = timeline.settings.faces
    yaw, pitch = (smoothed(face, values, 0.5) for values in (head_yaw(face), column(face, "pitch")))
    placed = sides(timeline, name, face.times)
    if not placed:
        return {}, Spans()
    turn = np.array([side * yaw for side in placed.values()])
    toward = (turn >= rules.facing_degrees) & (turn <= _BEHIND) & ~(pitch < _LOWERED)
    elsewhere = (np.abs(turn) <= _BEHIND).any(axis=0) & ~toward.any(axis=0)
    # A head cannot tell two partners on one side apart.
    alone = toward.sum(axis=0) == 1
    faced = {
        partner: where(face, own & alone).bridged(rules.lost_face).lasting(rules.shortest_look)
        for partner, own in zip(placed, toward, strict=True)
    }
    either = Spans(span for spans in faced.values() for span in spans)
    return faced, either | where(face, elsewhere) if either else either
