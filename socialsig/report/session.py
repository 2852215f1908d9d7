"""What the server holds between requests, and gives to its routes: open results and the language model."""

import glob
import logging
import os
import re
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from urllib.parse import urlencode
from weakref import WeakSet

import msgspec
from fastapi import Depends, HTTPException, Request, Response
from starlette.requests import HTTPConnection

from socialsig import results
from socialsig.agreement.coding import Analysis
from socialsig.agreement.samples import Sample, read_samples
from socialsig.errors import Conflict, MediaError, ResultError, SocialsigError, UsageError
from socialsig.interaction import derive
from socialsig.interaction.people import owners_of
from socialsig.llm import LanguageModel
from socialsig.llm.remote import RemoteModel
from socialsig.reasoning import Inquiry
from socialsig.reasoning.asking.inquiry import keep
from socialsig.report import playback
from socialsig.report.playback import Playback
from socialsig.report.rendering import Served, render
from socialsig.results import record, writing
from socialsig.results.atomic import is_committed, read_committed
from socialsig.results.files import CAST, EDITS, HEADER, HISTORY, SETTINGS, checksum, playable_copies
from socialsig.results.folder import files_of, load_history, why_no_results
from socialsig.results.history import History, Step
from socialsig.timeline import MediaFacts, Timeline

log = logging.getLogger(__name__)


# The language model that all of a server's tabs share, and the latest question about each result.


class _Stopped(Exception):
    """Ends the work on a question that the user has stopped."""


class Asking:
    """A question about `timeline`, with the events of its answer so far, which any tab can read from the start.

    `earlier` holds the questions and answers that it follows, oldest first.
    """

    def __init__(self, folder: Path, timeline: Timeline, question: str, earlier: Sequence[tuple[str, str]]) -> None:
        self.folder, self.timeline, self.question, self.earlier = folder, timeline, question, earlier
        self.id = secrets.token_hex(8)
        self.events: list[dict[str, Any]] = [{"id": self.id, "question": question, "progress": ["Thinking", 0, 0]}]
        self._telling = threading.Lock()

    @property
    def ended(self) -> bool:
        return is_last(self.events[-1])

    def tell(self, **event: Any) -> None:
        with self._telling:
            if not self.ended:
                self.events.append(event)

    def go_on(self, **event: Any) -> None:
        """Tell an event, or end the work if the question has been stopped."""
        if self.ended:
            raise _Stopped
        self.tell(**event)


def is_last(event: dict[str, Any]) -> bool:
    return "answer" in event or "error" in event


class Answerer:
    """The server's language model. It answers in the background, so an answer is saved even if its tab is closed."""

    def __init__(self, model: LanguageModel | None) -> None:
        self._model = model
        self._starting, self._turn = threading.Lock(), threading.Lock()
        self._latest: dict[Path, Asking] = {}
        self._inquiry: tuple[Timeline, Inquiry] | None = None
        self._at_turn: Asking | None = None

    def start(self, asking: Asking) -> bool:
        """Start answering. False if another question about the same result is still being answered."""
        with self._starting:
            running = self._latest.get(asking.folder)
            if running and not running.ended:
                return False
            self._latest[asking.folder] = asking
        threading.Thread(target=self._work, args=[asking], daemon=True).start()
        return True

    def latest(self, folder: Path) -> Asking | None:
        return self._latest.get(folder)

    def _work(self, asking: Asking) -> None:
        try:
            self._answer(asking)
        except _Stopped:
            pass
        except SocialsigError as error:
            asking.tell(error=str(error))
        except Exception as error:  # The page would otherwise wait for ever.
            log.exception("The question could not be answered.")
            asking.tell(error=f"socialsig failed ({type(error).__name__}). The terminal that runs it has the details.")

    def _answer(self, asking: Asking) -> None:
        with self._inquiry_for(asking) as inquiry:
            inquiry.earlier = [*asking.earlier]
            answer = inquiry.ask(
                asking.question,
                follow_up=True,
                on_text=lambda text: asking.go_on(text=text, progress=None),
                on_draft=lambda text: asking.go_on(draft=text, progress=None),
            )
        asking.go_on(progress=["Saving", 0, 0])
        entry = {"question": asking.question, "follow_up": bool(asking.earlier)} | answer.to_dict()
        keep(asking.folder, entry, since=asking.timeline, answer=answer)
        asking.tell(answer=entry | {"notes": answer.notes})

    @contextmanager
    def _inquiry_for(self, asking: Asking) -> Iterator[Inquiry]:
        """Questions to a local model take turns, and share an inquiry until the timeline changes.

        Questions to a server do not, so a request that hangs there holds up no later question.
        """
        timeline = asking.timeline
        if isinstance(self._model, RemoteModel):
            yield Inquiry(timeline, llm=self._model)
            return
        if self._turn.locked():
            asking.tell(progress=["Waiting for another question", 0, 0])
        with self._turn:
            self._at_turn = asking
            asking.go_on(progress=["Thinking", 0, 0])
            if not self._inquiry or self._inquiry[0] is not timeline:
                if not self._inquiry:
                    asking.tell(progress=["Loading the model. A first download shows in the terminal", 0, 0])
                inquiry = Inquiry(timeline, llm=self._model, result=asking.folder, progress=self._progress)
                self._inquiry = timeline, inquiry
            yield self._inquiry[1]

    def _progress(self, stage: str, done: float, total: float) -> None:
        if self._at_turn:
            self._at_turn.tell(progress=[stage, done, total])


# A result's timeline, kept in memory between requests, and the one way in which the page changes it.

_QUIET_SECONDS = 4.0
"""The time without a correction after which the tables are written again."""


@dataclass(frozen=True)
class State:
    revision: str
    timeline: Timeline
    history: History


class EditSession:
    def __init__(self, folder: Path) -> None:
        self._folder, self._lock = folder, threading.RLock()
        self._state: State | None = None
        self._tables: threading.Timer | None = None

    def revision(self) -> str:
        """A checksum that changes with all that the timeline is derived from, and with the history."""
        names = [HEADER, SETTINGS, EDITS]
        if is_committed(self._folder, HISTORY):
            names.append(HISTORY)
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

    def correct(self, step_id: str, told: str, correction: Callable[[Timeline], Timeline]) -> None:
        def change(timeline: Timeline, history: History) -> tuple[Timeline, History] | None:
            if any(step.id == step_id for step in (*history.done, *history.undone)):
                return None
            after = correction(timeline)
            pins = {part: owner for part, owner in owners_of(timeline.people).items() if part in after.edits.owners}
            return after, history.with_step(Step.of(step_id, told, timeline.edits, after.edits, pins))

        self._change(change)

    def retrace(self, step_id: str, *, back: bool) -> None:
        """Undo the last step, or redo the last undone one. A step that no longer fits leaves the history."""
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
            self._tables = threading.Timer(_QUIET_SECONDS, self.write_tables)
            self._tables.start()


# The folder under review, and those of its results that are open.

_OPEN_AT_ONCE = 4


class OpenResult:
    def __init__(self, folder: Path, name: str, media: Path | None, scratch: Callable[[], Path]) -> None:
        """`scratch` gives the folder that takes the playable copy of a read-only result."""
        self.folder, self.name, self._scratch = folder, name, scratch
        self._media, self._converting = media, threading.Lock()
        self._played: tuple[object, Playback] | None = None
        self.session = EditSession(folder)
        self._analyses = lru_cache(1)(lambda revision: Analysis(folder))

    def timeline(self) -> Timeline:
        """The result as it is now."""
        return self.session.state().timeline

    def analysis(self) -> Analysis:
        """The result without its corrections."""
        return self._analyses(self.session.revision())

    def revision(self) -> str:
        """A key that changes with anything that the page shows. The logs only grow, so their sizes tell."""
        sizes = (str(path.stat().st_size) for path in sorted(self.folder.glob("*.jsonl")))
        guesses = (checksum(path.read_bytes()) for path in self.folder.glob(CAST))
        return "-".join([self.session.revision(), *sizes, *guesses])

    def playback(self) -> Playback:
        """What the page plays. The first call may have to convert the recording."""
        timeline = self.timeline()
        state = (timeline.media, timeline.edits.forgotten)
        with self._converting:
            known, played = self._played or (None, Playback())
            if known != state or not (played.file and played.file.is_file()):
                played = self._prepared(timeline)
                self._played = state, played
        if played.file and played.file.parent == self.folder and played.file.resolve().parent != self.folder:
            return Playback(warnings=(f"{played.file} is a link to another folder, and is not served.",))
        return played

    def _prepared(self, timeline: Timeline) -> Playback:
        in_place = os.access(self.folder, os.W_OK) or playable_copies(self.folder)
        try:
            played = playback.prepare_playback(
                timeline, self.folder if in_place else self._scratch(), self._media, None
            )
        except (MediaError, ResultError) as error:
            return Playback(warnings=(str(error),))
        except OSError as error:
            return Playback(warnings=(f"The recording could not be made playable: {error}",))
        if record.read_edits(self.folder).forgotten != timeline.edits.forgotten:
            playback.remove_copies(self.folder, keep=None)
            return Playback(warnings=("Someone was forgotten just now. Load the page again.",))
        return played


class Review:
    """The result or corpus under review. A single result's name is empty. `media` is where moved recordings are."""

    def __init__(self, root: Path, *, media: Path | None = None, model: LanguageModel | None = None) -> None:
        self.root, self.single, self.token = root.resolve(), results.is_result(root), secrets.token_urlsafe(24)
        if self.single:
            results.load_record(root)
        elif not results.find(root):
            what = why_no_results(root)
            raise ResultError(f"{root} {what}. Give a folder that `socialsig analyze` made, such as out or out/talk.")
        if media and not (media.is_dir() or (self.single and media.is_file())):
            what = "the recording, or a folder that holds it" if self.single else "the folder of the recordings"
            raise MediaError(f"--media takes {what}, which {media} is not.")
        self.answerer, self._media = Answerer(model), media
        self._known: dict[str, Path] = {}
        self._opened = lru_cache(_OPEN_AT_ONCE)(self._open)
        self._sessions: WeakSet[EditSession] = WeakSet()
        self._temporary: TemporaryDirectory[str] | None = None
        self._making_temporary = threading.Lock()

    def folders(self) -> dict[str, Path]:
        """The results by name, as they are now."""
        found = [] if self.single else results.find(self.root)
        self._known = {_legible(folder.relative_to(self.root).as_posix()): folder for folder in found}
        return {"": self.root} if self.single else self._known

    def open(self, name: str) -> OpenResult | None:
        """The result with this name, if there is one. A name is only ever looked up, never made into a path."""
        folder = self._known.get(name) or self.folders().get(name)
        is_there = folder and folder.resolve() == folder and results.is_result(folder)
        return self._opened(folder, name) if folder and is_there else None

    def has_recording(self, folder: Path, media: MediaFacts) -> bool:
        """Whether a result has something to play, as far as that can be told without converting it."""
        if self._media and self._media.is_file():
            return True
        if record.read_edits(folder).forgotten:
            return False
        moved = self._media.rglob(glob.escape(playback.file_name(media.path))) if self._media and media.path else ()
        return Path(media.path).is_file() or bool(playable_copies(folder)) or any(moved)

    def sample_opened_by(self, token: str) -> Sample | None:
        """The sample whose coders' link holds `token`."""
        return next(
            (each for each in self._linked() if secrets.compare_digest(each.token.encode(), token.encode())), None
        )

    @property
    def linked_port(self) -> int:
        """The port in the newest link that coders were given. 0 where there is none."""
        return next((sample.port for sample in reversed(self._linked())), 0)

    def _linked(self) -> list[Sample]:
        """The samples with an open link. A damaged list opens nothing, and the corpus page reports the damage."""
        with suppress(ResultError):
            return [sample for sample in read_samples(self.root) if sample.token]
        return []

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()
        for session in [*self._sessions]:
            session.write_tables()

    def served(self, name: str) -> Served:
        return Served(
            media=self.address("/media", name),
            page=self.address("/", name),
            check=f"{self.address('/study' if self.single else '/')}#checks",
            index="" if self.single else self.address(),
        )

    def _scratch(self) -> Path:
        """A private folder, which is deleted when the review ends."""
        with self._making_temporary:
            self._temporary = self._temporary or TemporaryDirectory(prefix="socialsig-", ignore_cleanup_errors=True)
            return Path(self._temporary.name)

    def _open(self, folder: Path, name: str) -> OpenResult:
        opened = OpenResult(folder, name, self._media, self._scratch)
        self._sessions.add(opened.session)
        return opened

    def address(self, path: str = "/", name: str = "") -> str:
        return f"{path}?{urlencode({'token': self.token} | ({'result': _legible(name)} if name else {}))}"


def _legible(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


# What a route is given, and how it answers.

_CODES = {400: "invalid", 401: "token", 403: "foreign", 404: "missing", 409: "conflict", 413: "large", 503: "unsaved"}
_HEADINGS = {401: "This link no longer works", 403: "This link does not open that", 404: "This is not here"}


async def _review(request: Request) -> Review:
    review: Review = request.app.state.review
    return review


Reviewed = Annotated[Review, Depends(_review)]


def opened(review: Reviewed, result: str = "") -> OpenResult:
    if found := review.open(result):
        return found
    if review.single and not result:
        raise HTTPException(404, f"{review.root} is no longer a result. Put it back, or review it where it is now.")
    raise HTTPException(
        404, f"{review.root} has no result {result!r}. It may have been removed or renamed. Choose one from the list."
    )


Opened = Annotated[OpenResult, Depends(opened)]


def parsed(kind: type) -> Any:
    """The dependency that gives a request's JSON body as `kind`."""

    async def read(request: Request) -> object:
        try:
            return msgspec.json.decode(await request.body(), type=kind)
        except (ValueError, RecursionError) as error:
            raise UsageError(f"The request cannot be read: {error}.") from error

    return Depends(read)


def json_response(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value, enc_hook=float), status, media_type="application/json")


def html_response(html: str, status: int = 200) -> Response:
    """A page as a response. Its security policy is sent as a header too, where it can also forbid framing."""
    stated = re.search(r'http-equiv="Content-Security-Policy" content="([^"]*)"', html)
    policy = stated[1].replace("&#39;", "'") if stated else "default-src 'none'"
    headers = {"Content-Security-Policy": f"{policy}; frame-ancestors 'none'"}
    return Response(html.encode(errors="replace"), status, media_type="text/html", headers=headers)


def refusal(request: HTTPConnection, status: int, message: str, *, way_out: str = "") -> Response:
    """A page for a person who opened the address, and JSON for a script. `way_out` is the corpus page's address."""
    # A path can hold bytes that are no text.
    readable = message.encode(errors="replace").decode()
    if "text/html" in request.headers.get("accept", ""):
        heading = _HEADINGS.get(status, "This page cannot be shown")
        return html_response(
            render("refusal.html", styles=("base",), title=heading, message=readable, way_out=way_out), status
        )
    return json_response({"error": readable, "code": _CODES.get(status, "failed")}, status)
