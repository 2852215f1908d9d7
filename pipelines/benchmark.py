"""Prints the figures of docs/performance.md. It needs ffmpeg, SOCIALSIG_DATA and a machine with nothing else to do.

python -m pipelines.benchmark             socialsig beside a plain script, on five minutes of 720p
python -m pipelines.benchmark startup     a 10 s clip, `show` and `--help`
python -m pipelines.benchmark scale       six minutes against sixty
python -m pipelines.benchmark growth      the rules, the script, retrieval and the report on ever more cues
python -m pipelines.benchmark editing     the script, the tables and naming a person, by length and by people
xvfb-run python -m pipelines.benchmark live
"""

import argparse
import sys
import tempfile
from pathlib import Path

if not __package__:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import socialsig  # noqa: F401 (switches telemetry off before any model library loads)
from pipelines.benchmarks import editing, files, growth, live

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
