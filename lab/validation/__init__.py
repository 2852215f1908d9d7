"""Accuracy measures on real recordings with known truth."""

import argparse
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One line of the accuracy table. A baseline that was not measured in the same run ends in "(quoted)"."""

    measure: str
    data: str
    baseline: str
    result: str


def data_folder() -> Path:
    folder = os.environ.get("SOCIALSIG_DATA")
    if not folder or not Path(folder).is_dir():
        raise SystemExit("error: set SOCIALSIG_DATA to the validation data. docs/methods/accuracy.md describes it.")
    return Path(folder)


def print_rows(rows_kept_in: Callable[[Path, Path], Iterable[Row]], description: str | None) -> None:
    """The command of a measure that keeps its work in a folder, which is its one argument."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path)
    for row in rows_kept_in(parser.parse_args().folder, data_folder()):
        print(row.measure, row.data, row.result, sep=" | ", flush=True)


def share(right: Sequence[bool]) -> str:
    return f"{sum(right)} of {len(right)} ({100 * sum(right) / max(len(right), 1):.1f} %)"
