"""Time and memory of a whole process with its children."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_megabytes: float
    output: str


def megabytes(process: psutil.Process) -> float:
    """Resident memory, children included. Pages that they share are counted for each."""
    total = 0
    with suppress(psutil.NoSuchProcess):
        for member in (process, *process.children(recursive=True)):
            total += member.memory_info().rss
    return total / 1e6


def run_module(*arguments: object, checkout: Path = ROOT, **variables: str) -> Run:
    """Runs `python -m ...`, start-up included."""
    with tempfile.TemporaryFile("w+") as output:
        started, peak = time.perf_counter(), 0.0
        command = [sys.executable, "-m", *map(str, arguments)]
        # Python keeps its bytecode on a user's machine.
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
        process = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT, cwd=checkout, env=environment)
        while process.poll() is None:
            peak = max(peak, megabytes(process))
            time.sleep(0.02 if time.perf_counter() - started < 3 else 0.2)
        seconds = time.perf_counter() - started
        output.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{output.read()}")
        return Run(seconds, peak, output.read())
