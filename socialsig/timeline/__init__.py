"""The data model: observations, edits and the timeline derived from them. It imports no model."""

from socialsig.timeline.clock import clock
from socialsig.timeline.edits import Edits, Forgotten
from socialsig.timeline.items import Cue, Person, Word
from socialsig.timeline.kind import CueKind
from socialsig.timeline.kinds import KINDS
from socialsig.timeline.observations import (
    NOBODY,
    Event,
    Findings,
    MediaFacts,
    MediaPart,
    ModelUsed,
    Observations,
    ObservedWord,
    Speech,
)
from socialsig.timeline.signal import Signal
from socialsig.timeline.span import Span, Spans
from socialsig.timeline.study import Memory, Usual
from socialsig.timeline.timeline import Timeline

__all__ = [
    "KINDS",
    "NOBODY",
    "Cue",
    "CueKind",
    "Edits",
    "Event",
    "Findings",
    "Forgotten",
    "MediaFacts",
    "MediaPart",
    "Memory",
    "ModelUsed",
    "Observations",
    "ObservedWord",
    "Person",
    "Signal",
    "Span",
    "Spans",
    "Speech",
    "Timeline",
    "Usual",
    "Word",
    "clock",
]
