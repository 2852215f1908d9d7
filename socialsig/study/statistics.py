"""Group means of a measure, their contrasts, and their cluster-robust t intervals.

Two points may be correlated where they come from one recording or one person. The variance sums the products of the
residuals of all such pairs, with the small-sample correction CR2 and Satterthwaite's degrees of freedom (Bell &
McCaffrey, 2002). With independent recordings this is Student's interval, and with pairs the paired one.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import combinations
from math import isnan
from statistics import fmean, median

import numpy as np
from numpy.typing import NDArray
from scipy import special

from socialsig.study.loading import PERSON, RECORDING, Result, Study
from socialsig.study.variables import Measure, natural, some

FEWEST_RECORDINGS = 3
_NO_INTERVAL = (math.nan, math.nan)
_ASSUMED_CORRELATION = 0.5
"""The correlation of two points of one person. It sets only the degrees of freedom and the correction for bias."""
_ROUNDING_SHARE = 1e-6
"""A standard error under this share of the values is only rounding."""

Matrix = NDArray[np.float64]

Layout = tuple[tuple[tuple[str, frozenset[str]], ...], ...]
"""For each group, the recording and the people of each of its points."""

Group = tuple[str, ...]
"""A value for each column that is compared by."""
Measured = list[tuple[Result, tuple[str, ...], float]]
"""Each value of a measure, with its result and the people whom it is about."""

DIFFERENCE = (1, -1)
_INTERACTION = (1, -1, -1, 1)


@dataclass(frozen=True)
class Point:
    """A group's value in one recording."""

    recording: str
    value: float
    people: frozenset[str] = frozenset()
    """The people behind the value who took part in other recordings too."""


def interval(groups: Sequence[Sequence[Point]], signs: Sequence[int] = (1,)) -> tuple[float, float]:
    """The 95 % interval of the sum of the groups' means, each with its sign: (1, -1) gives a difference.

    It is NaN with too few recordings, where all of a group's points are one person's, and where the points show no
    variation, which would read as certainty.
    """
    if min(map(len, groups)) < FEWEST_RECORDINGS:
        return _NO_INTERVAL
    layout = tuple(tuple((point.recording, point.people) for point in group) for group in groups)
    if (estimator := _variance_estimator(layout, tuple(signs))) is None:
        return _NO_INTERVAL
    form, correlations = estimator
    values = [np.array([point.value for point in group]) for group in groups]
    residuals = np.concatenate([sample - sample.mean() for sample in values])
    error = math.sqrt(max(0.0, residuals @ form @ residuals))
    if error <= _ROUNDING_SHARE * max(np.abs(sample).max() for sample in values):
        return _NO_INTERVAL
    estimate = float(sum(sign * sample.mean() for sign, sample in zip(signs, values, strict=True)))
    # As in Welch's interval, a group's share of the degrees of freedom follows its own spread.
    spreads = np.concatenate([np.full(len(sample), sample.std(ddof=1)) for sample in values])
    product = form @ (correlations * np.outer(spreads, spreads))
    freedom = np.trace(product) ** 2 / (product * product.T).sum()
    margin = float(special.stdtrit(freedom, 0.975)) * error
    return estimate - margin, estimate + margin


@lru_cache(maxsize=64)
def _variance_estimator(layout: Layout, signs: tuple[int, ...]) -> tuple[Matrix, Matrix] | None:
    """The variance as a quadratic form of the residuals, and the assumed correlations of the points."""
    points = [point for group in layout for point in group]
    group_of = np.repeat(np.arange(len(layout)), [len(group) for group in layout])
    same_group = group_of[:, None] == group_of
    sizes = same_group.sum(axis=1)
    shared_people = _shared([people for _, people in points])
    related = (shared_people > 0) | (_shared([{recording} for recording, _ in points]) > 0)
    leverage = (related & same_group).sum(axis=1) / sizes
    if any(leverage[group_of == group].min() == 1 for group in range(len(layout))):
        return None

    weights = np.array(signs)[group_of] / sizes
    corrected = weights / np.sqrt(1 - np.minimum(leverage, 1 - 1 / sizes))
    centring = np.eye(len(points)) - same_group / sizes
    form = centring @ (np.outer(corrected, corrected) * related) @ centring
    # Where people are crossed, as in a round robin, the sum could be negative (Cameron, Gelbach & Miller, 2011).
    eigenvalues, vectors = np.linalg.eigh(form)
    form = (vectors * eigenvalues.clip(0)) @ vectors.T

    assumed = _ASSUMED_CORRELATION * shared_people
    np.fill_diagonal(assumed, 1.0)
    return form * (weights @ assumed @ weights) / (form * assumed).sum(), assumed


def _shared(members: Sequence[frozenset[str] | set[str]]) -> Matrix:
    """For each two sets, the share of their members that they have in common, as a cosine."""
    columns = {name: place for place, name in enumerate(set[str]().union(*members))}
    incidence = np.zeros((len(members), len(columns)))
    for row, names in zip(incidence, members, strict=True):
        row[[columns[name] for name in names]] = 1 / math.sqrt(len(names) or 1)
    return incidence @ incidence.T


@dataclass(frozen=True)
class Cell:
    """What one group has in one recording."""

    values: list[float] = field(default_factory=list)
    people: dict[str, str] = field(default_factory=dict)
    """Their names in the recording, each with its name in the whole study."""


@dataclass(frozen=True)
class Estimate:
    """A mean or a contrast of means, with its 95 % interval."""

    value: float
    low: float
    high: float
    recordings: int
    paired: int
    """How many of the recordings are in more than one of the groups."""


@dataclass(frozen=True)
class Pair:
    """Two groups that differ only in the column at `place`."""

    place: int
    first: Group
    second: Group


def measured(study: Study, measure: Measure) -> Measured:
    return [(result, people, value) for result in study.results for people, value in measure.values(result)]


class Groups:
    def __init__(self, study: Study, measure: Measure, by: Sequence[str], values: Measured) -> None:
        self.measure, self.by = measure, tuple(by)
        group_of = study.grouping(self.by)
        # A group in which nothing was observed is listed all the same.
        ordered = sorted(dict.fromkeys(group_of.values()), key=lambda group: [*map(natural, group)])
        self.cells: dict[Group, dict[str, Cell]] = {group: {} for group in ordered}
        self.left_out: list[str] = []
        """The recording of each value that belongs to no group."""
        for result, people, value in values:
            groups_of_people = {person: group_of[result, person] for person in people if (result, person) in group_of}
            if not groups_of_people:
                self.left_out.append(result.name)
            for group in dict.fromkeys(groups_of_people.values()):
                self.cells[group].setdefault(result.name, Cell()).values.append(value)
            for person, group in groups_of_people.items():
                if person:
                    self.cells[group][result.name].people[person] = study.cells(result, person)[PERSON]

    @cached_property
    def points(self) -> dict[Group, list[Point]]:
        pooled = median if self.measure.pooled == "median" else fmean
        return {
            group: [
                Point(name, pooled(cell.values), self._sampled_again.intersection(cell.people.values()))
                for name, cell in cells.items()
            ]
            for group, cells in self.cells.items()
        }

    def estimate(self, groups: Sequence[Group], signs: Sequence[int] = (1,)) -> Estimate:
        """The groups' means, added up with `signs`. Each group must have a point."""
        points = [self.points[group] for group in groups]
        value = sum(
            sign * fmean(point.value for point in of_group) for sign, of_group in zip(signs, points, strict=True)
        )
        recordings = Counter(point.recording for of_group in points for point in of_group)
        return Estimate(value, *interval(points, signs), len(recordings), sum(n > 1 for n in recordings.values()))

    @cached_property
    def pairs(self) -> list[Pair]:
        alike: dict[tuple[int, Group], list[Group]] = defaultdict(list)
        for place in range(len(self.by)):
            for group in self._large_enough:
                alike[place, without(group, place)].append(group)
        return [Pair(place, *two) for (place, _), groups in alike.items() for two in combinations(groups, 2)]

    @cached_property
    def crossings(self) -> list[tuple[Pair, Pair, int]]:
        """The same difference at two values of a later column, with that column's place."""
        alike: dict[tuple[int, int, Group, Group], list[Pair]] = defaultdict(list)
        for pair in self.pairs:
            for other in range(pair.place + 1, len(self.by)):
                alike[pair.place, other, without(pair.first, other), without(pair.second, other)].append(pair)
        return [(*two, key[1]) for key, pairs in alike.items() for two in combinations(pairs, 2)]

    def difference(self, pair: Pair) -> Estimate:
        return self.estimate((pair.first, pair.second), DIFFERENCE)

    def interaction(self, one: Pair, other: Pair) -> Estimate:
        return self.estimate((one.first, one.second, other.first, other.second), _INTERACTION)

    def notes(self) -> Iterator[str]:
        if self.left_out:
            count, where = len(self.left_out), some(dict.fromkeys(self.left_out))
            yield f"Left out for lack of a {' or '.join(self.by)}: {count} of the {self.measure.counts}, in {where}."
        if RECORDING in self.by:
            return
        if any(0 < len(points) < FEWEST_RECORDINGS for points in self.points.values()):
            yield f"A group with fewer than {FEWEST_RECORDINGS} recordings has no interval."
        for points in (self.points[group] for group in self._large_enough):
            if len({point.value for point in points}) == 1:
                yield "A group with the same value in every recording has no interval."
            elif any(point.people for point in points) and isnan(interval([points])[0]):
                yield "A group whose recordings all share people has no interval, as it is no sample of people."
        if self._large_enough and self._sampled_again:
            yield f"The intervals allow for people who took part more than once: {some(sorted(self._sampled_again))}."
        if self._large_enough and self._in_every_recording:
            names = some(sorted(self._in_every_recording))
            yield f"{names} took part in every recording, so the intervals say nothing of others in their place."

    @cached_property
    def _large_enough(self) -> list[Group]:
        return [group for group, cells in self.cells.items() if len(cells) >= FEWEST_RECORDINGS]

    @cached_property
    def _recordings_of(self) -> dict[str, set[str]]:
        """Each person's recordings. Empty where people are compared: the intervals are then about those very people."""
        found: dict[str, set[str]] = defaultdict(set)
        for cells in () if PERSON in self.by else self.cells.values():
            for name, cell in cells.items():
                for person in cell.people.values():
                    found[person].add(name)
        return found

    @cached_property
    def _in_every_recording(self) -> frozenset[str]:
        """The people, like a study's one interviewer, who are part of its setting and not of its sample."""
        everywhere = {name for cells in self.cells.values() for name in cells}
        return frozenset(person for person, names in self._recordings_of.items() if names == everywhere)

    @cached_property
    def _sampled_again(self) -> frozenset[str]:
        again = frozenset(person for person, names in self._recordings_of.items() if len(names) > 1)
        return again - self._in_every_recording


def without(group: Iterable[str], *places: int) -> Group:
    return tuple(value for place, value in enumerate(group) if place not in places)
