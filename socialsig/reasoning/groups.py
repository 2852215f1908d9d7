"""The groups of a study: which ones are meant, how large they are, and a comparison of them in words."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

from socialsig.errors import UsageError
from socialsig.reasoning.english import content, counted, spaced, stems, words_of
from socialsig.study.comparison import Comparison
from socialsig.study.loading import PERSON, RECORDING, Result, Study
from socialsig.study.statistics import DIFFERENCE

Cells = Mapping[str, str]
"""A value for each of some columns of the design."""
Points = Mapping[str, float]
"""A value for each recording."""

_MOST_NAMED_VALUES = 8
_MOST_COMPARED_GROUPS = 6
_DIRECTIONS = (
    dict.fromkeys(("latency_ms", "median_offset_ms"), ("slowest to respond", "quickest"))
    | dict.fromkeys(("articulation_rate", "speech_rate"), ("fastest speaker", "slowest"))
    | dict.fromkeys(("duration_s", "pause_ms", "median_turn_s", "turn_words"), ("longest", "shortest"))
    | dict.fromkeys(("talk_s", "talk_share", "words"), ("one that talks most", "one that talks least"))
)


def values_of(study: Study) -> dict[str, list[str]]:
    """Each column that can be grouped by, with its values."""
    cells = [study.cells(*person) for person in study.everyone]
    columns = (*study.columns, PERSON, RECORDING)
    return {column: list(dict.fromkeys(row[column] for row in cells if column in row)) for column in columns}


def named_in(question: str, study: Study) -> dict[str, list[str]]:
    """The columns that a question names, by their heading or by values, each with those values."""
    words = {*words_of(question), *(word.removesuffix("s") for word in words_of(question))}
    named = {}
    for column, options in values_of(study).items():
        # A value such as "a" or "2" could be any word of the question, unless it follows its heading.
        plain = [value for value in options if len(value) > 1 and content(value) and set(words_of(value)) <= words]
        found = [value for value in options if value in plain or spaced(f"{column} {value}") in spaced(question)]
        if found or set(words_of(column)) <= words:
            named[column] = found
    return named


def some(values: Sequence[str], most: int = _MOST_NAMED_VALUES) -> str:
    return ", ".join(values[:most]) + (", ..." if len(values) > most else "")


def described(study: Study) -> str:
    """The columns, each with its first values."""
    return "; ".join(
        f"{column} ({some(values, 1 if column in (PERSON, RECORDING) else _MOST_NAMED_VALUES)})"
        for column, values in values_of(study).items()
    )


@dataclass(frozen=True)
class Selection:
    study: Study
    kept: Mapping[str, Sequence[str]]
    """The values that are allowed, by their column."""

    @classmethod
    def of(cls, study: Study, only: Sequence[str]) -> "Selection":
        """The selection of the values that `only` names. "Agents" names the role agent."""
        kept: dict[str, list[str]] = defaultdict(list)
        every = [(column, value) for column, values in values_of(study).items() for value in values]
        for wanted in only:
            forms, roots = (wanted.casefold(), wanted.casefold().removesuffix("s")), stems(wanted)
            found = [(column, value) for column, value in every if value.casefold() in forms]
            found += [pair for pair in every if pair[0] in study.columns and roots and roots == stems(pair[1])]
            if not found:
                raise UsageError(f"Nothing in the design is called {wanted!r}. The columns are: {described(study)}.")
            kept[found[0][0]].append(found[0][1])
        return cls(study, dict(kept))

    def holds(self, cells: Cells) -> bool:
        return all(cells.get(column) in values for column, values in self.kept.items())

    @property
    def people(self) -> list[tuple[Result, str]]:
        return [person for person in self.study.everyone if self.holds(self.study.cells(*person))]

    @property
    def names(self) -> list[str]:
        """The recordings that hold any of it."""
        return list(dict.fromkeys(result.name for result, _ in self.people))

    def __str__(self) -> str:
        every = values_of(self.study)
        narrowed = {column: values for column, values in self.kept.items() if {*values} != {*every[column]}}
        return "".join(f"Only {column} {' or '.join(values)}. " for column, values in narrowed.items())


def sizes(selection: Selection, by: Sequence[str]) -> str:
    """How many recordings and people there are, and how many recordings each group has."""
    study = selection.study
    cells = [study.cells(*person) for person in selection.people]
    people = {row[PERSON] for row in cells if PERSON in row}
    text = f"{selection}{counted(len(selection.names), 'recording')}, with {len(people)} different people."
    for column in (column for column in by if column != RECORDING):
        pairs = sorted({(row[column], row[RECORDING]) for row in cells if column in row})
        counts = Counter(value for value, _ in pairs).most_common()
        text += f" By {column}, the most first: {some([f'{value} has {count}' for value, count in counts])}."
        if column == PERSON and counts:
            theirs = [row for row in cells if row.get(PERSON) == counts[0][0]]
            for name in (name for name in study.columns if name not in study.personal_columns):
                text += f" {counts[0][0]}'s {name}: {some([*dict.fromkeys(row.get(name, 'none') for row in theirs)])}."
    return text


def ranked(comparison: Comparison, selection: Selection) -> list[tuple[Cells, Points]]:
    """The selected groups that have a value, the highest first."""
    groups = [(dict(zip(comparison.by, group, strict=True)), points) for group, points in comparison.groups.items()]
    kept = [(cells, points) for cells, points in groups if points and selection.holds(cells)]
    return sorted(kept, key=lambda group: -fmean(group[1].values()))


def extremes(groups: Sequence[tuple[Cells, Points]]) -> Sequence[tuple[Cells, Points]]:
    return groups if len(groups) <= _MOST_COMPARED_GROUPS else [*groups[:3], *groups[-2:]]


def in_words(comparison: Comparison, selection: Selection, by: Sequence[str]) -> str:
    """Which group is highest, the means, and for two groups their difference. At least one group must have a value."""
    groups, unit = ranked(comparison, selection), comparison.unit
    designs = {result.name: ", ".join(result.outline.design.values()) for result in selection.study.results}
    names = {name: f"{name} ({design})" if design else name for name, design in designs.items()}
    shown = extremes(groups)
    by = [column for column in by if len(selection.kept.get(column, ())) != 1] or by
    labels = [" ".join(names[cells[each]] if each == RECORDING else cells[each] for each in by) for cells, _ in shown]
    text = f"{selection}{comparison.label.partition(' (')[0]}."
    difference, is_clear = "", True
    if len(groups) == 2:
        found = comparison.grouped.estimate([tuple(cells.values()) for cells, _ in groups], DIFFERENCE)
        if not math.isnan(found.low):
            value, low, high = (_amount(each, unit) for each in (found.value, found.low, found.high))
            difference, is_clear = f" They differ by {value} (95 % interval {low} to {high}).", found.low > 0
        difference += _exceptions(groups[0][1], groups[1][1], labels, unit)
    if len(groups) > 1:
        more, less = _DIRECTIONS.get(comparison.measure, ("highest", "lowest"))
        lead = "On average" if is_clear else "There is no clear difference, though on average"
        text += f" {lead} the {more} is {labels[0]}, and the {less} is {labels[-1]}."
    means = (_amount(fmean(points.values()), unit) for _, points in shown)
    text += f" Means: {'; '.join(map(' '.join, zip(labels, means, strict=True)))}."
    if RECORDING in by:
        text += (
            f" Over all recordings: {_amount(fmean(each for _, points in groups for each in points.values()), unit)}."
        )
    return text + difference


def _exceptions(higher: Points, lower: Points, labels: Sequence[str], unit: str) -> str:
    """A sentence on the recordings that hold both groups, and in which the difference is the other way round."""
    both = higher.keys() & lower.keys()
    turned = sorted((name for name in both if lower[name] > higher[name]), key=lambda name: higher[name] - lower[name])
    if not turned:
        return " No recording has it the other way round." if len(both) > 1 else ""
    name = turned[0]
    amounts = f"{labels[1]} {_amount(lower[name], unit)}, {labels[0]} {_amount(higher[name], unit)}"
    return f" It is the other way round in {len(turned)} of {len(both)} recordings, most of all in {name}: {amounts}."


def _amount(value: float, unit: str) -> str:
    if unit == "ms":
        return f"{value / 1000:.2f} s"
    return f"{value:.0%}" if unit == "0 to 1" else f"{value:.1f} {unit}".removesuffix(" count")
