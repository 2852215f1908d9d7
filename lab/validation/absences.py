"""Accuracy of absences and floor transfers: python -m lab.validation.absences FOLDER [--tuning]

FOLDER keeps the scenes and their observations, so that a second run only applies the rules again.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from lab.validation import Row, absences_cuts, absences_real, absences_scenes, data_folder


def rows(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as work:
        yield from rows_kept_in(Path(work), data)


def rows_kept_in(work: Path, data: Path) -> Iterator[Row]:
    yield absences_real.edited_pairs(data, work / "real")
    yield from absences_scenes.rows(data, work, "final")
    yield from absences_scenes.rows(data, work, "held_out")
    yield from absences_cuts.rows(data, work / "cuts")
    yield absences_real.false_alarms(data, work / "real")
    yield absences_real.floor_transfers(data, work / "real")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="score only the scenes that may be tuned on")
    options, data = parser.parse_args(), data_folder()
    work = options.folder
    for row in absences_scenes.rows(data, work, "tuning") if options.tuning else rows_kept_in(work, data):
        print(row.measure, row.data, row.result, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
