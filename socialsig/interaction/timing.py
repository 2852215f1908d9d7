"""Which edges of talk were measured, and so can time a response."""

from socialsig.timeline import Cue, Span, Timeline

ESTIMATED = "estimated"
"""The label of a floor transfer whose offset was not measured."""
DRAWN = "drawn"
"""The label of corrected speech whose new edges the user set, where they did not just follow from the words."""

_NEAR_WORD = 0.3
_SAME_MOMENT = 0.0015


class Edges:
    """Where speech was heard to start and to stop in one recording, whoever it was then given to."""

    def __init__(self, timeline: Timeline) -> None:
        speech = timeline.observations.speech
        self._timeline = timeline
        self._starts = {round(each.start, 3) for each in speech if each.source == "measured" or each.start_measured}
        self._ends = {round(each.end, 3) for each in speech if each.source == "measured" or each.end_measured}

    def is_estimated(self, before: str, stops: float, after: str, starts: float) -> bool:
        """Whether the time from where `before` stops to where `after` starts rests on an edge that nobody measured."""
        for person, time, heard in ((before, stops, self._ends), (after, starts, self._starts)):
            moment = Span(time, time)
            speech = next(iter(self._timeline.cues("speech", person, moment.padded(_SAME_MOMENT))), None)
            given = speech is not None and speech.source in ("imported", "corrected")
            # Lines that were typed or cut end to end say nothing of the gap between them.
            if given and abs(starts - stops) < _SAME_MOMENT:
                return True
            if speech is None or time in heard or speech.label == DRAWN:
                continue
            # Inside measured speech, the edge is a word's.
            if given or any(word.estimated for word in self._timeline.words_in(moment.padded(_NEAR_WORD), person)):
                return True
        return False


def measured_transfers(timeline: Timeline, person: str | None = None) -> list[Cue]:
    """The floor transfers whose offsets may enter statistics."""
    return [cue for cue in timeline.cues("floor_transfer", person) if cue.value is not None and cue.label != ESTIMATED]
