"""Finds questions and greetings in sentences, and whom each question is put to."""

from bisect import bisect_left, insort
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from operator import attrgetter

from socialsig.interaction import dialogue_acts
from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.dialogue_acts import has_question_order
from socialsig.interaction.people import addressee, listeners
from socialsig.interaction.sentences import (
    Lexicon,
    clauses,
    continues,
    has_ellipsis,
    has_question_mark,
    is_finished,
    is_unpunctuated,
    lexicon,
    lexicon_of,
    plain,
)
from socialsig.timeline import Cue, Span, Timeline

_SUMMONS_SECONDS = 2.0  # A name that stands alone this near to a question addresses it.
_RECENT_SECONDS = 20.0
_MAX_LEAD_IN_WORDS = 6
_LEAST_WORDS = 4
_SHARE_OF_OTHERS = 0.8  # Whoever had the floor said this share of the recent words, the asker's aside,
_SHARE_OF_ALL = 0.5  # and this share of all of them.

# How much each sign of a question is trusted. These rank the signs; they are not measured probabilities.
_MARK_AND_FORM_CONFIDENCE = 0.95
_MARK_CONFIDENCE = 0.85
_FORM_CONFIDENCE = 0.7
_RISE_CONFIDENCE = 0.55
_WORDING_CONFIDENCE = 0.5
_MAX_DECLARATIVE_WORDS = 12
_NEXT_TO_SECONDS = 1.5
_PICKED_UP_SECONDS = 5.0
_REPEATED_SECONDS = 15.0


class Addressees:
    """Finds whom each question is put to, in a timeline that has its sentences."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline

    def of(self, question: Cue) -> str:
        """The addressee, who is named, looked at, or has just spoken. Empty where that is unknown or a whole group."""
        timeline, words = self._timeline, lexicon_of(self._timeline, question)
        others = listeners(timeline, question.person, question.span)
        if len(others) < 2:
            return "".join(others)
        if named := self._called(question, words).intersection(others):
            return named.pop() if len(named) == 1 else ""
        if words.matches("to_the_group", question.text):
            return ""
        return addressee(timeline, question.person, question.span) or self._followed_up(question, words)

    def _called(self, question: Cue, words: Lexicon) -> set[str]:
        """The people whose name stands apart in the question, or alone beside it: not "Did you see Ben?"."""
        beside = self._timeline.cues("sentence", question.person, question.span.padded(_SUMMONS_SECONDS))
        calls = {words.unopened(part) for part in (*clauses(question.text), *(cue.text for cue in beside))}
        first, _, rest = words.unopened(question.text).partition(" ")
        # Without its comma, a name shows only ahead of a whole question: "ben can you help".
        if words.matches("interrogative", rest) or (is_unpunctuated(question.text) and has_question_order(rest, words)):
            calls.add(first)
        return {owners[0] for call in calls if len(owners := self._owners.get(call, [])) == 1}

    @cached_property
    def _owners(self) -> dict[str, list[str]]:
        """Who goes by each name: the user's, whole or its first word, or one with which they introduce themselves."""
        names = [(plain(person.name), person.name) for person in self._timeline.people if person.name != person.id]
        names += [(name.partition(" ")[0], owner) for name, owner in names]
        for sentence in self._timeline.cues("sentence"):
            name = lexicon_of(self._timeline, sentence).captured("own_name", sentence.text)
            if name and (name.capitalize() in sentence.text or is_unpunctuated(sentence.text)):
                names.append((name, sentence.person))
        owners: dict[str, list[str]] = {}
        for name, owner in dict.fromkeys(names):
            if len(name) > 1:
                owners.setdefault(name, []).append(owner)
        return owners

    def _followed_up(self, question: Cue, words: Lexicon) -> str:
        """Who has had the floor, where the asker comes in with a question that is not about "me" or "us"."""
        recent = self._timeline.words_in(Span(question.start - _RECENT_SECONDS, question.start))
        said = [word.person for word in recent if not words.is_only("backchannels", word.text)]
        others = [person for person in said if person != question.person]
        if len(others) < _LEAST_WORDS or words.has("first_person", question.text):
            return ""
        last, theirs = others[-1], others.count(others[-1])
        had_the_floor = theirs >= _SHARE_OF_OTHERS * len(others) and theirs >= _SHARE_OF_ALL * len(said)
        return last if had_the_floor and said[::-1].index(last) <= _MAX_LEAD_IN_WORDS else ""


def questions(timeline: Timeline) -> Iterator[Cue]:
    """Questions, labelled "direct" where an answer is expected, else "tag", "rhetorical" or "quoted"."""
    deliveries, addressees = Deliveries(timeline), Addressees(timeline)
    direct = [cue for cue in timeline.cues("question") if expects_answer(cue)]
    for sentence in whole_sentences(timeline):
        words = lexicon_of(timeline, sentence)
        confidence = _question_confidence(sentence, words, deliveries)
        if not confidence or _is_marked(timeline, sentence, "question"):
            continue
        if not _is_an_answer(timeline, sentence, words, direct):
            # The id names no addressee, so that a question stays struck out when that changes.
            cue_id = sentence.id.replace("sentence", "question", 1)
            label = _question_label(timeline, sentence, words)
            question = replace(sentence, kind="question", id=cue_id, confidence=confidence, label=label)
            if expects_answer(question):
                question = replace(question, target=addressees.of(question))
                insort(direct, question, key=attrgetter("start"))
            yield question


def whole_sentences(timeline: Timeline) -> Iterator[Cue]:
    """Known speakers' sentences, joined where only a pause divides one. The id is that of the last piece."""
    begun: dict[str, Cue] = {}
    for sentence in timeline.cues("sentence"):
        goes_on = _goes_on(timeline, sentence)
        if head := begun.pop(sentence.person, None):
            sentence = replace(sentence, start=head.start, text=f"{head.text} {sentence.text}")
        if goes_on:
            begun[sentence.person] = sentence
        elif sentence.person:
            yield sentence


def greetings(timeline: Timeline) -> Iterator[Cue]:
    """Greetings, labelled "greeting" or "farewell"."""
    for sentence in timeline.cues("sentence"):
        words = lexicon_of(timeline, sentence)
        label = next((label for label in ("greeting", "farewell") if words.matches(label, sentence.text)), "")
        new = sentence.person and label and not _is_marked(timeline, sentence, "greeting")
        if new and not _is_quoted(timeline, sentence, words):
            yield replace(sentence, kind="greeting", id="", label=label)


def expects_answer(question: Cue) -> bool:
    """Whether a question is direct. A question that the user added has no label, and counts as direct."""
    return bool(question.person) and question.label in ("direct", "")


def is_doubtful(question: Cue) -> bool:
    """Whether only the wording suggests a question, with no question mark, question word order or rising pitch."""
    return question.confidence <= _WORDING_CONFIDENCE


def _is_marked(timeline: Timeline, sentence: Cue, kind: str) -> bool:
    """Whether the user has already marked the middle of the sentence, or of one of its pieces, as `kind`."""
    middles = (cue.span.middle for cue in (sentence, *timeline.cues("sentence", sentence.person, sentence.span)))
    return any(timeline.cues(kind, sentence.person, Span(middle, middle).padded(0.01)) for middle in middles)


def _question_confidence(sentence: Cue, words: Lexicon, deliveries: Deliveries) -> float:
    text = sentence.text
    form = any(words.matches("interrogative", clause) for clause in clauses(text))
    if has_question_mark(text):
        if form:
            return _MARK_AND_FORM_CONFIDENCE
        return 0.0 if words.matches("trouble", text) else _MARK_CONFIDENCE
    if has_ellipsis(text) or text.endswith(("!", "-")):
        return 0.0
    if _is_likely(text, words, otherwise=form):
        return _FORM_CONFIDENCE if has_question_order(text, words) else _WORDING_CONFIDENCE
    # A rise alone is often just uptalk, so it must be a short remark about the listener.
    # A voice also rises where a sentence is to go on. Only a transcript without capitals gives no sign of that.
    whole = len(clauses(text)) <= 2 and (is_finished(text) or (text.islower() and text[-1].isalnum()))
    remark = whole and 2 < len(text.split()) <= _MAX_DECLARATIVE_WORDS
    about_listener = remark and words.has("second_person", text) and not words.matches("informing", text)
    formula = words.matches("greeting", text) or words.matches("farewell", text)
    rises = about_listener and not formula and deliveries.of(sentence.person, sentence.span).ending == "rising"
    return _RISE_CONFIDENCE if rises else 0.0


def _is_likely(text: str, words: Lexicon, *, otherwise: bool) -> bool:
    """Whether the language's weights take `text` for a question, or `otherwise` where it has none."""
    if not dialogue_acts.is_fitted(words.language):
        return otherwise
    return question_chance(text, words.language) >= dialogue_acts.MIN_CHANCE["question"]


@lru_cache(maxsize=8192)
def question_chance(text: str, language: str) -> float:
    """The probability that `text` is a question. It is cached, since each correction goes through every sentence."""
    return dialogue_acts.chance("question", language, dialogue_acts.question_signs(text, lexicon(language)))


def _is_an_answer(timeline: Timeline, sentence: Cue, words: Lexicon, direct: list[Cue]) -> bool:
    """Whether a sentence is an answer in a rising voice: "Which card?" "Uh, my debit card?"

    A question that is asked back has other words, or gets a "yes".
    """
    earlier = bisect_left(direct, sentence.start, key=attrgetter("start"))
    if not earlier or direct[earlier - 1].person == sentence.person or not dialogue_acts.is_fitted(words.language):
        return False
    question, text = direct[earlier - 1], sentence.text
    asks_back = any(words.matches(sign, text) for sign in ("question_word", "about_listener"))
    if asks_back or has_question_order(text, words):
        return False
    if not _first_to_follow(timeline, question, sentence, words):
        return _repeats_the_answer(timeline, question, sentence, words)
    after = Span(sentence.end, sentence.end + timeline.settings.absences.answer_window)
    taken_up = [cue for cue in timeline.cues("sentence", question.person, after) if cue.start > sentence.start]
    return not (taken_up and words.matches("polar_answer", taken_up[0].text))


def _first_to_follow(timeline: Timeline, question: Cue, sentence: Cue, words: Lexicon) -> bool:
    """Whether only hesitation, "mm-hm" or earlier pieces of the same answer lie between the two."""
    reached, window = question.end, timeline.settings.absences.answer_window
    for cue in timeline.cues("sentence", span=Span(question.start, sentence.start + 0.001)):
        if cue.start - reached > window:
            return False
        if cue == sentence or cue.start <= question.start:
            continue
        piece = cue.person == sentence.person and (has_question_mark(cue.text) or not is_finished(cue.text))
        if not piece and not any(words.is_only(sort, cue.text) for sort in ("fillers", "continuers")):
            return False
        reached = max(reached, cue.end)
    return True


def _repeats_the_answer(timeline: Timeline, question: Cue, sentence: Cue, words: Lexicon) -> bool:
    """Whether a sentence repeats what its speaker said since the question, as people do who were not understood."""
    since = Span(min(max(question.end, sentence.start - _REPEATED_SECONDS), sentence.start), sentence.start)
    again = f" {words.unopened(sentence.text)} "
    return any(again in f" {plain(cue.text)} " for cue in timeline.cues("sentence", sentence.person, since))


def _goes_on(timeline: Timeline, sentence: Cue) -> bool:
    """Whether only a pause ended the sentence. A transcript without capitals cannot show that."""
    if is_finished(sentence.text) or continues(sentence.text) or is_unpunctuated(sentence.text):
        return False
    following = timeline.words_in(Span(sentence.end, sentence.end + _PICKED_UP_SECONDS))
    return bool(following) and following[0].person == sentence.person and continues(following[0].text)


def _question_label(timeline: Timeline, sentence: Cue, words: Lexicon) -> str:
    parts = clauses(sentence.text)
    # A name can follow: "isn't it, Ben?"
    if len(parts) > 2 and len(parts[-1].split()) == 1 and not continues(parts[-1].strip()):
        parts.pop()
    if _is_quoted(timeline, sentence, words):
        return "quoted"
    if words.matches("rhetorical", sentence.text):
        return "rhetorical"
    if any(words.matches("interrogative", clause) for clause in parts[:-1]):
        return "direct"
    if words.matches("rhetorical", parts[-1]) and not words.matches("tag", parts[-1]):
        return "rhetorical"
    statement = not words.matches("interrogative", parts[-1])
    if words.matches("tag", parts[-1]) or (statement and words.matches("tag_ending", parts[-1])):
        return "tag"
    return "direct"


def _is_quoted(timeline: Timeline, sentence: Cue, words: Lexicon) -> bool:
    """Whether a sentence is in quotation marks, comes after "she said", or is followed by "she asked"."""
    if sentence.text.endswith(('"', "\N{RIGHT DOUBLE QUOTATION MARK}", "»")):
        return True
    before = timeline.cues("sentence", sentence.person, Span(sentence.start - _NEXT_TO_SECONDS, sentence.start))
    after = timeline.cues("sentence", sentence.person, Span(sentence.end, sentence.end + _NEXT_TO_SECONDS))
    lead_ins = [cue.text for cue in before] + clauses(sentence.text)[:-1]
    said = plain(sentence.text).split()
    # Whisper may leave out the comma: "she asked me are you coming".
    for cut in range(1, min(len(said), _MAX_DECLARATIVE_WORDS)):
        if words.matches("quoted", " ".join(said[:cut])) and words.matches("interrogative", " ".join(said[cut:])):
            return True
    introduced = any(words.matches("quoted", clause) for clause in lead_ins)
    return introduced or any(words.matches("attribution", cue.text) for cue in after)
