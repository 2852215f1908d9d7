"""Times answers about a result as a user meets them. The figures in the docs are for ten minutes of talk.

    python -m lab.benchmarks.answers RESULT [--llm SPEC] [--measured QUESTION] [--read QUESTION ...]

A measured answer is one that code computes, and a read answer is one for which the model reads the script. The first
of each is a whole command, on a fresh copy of the result that holds nothing from earlier questions. Later read answers
come in one process. One untimed command goes first, for what happens once on a machine, such as the model's conversion.
"""

import argparse
import json
import resource
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import socialsig
from lab.benchmarks.measuring import Run, run_module
from socialsig import models
from socialsig.reasoning import Inquiry
from socialsig.timeline import Timeline, clock

MEASURED = "Did any question go unanswered?"
READ = (
    "What are they talking about?",
    "Why are they having this conversation?",
    "Does anyone seem worried?",
    "Do they disagree about anything?",
    "Does anyone explain what happens next?",
    "How does the conversation end?",
)


def command(result: Path, question: str, llm: str | None) -> Run:
    return run_module("socialsig", "ask", result, question, "--json", *(("--llm", llm) if llm else ()))


def figures(timeline: Timeline, scratch: Path, measured: str, read: Sequence[str], llm: str | None) -> Iterator[str]:
    for name in ("untimed", "measured", "read"):
        socialsig.save(timeline, scratch / name)
    command(scratch / "untimed", measured, llm)
    peaks = []
    for title, name, question in (
        ("A measured answer, from the command", "measured", measured),
        ("A first read answer, from the command", "read", read[0]),
        ("The same command again, with the reading stored", "read", read[0]),
    ):
        run = command(scratch / name, question, llm)
        peaks.append(run.peak_megabytes)
        answer = next(json.loads(line)["answer"] for line in run.output.splitlines() if line.startswith("{"))
        yield f"{title}: {run.seconds:.1f} s\n    {question} {answer}"

    # These two load the model, and show whether the timed questions were of the kind that they stand for.
    inquiry = Inquiry(socialsig.load(scratch / "read"), result=scratch / "read", llm=llm)
    if inquiry.ask(measured).basis != "computed":
        yield f"Not valid: {measured!r} was not answered by a measurement. Choose another with --measured."
    if inquiry.ask(read[0]).basis == "computed":
        yield f"Not valid: {read[0]!r} was answered by a measurement. Choose another with --read."
    later = []
    for question in read[1:]:
        began = time.perf_counter()
        given = inquiry.ask(question)
        seconds = time.perf_counter() - began
        yield f"    {seconds:.1f} s [{given.basis}] {question} {given.answer}"
        if given.basis != "computed":
            later.append(seconds)
    yield f"Later read answers: median {median(later):.1f} s of {len(later)}" if later else "No later answer was read"
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6)
    yield f"Peak memory: {max(peaks) / 1000:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("result", type=Path)
    parser.add_argument("--measured", default=MEASURED, metavar="QUESTION")
    parser.add_argument("--read", nargs="+", default=READ, metavar="QUESTION")
    parser.add_argument("--llm", help="As for `socialsig ask`. Give a file or folder by its absolute path.")
    options = parser.parse_args()
    timeline = socialsig.load(options.result)
    print(f"{clock(timeline.media.duration)} with {len(timeline.words)} words, {models.threads()} threads")
    with tempfile.TemporaryDirectory() as scratch:
        for line in figures(timeline, Path(scratch), options.measured, options.read, options.llm):
            print(line, flush=True)


if __name__ == "__main__":
    main()
