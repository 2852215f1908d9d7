"""Each language's words for backchannels, greetings and questions, read from languages/<code>.toml."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.resources import files
from statistics import mode

from socialsig.timeline import Cue, Timeline, Word

_NOT_A_LETTER = re.compile(r"[^\w']+")


def plain(text: str) -> str:
    """Lower-case words with single spaces and no punctuation but inner apostrophes."""
    words = _NOT_A_LETTER.sub(" ", text.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")).split()
    return " ".join(word.strip("'") for word in words)


@dataclass(frozen=True)
class Lexicon:
    """An empty one, for a language without lists, matches nothing."""

    lists: dict[str, list[str]] = field(default_factory=dict)
    patterns: dict[str, str] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.lists)

    def matches(self, pattern: str, text: str) -> bool:
        """Whether `text` fits a pattern, with or without its opening "well" or "so"."""
        if pattern not in self.patterns:
            return False
        said = plain(text)
        bare = re.sub(rf"^(?:{self._either('openers')} )+", "", said)
        return any(re.search(self.patterns[pattern], form) for form in {said, bare})

    def is_only(self, name: str, text: str) -> bool:
        return bool(re.fullmatch(rf"(?:{self._either(name)} )+", plain(text) + " "))

    def starts(self, name: str, text: str) -> bool:
        return bool(re.match(rf"(?:{self._either('openers')} )*{self._either(name)} ", plain(text) + " "))

    def has(self, name: str, text: str) -> bool:
        return bool(re.search(rf" {self._either(name)} ", f" {plain(text)} "))

    def _either(self, name: str) -> str:
        return self._alternatives.get(name, "(?!)")

    @cached_property
    def _alternatives(self) -> dict[str, str]:
        return {name: f"(?:{'|'.join(map(re.escape, words))})" for name, words in self.lists.items() if words}


def lexicon_of(timeline: Timeline, talk: Cue | Sequence[Word]) -> Lexicon:
    """That of the language in which most of `talk` is written, or else the recording's."""
    said = timeline.words_in(talk.span, talk.person) if isinstance(talk, Cue) else talk
    return lexicon((mode(word.language for word in said) if said else "") or timeline.observations.language)


@cache
def lexicon(language: str | None) -> Lexicon:
    for file in files("socialsig.interaction").joinpath("languages").iterdir():
        if file.name == f"{language}.toml":
            lists = tomllib.loads(file.read_text(encoding="utf-8"))
            patterns = lists.pop("patterns")
            return Lexicon(lists, patterns)
    return Lexicon()
