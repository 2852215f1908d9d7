"""Private writes that a crash, a full disk or another writer cannot leave half done.

A new folder is filled beside its place and renamed. An existing one can hold the user's own files, so it stays: the
new files gather in a hidden folder inside it, whose renaming to `.pending` commits them all at once. Readers look
there first, and the next writer finishes moving them.

Results are private to their owner, but for those inside a folder that was set up for a group.
"""

import errno
import glob
import json
import logging
import os
import shutil
import stat
import time
import uuid
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock, Timeout

from socialsig.errors import ResultError

log = logging.getLogger(__name__)

_DEFAULT_ACL = "system.posix_acl_default"

LOCK = ".socialsig.lock"
_PENDING = ".pending"
_STAGED = "result"
_REMOVED = ".removed.json"
"""Among the pending files: the names of those that the commit deletes."""
_SILENT_WAIT_SECONDS = 5.0
_IN_USE_ON_WINDOWS = (5, 32)
"""ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION."""
_MOVE_PAUSES_SECONDS = (0.01, 0.05, 0.2, 0.5, 1.0, 2.0)
ABANDONED_SECONDS = 3600.0
"""The age at which a staged file is taken for a dead writer's, where no lock says so."""
_ADVICE = {
    errno.ENAMETOOLONG: "Choose a shorter name.",
    **dict.fromkeys((errno.ENOSPC, errno.EDQUOT), "Free some disk space."),
    **dict.fromkeys((errno.EACCES, errno.EPERM, errno.EROFS), "Check the permissions, and close it if it is open."),
}

Entry = TypeVar("Entry")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other threads and processes from writing in `folder`. It can be nested, and ends with its process."""
    lock = FileLock(folder.resolve() / LOCK, is_singleton=True)
    with ExitStack() as stack:
        with explained(folder):
            make_folder(folder)
            if not (folder / LOCK).exists():
                touch(folder / LOCK)
            try:
                stack.enter_context(lock.acquire(timeout=_SILENT_WAIT_SECONDS))
            except Timeout:
                log.info("Waiting for another program that is changing %s.", folder)
                stack.enter_context(lock.acquire())
        yield


def move(source: Path, target: Path) -> None:
    """Rename a file or folder in one step, over any file `target`.

    Windows refuses while a reader or a virus scanner has one of the files open, so it is asked again for some seconds.
    """
    for pause in _MOVE_PAUSES_SECONDS:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE_ON_WINDOWS:
                raise
            time.sleep(pause)
    source.replace(target)


def move_folder(folder: Path, target: Path) -> None:
    """Rename a folder at a time when no writer is at work in it."""
    with explained(target):
        make_folder(target.parent)
        try:
            with locked(folder):
                folder.replace(target)
        except PermissionError:
            # Windows renames no folder in which a file is open, as the lock is. That keeps other writers safe too.
            move(folder, target)


def write_atomic(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Replace one file, or leave it as it was."""
    path = Path(path)
    with explained(path), staging(path) as staged:
        remove_leftovers(path, older_than=ABANDONED_SECONDS)
        _write(staged, content.encode() if isinstance(content, str) else content)
        move(staged, path)


def create_folder(folder: Path, files: Mapping[str, bytes]) -> bool:
    """Make `folder` with all of `files`. False, with nothing done, where another writer made it first."""
    with explained(folder), staging(folder) as staged:
        try:
            for name, content in {LOCK: b"", **files}.items():
                _write(staged / name, content)
            move(staged, folder)
        except OSError:
            if not folder.is_dir():
                raise
            return False
    remove_leftovers(folder)
    return True


def update_folder(
    folder: Path,
    files: Mapping[str, bytes],
    removed: Collection[str] = (),
    when_staged: Callable[[], object] = lambda: None,
) -> None:
    """Put all of `files` in a locked `folder` and delete those `removed`, or do none of that.

    Files that would not change are not touched. `when_staged` is called once a full disk can no longer stop it.
    """
    recover(folder)
    with explained(folder), staging(folder / _STAGED) as staged:
        make_folder(staged)
        for name, content in files.items():
            if not ((folder / name).is_file() and (folder / name).read_bytes() == content):
                _write(staged / name, content)
        if removed:
            _write(staged / _REMOVED, json.dumps([*removed]).encode())
        when_staged()
        move(staged, folder / _PENDING)
    recover(folder)


def recover(folder: Path) -> None:
    """Finish what the last writer of a locked `folder` committed, and drop what it had only begun."""
    pending = folder / _PENDING
    with explained(folder):
        if (pending / _REMOVED).is_file():
            for path in (folder / name for name in json.loads((pending / _REMOVED).read_bytes())):
                if path.parent.resolve().is_relative_to(folder.resolve()):
                    path.unlink(missing_ok=True)
            (pending / _REMOVED).unlink()
        for path in sorted(path for path in pending.rglob("*") if path.is_file()):
            target = folder / path.relative_to(pending)
            make_folder(target.parent)
            move(path, target)
        _remove(pending)
        remove_leftovers(folder / _STAGED)


def read_committed(folder: Path, name: str) -> bytes:
    """The latest whole version of a folder's file."""
    try:
        return (folder / _PENDING / name).read_bytes()
    except FileNotFoundError:
        return (folder / name).read_bytes()


def is_committed(folder: Path, name: str) -> bool:
    return os.path.isfile(folder / _PENDING / name) or os.path.isfile(folder / name)  # noqa: PTH113 (never raises)


def is_unfinished(folder: Path) -> bool:
    """Whether a writer is at work in `folder`, or was killed there."""
    return (folder / _PENDING).exists() or any(_leftovers(folder / _STAGED))


def is_leftover(path: Path) -> bool:
    return path.match(_staged_name("*"))


def remove_leftovers(path: Path, *, older_than: float = 0.0) -> None:
    """Delete what killed writers of `path` left. It can hold data that has since been erased."""
    for leftover in _leftovers(path):
        with suppress(OSError):
            if not older_than or time.time() - leftover.stat().st_mtime > older_than:
                _remove(leftover)


@contextmanager
def explained(target: Path) -> Iterator[None]:
    """Turns the system's refusal to write `target` into an error with the way out."""
    try:
        yield
    except OSError as error:
        advice = _ADVICE.get(error.errno or 0, "Check the path and the disk.")
        raise ResultError(f"{target} could not be written: {error.strerror or error}. {advice}") from error


def make_folder(folder: Path) -> None:
    """Make `folder` and those above it that are missing."""
    if not folder.is_dir():
        make_folder(folder.parent)
        with suppress(FileExistsError):
            folder.mkdir(0o700)
            restrict(folder)
        if not folder.is_dir():
            raise NotADirectoryError(f"{folder} is a file")


def restrict(folder: Path) -> None:
    """Close a folder to everyone but its owner and, where it is shared, its group."""
    with suppress(OSError):  # It may be someone else's, or on a file system that has no permissions.
        folder.chmod(0o2770 if _is_shared(folder.parent) else 0o700)


def touch(path: Path) -> None:
    """Create an empty file for another library to write, unless it exists."""
    with open(path, "ab", opener=_private_opener):
        pass


def append_line(path: Path, entry: object) -> None:
    """Add one line of JSON to a file of a locked result. Bytes are taken as JSON already."""
    line = entry if isinstance(entry, bytes) else msgspec.json.encode(entry)
    with explained(path), open(path, "a+b", opener=_private_opener) as file:
        # A line that a crash left unfinished must not swallow this one.
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        file.write(line + b"\n" if file.read(1) in (b"", b"\n") else b"\n" + line + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_lines(path: Path, kind: type[Entry]) -> list[Entry]:
    """The entries of a file with one JSON object on each line, oldest first. A damaged line costs a warning."""
    entries = []
    lines = path.read_bytes().removeprefix(BOM_UTF8).splitlines() if path.is_file() else []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                entries.append(msgspec.json.decode(line, type=kind))
        except ValueError as error:
            log.warning("Line %d of %s is damaged and was left out (%s).", number, path, error)
    return entries


def _private_opener(path: str, flags: int) -> int:
    """An opener for `open`, by which a new file gets its permissions before anything is written to it."""
    is_new = not os.path.lexists(path)
    descriptor = os.open(path, flags, 0o600)
    if is_new and _is_shared(Path(path).parent):
        with suppress(OSError):
            Path(path).chmod(0o660)
    return descriptor


def _is_shared(folder: Path) -> bool:
    """Whether a folder passes a group on to new files: by its setgid bit, or by a default ACL."""
    if folder.stat().st_mode & stat.S_ISGID:
        return True
    with suppress(AttributeError, OSError):
        return _DEFAULT_ACL in os.listxattr(folder)
    return False


def _leftovers(path: Path) -> Iterator[Path]:
    return path.parent.glob(_staged_name(glob.escape(_shortened(path))))


def _staged_name(name: str, number: str = "[0-9a-f]" * 8) -> str:
    return f".{name}.{number}.partial"


def _shortened(path: Path) -> str:
    """The name to stage a file under. A name may take 255 bytes, so a long one is replaced by its hash."""
    name = os.fsencode(path.name)
    return path.name if len(name) <= 200 else uuid.uuid5(uuid.NAMESPACE_URL, name.hex()).hex


@contextmanager
def staging(beside: Path) -> Iterator[Path]:
    """A hidden name to write under. Whatever still has that name when the block ends is deleted."""
    staged = beside.with_name(_staged_name(_shortened(beside), uuid.uuid4().hex[:8]))
    try:
        yield staged
    finally:
        _remove(staged)


def _write(path: Path, content: bytes) -> None:
    make_folder(path.parent)
    with open(path, "wb", opener=_private_opener) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _remove(path: Path) -> None:
    """Delete all that can be deleted. Another writer may be deleting the same files, so no error stops it."""
    with suppress(OSError):
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
