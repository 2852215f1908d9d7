"""Holds each sentence of a model's answer against the timeline."""

import re
from collections.abc import Iterator
from dataclasses import replace

from socialsig.reasoning.asking.briefing import Briefing
from socialsig.reasoning.asking.english import QUOTATION, spaced, spelled_out, stems, words_of
from socialsig.reasoning.asking.facts.finding import Finding, within
from socialsig.reasoning.asking.facts.gathering import behaviour
from socialsig.reasoning.asking.grammar.claims import Claim, read_claim
from socialsig.reasoning.asking.grammar.query import Query
from socialsig.reasoning.asking.grammar.times import CLOCK, NUMBER_WORDS, seconds
from socialsig.reasoning.asking.grammar.topics import TOPICS, WORDS
from socialsig.reasoning.asking.index import Index
from socialsig.timeline import Cue, Span, Spans

_NUMBER = re.compile(r"(?<![\w.:])\d+(?:\.\d+)?")
_COUNTABLE = "time|second|minute|day|week|month|year|smile|nod|question|turn"
_COUNTED = re.compile(rf"\b({'|'.join(NUMBER_WORDS)})(?=[ -](?:{_COUNTABLE})s?\b)", re.IGNORECASE)
_OUTSIDE = re.compile(r"\b(\d+)[ -](year|month|week|day)s?\b")
_CLAUSE_BREAK = re.compile(r"[,;()]|: |\b(?:and|but|while|because|when|after|before|which|though|although|as|so)\b")
_SPEAKER = re.compile(
    r"\b(?:says?|said|asks?|asked|repl\w+|answers|answered|respond\w+|tells|told|adds)\b[ ,:]*(?:with )?$"
)
# Their words are everyday ones: "asks for time" claims no question, and "is missing the point" no absence.
_LOOSE = {"talk", "question", "absence", "delayed_answer", "greeting", "farewell", "gaze_toward", "silence"}
_REPORTING = stems(
    "according says said mentions mentioned states stated tells told asks asked talks plans wants called"
)
_SUPPORTED_SHARE = 0.6
_LONGEST_LABEL = 2
_SLACK = 0.3
_YES_OR_NO = {"yes": True, "no": False}


class Checker:
    def __init__(self, index: Index, query: Query, finding: Finding, briefing: Briefing, *, strict: bool) -> None:
        """With `strict`, an answer about behaviour must also give what the computed fact gives."""
        self._index, self._query, self._finding, self._strict = index, query, finding, strict
        self._measured = query.nature == "behaviour" and index.cues
        self._shown = " ".join(message["content"] for message in briefing.messages)
        self._shown_words = spaced(spelled_out(self._shown))
        self._clocks = [
            *map(seconds, CLOCK.findall(self._shown)),
            *(t for line in briefing.lines for t in (line.start, line.end)),
        ]
        spelled = [NUMBER_WORDS[word] for word in words_of(self._shown) if word in NUMBER_WORDS]
        self._numbers = [*_amounts(self._shown), *self._clocks, *spelled]
        self._given = stems(briefing.messages[0]["content"].partition("\n")[2]) if strict else set()

    def problem(self, sentence: str, *, opening: bool) -> str | None:
        """What is wrong with a sentence, if anything. The `opening` one has to answer the question."""
        return next(self._problems(spelled_out(sentence), opening), None)

    def allows(self, choice: str) -> bool:
        """Whether the computed facts leave a multiple-choice option open."""
        finding = self._finding
        if not (self._measured and self._query.literal):
            return True
        if self._query.form == "who" and choice in self._index.names.all:
            return choice in finding.people
        stated = _YES_OR_NO.get("".join(words_of(choice)[:1]))
        if stated is not None and finding.verdict is not None:
            return stated == finding.verdict
        given = [*_amounts(choice), *map(seconds, CLOCK.findall(choice))]
        return not (given and finding.values) or any(_rounds_to(given[0], value, choice) for value in finding.values)

    def cited(self, text: str) -> Iterator[Cue]:
        """The cues that a text points at by quoting them or by saying what they show."""
        for quotation in QUOTATION.finditer(text):
            yield from self._spoken(quotation[1] or quotation[2])[:1]
        for claim, clause in self._claims(spelled_out(text)):
            if claim.actor or claim.responding:
                yield from (cue for fact in self._test(claim, clause).facts[:1] for cue in fact.cues[:2])

    def _problems(self, sentence: str, opening: bool) -> Iterator[str]:
        # "Ana (smiling): Hello." quotes Ana as much as quotation marks would.
        line = re.match(rf"{self._index.names.pattern.pattern}(?: \(.*?\))?: ([^\"]+)$", sentence)
        yield from self._quotations(f'{line[1]} says "{line[3]}"' if line else sentence)
        for time in CLOCK.findall(sentence):
            if not any(_rounds_to(seconds(time), known, time) for known in self._clocks):
                yield f"nothing stands at {time}"
        for text, amount in _written_amounts(sentence):
            if not any(_rounds_to(amount, known, text) for known in self._numbers):
                yield f"the number {text} is not in the recording"
        for stretch in _OUTSIDE.finditer(_in_digits(sentence)):
            if not re.search(rf"\b{stretch[1]}[ -]{stretch[2]}", _in_digits(self._shown)):
                yield f"nobody speaks of {stretch[0]}"
        for unknown in set(re.findall(r"\bP\d+\b", sentence)) - set(self._index.names.all):
            yield f"nobody is called {unknown}"
        yield from self._counts(sentence)
        yield from self._possessions(QUOTATION.sub("", sentence))
        for claim, clause in self._claims(sentence):
            finding = self._test(claim, clause)
            if finding.verdict is False or not finding.answerable:
                yield f"the timeline shows otherwise: {' '.join(fact.text for fact in finding.facts[:2]).rstrip('.')}"
        if opening and self._measured:
            yield from self._missed_point(sentence)
        elif self._strict and self._query.nature == "detail":
            yield from self._unsupported(sentence)

    def _counts(self, sentence: str) -> Iterator[str]:
        for claim, clause in self._claims(sentence):
            if claim.actor and not claim.responding and (stated := re.search(r"(\d+) times", _in_digits(clause))):
                cues = claim.topic.cues(self._index.timeline, claim.actor)
                if int(stated[1]) not in (len(cues), len(within(cues, self._query.scope))):
                    yield f"{claim.actor} {claim.topic.does} {len(cues)} times"

    def _possessions(self, sentence: str) -> Iterator[str]:
        """To speak of "Ben's question" needs a question of Ben's, even in a sentence that only supposes something."""
        timeline = self._index.timeline
        for name in self._index.names.pattern.finditer(sentence) if self._index.cues else ():
            topic = TOPICS.get("".join(words_of(sentence[name.end() :])[:1]))
            if name[2] and topic and topic.exchange and topic.cues(timeline) and not topic.cues(timeline, name[1]):
                yield f"no {topic.noun} is {name[1]}'s"

    def _missed_point(self, sentence: str) -> Iterator[str]:
        finding, form, claim = self._finding, self._query.form, self._query.claim
        stated = _YES_OR_NO.get("".join(words_of(sentence)[:1]))
        # A large model may rightly judge that words which followed a question did not answer it.
        arguable = not self._strict and claim and claim.responding and claim.topic.name == "question"
        if finding.verdict is not None and stated is (not finding.verdict) and not arguable:
            yield f"the answer is {'yes' if finding.verdict else 'no'}"
        if not self._strict:
            return
        named = self._index.names.found(QUOTATION.sub("", sentence))
        given = [*_amounts(sentence), *map(seconds, CLOCK.findall(sentence))]
        if form == "whether":
            answered = stated is not None or finding.verdict is None
        elif form == "who":
            answered = set(named[: len(set(finding.people))]) == set(finding.people)
        elif form == "other":
            answered = any(self.cited(sentence))
        else:
            answered = bool(given) and any(abs(given[0] - value) < 0.06 for value in finding.values)
        if not answered:
            yield "it does not give what the computed fact gives"

    def _unsupported(self, sentence: str) -> Iterator[str]:
        """A concrete detail must come from the words of the recording or of the user's context."""
        if self._index.timeline.observations.language not in (None, "en"):
            return
        new = stems(self._index.names.pattern.sub("", sentence)) - stems(self._query.text) - _REPORTING
        known = new & (self._index.spoken_stems | self._given)
        informative = new or self._query.form in ("whether", "who", "when")
        if not informative or len(known) < _SUPPORTED_SHARE * len(new):
            yield "nothing that is said supports it"

    def _quotations(self, sentence: str) -> Iterator[str]:
        for quotation in QUOTATION.finditer(sentence):
            text, before = quotation[1] or quotation[2], sentence[: quotation.start()]
            parts = [" ".join(words_of(part)) for part in re.split(r"\.\.\.|\u2026", text)]
            exists = all(f" {part} " in self._shown_words for part in parts if part)
            # Advice may put new words in someone's mouth.
            # A few words in quotation marks may be a label, unless someone is said to say them.
            is_quotation = self._strict or len(text.split()) > _LONGEST_LABEL or _SPEAKER.search(before)
            if is_quotation and not exists and not WORDS["supposing"].search(f"{before} {self._query.text}"):
                yield f'nobody says "{text}"'
            clause = _CLAUSE_BREAK.split(before.rstrip(" ,:"))[-1]
            speakers = {cue.person for cue in self._spoken(text)}
            named = self._index.names.found(clause)[:1] if _SPEAKER.search(clause) else []
            if speakers and named and named[0] not in speakers and not WORDS["negation"].search(clause):
                yield f'it is {min(speakers) or "someone else"} who says "{text}"'

    def _spoken(self, text: str) -> list[Cue]:
        """The sentences that hold the start of a quotation."""
        wanted = spaced(spelled_out(re.split(r"[.!?] ", text)[0]))
        sentences = self._index.timeline.cues("sentence") if wanted.strip() else []
        return [cue for cue in sentences if wanted in spaced(spelled_out(cue.text))]

    def _claims(self, text: str) -> Iterator[tuple[Claim, str]]:
        """The plain statements about behaviour that a timeline can confirm or refute."""
        text = QUOTATION.sub("", text)
        supposed = WORDS["supposing"].search(text)
        if not self._index.cues:
            return
        # What follows "would" or "if" need not have happened.
        text = text[: supposed.start()] if supposed else text
        for clause in _CLAUSE_BREAK.split(re.sub(r"^(?:yes|no)\b[,.]", "", text, flags=re.IGNORECASE)):
            claim = read_claim(clause, self._index.names, self._index.topics)
            if not claim or re.search(r"\b(?:cannot|can not|unknown|unclear|whether)\b", clause):
                continue
            loose = claim.topic.name in _LOOSE and (
                stems(CLOCK.sub("", claim.rest)) or re.search(r" (?:for|to)\b", clause)
            )
            # "Does not smile" may be meant of one moment, unless the question says which.
            unplaced = claim.negated and not claim.responding and not self._measured and "never" not in clause
            judged = claim.negated and claim.responding and not self._strict and not self._is_swapped(claim)
            if not (loose and not (claim.responding and claim.negated)) and not unplaced and not judged:
                yield claim, clause

    def _is_swapped(self, claim: Claim) -> bool:
        """Whether such an absence is on the timeline at all, so that only the people can be wrong."""
        return bool(self._index.events(replace(claim, actor="")))

    def _test(self, claim: Claim, clause: str) -> Finding:
        moments = [Span(time, time).padded(_SLACK) for time in map(seconds, CLOCK.findall(clause))]
        scope = self._query.scope if self._measured and (claim.negated or claim.responding) else None
        if moments and self._strict:
            scope = Spans(moments)
        people = [name for name in (claim.actor, claim.target) if name]
        posed = replace(self._query, text=clause, form="whether", claim=claim, people=people, aspects=set())
        return behaviour(self._index.timeline, replace(posed, scope=scope, anchors=[], literal=True))


def _in_digits(text: str) -> str:
    text = re.sub(r"\bonce\b(?=[ ,.]*(?:$|at|for|in|during))", "1 times", text).replace("twice", "2 times")
    return _COUNTED.sub(lambda word: str(NUMBER_WORDS[word[0].lower()]), text)


def _written_amounts(text: str) -> list[tuple[str, float]]:
    """The numbers that are neither clock times nor the numbering of a list."""
    numbers = _NUMBER.findall(_in_digits(re.sub(r"^\d+\. ", "", CLOCK.sub("", text))))
    return [(number, float(number)) for number in numbers]


def _amounts(text: str) -> list[float]:
    return [amount for _, amount in _written_amounts(text)]


def _rounds_to(stated: float, known: float, text: str) -> bool:
    """Whether `stated` is `known` at the precision with which it is written: 4 is 4.1, but 4.0 is not."""
    decimals = len(text.partition(".")[2])
    floored = ":" in text and not decimals and 0 <= known - stated < 1  # As players show it.
    return floored or abs(stated - known) <= 0.5 * 10**-decimals + 1e-6
