"""The data model: observations, edits and the timeline derived from them. It imports no model."""

from socialsig.timeline.edits import Edits as Edits, Forgotten as Forgotten
from socialsig.timeline.items import Cue as Cue, Person, Word
from socialsig.timeline.kinds import KINDS as KINDS, CueKind
from socialsig.timeline.observations import (
    NOBODY as NOBODY,
    Event,
    Findings,
    MediaFacts as MediaFacts,
    MediaPart as MediaPart,
    Memory as Memory,
    ModelUsed as ModelUsed,
    Observations as Observations,
    ObservedWord as ObservedWord,
    Speech as Speech,
    Usual as Usual,
)
from socialsig.timeline.signal import Signal
from socialsig.timeline.span import Span as Span, Spans, clock as clock
from socialsig.timeline.timeline import Timeline as Timeline

__all__ = ["CueKind", "Event", "Findings", "Person", "Signal", "Spans", "Word"]
