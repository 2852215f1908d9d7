"""When a mouth or the eyes were behind something."""

from collections.abc import Iterator

from socialsig.interaction.faces.series import column, faces_of, measured, where
from socialsig.timeline import Cue, Signal, Spans, Timeline
from socialsig.timeline.observations import COVERED


def covered(face: Signal, part: str) -> Spans:
    """`part` is mouth or eyes."""
    return where(face, column(face, f"{part}_covered") >= COVERED)


def covered_eyes(timeline: Timeline) -> Iterator[Cue]:
    shortest = timeline.settings.faces.lost_face
    for name, face in faces_of(timeline):
        for span in covered(face, "eyes").bridged(shortest).lasting(shortest):
            yield measured("unobserved_eyes", name, span, f"{name}'s eyes are covered for {span.duration:.1f} s.")
