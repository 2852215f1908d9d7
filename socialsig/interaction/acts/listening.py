"""The signs that a brief remark only shows that someone is listening."""

from socialsig.interaction.acts import Signs, present
from socialsig.interaction.lexicon import Lexicon, plain
from socialsig.interaction.sentences import continues, has_question_mark, is_finished
from socialsig.timeline import Cue, Span, Timeline

_SORTS = ("backchannels", "continuers", "agreements", "receipts", "fillers")
_NEAR_SECONDS = 1.0
_SOON_SECONDS = 3.0
_EARLIER_SECONDS = 10.0
_QUESTION_SECONDS = 4.0


def signs(timeline: Timeline, remark: Cue, words: Lexicon) -> Signs:
    """`remark` is the listener's, and its target the speaker."""
    return {
        "brief_remark": 1.0,
        **_wording(remark, words),
        **_floor(timeline, remark),
        **_sequence(timeline, remark, words),
    }


def _wording(remark: Cue, words: Lexicon) -> Signs:
    text = remark.text
    listed = (word for word in plain(text).split() if word in words.lists["backchannels"] + words.lists["fillers"])
    found = {f"word_{word}": True for word in listed} | {f"among_{sort}": words.is_only(sort, text) for sort in _SORTS}
    found |= {
        "one_word": len(text.split()) == 1,
        "three_words_or_more": len(text.split()) >= 3,
        "question_mark": has_question_mark(text),
        "left_open": not continues(text) and not is_finished(text),
    }
    return present(found)


def _floor(timeline: Timeline, remark: Cue) -> Signs:
    """The share of each window in which the speaker talks, and the listener."""
    theirs, own = timeline.spans("speech", remark.target), timeline.spans("speech", remark.person)
    before = Span(remark.start - _EARLIER_SECONDS, remark.start)
    just_before = Span(remark.start - _SOON_SECONDS, remark.start)
    just_after = Span(remark.end, remark.end + _SOON_SECONDS)
    return {
        "speaker_share_before": theirs.coverage(before),
        "speaker_share_during": theirs.coverage(remark.span),
        "speaker_share_just_after": theirs.coverage(just_after),
        "listener_share_just_before": own.coverage(just_before),
        "listener_share_just_after": own.coverage(just_after),
    }


def _sequence(timeline: Timeline, remark: Cue, words: Lexicon) -> Signs:
    asked = timeline.cues("question", span=Span(remark.start - _QUESTION_SECONDS, remark.start))
    near = timeline.words_in(remark.span.padded(_NEAR_SECONDS))
    thirds = (word for word in near if word.person not in (remark.person, remark.target))
    found = {
        "after_a_question": any(cue.person != remark.person for cue in asked),
        "others_join_in": any(words.is_only("backchannels", word.text) for word in thirds),
    }
    return present(found)
