"""What face signals say about people: who takes part, whose voice it is, and what they do."""

from collections.abc import Iterator

from socialsig.interaction.faces.expressions import expressions
from socialsig.interaction.faces.gestures import gestures
from socialsig.interaction.faces.interpreted import expression_changes
from socialsig.interaction.faces.linking import Link, link
from socialsig.interaction.faces.lips import moving_lips, speech_from_lips
from socialsig.interaction.faces.looks import looks
from socialsig.interaction.faces.presence import participants, talking, visibility
from socialsig.interaction.faces.resting import calibrated
from socialsig.timeline import Cue, Timeline

__all__ = [
    "Link",
    "behaviour",
    "calibrated",
    "link",
    "moving_lips",
    "participants",
    "speech_from_lips",
    "talking",
    "visibility",
]


def behaviour(timeline: Timeline) -> Iterator[Cue]:
    """Expressions, head gestures and looks, from a timeline whose faces are `calibrated`."""
    yield from expressions(timeline)
    yield from expression_changes(timeline)
    yield from gestures(timeline)
    yield from looks(timeline)
