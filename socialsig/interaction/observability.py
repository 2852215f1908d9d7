"""Whether a kind of cue was looked for at all. What was not looked for is unobserved, and never a count of zero."""

from statistics import mode

from socialsig.interaction.lexicon import lexicon
from socialsig.interaction.sentences import is_finished
from socialsig.timeline import Spans, Timeline

_NEED_WORD_LISTS = ("greeting", "unreturned_greeting", "backchannel", "missing_backchannel", "trailing_off")
_NEED_QUESTIONS = ("question", "unanswered_question", "delayed_answer", "evaded_question")
_WITHOUT_QUESTION_MARK = ("am", "bo", "el", "hy", "ja", "km", "lo", "my", "th")
"""Languages whose questions often have no mark, or one that is not read as a question mark."""


def looked_for(timeline: Timeline, kind: str, person: str) -> Spans:
    """Where a cue of this kind by `person` would have been found."""
    declared = timeline.kind(kind)
    if language_limit(timeline, kind, person) or not _prompt_is_observed(timeline, kind, person):
        return Spans()
    return timeline.observed(declared.channel, person)


def language_limit(timeline: Timeline, kind: str, person: str = "") -> str:
    """Why the language of the talk rules out finding this kind, as a clause. Empty where it does not."""
    if kind not in (*_NEED_WORD_LISTS, *_NEED_QUESTIONS) or not timeline.words:
        return ""
    # An absence follows someone else's words.
    own = [word for word in timeline.words if word.person == person and timeline.kind(kind).lane != "absence"]
    language = mode(word.language for word in own or timeline.words)
    if lexicon(language):
        return ""
    which = f"this language ({language or 'unknown'})"
    if kind in _NEED_WORD_LISTS:
        return f"{timeline.kind(kind).noun}s are not recognised in {which}"
    if language in _WITHOUT_QUESTION_MARK:
        return f"questions are not recognised in {which}"
    if not any(is_finished(word.text) for word in timeline.words):
        return f"questions are not recognised in {which} without punctuation"
    return ""


def _prompt_is_observed(timeline: Timeline, kind: str, person: str) -> bool:
    if kind == "unreturned_smile":
        return any(timeline.seen(other.name) for other in timeline.people if other.name != person)
    if kind == "withheld_gaze":
        return bool(timeline.heard())
    if kind == "missing_backchannel":  # On a shared channel, a sound under the speaker's voice is not heard.
        return bool(timeline.observations.overlap_heard or timeline.seen(person))
    return True
