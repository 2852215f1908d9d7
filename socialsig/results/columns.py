"""The codebook: what every column of the CSV tables means."""

import tomllib
from collections.abc import Iterable
from importlib.resources import files

import pandas as pd

from socialsig.interaction.measures.summary import summary_types
from socialsig.timeline import KINDS, CueKind


def codebook(kinds: Iterable[CueKind] = ()) -> pd.DataFrame:
    """One row for each column of each table: `table`, `column`, `unit` and `meaning`.

    Give your own `kinds`, such as `timeline.observations.kinds`, for their columns and a row "kind = name" for each.
    """
    book = tomllib.loads(files("socialsig.results").joinpath("codebook.toml").read_text(encoding="utf-8"))
    own = {kind.name: kind for kind in kinds}
    counted = {kind.column: kind for kind in (KINDS | own).values()}
    book["cues"] |= {f"kind = {name}": ["", kind.meaning] for name, kind in own.items()}
    book["summary"] = {
        column: book["summary"].get(column) or ["count", _counting(counted[column])]
        for column in summary_types(counted.values())
    }
    rows = [(table, column, *entry) for table, columns in book.items() for column, entry in columns.items()]
    return pd.DataFrame(rows, columns=["table", "column", "unit", "meaning"])


def _counting(kind: CueKind) -> str:
    return f"The person's cues of the kind {kind.name}. {kind.meaning.partition('. ')[0]}".strip()
