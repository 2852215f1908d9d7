"""The share of a default analysis that goes to reading faces with SigLIP, choosing the frames included.

python -m lab.benchmarks.expression VIDEO OUT
"""

import os
import sys
import time
from typing import Any
from unittest.mock import patch

import psutil

import socialsig
from socialsig.extractors.face.expression_stream import Sampler


def main(video: str, output: str) -> None:
    spent, update = [], Sampler.update

    def timed(*arguments: Any) -> Any:
        started = time.thread_time()
        read = update(*arguments)
        spent.append((time.thread_time() - started, len(read)))
        return read

    with patch.object(Sampler, "update", timed):
        timeline = socialsig.analyze(video, output=output)
    children = sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True))
    total, (seconds, samples) = sum(os.times()[:4]) + children, map(sum, zip(*spent, strict=True))
    print(f"{timeline.media.duration:.0f} s of video, {samples} samples")
    print(f"{seconds:.1f} of {total:.1f} s of processor time: {100 * seconds / total:.1f} %")


if __name__ == "__main__":
    main(*sys.argv[1:])
