"""Any measure by any columns of the design, with one point for each recording."""

import io
import math
import os
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from socialsig.errors import UsageError
from socialsig.results.gathered import write_beside
from socialsig.results.tabular import csv_text
from socialsig.study import cautions
from socialsig.study.ordering import natural
from socialsig.study.reading import PERSON, RECORDING, Study, read_study
from socialsig.study.resampling import FEWEST_RECORDINGS, Points, interval
from socialsig.study.variables import Measure, chosen, measures_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Group = tuple[str, ...]
"""A value for each column that is compared by."""

FEW_RECORDINGS = 6
"""Below this, the intervals were measured to miss the true value well over one time in twenty."""
MOST_DIFFERENCES = 30
"""More are not worth showing unasked."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    """One measure in the groups that `by` makes. Printed, it shows its tables and notes."""

    measure: str
    unit: str
    meaning: str
    label: str
    """The measure with its unit, as on the figure's axis."""
    by: tuple[str, ...]
    groups: Mapping[Group, Points]
    """For each group, in order: its value in each recording that has one."""
    table: pd.DataFrame
    """A row for each group: `by`, how many `recordings`, the `n` people or events behind them, the `mean` of the
    recordings with its 95 % interval from `low` to `high`, and their `median`."""
    points: pd.DataFrame
    """A row for each group in each recording: `by`, `recording`, `person`, `value` and `n`."""
    notes: tuple[str, ...]
    """What was left out, and other cautions."""
    _output: Path = field(default_factory=Path)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each two groups that differ in one `column`, and have three recordings or more each.

        `difference` is the mean of `first` less that of `second`, `within` the values that they share, and `paired`
        counts the recordings that are in both. `low` and `high` are not corrected for the number of rows.
        """
        rows = []
        for place, one, other in self._pairs:
            first, second = self.groups[one], self.groups[other]
            within = ", ".join(one[:place] + one[place + 1 :])
            difference = statistics.fmean(first.values()) - statistics.fmean(second.values())
            sizes = len(first.keys() | second.keys()), len(first.keys() & second.keys())
            rows.append(
                (self.by[place], one[place], other[place], within, *sizes, difference, *interval(first, second))
            )
        headings = ["column", "first", "second", "within", "recordings", "paired", "difference", "low", "high"]
        return pd.DataFrame(rows, columns=headings).round(4)

    def plot(self, *, width: float = 6.0) -> "Figure":
        """A Matplotlib figure, `width` inches wide: a point for each recording, and each group's mean and interval."""
        from socialsig.report.comparison_figure import plot_comparison

        return plot_comparison(self, width)

    def save(self, folder: str | os.PathLike[str] | None = None) -> list[Path]:
        """Write the three tables as CSV and the figure as PDF and PNG, by default beside the results."""
        stem = re.sub(r"[^\w-]", "_", "-".join([self.measure, "by", *self.by]))[:60]
        tables = {"": self.table, "-differences": self.differences, "-points": self.points}
        files = {f"{stem}{ending}.csv": csv_text(table).encode() for ending, table in tables.items()}
        figure = self.plot()
        for kind in ("pdf", "png"):
            figure.savefig(drawn := io.BytesIO(), format=kind)
            files[f"{stem}.{kind}"] = drawn.getvalue()
        return write_beside(Path(folder or self._output), files)

    def __repr__(self) -> str:
        tables = (table.to_string(index=False, na_rep="", float_format=self._number) for table in self._shown())
        notes = "\n".join(f"Note: {note}" for note in self.notes)
        return "\n\n".join(filter(None, [self._title, *tables, notes]))

    def _repr_html_(self) -> str:
        tables = "".join(table.to_html(index=False, na_rep="", float_format=self._number) for table in self._shown())
        return f"<p>{escape(self._title)}</p>{tables}" + "".join(f"<p>{escape(note)}</p>" for note in self.notes)

    @property
    def _title(self) -> str:
        return f"{self.measure} ({self.unit}): {self.meaning}.\nMeans of the recordings, with 95 % intervals."

    def _shown(self) -> list[pd.DataFrame]:
        if not 0 < len(self._pairs) <= MOST_DIFFERENCES:
            return [self.table]
        return [self.table, self.differences.drop(columns=["within"] * (len(self.by) == 1))]

    def _number(self, value: float) -> str:
        largest = self.points["value"].abs().max()
        return f"{value:.{0 if largest >= 100 else 1 if largest >= 10 else 2 if largest > 1 else 3}f}"

    @cached_property
    def _pairs(self) -> list[tuple[int, Group, Group]]:
        alike: dict[tuple[int, Group], list[Group]] = defaultdict(list)
        for place in range(len(self.by)):
            for group in (group for group, points in self.groups.items() if len(points) >= FEWEST_RECORDINGS):
                alike[place, group[:place] + group[place + 1 :]].append(group)
        return [(place, *pair) for (place, _), groups in alike.items() for pair in combinations(groups, 2)]


def compare(output: str | os.PathLike[str], measure: str, by: str | Sequence[str] = RECORDING) -> Comparison:
    """Compare one of `measures` between the groups that `by` makes of the results in `output`.

    `by` is one or several of the manifest's columns, "person" and "recording". A group gets one point in each
    recording, and the intervals resample recordings, so a long conversation counts no more than a short one.

    >>> list(compare("out", "smiles", by="person").table["person"])
    ['Ana', 'Ben']
    """
    study = read_study(output)
    known = measures_of(study)
    wanted = known[chosen(measure, known, "measure", "`socialsig compare OUT` and `corpus.measures` list them.")]
    columns = grouping(by, study.columns)
    values, people, left_out = _grouped(study, wanted, columns)
    pooled = statistics.median if wanted.pooled == "median" else statistics.fmean
    groups = {group: {name: pooled(own) for name, own in found.items()} for group, found in values.items()}

    table = []
    for group, found in groups.items():
        mean, median = (of(found.values()) if found else math.nan for of in (statistics.fmean, statistics.median))
        table.append((*group, len(found), sum(map(len, values[group].values())), mean, *interval(found), median))
    naming = [column for column in (RECORDING, PERSON) if column not in columns]
    points = []
    for group, found in groups.items():
        for name, value in found.items():
            names = {RECORDING: name, PERSON: "; ".join(filter(None, people[group, name]))}
            points.append((*group, *map(names.get, naming), value, len(values[group][name])))
    return Comparison(
        measure=wanted.name,
        unit=wanted.unit,
        meaning=wanted.meaning,
        label=wanted.label,
        by=columns,
        groups=groups,
        table=_frame(table, columns, ["recordings", "n", "mean", "low", "high", "median"]),
        points=_frame(points, columns, [*naming, "value", "n"]),
        notes=(
            *cautions.about_measure(study, wanted),
            *_notes(wanted, columns, groups, left_out),
            *cautions.about_study(study),
        ),
        _output=study.folder,
    )


def grouping(by: str | Sequence[str], design: Sequence[str]) -> tuple[str, ...]:
    """The columns that `by` names. Commas part them too."""
    known = dict.fromkeys((*design, PERSON, RECORDING))
    way_out = f"Choose from {', '.join(known)}, or add a column to the manifest."
    names = [name for name in (by if isinstance(by, str) else ",".join(by)).split(",") if name.strip()]
    if not names:
        raise UsageError(f"Say what to compare by. {way_out}")
    return tuple(dict.fromkeys(chosen(name, known, "column", way_out) for name in names))


def _grouped(
    study: Study, measure: Measure, by: Sequence[str]
) -> tuple[dict[Group, dict[str, list[float]]], dict[tuple[Group, str], dict[str, None]], list[str]]:
    """Each group's values and people by recording, and the recording of each value that belongs to no group."""
    values: dict[Group, dict[str, list[float]]] = {}
    people: dict[tuple[Group, str], dict[str, None]] = defaultdict(dict)
    left_out = []
    for result in study.results:
        everyone = {name: study.cells(result, name) for name in ("", *(each.name for each in result.outline.people))}
        group_of = {name: tuple(cells[each] for each in by) for name, cells in everyone.items() if {*by} <= {*cells}}
        # A group in which nothing was observed is listed all the same.
        values |= {group: {} for group in group_of.values() if group not in values}
        for person, value in measure.values(result):
            if person in group_of:
                values[group_of[person]].setdefault(result.name, []).append(value)
                people[group_of[person], result.name][person] = None
            else:
                left_out.append(result.name)
    return {group: values[group] for group in sorted(values, key=lambda each: [*map(natural, each)])}, people, left_out


def _frame(rows: Sequence[tuple[object, ...]], by: Sequence[str], ours: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*("design_" * (name in ours) + name for name in by), *ours]).round(4)


def _notes(
    measure: Measure, by: Sequence[str], groups: Mapping[Group, Points], left_out: Sequence[str]
) -> Iterator[str]:
    if left_out:
        where = cautions.some(dict.fromkeys(left_out))
        yield f"Left out for lack of a {' or '.join(by)}: {len(left_out)} of the {measure.counts}, in {where}."
    sizes = [len(points) for points in groups.values() if points]
    if RECORDING not in by and any(size < FEWEST_RECORDINGS for size in sizes):
        yield f"A group with fewer than {FEWEST_RECORDINGS} recordings has no interval."
    if any(len(points) >= FEWEST_RECORDINGS and len({*points.values()}) == 1 for points in groups.values()):
        yield "A group with the same value in every recording has no interval."
    if any(FEWEST_RECORDINGS <= size < FEW_RECORDINGS for size in sizes):
        yield f"An interval from fewer than {FEW_RECORDINGS} recordings is too narrow."
