"""What the tables of measures share."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import permutations
from statistics import median
from typing import NamedTuple
from weakref import WeakKeyDictionary

import pandas as pd

from socialsig.interaction.people import distinct
from socialsig.timeline import Span, Spans, Timeline

_LEAST_SHARE, _LEAST_SECONDS, _ALWAYS_ENOUGH = 0.1, 2.0, 20.0


def computed_once(build: Callable[[Timeline], pd.DataFrame]) -> Callable[[Timeline], pd.DataFrame]:
    """The tables build on each other, and a timeline never changes."""
    built: WeakKeyDictionary[Timeline, pd.DataFrame] = WeakKeyDictionary()

    @wraps(build)
    def once(timeline: Timeline) -> pd.DataFrame:
        if timeline not in built:
            built[timeline] = build(timeline)
        return built[timeline].copy()

    return once


def ordered_pairs(timeline: Timeline) -> list[tuple[str, str]]:
    return [(one.name, other.name) for one, other in permutations(timeline.people, 2) if distinct(one, other)]


class Share(NamedTuple):
    value: float
    """NaN where too little was observed."""
    observed_s: float


def share(part: Spans, observed: Spans, within: Span, *, least: float | None = None) -> Share:
    """How much of the observed time `within` a span `part` takes up."""
    observed = observed.within(within)
    enough = observed.duration >= (least_observed(within) if least is None else least)
    return Share(ratio((part & observed).duration, observed.duration) if enough else math.nan, observed.duration)


def least_observed(span: Span) -> float:
    """The seconds from which a share or rate may stand for `span`."""
    return min(max(_LEAST_SHARE * span.duration, _LEAST_SECONDS), _ALWAYS_ENOUGH)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def middle(values: Sequence[float | None]) -> float:
    known = [value for value in values if value is not None]
    return median(known) if known else math.nan
