"""Any measure by any columns of the design, with one point for each recording."""

import io
import math
import os
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from socialsig.errors import UsageError
from socialsig.results.folder import csv_text
from socialsig.results.gathered import SavedComparison, save_comparison, stem_of
from socialsig.study import variables
from socialsig.study.loading import PERSON, RECORDING, Study, read_study
from socialsig.study.statistics import Group, Groups, measured, without
from socialsig.study.variables import chosen, measures_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CONTRASTS = 30
"""More differences or interactions are not worth showing unasked."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Comparison:
    """A measure in the groups that `by` makes. Printed, it shows its tables and notes."""

    measure: str
    unit: str
    meaning: str
    label: str
    """The measure with its unit, as on the figure's axis."""
    by: tuple[str, ...]
    groups: Mapping[Group, Mapping[str, float]]
    """For each group, in order: its value in each recording that has one."""
    table: pd.DataFrame
    """A row for each group: `by`, how many `recordings`, the `n` people or events behind them, the `mean` of the
    recordings with its 95 % interval from `low` to `high`, and their `median`."""
    points: pd.DataFrame
    """A row for each group in each recording: `by`, `recording`, `person`, `value` and `n`."""
    notes: tuple[str, ...]
    """What was left out, and other cautions."""
    grouped: Groups
    """What the intervals are computed from."""
    _output: Path

    @cached_property
    def differences(self) -> pd.DataFrame:
        """A row for each two groups that differ in one `column`, and have three recordings or more each.

        `difference` is the mean of `first` less that of `second`, `within` the values that they share, and `paired`
        counts the recordings that are in both. `low` and `high` are not corrected for the number of rows.
        """
        rows = []
        for pair in self.grouped.pairs:
            found, place = self.grouped.difference(pair), pair.place
            levels = (self.by[place], pair.first[place], pair.second[place], ", ".join(without(pair.first, place)))
            rows.append((*levels, found.recordings, found.paired, found.value, found.low, found.high))
        headings = ["column", "first", "second", "within", "recordings", "paired", "difference", "low", "high"]
        return pd.DataFrame(rows, columns=headings).round(4)

    @cached_property
    def interactions(self) -> pd.DataFrame:
        """A row for each difference that is taken at two values of another column. It is empty with one column.

        `interaction` is the `difference` in `column` at the first value of `across`, less that at its second.
        """
        rows = []
        for one, other, across in self.grouped.crossings:
            found, place = self.grouped.interaction(one, other), one.place
            difference = f"{one.first[place]} - {one.second[place]}"
            levels = (
                self.by[across],
                one.first[across],
                other.first[across],
                ", ".join(without(one.first, place, across)),
            )
            rows.append((self.by[place], difference, *levels, found.recordings, found.value, found.low, found.high))
        headings = ["column", "difference", "across", "first", "second", "within", "recordings"]
        return pd.DataFrame(rows, columns=[*headings, "interaction", "low", "high"]).round(4)

    def plot(self, *, width: float = 6.0) -> "Figure":
        """A Matplotlib figure, `width` inches wide: a point for each recording, and each group's mean and interval."""
        from socialsig.report.figures import plot_comparison

        return plot_comparison(self, width)

    def save(self, folder: str | os.PathLike[str] | None = None) -> list[Path]:
        """Write the tables as CSV and the figure as PDF and PNG, by default beside the results.

        They are written again whenever one of the results changes.
        """
        saved = SavedComparison(measure=self.measure, by=self.by, folder=str(Path(folder).resolve()) if folder else "")
        return save_comparison(self._output, saved, files_of(self))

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
        shown = [self.table]
        if 0 < len(self.grouped.pairs) <= MOST_CONTRASTS:
            shown.append(self.differences if len(self.by) > 1 else self.differences.drop(columns="within"))
        if 0 < len(self.grouped.crossings) <= MOST_CONTRASTS:
            shown.append(self.interactions if len(self.by) > 2 else self.interactions.drop(columns="within"))
        return shown

    def _number(self, value: float) -> str:
        largest = self.points["value"].abs().max()
        decimals = 0 if largest >= 100 else 1 if largest >= 10 else 2 if largest > 1 else 3
        return f"{value:.{decimals}f}"


def compare(output: str | os.PathLike[str], measure: str, by: str | Sequence[str] = RECORDING) -> Comparison:
    """Compare one of `measures` between the groups that `by` makes of the results in `output`.

    `by` is one or several of the manifest's columns, "person" and "recording". A group gets one point in each
    recording, so a long conversation counts no more than a short one.

    >>> list(compare("out", "smiles", by="person").table["person"])
    ['Ana', 'Ben']
    """
    return compared(read_study(output), measure, by)


def compared(study: Study, measure: str, by: str | Sequence[str]) -> Comparison:
    known = measures_of(study)
    wanted = known[chosen(measure, known, "measure", "`socialsig compare OUT` and `corpus.measures` list them.")]
    columns = _columns_named(by, study.columns)
    grouped = Groups(study, wanted, columns, measured(study, wanted))
    groups = {group: {point.recording: point.value for point in of_group} for group, of_group in grouped.points.items()}

    table, points = [], []
    naming = [column for column in (RECORDING, PERSON) if column not in columns]
    for group, cells in grouped.cells.items():
        figures = [math.nan] * 4
        if cells:
            mean = grouped.estimate([group])
            figures = [mean.value, mean.low, mean.high, statistics.median(groups[group].values())]
        table.append((*group, len(cells), sum(len(cell.values) for cell in cells.values()), *figures))
        for name, cell in cells.items():
            names = {RECORDING: name, PERSON: "; ".join(cell.people)}
            points.append((*group, *map(names.get, naming), groups[group][name], len(cell.values)))
    notes = (
        *variables.about_measure(study, wanted, wanted.name),
        *dict.fromkeys(grouped.notes()),
        *variables.about_study(study),
    )
    return Comparison(
        measure=wanted.name,
        unit=wanted.unit,
        meaning=wanted.meaning,
        label=wanted.label,
        by=columns,
        groups=groups,
        table=_frame(table, columns, ["recordings", "n", "mean", "low", "high", "median"]),
        points=_frame(points, columns, [*naming, "value", "n"]),
        notes=notes,
        _output=study.folder,
        grouped=grouped,
    )


def files_of(comparison: Comparison) -> dict[str, bytes]:
    """What `save` writes, by name."""
    stem = stem_of(comparison.measure, comparison.by)
    tables = {"": comparison.table, "-differences": comparison.differences, "-points": comparison.points}
    if len(comparison.by) > 1:
        tables["-interactions"] = comparison.interactions
    files = {f"{stem}{ending}.csv": csv_text(table).encode() for ending, table in tables.items()}
    figure = comparison.plot()
    for kind in ("pdf", "png"):
        figure.savefig(drawn := io.BytesIO(), format=kind)
        files[f"{stem}.{kind}"] = drawn.getvalue()
    return files


def _columns_named(by: str | Sequence[str], design: Sequence[str]) -> tuple[str, ...]:
    """The columns that `by` names. Commas part them too."""
    known = dict.fromkeys((*design, PERSON, RECORDING))
    way_out = f"Choose from {', '.join(known)}, or add a column to the manifest."
    names = [name for name in (by if isinstance(by, str) else ",".join(by)).split(",") if name.strip()]
    if not names:
        raise UsageError(f"Say what to compare by. {way_out}")
    return tuple(dict.fromkeys(chosen(name, known, "column", way_out) for name in names))


def _frame(rows: Sequence[tuple[object, ...]], by: Sequence[str], ours: Sequence[str]) -> pd.DataFrame:
    headings = [f"design_{name}" if name in ours else name for name in by]
    return pd.DataFrame(rows, columns=[*headings, *ours]).round(4)
