"""A listener's "mm-hm", which does not take the floor."""

from collections.abc import Iterator
from dataclasses import replace

from socialsig.interaction import dialogue_acts
from socialsig.interaction.people import listeners
from socialsig.interaction.questions import expects_answer
from socialsig.interaction.sentences import WORD_SLACK, Lexicon, joined, lexicon_of
from socialsig.timeline import Cue, Span, Timeline, Word

# Without words to go by, a sound this short is taken for "mm-hm".
_WORDLESS_SECONDS = 0.7
# Whisper often mishears a lone "yeah", so any one word this short is taken for one.
_ONE_SYLLABLE_SECONDS = 0.4
_EARLY_ANSWER_SECONDS = 0.5


def backchannels(timeline: Timeline) -> Iterator[Cue]:
    """Backchannels: brief remarks in someone else's talk, other than answers."""
    for remark, said in remarks(timeline):
        words = lexicon_of(timeline, said) if said else Lexicon()
        weighed = is_weighed(timeline, remark, said, words)
        if weighed and _is_likely(timeline, remark, words):
            yield remark
        elif _is_brief(timeline, remark, said, words) and (speaker := _talking_around(timeline, remark)):
            # In a group, "right" or "good" is often a vote. The weights know meetings, and not talk between two.
            listed = words.is_only("backchannels", remark.text)
            pair = listed and len(listeners(timeline, remark.person, remark.span)) == 1
            if not weighed or pair or (not listed and _may_be_misheard(timeline, remark)):
                yield replace(remark, target=speaker)


def remarks(timeline: Timeline) -> Iterator[tuple[Cue, list[Word]]]:
    """Each spurt of talk during or just after someone else's that answers no question, with its words."""
    rules = timeline.settings.turns
    for person in timeline.people:
        for spurt in timeline.spans("speech", person.name).bridged(2 * rules.shortest_silence):
            before = Span(spurt.start - rules.turn_pause, spurt.end)
            others = dict.fromkeys(cue.person for cue in timeline.cues("speech", span=before))
            others.pop(person.name, None)
            if others and not timeline.cues("backchannel", person.name, spurt):
                around = spurt.padded(2 * rules.turn_pause)
                speaker = max(others, key=lambda name: timeline.spans("speech", name).coverage(around))
                said = timeline.words_in(spurt.padded(WORD_SLACK), person.name)
                cue = Cue(kind="backchannel", start=spurt.start, end=spurt.end, person=person.name, target=speaker)
                remark = replace(cue, text=joined(said))
                if not _is_an_answer(timeline, remark, said):
                    yield remark, said


def is_weighed(timeline: Timeline, remark: Cue, said: list[Word], words: Lexicon) -> bool:
    """Whether the language's weights can judge a remark."""
    brief = 0 < len(said) <= timeline.settings.turns.backchannel_words
    return brief and bool(remark.target) and dialogue_acts.is_fitted(words.language)


def _is_likely(timeline: Timeline, remark: Cue, words: Lexicon) -> bool:
    signs = dialogue_acts.backchannel_signs(timeline, remark, words)
    return dialogue_acts.chance("backchannel", words.language, signs) >= dialogue_acts.MIN_CHANCE["backchannel"]


def _is_an_answer(timeline: Timeline, remark: Cue, said: list[Word]) -> bool:
    if _follows_a_question(timeline, remark):
        return True
    words = lexicon_of(timeline, said) if said else Lexicon()
    if words.is_only("denials", remark.text) and _fills_a_pause_between_two(timeline, remark):
        # The question may have had the form of a statement, and lost its mark: "And no fever." "No."
        return True
    return words.matches("polar_answer", remark.text) and _is_first_after_a_question(timeline, remark, said)


def _fills_a_pause_between_two(timeline: Timeline, remark: Cue) -> bool:
    in_a_pause = timeline.spans("speech", remark.target).coverage(remark.span) < 0.5
    return in_a_pause and len(listeners(timeline, remark.person, remark.span)) == 1


def _follows_a_question(timeline: Timeline, remark: Cue) -> bool:
    """Whether the remark comes as someone else's direct question ends, which makes it an answer."""
    before = Span(remark.start - timeline.settings.turns.turn_pause, remark.end)
    asked = (cue for cue in timeline.cues("question", span=before) if cue.person != remark.person)
    return any(expects_answer(cue) and cue.end <= remark.end + _EARLY_ANSWER_SECONDS for cue in asked)


def _is_first_after_a_question(timeline: Timeline, remark: Cue, said: list[Word]) -> bool:
    """Whether the remark is the addressee's first after a question. A "yes" can come early, late or after a tag."""
    window = Span(remark.start - timeline.settings.absences.answer_window, remark.end)
    for question in timeline.cues("question", span=window):
        if question.span.middle < remark.start and _is_put_to(timeline, question, remark.person):
            since = timeline.words_in(Span(question.span.middle, remark.start), remark.person)
            if all(word in said for word in since):
                return True
    return False


def _is_put_to(timeline: Timeline, question: Cue, person: str) -> bool:
    """Whether `person` is asked. A tag is put to the only listener, but "you know?" asks only for a backchannel."""
    if question.label != "tag":
        return expects_answer(question) and question.target == person
    asks_for_attention = lexicon_of(timeline, question).matches("attention_tag", question.text)
    return not asks_for_attention and list(listeners(timeline, question.person, question.span)) == [person]


def _is_brief(timeline: Timeline, remark: Cue, said: list[Word], words: Lexicon) -> bool:
    if not words:
        return remark.duration <= _WORDLESS_SECONDS
    if len(said) == 1 and remark.duration <= _ONE_SYLLABLE_SECONDS and remark.text[-1:] not in "?!":
        return True
    return len(said) <= timeline.settings.turns.backchannel_words and words.is_only("backchannels", remark.text)


def _may_be_misheard(timeline: Timeline, remark: Cue) -> bool:
    return all(cue.source == "measured" for cue in timeline.cues("speech", remark.person, remark.span))


def _talking_around(timeline: Timeline, remark: Cue) -> str | None:
    reach = timeline.settings.turns.turn_pause
    before, after = Span(remark.start - reach, remark.start), Span(remark.end, remark.end + reach)
    # Talk of the listener's own that follows before the other resumes makes this the start of a turn.
    following = [cue for cue in timeline.cues("speech", span=after) if cue.duration > 0]
    speaker = following[0].person if following else remark.person
    return speaker if speaker != remark.person and timeline.cues("speech", speaker, before) else None
