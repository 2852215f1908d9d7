"""One measure's values in the groups that some columns make, and the contrasts between those groups."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from math import isnan
from statistics import fmean, median

from socialsig.study.cautions import some
from socialsig.study.intervals import FEWEST_RECORDINGS, Point, interval
from socialsig.study.ordering import natural
from socialsig.study.reading import PERSON, RECORDING, Result, Study
from socialsig.study.variables import Measure

Group = tuple[str, ...]
"""A value for each column that is compared by."""
Measured = list[tuple[Result, tuple[str, ...], float]]
"""Each value of a measure, with its result and the people whom it is about."""

DIFFERENCE = (1, -1)
INTERACTION = (1, -1, -1, 1)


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
            own = {person: group_of[result, person] for person in people if (result, person) in group_of}
            if not own:
                self.left_out.append(result.name)
            for group in dict.fromkeys(own.values()):
                self.cells[group].setdefault(result.name, Cell()).values.append(value)
            for person, group in own.items():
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
        value = sum(sign * fmean(point.value for point in own) for sign, own in zip(signs, points, strict=True))
        recordings = Counter(point.recording for own in points for point in own)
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
        return self.estimate((one.first, one.second, other.first, other.second), INTERACTION)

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
        """Empty where people are compared: the intervals are then about those very people."""
        found: dict[str, set[str]] = defaultdict(set)
        for cells in () if PERSON in self.by else self.cells.values():
            for name, cell in cells.items():
                for person in cell.people.values():
                    found[person].add(name)
        return found

    @cached_property
    def _in_every_recording(self) -> frozenset[str]:
        """Someone like a study's one interviewer is part of its setting, and not of its sample."""
        everywhere = {name for cells in self.cells.values() for name in cells}
        return frozenset(person for person, own in self._recordings_of.items() if own == everywhere)

    @cached_property
    def _sampled_again(self) -> frozenset[str]:
        again = frozenset(person for person, own in self._recordings_of.items() if len(own) > 1)
        return again - self._in_every_recording


def without(group: Iterable[str], *places: int) -> Group:
    return tuple(value for place, value in enumerate(group) if place not in places)
