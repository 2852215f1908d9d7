"""A timeline as tidy tables, and tables as CSV that a spreadsheet will not execute."""

from collections.abc import Sequence
from operator import attrgetter

import pandas as pd

from socialsig.interaction import measures
from socialsig.interaction.measures.codebook import columns
from socialsig.timeline import Timeline

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def tables(timeline: Timeline) -> dict[str, pd.DataFrame]:
    """The tables of a result folder, by file stem. `codebook` explains their columns.

    >>> list(tables(timeline)["summary"]["person"])
    ['Ana', 'Ben']
    """
    return {
        "cues": _table("cues", timeline.all_cues).astype(dict.fromkeys(("heard", "seen", "value"), float)),
        "words": _table("words", timeline.words),
        "turns": measures.turn_table(timeline),
        "responses": measures.response_table(timeline),
        "summary": measures.summary_table(timeline),
        "pairs": measures.pair_table(timeline),
        "rapport": measures.rapport_table(timeline),
    }


def csv_text(table: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would take for a formula has an apostrophe in front."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]).columns:
        safe[name] = table[name].astype(object).map(as_text)
    return safe.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def as_text(value: object) -> object:
    if not isinstance(value, str):
        return value
    # The csv module leaves a lone carriage return unquoted, and spreadsheets start a new row at it.
    text = value.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS) else text


def _table(name: str, items: Sequence[object]) -> pd.DataFrame:
    return pd.DataFrame(map(attrgetter(*columns(name)), items), columns=list(columns(name)))
