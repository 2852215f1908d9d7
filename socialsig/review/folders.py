"""The folder under review, and those of its results that are open."""

import glob
import os
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from weakref import WeakSet

from socialsig import results
from socialsig.agreement.analysis import Analysis
from socialsig.agreement.samples import Sample, read_samples
from socialsig.errors import MediaError, ResultError
from socialsig.llm import LanguageModel
from socialsig.report import playback
from socialsig.report.playback import Playback
from socialsig.report.rendering import Served
from socialsig.results import record
from socialsig.results.folder import why_no_results
from socialsig.review.answerer import Answerer
from socialsig.review.desk import Desk
from socialsig.timeline import MediaFacts, Timeline

_OPEN_AT_ONCE = 4


class OpenResult:
    def __init__(self, folder: Path, name: str, media: Path | None, scratch: Callable[[], Path]) -> None:
        """`scratch` gives the folder that takes the playable copy of a read-only result."""
        self.folder, self.name, self._scratch = folder, name, scratch
        self._media, self._converting = media, threading.Lock()
        self._played: tuple[object, Playback] | None = None
        self.desk = Desk(folder)
        self._analyses = lru_cache(1)(lambda revision: Analysis(folder))

    def timeline(self) -> Timeline:
        """The result as it is now."""
        return self.desk.state().timeline

    def analysis(self) -> Analysis:
        """The same without its corrections."""
        return self._analyses(self.desk.revision())

    def revision(self) -> str:
        """Changes with anything that the page shows. The logs only grow, so their sizes tell."""
        sizes = (str(path.stat().st_size) for path in sorted(self.folder.glob("*.jsonl")))
        return "-".join([self.desk.revision(), *sizes])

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
        in_place = os.access(self.folder, os.W_OK) or playback.copies(self.folder)
        try:
            played = playback.prepare(timeline, self.folder if in_place else self._scratch(), self._media, None)
        except (MediaError, ResultError) as error:
            return Playback(warnings=(str(error),))
        except OSError as error:
            return Playback(warnings=(f"The recording could not be made playable: {error}",))
        if record.read_edits(self.folder).forgotten != timeline.edits.forgotten:
            playback.remove_copies(self.folder, keep=None)
            return Playback(warnings=("Someone was forgotten just now. Load the page again.",))
        return played


class Review:
    """One result, whose name is empty, or a corpus. `media` is where the recordings are, if they have moved."""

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
        self._desks: WeakSet[Desk] = WeakSet()
        self._temporary: TemporaryDirectory[str] | None = None
        self._making_temporary = threading.Lock()

    def folders(self) -> dict[str, Path]:
        """The results by name, as they are now."""
        found = [] if self.single else results.find(self.root)
        self._known = {_legible(folder.relative_to(self.root).as_posix()): folder for folder in found}
        return {"": self.root} if self.single else self._known

    def open(self, name: str) -> OpenResult | None:
        """A name is only ever looked up, never made into a path."""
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
        return Path(media.path).is_file() or bool(playback.copies(folder)) or any(moved)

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
        """A damaged list of samples opens nothing. The corpus page reports the damage."""
        with suppress(ResultError):
            return [sample for sample in read_samples(self.root) if sample.token]
        return []

    def close(self) -> None:
        if self._temporary:
            self._temporary.cleanup()
        for desk in [*self._desks]:
            desk.write_tables()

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
        self._desks.add(opened.desk)
        return opened

    def address(self, path: str = "/", name: str = "") -> str:
        return f"{path}?{urlencode({'token': self.token} | ({'result': _legible(name)} if name else {}))}"


def _legible(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")
