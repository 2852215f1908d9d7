"""One pace for all the recordings of a run, so that "late" means the same in each."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from socialsig.errors import ResultError
from socialsig.interaction.pace import usual_gap
from socialsig.results.atomic import read_committed
from socialsig.settings import Settings


def paced(settings: Settings, folders: Iterable[Path]) -> Settings:
    """`settings` with the usual gap of those of the results that exist by now, where they ask for that."""
    if not settings.turns.corpus_pace:
        return settings
    offsets = [offset for folder in folders for offset in _measured_offsets(folder)]
    return replace(settings, turns=replace(settings.turns, usual_gap=usual_gap(settings.turns, offsets)))


def _measured_offsets(folder: Path) -> Iterator[float]:
    # A result that is missing or damaged is made again or reported by the run itself.
    with suppress(ResultError, OSError, ValueError, csv.Error):
        for row in csv.DictReader(io.StringIO(read_committed(folder, "turns.csv").decode(), newline="")):
            if row.get("offset_estimated") == "False":
                yield float(row["offset_ms"] or "")
