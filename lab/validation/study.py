"""Whether a comparison's intervals hold the true value as often as they say, on synthetic studies."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from pathlib import Path

import numpy as np

from lab.validation import Row
from socialsig.study.statistics import Point, interval

STUDIES = 4000
SIZES = (3, 4, 6, 12, 30)
_RESPONSES = 5
_TYPICAL_MS = 1000.0
_RECORDING_SPREAD = 0.2
_PERSON_SPREAD = 0.25
_RESPONSE_SPREAD = 0.4
"""These three are standard deviations of the logarithm of a latency."""

Seat = tuple[str, tuple[str, ...]]
"""A recording, and the people whose responses make a group's point in it."""


@dataclass(frozen=True)
class Design:
    name: str
    seats: Callable[[int], list[list[Seat]]]
    """For each group, given the number of recordings in a group."""
    signs: tuple[int, ...] = (1,)
    slower: float = 1.0
    """How many times as long the first group's latencies are, and so how many times as varied."""


def _strangers(size: int, recordings: str, role: str = "") -> list[Seat]:
    return [(f"{recordings}{n}", (f"{role}{recordings}{n}",)) for n in range(size)]


def _regulars(size: int, recordings: str, people: str) -> list[Seat]:
    """Three people share the recordings, or one for every three where there are more than nine."""
    return [(f"{recordings}{n}", (f"{people}{n % max(3, size // 3)}",)) for n in range(size)]


def _round_robin(size: int) -> list[Seat]:
    """People in a ring meet their neighbours, and then the people next to those."""
    people = max(6, 2 * size // 3)

    def order(pair: tuple[int, int]) -> tuple[int, int]:
        apart = pair[1] - pair[0]
        return min(apart, people - apart), pair[0] % 2

    pairs = sorted(combinations(range(people), 2), key=order)
    return [(f"r{n}", (f"p{one}", f"p{other}")) for n, (one, other) in enumerate(islice(pairs, size))]


DESIGNS = (
    Design("A group's mean", lambda n: [_strangers(n, "a")]),
    Design("A difference between recordings", lambda n: [_strangers(n, "a"), _strangers(n, "b")], (1, -1)),
    Design(
        "The same, where one group is three times as slow",
        lambda n: [_strangers(n, "a"), _strangers(n, "b")],
        (1, -1),
        3.0,
    ),
    Design(
        "The same, against a group three times as large",
        lambda n: [_strangers(n, "a"), _strangers(3 * n, "b")],
        (1, -1),
    ),
    Design("A difference within recordings", lambda n: [_strangers(n, "a", "x"), _strangers(n, "a", "y")], (1, -1)),
    Design(
        "The same, with as many recordings again that lack one group",
        lambda n: [_strangers(n, "a", "x"), _strangers(2 * n, "a", "y")],
        (1, -1),
    ),
    Design(
        "An interaction of role and condition",
        lambda n: [_strangers(n, condition, role) for condition in "ab" for role in "xy"],
        (1, -1, -1, 1),
    ),
    Design("A mean of people who take part repeatedly", lambda n: [_regulars(n, "a", "p")]),
    Design("A difference between such people", lambda n: [_regulars(n, "a", "p"), _regulars(n, "b", "q")], (1, -1)),
    Design("A difference within such people", lambda n: [_regulars(n, "a", "p"), _regulars(n, "b", "p")], (1, -1)),
    Design("A mean of pairs in which people change partners", lambda n: [_round_robin(n)]),
)


def rows(data: Path) -> Iterator[Row]:
    told = f"{STUDIES} synthetic studies each of {', '.join(map(str, SIZES))} recordings a group"
    for design in DESIGNS:
        yield Row(design.name, told, "", f"{', '.join(f'{100 * coverage(design, size):.1f}' for size in SIZES)} %")


def coverage(design: Design, size: int, studies: int = STUDIES) -> float:
    """The share of the studies whose interval holds the true value. A missing interval counts as a miss."""
    random, groups = np.random.default_rng(size), design.seats(size)
    seats = [seat for group in groups for seat in group]
    truth = (design.slower + sum(design.signs[1:])) * _medians([("r", seats[0][1])], random, 400_000).mean()
    held = 0
    for medians in _medians(seats, random, studies):
        medians[: len(groups[0])] *= design.slower
        values = iter(medians)
        points = [[Point(name, next(values), frozenset(people)) for name, people in group] for group in groups]
        low, high = interval(points, design.signs)
        held += low <= truth <= high
    return held / studies


def _medians(seats: Sequence[Seat], random: np.random.Generator, studies: int) -> np.ndarray:
    """Each seat's median latency in each study: shape (studies, seats)."""
    recordings = {name: random.normal(0, _RECORDING_SPREAD, studies) for name in dict(seats)}
    names = dict.fromkeys(person for _, people in seats for person in people)
    habits = {person: random.normal(0, _PERSON_SPREAD, studies) for person in names}
    paces = [recordings[name] + sum(map(habits.__getitem__, people)) / math.sqrt(len(people)) for name, people in seats]
    noise = random.normal(0, _RESPONSE_SPREAD, (studies, len(seats), _RESPONSES))
    return np.asarray(np.median(_TYPICAL_MS * np.exp(np.transpose(paces)[:, :, None] + noise), axis=2))
