"""Joins the tables of every result in an output folder."""

import csv
import io
import logging
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from socialsig.interaction.pace import Pace, unlike
from socialsig.results.atomic import locked, read_committed, remove_leftovers
from socialsig.results.gathered import CODEBOOK, CORPUS_TABLES, GATHERED, MARKER, QUALITY, runs_in
from socialsig.results.record import read_kinds, read_overview
from socialsig.results.tabular import as_text
from socialsig.results.writing import refresh
from socialsig.study.memory import remember
from socialsig.timeline.study import Design

log = logging.getLogger(__name__)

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


def write_tables(output: str | os.PathLike[str], outcomes: Iterable[Outcome] = ()) -> None:
    """Write the corpus tables, the quality table and their codebook from all the results in `output`.

    It also renews what each result knows of its people's other recordings.
    `outcomes` are those of a run that has just ended, in the order of its inputs. Its failures are listed until
    a later run mends them.
    """
    output = Path(output)
    if results.is_result(output) or not output.is_dir():
        raise ResultError(f"{output} is not a folder of results. Give the output folder of `socialsig analyze`.")
    claim(output, force=False)
    with locked(output):
        outcomes = list(outcomes)
        failed = _failures(output, outcomes)
        _write(output / MARKER, msgspec.json.encode(_Marker([*failed.values()], _order(output, outcomes))).decode())
        _write_tables(output, failed)
        remember(output)


def _write_tables(output: Path, failed: dict[str, Outcome]) -> None:
    quality: dict[str, dict[str, Any]] = {}
    readable: dict[str, Path] = {}
    designs: dict[str, Design] = {}
    paces: dict[str, Pace | None] = {}
    for folder in results.find(output):
        name = folder.relative_to(output).as_posix()
        try:
            refresh(folder)
            overview = read_overview(folder)
            quality[name], paces[name] = quality_of(overview), overview.pace
            people = {str(as_text(person)): own for person, own in overview.design_of.items()}
            designs[name] = Design(recording=overview.design, people=people)
            readable[name] = folder
        except ResultError as error:
            log.warning("%s It is left out of the corpus tables.", error)
            quality[name] = {"status": "failed", "error": str(error)}
    if warning := unlike(paces):
        log.warning("%s %s has each one's.", warning, QUALITY)
    for name, outcome in failed.items():
        warnings = _OUTDATED if name in readable else ""
        quality[name] = {"file": outcome.file, "status": "failed", "error": outcome.error, "warnings": warnings}

    book = tomllib.loads(files("socialsig.corpus").joinpath("codebook.toml").read_text(encoding="utf-8"))
    of_results = results.codebook(kind for folder in readable.values() for kind in read_kinds(folder))
    ours = {*of_results["column"], *book["quality"]}
    entries = {QUALITY: [(column, *entry) for column, entry in book["quality"].items()]}
    for file, table in CORPUS_TABLES.items():
        entries[file] = [(column, *entry) for column, entry in book["every_table"].items()]
        entries[file] += [tuple(entry) for name, *entry in of_results.itertuples(index=False) if name == table]
    added = {file: columns_for([entry[0] for entry in own], designs.values(), ours) for file, own in entries.items()}

    rows = [{"recording": name, **quality[name]} for name in sorted(quality)]
    text = results.csv_text(pd.DataFrame(rows, columns=list(book["quality"])).convert_dtypes())
    _write(output / QUALITY, _with_design(text, added[QUALITY], designs))
    listed = [(file, *entry) for file in entries for entry in (*entries[file], *(each.entry for each in added[file]))]
    _write(output / CODEBOOK, results.csv_text(pd.DataFrame(listed, columns=of_results.columns)))
    for file, table in CORPUS_TABLES.items():
        _write(output / file, _with_design(_joined(readable, table), added[file], designs))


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


def _rows(folder: Path, table: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(read_committed(folder, f"{table}.csv").decode(), newline=""))


def _joined(folders: Mapping[str, Path], table: str) -> str:
    """One table of every result, cell for cell, so that no number or name is reinterpreted on the way."""
    found = [column for folder in folders.values() for column in next(_rows(folder, table))]
    columns = list(dict.fromkeys(found or results.codebook().query("table == @table")["column"]))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["recording", *columns])
    for name, folder in folders.items():
        recording, rows = as_text(name), _rows(folder, table)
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
