"""What the tables of measures share."""

import math
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import permutations
from statistics import median
from weakref import WeakKeyDictionary

import pandas as pd

from socialsig.interaction.people import distinct
from socialsig.timeline import Span, Spans, Timeline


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


def share(part: Spans, observed: Spans, within: Span | None = None) -> float:
    """How much of the observed time `part` takes up."""
    observed = observed.within(within) if within else observed
    return ratio((part & observed).duration, observed.duration)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else math.nan


def middle(values: Sequence[float | None]) -> float:
    known = [value for value in values if value is not None]
    return median(known) if known else math.nan
