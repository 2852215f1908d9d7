"""Praat TextGrids."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from praatio.utilities import textgrid_io

from socialsig.errors import InputError
from socialsig.formats.segments import ParsedTranscript
from socialsig.formats.tiers import Tier, talk_of, tiers
from socialsig.timeline import Timeline

# By Praat's manual, the data are the quoted texts and the free-standing numbers, and all else is comment.
# praatio reads by lines instead, which loses a last interval and refuses exponents.
_TOKEN = re.compile(r'"((?:[^"]|"")*+)"|![^\n]*|(?<![^\s=])([-+]?(?:\d++\.?\d*+|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)')


def read_talk(path: Path, text: str) -> ParsedTranscript:
    return talk_of([tier for tier in read_tiers(path, text) if not tier.of_points])


def read_tiers(path: Path, text: str) -> list[Tier]:
    try:
        return list(_tiers(text))
    except ValueError as error:
        raise InputError(f"{path} is not a whole TextGrid ({error}). In Praat, use Save as text file.") from error


def _tiers(text: str) -> Iterator[Tier]:
    tokens = (token for token in _TOKEN.finditer(text) if token.lastindex)

    def take(group: int, what: str) -> str:
        if not (token := next(tokens, None)):
            raise ValueError("it ends early")
        if token[group] is None or (group == 2 and not math.isfinite(float(token[group]))):
            raise ValueError(f"line {text.count(chr(10), 0, token.start()) + 1} should hold {what}")
        return token[group].replace('""', '"')

    def label() -> str:
        return take(1, "a text in quotes")

    def number() -> float:
        return float(take(2, "a number"))

    if not label().startswith("ooTextFile") or label() != "TextGrid":
        raise ValueError("it holds another kind of object")
    _, _, tier_count = number(), number(), number()
    for _ in range(int(tier_count)):
        kind, name, _, _, count = label(), label(), number(), number(), int(number())
        if kind == "IntervalTier":
            yield Tier(name, [(number(), number(), label()) for _ in range(count)])
        else:
            points = [(number(), label()) for _ in range(count)]
            yield Tier(name, [(time, time, mark) for time, mark in points], of_points=True)
    if next(tokens, None):
        raise ValueError("it has more intervals or tiers than its sizes say")


def write(timeline: Timeline) -> str:
    named = tiers(timeline)
    end = max([timeline.media.duration, *(tier[-1].end_ms / 1000 for tier in named.values() if tier)])
    grid = {
        "xmin": 0,
        "xmax": end,
        "tiers": [
            {
                "class": "IntervalTier",
                "name": name,
                "xmin": 0,
                "xmax": end,
                "entries": [(each.start_ms / 1000, each.end_ms / 1000, each.text) for each in tier],
            }
            for name, tier in (named or {"words": []}).items()
        ],
    }
    return textgrid_io.getTextgridAsStr(grid, "long_textgrid", includeBlankSpaces=True, minimumIntervalLength=1e-6)
