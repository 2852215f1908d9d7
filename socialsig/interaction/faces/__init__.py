"""What face signals say about people: who takes part, whose voice it is, and what they do."""

from collections.abc import Iterator

from socialsig.interaction.faces.active_speaker import (
    Link as Link,
    link as link,
    moving_lips as moving_lips,
    speech_from_lips as speech_from_lips,
)
from socialsig.interaction.faces.expressions import calibrated as calibrated, expression_changes, expressions
from socialsig.interaction.faces.gaze import looks
from socialsig.interaction.faces.nods import gestures
from socialsig.interaction.faces.presence import (
    participants as participants,
    talking as talking,
    visibility as visibility,
)
from socialsig.timeline import Cue, Timeline


def behaviour(timeline: Timeline) -> Iterator[Cue]:
    """Expressions, head gestures and looks, from a timeline whose faces are `calibrated`."""
    yield from expressions(timeline)
    yield from expression_changes(timeline)
    yield from gestures(timeline)
    yield from looks(timeline)
