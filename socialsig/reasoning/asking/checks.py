"""Holds each sentence of a model's answer against what can be checked: quotations, times, numbers and ids."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations

from socialsig.reasoning.asking.briefing import STYLE_NAMES, Briefing
from socialsig.reasoning.english import QUOTATION, in_digits, spaced
from socialsig.timeline import Cue
from socialsig.timeline.clock import clock_seconds

CLOCK = re.compile(r"(?<![\d:.])\d{1,3}(?::\d\d){1,2}(?:\.\d+)?")
_NUMBER = re.compile(r"(?<![\w.:])\d+(?:,\d{3})*(?:\.\d+)?")
_COUNT = re.compile(r"(\d+) times\b")
_SAYS = r"(?:says?|said|asks?|asked|repl\w+|answers|answered|respond\w+|tells|told|adds|states?|stated)"
_LONGEST_LABEL = 2
_MOST_COMBINED = 12


class Checker:
    def __init__(self, briefing: Briefing, facts: str, sentences: Sequence[Cue], speakers: Mapping[str, str]) -> None:
        """`speakers` gives the name behind each way of referring to someone."""
        self._facts, self._sentences, self._names = facts, sentences, set(speakers.values())
        self._shown = " ".join(message["content"] for message in briefing.messages[1:])
        self._speakers = {words.casefold(): name for words, name in speakers.items()}
        self._clocks = [*map(clock_seconds, CLOCK.findall(self._shown))]
        self._clocks += [time for line in briefing.lines for time in (line.start, line.end)]
        computed = _amounts(facts)[:_MOST_COMBINED]
        worked_out = [one + sign * other for one, other in permutations(computed, 2) for sign in (1, -1)]
        self._numbers = [*_amounts(in_digits(self._shown)), *_amounts(self._shown), *self._clocks, *worked_out]

    def problem(self, sentence: str) -> str | None:
        """What is wrong with a sentence, if anything."""
        return next(self._problems(sentence), None)

    def quoted_in(self, text: str) -> Iterator[Cue]:
        for quotation in QUOTATION.finditer(text):
            yield from self._spoken(quotation[1] or quotation[2])[:1]

    def _problems(self, sentence: str) -> Iterator[str]:
        yield from self._quotations(sentence)
        for time in CLOCK.findall(sentence):
            # A time of day may be said aloud, as in "nine thirty".
            said = _comparable(time) in _comparable(self._shown)
            if not said and not any(_rounds_to(clock_seconds(time), known, time) for known in self._clocks):
                yield f"nothing stands at {time}"
        for number in _NUMBER.findall(re.sub(r"^\d+\. ", "", CLOCK.sub("", sentence))):
            amount = float(number.replace(",", ""))
            if not any(_rounds_to(amount, known, number) for known in self._numbers) and not self._is_spelt(number):
                yield f"the number {number} is not in the recording"
        for count in _COUNT.findall(in_digits(sentence)) if self._facts else ():
            if float(count) not in _amounts(in_digits(self._facts.replace("once", "1").replace("twice", "2"))):
                yield f"the facts give no count of {count}"
        for name in {*re.findall(r"\bP\d+\b", sentence), *STYLE_NAMES}.difference(self._names):
            if spaced(name) in spaced(sentence) and spaced(name) not in spaced(self._shown):
                yield f"nobody is called {name}"

    def _is_spelt(self, number: str) -> bool:
        """Whether it is said in parts, as in "twelve fifty" or "four seven one"."""
        digits = re.sub(r"\D", "", number)
        return len(digits) > 2 and bool(re.search(r"[ ,.-]*".join(digits), in_digits(self._shown)))

    def _quotations(self, sentence: str) -> Iterator[str]:
        for quotation in QUOTATION.finditer(sentence):
            text, speaker = quotation[1] or quotation[2], self._speaker(sentence[: quotation.start()])
            parts = [_comparable(part) for part in re.split(r"\.\.\.|\u2026", text) if part.strip()]
            # A word or two in quotation marks may be a label, and advice may put new words in someone's mouth.
            is_claim = speaker or (len(text.split()) > _LONGEST_LABEL and not re.search(r"\b\w*ould\b", sentence))
            if is_claim and not all(part in _comparable(self._shown) for part in parts) and not self._spoken(text):
                yield f'nobody says "{text}"'
            speakers = {cue.person for cue in self._spoken(text)}
            if speaker and speakers and speaker not in speakers:
                yield f'it is {min(speakers) or "someone else"} who says "{text}"'

    def _speaker(self, before: str) -> str:
        """Who is said to say what follows."""
        anyone = "|".join(map(re.escape, sorted(self._speakers, key=len, reverse=True))) or "(?!)"
        found = re.search(rf"(?<!\w)({anyone})\)?(?: \([^)]*\))?(?::| {_SAYS}(?: with)?)[ ,:]*$", before.casefold())
        return self._speakers[found[1]] if found else ""

    def _spoken(self, text: str) -> list[Cue]:
        """The sentences that hold the start of a quotation."""
        wanted = spaced(re.split(r"[.!?] ", text)[0])
        return [cue for cue in self._sentences if wanted.strip() and wanted in spaced(cue.text)]


def _comparable(text: str) -> str:
    """Tidying away an "um" does not falsify a quotation."""
    return re.sub(r" (?:um|uh|er)(?= )", "", spaced(in_digits(text)))


def _amounts(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _NUMBER.findall(CLOCK.sub("", text))]


def _rounds_to(stated: float, known: float, text: str) -> bool:
    """Whether `stated` is `known` at the precision with which it is written: 4 is 4.1, but 4.0 is not."""
    decimals = len(text.partition(".")[2])
    floored = ":" in text and not decimals and 0 <= known - stated < 1  # As players show it.
    return floored or abs(stated - known) <= 0.5 * 10**-decimals + 1e-6
