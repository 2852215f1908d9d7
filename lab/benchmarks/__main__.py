"""Prints the figures of docs/performance.md. It needs ffmpeg, SOCIALSIG_DATA and a machine with nothing else to do.

python -m lab.benchmarks             socialsig beside a plain script, on five minutes of 720p
python -m lab.benchmarks startup     a 10 s clip, `show` and `--help`
python -m lab.benchmarks scale       six minutes against sixty
python -m lab.benchmarks growth      the rules, the script, retrieval and the report on ever more cues
python -m lab.benchmarks editing     the script, the tables and naming a person, by length and by people
xvfb-run python -m lab.benchmarks live
"""

import argparse
import tempfile
from pathlib import Path

import socialsig  # noqa: F401 (switches telemetry off before any model library loads)
from lab.benchmarks import editing, files, growth, live

PARTS = {
    "speed": files.speed,
    "startup": files.startup,
    "scale": files.scale,
    "growth": growth.growth,
    "editing": editing.editing,
    "live": live.live,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", nargs="?", choices=PARTS, default="speed")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="Keep the joined recordings here, and reuse them.")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        PARTS[arguments.part](folder.absolute())


if __name__ == "__main__":
    main()
