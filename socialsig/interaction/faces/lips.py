"""Whether lips are talking, and talk that only the lips show."""

from collections.abc import Iterator

import numpy as np

from socialsig.interaction.faces.series import Values, changes, column, faces_of, rolling, where
from socialsig.settings import FaceRules
from socialsig.timeline import Cue, Signal, Spans, Timeline

WINDOW = 1.0
"""Seconds over which movement is summed."""
_BRIEF, _BRIEF_SHARE = 0.55, 0.85
"""A shorter window, and how much of the same talk's movement it measures."""
_SHORTEST_OVERLAP, _CLEARLY, _MOST_IDLE_MOVEMENT = 1.0, 1.5, 0.2


def lip_movement(face: Signal, window: float = WINDOW) -> Values:
    """How far the mouth opens and closes, in eye spans a second. NaN where it was not measured often enough.

    The brows, which hardly move to and fro, show how much of it is the mesh's own jitter.
    """
    mouth, jitter = (_to_and_fro(face, column(face, name), window) for name in ("mouth_opening", "brow_height"))
    return np.maximum(mouth - np.nan_to_num(jitter), 0)


def lips_talking(face: Signal, rules: FaceRules) -> Signal:
    """`talking` is -1 where the lips rest and 1 where they talk, in a window short enough to show whose turn it is."""
    level = lip_movement(face, _BRIEF) / (_BRIEF_SHARE * rules.talking_lips)
    return Signal({"time": face.times, "talking": (level - 1).clip(-1, 1)})


def _to_and_fro(face: Signal, values: Values, window: float) -> Values:
    """The distance travelled less the range covered, so that one opening, as in a smile, counts for nothing."""
    steps = changes(face, values)
    path, travel = rolling(face, np.nancumsum(steps), window), rolling(face, np.abs(steps), window)
    before = rolling(face, np.nancumsum(steps) - np.nan_to_num(steps), window)
    covered = np.maximum(path.max(), before.max()) - np.minimum(path.min(), before.min())
    enough = (travel.count() >= 4) & np.isfinite(values)
    return np.where(enough, (travel.sum() - covered).clip(lower=0) / window, np.nan)


def moving_lips(timeline: Timeline, name: str) -> Spans:
    """Where a person's lips clearly move as in talk, and not for a smile."""
    face = timeline.face_signal(name)
    moving = where(face, column(face, "lip_movement") >= _CLEARLY * timeline.settings.faces.talking_lips)
    return moving.bridged(0.25) - timeline.spans("smile", name)


def speech_from_lips(timeline: Timeline) -> Iterator[Cue]:
    """Talk under someone else's voice, which mixed audio can hide, by people whose lips otherwise rest when silent."""
    rules, faces = timeline.settings.faces, dict(faces_of(timeline))
    movement = {name: column(face, "lip_movement") for name, face in faces.items()}
    resting = {name: where(face, movement[name] < rules.talking_lips) for name, face in faces.items()}
    silence = timeline.heard() - timeline.spans("speech").padded(WINDOW / 2)
    for name, face in faces.items():
        idle = movement[name][silence.mask(face.times)] >= rules.talking_lips
        if not timeline.person(name).voices or (len(idle) and idle.mean() > _MOST_IDLE_MOVEMENT):
            continue
        others = Spans()
        for other in timeline.people:
            if other.name != name:
                # Where the heard speaker's own lips rest, the voice was mislabelled and nobody overlaps.
                others |= timeline.spans("speech", other.name) - resting.get(other.name, Spans())
        talking, explained = moving_lips(timeline, name), timeline.spans("speech", name).padded(WINDOW / 2)
        for span in ((talking & others.bridged(0.3)) - explained - timeline.spans("laugh")).lasting(_SHORTEST_OVERLAP):
            yield Cue(kind="speech", start=span.start, end=span.end, person=name, confidence=0.6, label="lips")
