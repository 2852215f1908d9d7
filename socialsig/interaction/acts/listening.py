"""The signs that a brief remark only shows that someone is listening."""

from socialsig.interaction.lexicon import Lexicon
from socialsig.interaction.sentences import has_question_mark
from socialsig.timeline import Cue, Span, Timeline

_SORTS = ("backchannels", "continuers", "agreements", "receipts", "fillers")
_SOON, _LATER, _RECENT = 1.5, 4.0, 6.0


def signs(timeline: Timeline, remark: Cue, words: Lexicon) -> list[str]:
    """`remark` is the listener's, and its target the speaker."""
    theirs, own = timeline.spans("speech", remark.target), timeline.spans("speech", remark.person)
    soon, later = Span(remark.end, remark.end + _SOON), Span(remark.end, remark.end + _LATER)
    asked = timeline.cues("question", span=Span(remark.start - _LATER, remark.start))
    under_way = timeline.cues("sentence", remark.target, remark.span)
    found = {f"among_{sort}": words.is_only(sort, remark.text) for sort in _SORTS} | {
        "question_mark": has_question_mark(remark.text),
        "after_a_question": any(cue.person != remark.person for cue in asked),
        "speaker_held_the_floor": theirs.coverage(Span(remark.start - _RECENT, remark.start)) >= 0.6,
        "under_the_speaker": theirs.coverage(remark.span) >= 0.5,
        "inside_a_sentence": any(cue.start < remark.start and cue.end > remark.end + 0.5 for cue in under_way),
        "speaker_goes_on": theirs.coverage(later) >= 0.5,
        "listener_goes_on": own.coverage(soon) > 0,
        "silence_follows": not timeline.cues("speech", span=soon),
    }
    return ["brief_remark", *(name for name, present in found.items() if present)]
