"""Sampled signals: tables with one row for each moment and owner."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from socialsig.errors import UsageError
from socialsig.settings.extraction import STREAM_NAME
from socialsig.timeline.span import Span, Spans

OWNERS = ("track", "voice", "channel", "person")
"""The columns that can say whose a row is. A table has one at most."""
_LONGEST_STEP_SECONDS = 1.0
_LONGEST_SKIP_SECONDS = 0.5


def empty_table(*keys: str, values: tuple[str, ...] = ()) -> pd.DataFrame:
    """A table with no rows: `time`, the text columns `keys` and the number columns `values`."""
    return _empty_table(keys, tuple(values)).copy()


@cache
def _empty_table(keys: tuple[str, ...], values: tuple[str, ...]) -> pd.DataFrame:
    types = {"time": "float64"} | dict.fromkeys(keys, "str") | dict.fromkeys(values, "float32")
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in types.items()})


@dataclass(frozen=True, kw_only=True, eq=False)
class Sampled:
    """The base of classes that hold a table for each signal."""

    faces: pd.DataFrame
    voice: pd.DataFrame
    signals: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The further tables, by the name of their stream: `time`, whose row it is, and numbers. NaN is unobserved."""

    def __post_init__(self) -> None:
        for name, table in self.signals.items():
            if name in ("faces", "voice") or not STREAM_NAME.fullmatch(name):
                raise UsageError(f"A signal needs a lower-case name other than faces and voice, not {name!r}.")
            if not isinstance(table, pd.DataFrame) or "time" not in table:
                raise UsageError(f"The signal {name} must be a DataFrame with a column `time`.")

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every signal by name, `faces` and `voice` too."""
        return {"faces": self.faces, "voice": self.voice, **self.signals}

    def with_tables(self, tables: Mapping[str, pd.DataFrame]) -> Self:
        """A copy with these in place of any `tables` of the same name."""
        signals = self.tables | dict(tables)
        return replace(self, faces=signals.pop("faces"), voice=signals.pop("voice"), signals=signals)


class Signal:
    """The samples of one owner in time order. NaN means that a value could not be measured."""

    def __init__(self, columns: dict[str, NDArray[Any]]) -> None:
        self._columns = columns

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Signal":
        numbers = table.sort_values("time", kind="stable").select_dtypes(["number", "bool"])
        return cls({str(name): numbers[name].to_numpy() for name in numbers.columns})

    @property
    def times(self) -> NDArray[np.float64]:
        return self._columns["time"]

    @property
    def step(self) -> float:
        """The usual seconds between samples; 0 with fewer than two."""
        return float(np.median(np.diff(self.times))) if len(self) > 1 else 0.0

    def __len__(self) -> int:
        return len(self.times)

    def __contains__(self, column: str) -> bool:
        return column in self._columns

    def __getitem__(self, column: str) -> NDArray[Any]:
        # Where nothing was measured, nothing tells which columns there would have been.
        return self._columns[column] if len(self) or column in self else np.empty(0)

    def observed(self, *columns: str) -> Spans:
        """Where all of `columns` have a value or, without any, where some column has one.

        A sample lasts for its `duration`, if there is such a column, and else for the usual step, of 1 s at most.
        Samples that are skipped for up to 0.5 s, as in a live run, leave no hole.
        """
        values = [~pd.isna(self[name]) for name in columns or self._columns.keys() - {"time", "duration"}]
        known = (np.all(values, axis=0) if columns else np.any(values, axis=0)) & np.ones(len(self), bool)
        if "duration" in self:
            starts, lengths = self.times[known].tolist(), self["duration"][known].tolist()
            return Spans(Span(start, start + length) for start, length in zip(starts, lengths, strict=True))
        step = min(self.step, _LONGEST_STEP_SECONDS)
        measured, unknown = (Spans.from_samples(self.times, mask, step=step) for mask in (known, ~known))
        return measured.bridged(_LONGEST_SKIP_SECONDS) - unknown

    def within(self, span: Span) -> "Signal":
        first, last = np.searchsorted(self.times, [span.start, span.end])
        return Signal({name: values[first:last] for name, values in self._columns.items()})
