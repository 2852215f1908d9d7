"""Finds questions and greetings in sentences, from their words and intonation."""

import re
from collections.abc import Iterator
from dataclasses import replace

from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.lexicon import Lexicon, lexicon_of, plain
from socialsig.interaction.sentences import continues, has_ellipsis, has_question_mark, is_finished
from socialsig.timeline import Cue, Span, Timeline

# How much each sign of a question is trusted. They rank the signs; they are not measured probabilities.
_MARK_AND_FORM, _MARK, _FORM, _RISE = 0.95, 0.85, 0.7, 0.55
_CLAUSE_BREAK = re.compile(r"[,;:¿\"\N{LEFT DOUBLE QUOTATION MARK}]")
_LONGEST_DECLARATIVE = 12
_NEXT_TO = 1.5
_PICKED_UP = 5.0


def questions(timeline: Timeline) -> Iterator[Cue]:
    """The label is "direct" where an answer is expected, else "tag", "rhetorical" or "quoted"."""
    deliveries = Deliveries(timeline)
    for sentence in _unmarked(timeline, "question"):
        words = lexicon_of(timeline, sentence)
        confidence = _question_confidence(sentence, words, deliveries)
        if confidence and not _goes_on(timeline, sentence):
            label = _question_label(timeline, sentence, words)
            yield replace(sentence, kind="question", id="", confidence=confidence, label=label)


def greetings(timeline: Timeline) -> Iterator[Cue]:
    """The label is "greeting" or "farewell"."""
    for sentence in _unmarked(timeline, "greeting"):
        words = lexicon_of(timeline, sentence)
        label = next((label for label in ("greeting", "farewell") if words.matches(label, sentence.text)), None)
        if label and not _is_quoted(timeline, sentence, words):
            yield replace(sentence, kind="greeting", id="", label=label)


def expects_answer(question: Cue) -> bool:
    """A question that the user added has no label, and counts as direct."""
    return bool(question.person) and question.label in ("direct", "")


def _unmarked(timeline: Timeline, kind: str) -> Iterator[Cue]:
    """Sentences of a known speaker that the user has not already marked as `kind`."""
    for sentence in timeline.cues("sentence"):
        middle = Span(sentence.span.middle, sentence.span.middle).padded(0.01)
        if sentence.person and not timeline.cues(kind, sentence.person, middle):
            yield sentence


def _clauses(text: str) -> list[str]:
    return [clause for clause in _CLAUSE_BREAK.split(text) if plain(clause)] or [text]


def _question_confidence(sentence: Cue, words: Lexicon, deliveries: Deliveries) -> float:
    text = sentence.text
    form = any(words.matches("interrogative", clause) for clause in _clauses(text))
    if has_question_mark(text):
        return _MARK_AND_FORM if form else _MARK
    if has_ellipsis(text) or text.endswith(("!", "-")):
        return 0.0
    if form:
        return _FORM
    # A rise alone is often just uptalk, so it must be a short remark about the listener.
    # A voice also rises where a sentence is to go on. Only a transcript without capitals gives no sign of that.
    whole = len(_clauses(text)) <= 2 and (is_finished(text) or (text.islower() and text[-1].isalnum()))
    remark = whole and 2 < len(text.split()) <= _LONGEST_DECLARATIVE
    about_listener = remark and words.has("second_person", text)
    formula = words.matches("greeting", text) or words.matches("farewell", text)
    rises = about_listener and not formula and deliveries.of(sentence.person, sentence.span).ending == "rising"
    return _RISE if rises else 0.0


def _goes_on(timeline: Timeline, sentence: Cue) -> bool:
    """Whether only a pause ended it. A transcript without capitals cannot show that."""
    if is_finished(sentence.text) or continues(sentence.text):
        return False
    following = timeline.words_in(Span(sentence.end, sentence.end + _PICKED_UP))
    return bool(following) and following[0].person == sentence.person and continues(following[0].text)


def _question_label(timeline: Timeline, sentence: Cue, words: Lexicon) -> str:
    clauses = _clauses(sentence.text)
    # A name can follow: "isn't it, Ben?"
    if len(clauses) > 2 and len(clauses[-1].split()) == 1 and not continues(clauses[-1].strip()):
        clauses.pop()
    if _is_quoted(timeline, sentence, words):
        return "quoted"
    if words.matches("rhetorical", sentence.text):
        return "rhetorical"
    if any(words.matches("interrogative", clause) for clause in clauses[:-1]):
        return "direct"
    if words.matches("rhetorical", clauses[-1]) and not words.matches("tag", clauses[-1]):
        return "rhetorical"
    statement = not words.matches("interrogative", clauses[-1])
    if words.matches("tag", clauses[-1]) or (statement and words.matches("tag_ending", clauses[-1])):
        return "tag"
    return "direct"


def _is_quoted(timeline: Timeline, sentence: Cue, words: Lexicon) -> bool:
    """In quotation marks, after "she said" in this sentence or just before it, or followed by "she asked"."""
    if sentence.text.endswith(('"', "\N{RIGHT DOUBLE QUOTATION MARK}", "»")):
        return True
    before = timeline.cues("sentence", sentence.person, Span(sentence.start - _NEXT_TO, sentence.start))
    after = timeline.cues("sentence", sentence.person, Span(sentence.end, sentence.end + _NEXT_TO))
    lead_ins = [cue.text for cue in before] + _clauses(sentence.text)[:-1]
    said = plain(sentence.text).split()
    # Whisper may leave out the comma: "she asked me are you coming".
    for cut in range(1, min(len(said), _LONGEST_DECLARATIVE)):
        if words.matches("quoted", " ".join(said[:cut])) and words.matches("interrogative", " ".join(said[cut:])):
            return True
    introduced = any(words.matches("quoted", clause) for clause in lead_ins)
    return introduced or any(words.matches("attribution", cue.text) for cue in after)
