"""What is ordinary in this conversation, so that the script can tell only what stands out from it."""

import math
from collections.abc import Iterable, Mapping
from typing import TypeVar

import numpy as np

from socialsig.timeline import Cue, Timeline

SILENCES = ("pause", "gap", "lapse")

_FEWEST_VALUES = 12
_FENCE = 1.5
"""Interquartile ranges beyond a quartile, as in a box plot."""
_RARE_SHARE = 0.1

Item = TypeVar("Item")


def ordinary_range(values: Iterable[float]) -> tuple[float, float]:
    """Tukey's fences. With too few values to show what is ordinary, the range is empty and everything is outside."""
    known = list(values)
    if len(known) < _FEWEST_VALUES:
        return math.inf, -math.inf
    low, high = np.percentile(known, [25, 75]).tolist()
    return low - _FENCE * (high - low), high + _FENCE * (high - low)


def rare(has_it: Mapping[Item, bool]) -> list[Item]:
    """The items that have some feature, unless so many do that it is ordinary."""
    found = [item for item, has in has_it.items() if has]
    return found if len(has_it) < _FEWEST_VALUES or len(found) <= _RARE_SHARE * len(has_it) else []


def longest_ordinary_silence(timeline: Timeline) -> float:
    """In seconds, among the silences between turns. 0 where there are too few of those."""
    between_turns = (cue for kind in ("gap", "lapse") for cue in timeline.cues(kind) if cue.person)
    return round(max(0.0, ordinary_range(cue.duration for cue in between_turns)[1]), 1)


def is_ordinary_silence(cue: Cue, longest: float) -> bool:
    return cue.kind in SILENCES and cue.duration <= longest
