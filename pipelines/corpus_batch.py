"""Analyzes a folder or a manifest, and prints who talked and what went unanswered.

python -m pipelines.corpus_batch recordings/ out/ --jobs 4
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from socialsig import SocialsigError, corpus
from socialsig.settings.file import read_settings


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a folder of recordings, or a manifest CSV")
    parser.add_argument("output", type=Path)
    parser.add_argument("--settings", type=Path, help="a TOML file")
    parser.add_argument("--jobs", type=int, help="local Dask workers")
    parser.add_argument("--scheduler", help="the address of an existing Dask cluster")
    options = parser.parse_args(arguments)

    settings = read_settings(options.settings) if options.settings else None
    outcomes = corpus.analyze(options.input, options.output, settings, jobs=options.jobs, scheduler=options.scheduler)

    quality = pd.read_csv(options.output / "quality.csv", dtype={"recording": str})
    people = pd.read_csv(options.output / "corpus_people.csv", dtype={"recording": str})
    usable = quality.query("status == 'ok'")[["recording", "duration_s"]]
    columns = ["recording", "duration_s", "person", "talk_share", "turns", "unanswered_question"]
    print(usable.merge(people, on="recording")[columns].to_string(index=False))
    return int(any(outcome.status == "failed" for outcome in outcomes))


# Local workers import this file again, so the run must stand under this guard.
if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("socialsig").setLevel(logging.INFO)
    try:
        sys.exit(main())
    except SocialsigError as error:
        sys.exit(f"error: {error}")
