"""Which edges of talk were measured, and so can time a response."""

from socialsig.timeline import Cue, Span, Timeline

_WORD_SLACK = 0.15
_SAME_MOMENT = 0.0015


def is_estimated(timeline: Timeline, before: str, stops: float, after: str, starts: float) -> bool:
    """Whether the time from where `before` stops to where `after` starts rests on an edge that nobody measured."""
    edges = ((before, stops), (after, starts))
    given = [edge for edge in edges if (speech := _speech_at(timeline, *edge)) and speech.source != "measured"]
    if given and abs(starts - stops) < _SAME_MOMENT:
        return True
    return any(word.estimated for person, time in given for word in timeline.words_in(_near(time), person))


def _speech_at(timeline: Timeline, person: str, time: float) -> Cue | None:
    return next(iter(timeline.cues("speech", person, Span(time, time).padded(_SAME_MOMENT))), None)


def _near(time: float) -> Span:
    return Span(time, time).padded(2 * _WORD_SLACK)
