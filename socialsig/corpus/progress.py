"""A recording's progress as occasional plain lines, for where nobody draws a bar."""

import threading
from collections.abc import Callable
from time import monotonic

MIN_RECORDING_SECONDS = 60.0
LINE_INTERVAL_SECONDS = 30.0


class ProgressLines:
    """A `Progress` that writes one line as a long recording starts, and then at most one in each interval.

    A line gives every stage so far: "talk: picture 2.0 of 9.0 min, sound 3.2 of 9.0 min".
    """

    def __init__(self, name: str, write: Callable[[str], object]) -> None:
        self._name = name
        self._write = write
        self._stages: dict[str, str] = {}
        self._written_at: float | None = None
        # The sound and the picture report from two threads.
        self._lock = threading.Lock()

    def __call__(self, stage: str, done: float, total: float | None) -> None:
        if max(done, total or 0.0) < MIN_RECORDING_SECONDS:
            return
        with self._lock:
            self._stages[stage] = f"{stage} {_minutes(done, total)}"
            now = monotonic()
            if self._written_at is None or now - self._written_at >= LINE_INTERVAL_SECONDS:
                self._written_at = now
                self._write(f"{self._name}: {', '.join(sorted(self._stages.values()))}")


def _minutes(done: float, total: float | None) -> str:
    """A file may state no length, or one that is too short."""
    if total is None or done > total:
        return f"{done / 60:.1f} min"
    return f"{done / 60:.1f} of {total / 60:.1f} min"
