"""Times answers about a result with the built-in model, as a user meets them.

    python -m lab.benchmarks.answers RESULT [QUESTION ...]

The first question is a whole command with no reading of the script kept, and then the same again with it. The rest
are asked in one process. The model's conversion and its reading of the instructions happen once on a machine, and
are not timed.
"""

import argparse
import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import socialsig
from socialsig import models
from socialsig.reasoning import Inquiry
from socialsig.results.files import KV_CACHE
from socialsig.timeline import clock

QUESTIONS = (
    "What are they talking about?",
    "Who talks most?",
    "How long is the longest silence?",
    "Did any question go unanswered?",
    "What is the mood?",
    "How does it end?",
)


def command_seconds(result: Path, question: str) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, "-m", "socialsig", "ask", result, question], check=True, capture_output=True)
    return time.perf_counter() - began


def answer_seconds(inquiry: Inquiry, question: str) -> tuple[float, float]:
    """Until the first words, and until the whole answer."""
    began, words = time.perf_counter(), list[float]()

    def heard(text: str) -> None:
        words.append(time.perf_counter() - began)

    inquiry.ask(question, on_draft=heard, on_text=heard)
    return words[0], time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("result", type=Path)
    parser.add_argument("questions", nargs="*", default=list(QUESTIONS))
    options = parser.parse_args()
    timeline, (first, *later) = socialsig.load(options.result), options.questions
    print(
        f"A recording of {clock(timeline.media.duration)} with {len(timeline.words)} words, {models.threads()} threads"
    )
    inquiry = Inquiry(timeline, result=options.result)
    inquiry.prepare()
    seconds = [answer_seconds(inquiry, question) for question in later]
    first_words, whole = map(median, zip(*seconds, strict=True))
    print(f"Later answers: median {whole:.1f} s, first words {first_words:.1f} s")
    print(f"A command with the reading kept: {command_seconds(options.result, first):.1f} s")
    (options.result / KV_CACHE).unlink()
    print(f"A command that has to read the script: {command_seconds(options.result, first):.1f} s")
    peaks = (resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    print(f"Most memory in one process: {max(peaks) * 1024 / 1e9:.1f} GB")


if __name__ == "__main__":
    main()
