"""Where each partner is, as a direction of one person's measured gaze.

Gaze from a camera is off by a different amount for every face, so the direction is learnt from where the person
mostly looks while that partner talks, among the directions in which the partner could be.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socialsig.interaction.faces.series import Values, column, quantile, step
from socialsig.timeline import Signal, Timeline

Rows = NDArray[np.intp]

_LEAST_GAZE = 1.0
"""Seconds of gaze from which a direction is learnt."""
_SIDEWAYS, _LOWEST, _HIGHEST = 10.0, -35.0, 25.0
"""Degrees: a partner in the room is at least this far to one side, and nobody is at the floor or the ceiling."""
_LISTENING, _TALKING = 3.0, 0.5
_HABIT, _NEAR = 0.33, 15.0
"""A direction is a habit when this share of the gaze is within so many degrees of it."""
_EDGES = np.arange(-91.0, 92.0, 2.0)
_CENTRES = _EDGES[1:] - 1
_BLUR = np.exp(-(((_CENTRES[:, None] - _CENTRES) / 5) ** 2) / 2).round(15)
"""Rounded, because products of its tails would be subnormal numbers, which are slow."""
_LEVEL = np.exp(-(((_CENTRES + 3) / 15) ** 2) / 2)


class Bearings(NamedTuple):
    """Directions as (yaw, pitch), for the samples that one camera took."""

    rows: Rows
    usual: Values | None
    partners: dict[str, Values]


def bearings(timeline: Timeline, name: str, gaze: Values) -> Iterator[Bearings]:
    """`gaze` has shape (samples, 2), and is NaN where it was not seen."""
    face, me = timeline.face_signal(name), timeline.person(name)
    # A voice without a face may be this person's own, unless they have a voice.
    partners = [p.name for p in timeline.people if p != me and (p.tracks or (p.voices and me.voices))]
    talks = {partner: timeline.spans("speech", partner).bridged(1.0).mask(face.times) for partner in [*partners, name]}
    offsets = {partner: _offset(face, timeline.face_signal(partner)) for partner in partners}
    plausible = (gaze[:, 1] >= _LOWEST) & (gaze[:, 1] <= _HIGHEST)
    least, layout, tiled = _LEAST_GAZE / step(face), timeline.settings.faces.layout, column(face, "tiled")
    # Lowered lids mostly mean a look at the desk.
    alert = (1 - np.nan_to_num(column(face, "eye_closure"))) ** 2
    for rows in _cameras(face):
        in_room = _in_room(layout, tiled[rows])
        own, found = gaze[rows], dict[str, Values]()
        commonest, share = _mode(own[plausible[rows]], alert[rows][plausible[rows]])
        usual = commonest if plausible[rows].sum() >= least and share >= _HABIT else None
        for partner in partners:
            side, listening = np.sign(quantile(offsets[partner][rows])), talks[partner][rows]
            placed, possible = in_room and np.isfinite(side), plausible[rows]
            if placed:
                possible = possible & (side * own[:, 0] >= _SIDEWAYS)
            if len(partners) > 1 and (possible & listening).sum() >= least:
                possible = possible & listening
            if possible.sum() >= least:
                weights = alert[rows] * np.where(listening, _LISTENING, np.where(talks[name][rows], _TALKING, 1.0))
                direction, share = _mode(own[possible], weights[possible])
                if placed or share >= _HABIT:
                    found[partner] = direction
                elif usual is not None:
                    found[partner] = usual
        yield Bearings(rows, usual, found)


def sides(timeline: Timeline, name: str, times: Values) -> dict[str, Values]:
    """For each partner in the same room and picture, -1 while they are to the left and 1 to the right, else NaN."""
    face, layout = timeline.face_signal(name), timeline.settings.faces.layout
    found = {}
    for partner in (person.name for person in timeline.people if person.name != name and len(face)):
        offset, side = _offset(face, timeline.face_signal(partner)), np.full(len(face), np.nan)
        for rows in _cameras(face):
            if _in_room(layout, column(face, "tiled")[rows]):
                # One who is lost for a moment is still where they were.
                side[rows] = np.sign(np.where(np.isnan(offset[rows]), quantile(offset[rows]), offset[rows]))
        if np.isfinite(side).any():
            found[partner] = side[np.searchsorted(face.times, times).clip(max=len(face) - 1)]
    return found


def _in_room(layout: str, tiled: Values) -> bool:
    return layout == "room" or (layout == "auto" and quantile(tiled) < 0.5)


def _cameras(face: Signal) -> list[Rows]:
    """The samples of each camera: shots that frame the face alike are taken to be from the same one."""
    shots = np.nan_to_num(column(face, "shot"))
    size = np.maximum(column(face, "height"), 1)
    framing = np.column_stack([column(face, "x") + column(face, "width") / 2, column(face, "y"), size])
    known, cameras = np.empty((0, 3)), list[list[Rows]]()
    for rows in np.split(np.arange(len(face)), np.flatnonzero(np.diff(shots)) + 1):
        own = np.median(framing[rows], axis=0)
        alike = np.flatnonzero((np.abs(known - own) <= own[2] * np.array([0.6, 0.6, 0.2])).all(axis=1))
        if len(alike):
            cameras[alike[0]].append(rows)
        else:
            known = np.vstack([known, own])
            cameras.append([rows])
    return [np.concatenate(parts) for parts in cameras]


def _offset(face: Signal, other: Signal) -> Values:
    """Pixels by which the other face is to the right, in the frames that show both."""
    _, own, theirs = np.intersect1d(face.times, other.times, return_indices=True)
    offset = np.full(len(face), np.nan)
    offset[own] = column(other, "x")[theirs] - column(face, "x")[own]
    return offset


def _mode(gaze: Values, weights: Values) -> tuple[Values, float]:
    """The commonest direction, level ones preferred, and the share of the gaze that is near it."""
    counts, _, _ = np.histogram2d(gaze[:, 0], gaze[:, 1], bins=(_EDGES, _EDGES), weights=weights)
    density = _BLUR @ (counts * _LEVEL) @ _BLUR
    direction = _CENTRES[list(np.unravel_index(density.argmax(), density.shape))]
    return direction, float(weights[np.hypot(*(gaze - direction).T) <= _NEAR].sum() / max(weights.sum(), 1e-9))
