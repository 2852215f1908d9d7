"""Joins the tables of every result in an output folder."""

import csv
import io
import logging
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from socialsig import results
from socialsig.corpus.design import Column, columns_for
from socialsig.corpus.quality import quality_of
from socialsig.corpus.recordings import Outcome
from socialsig.errors import ResultError
from socialsig.interaction.pace import unlike
from socialsig.results.atomic import locked, remove_leftovers
from socialsig.results.gathered import CODEBOOK, CORPUS_TABLES, GATHERED, MARKER, QUALITY, runs_in
from socialsig.results.record import read_kinds
from socialsig.results.tabular import as_text
from socialsig.study.reading import Result, Study
from socialsig.timeline.study import Design

log = logging.getLogger(__name__)

Entries = dict[str, list[tuple[str, ...]]]
"""For each table, the name, unit and meaning of each column."""

_OUTDATED = "The corpus tables hold the result of an earlier run."


@dataclass(frozen=True)
class _Marker:
    failed: list[Outcome] = field(default_factory=list)
    order: list[str] = field(default_factory=list)


def claim(output: Path, *, force: bool) -> None:
    """Mark `output` as a corpus, unless its tables would replace files that are not ours."""
    if (output / MARKER).is_file():
        return
    for name in GATHERED:
        # The marker is written first, so a table without it is not that of another run that started with this one.
        if (output / name).exists() and not force and not (output / MARKER).is_file():
            raise ResultError(
                f"{output / name} was not written by socialsig and would be replaced. "
                "Move it, choose another output folder, or overwrite it with --force."
            )
    with locked(output):
        if not (output / MARKER).is_file():
            _write(output / MARKER, msgspec.json.encode(_Marker()).decode())


def note_run(output: Path, outcomes: list[Outcome]) -> dict[str, Outcome]:
    """Put a run's order and failures in the marker of the locked corpus. Returns all failures that still stand."""
    failed = _failures(output, outcomes)
    _write(output / MARKER, msgspec.json.encode(_Marker([*failed.values()], _order(output, outcomes))).decode())
    return failed


def write(study: Study, failed: Mapping[str, Outcome]) -> None:
    """The corpus tables, the quality table and their codebook."""
    output, readable = study.folder, {result.name: result for result in study.results}
    quality: dict[str, dict[str, Any]] = {}
    designs: dict[str, Design] = {}
    for result in (*study.results, *study.copies):
        quality[result.name] = quality_of(result.overview())
        designs[result.name] = design_of(result)
    for copy, original in study.copies.items():
        message = f"{copy.name} is the same recording as {original}, so the tables and comparisons leave it out."
        log.warning("%s", message)
        quality[copy.name] |= {"status": "duplicate", "warnings": message}
    for name, error in study.unreadable.items():
        log.warning("%s It is left out of the corpus tables.", error)
        quality[name] = {"status": "failed", "error": error}
    if warning := unlike({result.name: result.pace for result in study.results}):
        log.warning("%s %s has each one's.", warning, QUALITY)
    for name, outcome in failed.items():
        warnings = _OUTDATED if name in readable else ""
        quality[name] = {"file": outcome.file, "status": "failed", "error": outcome.error, "warnings": warnings}

    entries, added = _layout(study.results, designs)
    rows = [{"recording": name, **quality[name]} for name in sorted(quality)]
    text = results.csv_text(pd.DataFrame(rows, columns=[column for column, *_ in entries[QUALITY]]).convert_dtypes())
    _write(output / QUALITY, _with_design(text, added[QUALITY], designs))
    _write(output / CODEBOOK, _codebook(entries, added))
    for file, table in CORPUS_TABLES.items():
        _write(output / file, _with_design(_joined(study.results, table), added[file], designs))


def joined(own: Sequence[Result], designs: Mapping[str, Design]) -> dict[str, str]:
    """The corpus tables of these results and their codebook, by file name."""
    entries, added = _layout(own, designs)
    tables = {file: _with_design(_joined(own, table), added[file], designs) for file, table in CORPUS_TABLES.items()}
    return tables | {CODEBOOK: _codebook({file: entries[file] for file in tables}, added)}


def design_of(result: Result) -> Design:
    """Its design, with people by their names in the tables."""
    people = {str(as_text(person)): own for person, own in result.outline.design_of.items()}
    return Design(recording=result.outline.design, people=people)


def _layout(own: Sequence[Result], designs: Mapping[str, Design]) -> tuple[Entries, dict[str, list[Column]]]:
    """Each table's columns, and those that the design adds to each."""
    book = tomllib.loads(files("socialsig.corpus").joinpath("codebook.toml").read_text(encoding="utf-8"))
    of_results = results.codebook(kind for result in own for kind in read_kinds(result.folder))
    ours = {*of_results["column"], *book["quality"]}
    entries = {QUALITY: [(column, *entry) for column, entry in book["quality"].items()]}
    for file, table in CORPUS_TABLES.items():
        entries[file] = [(column, *entry) for column, entry in book["every_table"].items()]
        entries[file] += [tuple(entry) for name, *entry in of_results.itertuples(index=False) if name == table]
    added = {file: columns_for([entry[0] for entry in of], designs.values(), ours) for file, of in entries.items()}
    return entries, added


def _codebook(entries: Entries, added: Mapping[str, list[Column]]) -> str:
    listed = [(file, *entry) for file in entries for entry in (*entries[file], *(each.entry for each in added[file]))]
    return results.csv_text(pd.DataFrame(listed, columns=["table", "column", "unit", "meaning"]))


def _failures(output: Path, outcomes: list[Outcome]) -> dict[str, Outcome]:
    try:
        earlier = msgspec.json.decode((output / MARKER).read_bytes(), type=_Marker).failed
    except msgspec.DecodeError:
        log.warning("%s is damaged, so the failures of earlier runs are no longer listed.", output / MARKER)
        earlier = []
    # A name that was misspelt, or a broken file that was removed, is not listed for ever.
    retried = {outcome.file for outcome in outcomes}
    kept = [old for old in earlier if old.file not in retried and (not outcomes or Path(old.file).exists())]
    latest = {outcome.name: outcome for outcome in (*kept, *outcomes)}
    return {name: latest[name] for name in sorted(latest) if latest[name].status == "failed"}


def _order(output: Path, outcomes: Sequence[Outcome]) -> list[str]:
    """This run's recordings in its order, in the places that they had among those of earlier runs."""
    latest = dict.fromkeys(outcome.name for outcome in outcomes)
    following = iter(latest)
    places = dict.fromkeys((*runs_in(output).order, *latest))
    order = (next(following) if name in latest else name for name in places)
    return [name for name in order if results.is_result(output / name)]


def _rows(result: Result, table: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(result.read(f"{table}.csv").decode(), newline=""))


def _joined(joined: Sequence[Result], table: str) -> str:
    """One table of every result, cell for cell, so that no number or name is reinterpreted on the way."""
    found = [column for result in joined for column in next(_rows(result, table))]
    columns = list(dict.fromkeys(found or results.codebook().query("table == @table")["column"]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["recording", *columns])
    for result in joined:
        recording, rows = as_text(result.name), _rows(result, table)
        own = next(rows)
        if own != columns:
            rows = ([dict(zip(own, row, strict=False)).get(column, "") for column in columns] for row in rows)
        writer.writerows([recording, *row] for row in rows)
    return text.getvalue()


def _with_design(table: str, columns: Sequence[Column], designs: Mapping[str, Design]) -> str:
    """The design comes last, so that every other column keeps its place."""
    if not columns:
        return table
    by_cell = {as_text(name): design for name, design in designs.items()}
    header, *rows = csv.reader(io.StringIO(table, newline=""))
    naming = [(name, place) for place, name in enumerate(header) if name in {each.whose for each in columns}]

    @cache
    def cells(recording: str, *people: tuple[str, str]) -> list[str]:
        return [column.cell(by_cell.get(recording, Design()), dict(people)) for column in columns]

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*header, *(column.heading for column in columns)])
    writer.writerows(row + cells(row[0], *((name, row[place]) for name, place in naming)) for row in rows)
    return text.getvalue()


def _write(path: Path, text: str) -> None:
    """An unchanged table is not touched, so it can stay open in a spreadsheet."""
    content = text.encode()
    remove_leftovers(path)
    if not (path.is_file() and path.read_bytes() == content):
        results.write_atomic(path, content)
