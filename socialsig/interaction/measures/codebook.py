"""The codebook: every table's columns, in their order, with what they mean. The tables are laid out from it."""

import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files

import pandas as pd

from socialsig.errors import UsageError
from socialsig.timeline import KINDS, CueKind

_BOOK = tomllib.loads(files(__package__).joinpath("codebook.toml").read_text(encoding="utf-8"))
_TYPE_OF_UNIT = {"": "str", "count": "Int64", "true or false": "boolean"}


def codebook(kinds: Iterable[CueKind] = ()) -> pd.DataFrame:
    """One row for each column of each table: `table`, `column`, `unit` and `meaning`.

    Give your own `kinds`, such as `timeline.observations.kinds`, for their columns and a row "kind = name" for each.
    """
    own = {kind.name: kind for kind in kinds}
    book = {name: columns(name, (KINDS | own).values()) for name in _BOOK}
    book["cues"] |= {f"kind = {name}": ["", kind.meaning] for name, kind in own.items()}
    rows = [(name, column, *entry) for name, entries in book.items() for column, entry in entries.items()]
    return pd.DataFrame(rows, columns=["table", "column", "unit", "meaning"])


def columns(name: str, kinds: Iterable[CueKind] = ()) -> dict[str, list[str]]:
    """The unit and meaning of each column of one table. The summary has a column for each counted one of `kinds`."""
    counted, found = [kind for kind in kinds if kind.column], dict[str, list[str]]()
    for column, entry in _BOOK[name].items():
        if isinstance(entry, list):
            found[column] = entry
            continue
        for kind in (kind for kind in counted if kind.lane in entry["lanes"]):
            if kind.column in found | _BOOK[name]:
                raise UsageError(f"{name}.csv already has a column {kind.column!r}. Give {kind.name} another.")
            found[kind.column] = ["count", f"Cues of the kind {kind.name}. {kind.meaning.partition('. ')[0]}".strip()]
    return found


def table(name: str, rows: Iterable[Mapping[str, object]], kinds: Iterable[CueKind] = ()) -> pd.DataFrame:
    """A table of measures, with the same columns and types whatever was observed."""
    types = {column: _TYPE_OF_UNIT.get(unit, "float64") for column, (unit, _) in columns(name, kinds).items()}
    return pd.DataFrame(list(rows), columns=list(types)).astype(types).round(4)
