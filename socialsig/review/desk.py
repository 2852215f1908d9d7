"""A result's timeline, kept in memory between requests, and the one way in which the page changes it."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from socialsig import results
from socialsig.errors import Conflict, ResultError
from socialsig.interaction import derive
from socialsig.interaction.matching import owners_of
from socialsig.results import record, writing
from socialsig.results.atomic import is_committed, read_committed
from socialsig.results.contents import checksum
from socialsig.results.folder import files_of, load_history
from socialsig.results.history import HISTORY, History, Step
from socialsig.review.corrections import Request
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)

_QUIET = 4.0
"""Seconds without a correction after which the tables are written again."""


@dataclass(frozen=True)
class State:
    revision: str
    timeline: Timeline
    history: History


class Desk:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._state: State | None = None
        self._tables: threading.Timer | None = None

    def revision(self) -> str:
        """Changes with anything that the timeline is derived from, whoever changed it, and with the history."""
        names = (
            record.HEADER,
            record.SETTINGS,
            record.EDITS,
            *([HISTORY] if is_committed(self._folder, HISTORY) else []),
        )
        try:
            parts = [read_committed(self._folder, name) for name in names]
        except OSError as error:
            raise ResultError(f"{error.filename} cannot be read: {error.strerror}.") from error
        return checksum(b"".join(parts))

    def state(self) -> State:
        with self._lock:
            revision = self.revision()
            if not self._state or self._state.revision != revision:
                self._state = State(revision, results.load(self._folder), load_history(self._folder))
            return self._state

    def correct(self, step_id: str, told: str, request: Request) -> None:
        def change(timeline: Timeline, history: History) -> tuple[Timeline, History] | None:
            if any(step.id == step_id for step in (*history.done, *history.undone)):
                return None
            after = request.made_in(timeline)
            pins = {part: owner for part, owner in owners_of(timeline.people).items() if part in after.edits.owners}
            return after, history.with_step(Step.of(step_id, told, timeline.edits, after.edits, pins))

        self._change(change)

    def retrace(self, step_id: str, *, back: bool) -> None:
        """Undo the last step, or make the last undone one again. One that no longer fits leaves the history."""
        failed: list[str] = []

        def change(timeline: Timeline, before: History) -> tuple[Timeline, History] | None:
            history = History([*before.done], [*before.undone])
            source, target = (history.done, history.undone) if back else (history.undone, history.done)
            if target and target[-1].id == step_id:
                return None
            if not source or source[-1].id != step_id:
                raise Conflict("Another tab has made or undone a correction since. Look at the page, and try again.")
            step = source.pop()
            try:
                edits = step.made_in(timeline.edits, back=back)
            except Conflict as error:
                failed.append(f'"{step.told}" cannot be {"undone" if back else "made again"}. {error}')
                return timeline, history
            target.append(step)
            return derive(timeline.observations, edits, timeline.settings), history

        self._change(change)
        if failed:
            raise Conflict(failed[0])

    def write_tables(self) -> None:
        """Bring the derived files up to date now, if a correction has left them behind."""
        with self._lock:
            waiting, self._tables = self._tables, None
        if not waiting:
            return
        waiting.cancel()
        try:
            state = self.state()
            files = files_of(state.timeline)  # It takes seconds, in which corrections must not wait.
            with results.changing(self._folder):
                if self.revision() == state.revision:
                    writing.commit(state.timeline, self._folder, laid_out=files)
                    writing.note_change(self._folder)
        except ResultError as error:
            log.warning("The corrections are saved, but the tables are behind until the next save. %s", error)

    def _change(self, change: Callable[[Timeline, History], tuple[Timeline, History] | None]) -> None:
        with self._lock, results.changing(self._folder):
            before = self.state()
            if not (changed := change(before.timeline, before.history)):
                return
            after, history = changed
            if record.earlier_edits(self._folder):
                # An earlier socialsig must refuse the folder from the moment that it holds today's edits.
                writing.commit(after, self._folder, history.files())
            else:
                writing.commit_edits(after.edits, self._folder, history.files())
            self._state = State(self.revision(), after, history)
            if self._tables:
                self._tables.cancel()
            self._tables = threading.Timer(_QUIET, self.write_tables)
            self._tables.start()
