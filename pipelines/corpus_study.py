"""From a manifest to a study's table, figure, review pages and methods.

Who is slower to respond, agents or callers, by condition? With a manifest like that in docs/guide/study.md:

python -m pipelines.corpus_study calls.csv out --measure median_offset_ms --by role,condition --preset phone
"""

import argparse
import logging
import sys
from collections.abc import Sequence
from pathlib import Path

from socialsig import SocialsigError, corpus, report, results
from socialsig.settings.file import from_flags


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--measure", default="median_offset_ms", help="`socialsig compare OUT` lists them")
    parser.add_argument(
        "--by", help="columns of the manifest, with commas; by default role and condition, if it has them"
    )
    parser.add_argument("--settings", type=Path, help="a TOML file")
    parser.add_argument("--whisper", help="tiny, base or small")
    parser.add_argument("--preset", help="in-person, phone or video-call")
    parser.add_argument("--pace", help="corpus, own, preset or the usual gap in seconds")
    parser.add_argument("--jobs", type=int, help="local Dask workers")
    options = parser.parse_args(arguments)

    settings = from_flags(options.settings, whisper=options.whisper, preset=options.preset, pace=options.pace)
    outcomes = corpus.analyze(options.manifest, options.output, settings, jobs=options.jobs)

    usual = [column for column in ("role", "condition") if column in corpus.design_table(options.output)]
    comparison = corpus.compare(options.output, options.measure, by=options.by or usual or "recording")
    written = comparison.save()
    results.write_atomic(options.output / "methods.txt", corpus.methods(options.output))
    for outcome in outcomes:
        if outcome.status != "failed":
            report.write(options.output / outcome.name)
    written += [options.output / "methods.txt", report.write_index(options.output)]
    print(comparison, "", *written, sep="\n")
    return int(any(outcome.status == "failed" for outcome in outcomes))


# Local workers import this file again, so the run must stand under this guard.
if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("socialsig").setLevel(logging.INFO)
    try:
        sys.exit(main())
    except SocialsigError as error:
        sys.exit(f"error: {error}")
