"""What every transcript format is read into."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

TimedWord = tuple[float, float, str, bool]
"""Start, end, text and whether the times are estimated."""

UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30ff\u3400-\u9fff]")
"""A letter of a script that has no spaces between words."""
_SLOW_SECONDS_A_LETTER = 0.12


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    speaker: str = ""
    text: str = ""
    """Empty for speech whose words are not given."""
    words: tuple[TimedWord, ...] = ()
    """Where the file times single words."""


@dataclass(frozen=True)
class Reading:
    segments: Sequence[Segment]
    language: str | None = None
    """As the file states it."""
    notes: tuple[str, ...] = ()
    """What was left out, or could be read in more than one way."""


def spread(start: float, end: float, words: list[str]) -> list[tuple[float, float, str]]:
    """Times for `words` that share a stretch by their length."""
    letters = [0, *accumulate(len(word) + 1 for word in words)]
    edges = [round(start + (end - start) * count / max(letters[-1], 1), 3) for count in letters]
    return list(zip(edges, edges[1:], words, strict=False))


def interval(start: float, end: float, speaker: str, text: str, *, of_words: bool = False) -> Segment:
    """A row or an annotation, which times a word where it holds just one. `of_words` says that it is meant to."""
    said = " ".join(text.split())
    is_word = said and " " not in said and (of_words or len(UNSPACED.findall(said)) < 2)
    return Segment(start, end, speaker, said, ((start, end, said, False),) if is_word else ())


def of_words(speaker: str, words: Sequence[TimedWord]) -> Segment:
    text = " ".join(word[2] for word in words)
    return Segment(min(word[0] for word in words), max(word[1] for word in words), speaker, text, tuple(words))


def latest_end(start: float, text: str) -> float:
    """An end for a last line that has none. The sound then decides where in that time it was said."""
    return round(start + 2 + _SLOW_SECONDS_A_LETTER * len(text), 3)
