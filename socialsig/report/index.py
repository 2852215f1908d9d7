"""Writes the index page of a corpus."""

import io
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote

import pandas as pd

from socialsig import results
from socialsig.errors import ResultError
from socialsig.report.comparing import comparison_data
from socialsig.report.page import INDEX, PAGE
from socialsig.report.rendering import Served, inert_json, render
from socialsig.results.folder import why_no_results
from socialsig.study.reading import Result, Study, at_one_pace, read_results
from socialsig.textfiles import read_table


@dataclass(frozen=True, kw_only=True)
class Entry:
    name: str
    status: str
    messages: tuple[str, ...] = ()
    link: str = ""
    design: dict[str, str] = field(default_factory=dict)
    duration: float | None = None
    people: int | None = None
    talk_shares: list[float] = field(default_factory=list)
    counts: dict[str, int | None] = field(default_factory=dict)
    heard: float | None = None
    seen: float | None = None


def write_index(corpus: str | os.PathLike[str], *, errors: Mapping[Path, str] | None = None) -> Path:
    """Write `index.html` in a folder of results, and return its path. It links to the review pages that exist.

    `errors` says, by result folder, why a review page could not be written.
    """
    corpus = Path(corpus)
    results.write_atomic(corpus / INDEX, index_html(corpus, errors).encode(errors="replace"))
    return corpus / INDEX


def index_html(
    corpus: Path,
    errors: Mapping[Path, str] | None = None,
    *,
    address_of: Callable[[str], str] | None = None,
    checks: Callable[[Study], str] | None = None,
) -> str:
    """When it is served, `address_of` gives a result's page by name, and `checks` the blind check's section."""
    study = at_one_pace(read_results(corpus, results.find(corpus)))
    entries = {result.name: _entry(result) for result in study.results}
    for copy, original in study.copies.items():
        message = f"It is the same recording as {original}, and is left out of the comparisons."
        entries[copy.name] = replace(_entry(copy), status="duplicate", messages=(message,))
    if address_of:
        entries = {name: replace(entry, link=address_of(name)) for name, entry in entries.items()}
    failures = {name: f"The result cannot be read: {error}" for name, error in study.unreadable.items()}
    failures |= {folder.relative_to(corpus).as_posix(): error for folder, error in (errors or {}).items()}
    failures |= _failures(corpus)
    entries |= {name: Entry(name=name, status="failed", messages=(error,)) for name, error in failures.items()}
    if not entries:
        what = why_no_results(corpus)
        raise ResultError(f"{corpus} {what}. Give a folder that `socialsig analyze` made, such as out or out/talk.")
    data = comparison_data(study, {name: entry.link for name, entry in entries.items()})
    return render(
        "index.html",
        styles=("base", "index"),
        scripts=(*(["server"] if address_of else []), "index", *(["comparison"] if data else [])),
        checks=checks(study) if checks else "",
        study=inert_json(data) if data else "",
        title=corpus.resolve().name,
        entries=[entries[name] for name in sorted(entries)],
        served=Served() if address_of else None,
    )


def _failures(corpus: Path) -> dict[str, str]:
    """A recording that could not be analyzed has no folder: only the quality table knows of it."""
    quality = corpus / "quality.csv"
    rows = read_table(quality, required=("recording", "status"), optional=("error",)) if quality.is_file() else []
    # The table guards a name that a spreadsheet would take for a formula with an apostrophe.
    return {
        re.sub("^'(?=[-=+@])", "", row["recording"]): row.get("error", "") for row in rows if row["status"] == "failed"
    }


def _entry(result: Result) -> Entry:
    name, overview = result.name, result.overview()
    media, people = overview.media, pd.read_csv(io.BytesIO(result.read("summary.csv")))
    counts = {column: people[column].sum(min_count=1) for column in ("turns", "words", "smiles", "absences")}
    if not pd.isna(counts["absences"]):  # Those of a whole group are in nobody's row.
        counts["absences"] = sum(cue.heard is not None or cue.seen is not None for cue in overview.cues)
    heard, seen = (people[column].mean() / (media.duration or 1) for column in ("heard_s", "seen_s"))
    return Entry(
        name=name,
        status="ok" if media.complete else "partial",
        messages=overview.notes,
        link=quote(os.fsencode(f"{name}/{PAGE}")) if (result.folder / PAGE).is_file() else "",
        design=overview.design,
        duration=media.duration,
        people=len(people),
        talk_shares=people["talk_share"].fillna(0).tolist(),
        counts={column: None if pd.isna(count) else int(count) for column, count in counts.items()},
        heard=None if pd.isna(heard) else heard,
        seen=None if pd.isna(seen) else seen,
    )
