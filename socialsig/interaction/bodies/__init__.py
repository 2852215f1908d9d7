"""What the points of the stream `body` say that people do with their hands and their trunk."""

from collections.abc import Iterator

from socialsig.interaction.bodies.figure import Figure
from socialsig.interaction.bodies.hands import hand_cues
from socialsig.interaction.bodies.posture import leans, posture_shifts
from socialsig.timeline import Cue, Timeline


def behaviour(timeline: Timeline) -> Iterator[Cue]:
    """Nothing without the stream."""
    for person in timeline.people if "body" in timeline.signals else ():
        figure = Figure(timeline, person.name)
        for rule in (hand_cues, leans, posture_shifts):
            yield from rule(figure)
