"""Turns files, folders and manifests into the recordings of a run."""

import logging
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from socialsig import results
from socialsig.corpus.manifest import read_manifest
from socialsig.corpus.naming import result_names
from socialsig.corpus.recognising import Shelf
from socialsig.corpus.recordings import Conversation
from socialsig.errors import InputError, UsageError
from socialsig.media.opening import MEDIA_SUFFIXES
from socialsig.media.parts import Part
from socialsig.textfiles import folded

log = logging.getLogger(__name__)

# Excel saves "Unicode text" as .txt. Its own formats are listed so that the reader can say what to do with them.
_MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods"}
_SYSTEM_FOLDERS = {"__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir", "lost+found"}

OnFailure = Callable[[Path, InputError], object]


def _raise(path: Path, error: InputError) -> None:
    raise error


def is_manifest(path: Path) -> bool:
    return path.suffix.lower() in _MANIFEST_SUFFIXES and not path.is_dir()


def discover(
    inputs: Sequence[Path], output: Path, transcript: Path | None = None, *, on_failure: OnFailure = _raise
) -> list[Conversation]:
    """The recordings in `inputs`, each with a name of its own. A file that is given twice counts once.

    `on_failure` is told of a manifest or folder that cannot be read, unless that leaves nothing to do.
    """
    listed: list[Conversation] = []
    failures: list[tuple[Path, InputError]] = []
    for path in filter(is_manifest, inputs):
        try:
            listed += read_manifest(path)
        except InputError as error:
            failures.append((path, error))
    _check_distinct(listed)
    seen = {os.path.realpath(part.file) for conversation in listed for part in conversation.parts}
    files: dict[Path, PurePosixPath] = {}
    for path in inputs:
        if is_manifest(path):
            continue
        for file in _media_in(path, failures) if path.is_dir() else [path]:
            if os.path.realpath(file) not in seen:
                seen.add(os.path.realpath(file))
                files[file] = PurePosixPath(file.name if file == path else file.relative_to(path).as_posix())
    shelf = Shelf(output)
    names = result_names(files, shelf, taken=[conversation.name for conversation in listed])
    found = listed + [Conversation(name=name, parts=(Part(file),)) for file, name in names.items()]
    for failed in failures:
        (on_failure if found else _raise)(*failed)
    if not found:
        where = ", ".join(map(str, inputs)) or "the empty list of inputs"
        raise InputError(f"No recordings were found in {where}. Name a file itself if its extension is unusual.")
    if transcript and len(found) > 1:
        raise UsageError(
            f"One transcript cannot serve {len(found)} recordings. Use a manifest with a transcript column."
        )
    return shelf.with_origins([replace(found[0], transcript=transcript)] if transcript else found)


def _check_distinct(listed: Sequence[Conversation]) -> None:
    names = Counter(folded(conversation.name) for conversation in listed)
    for conversation in listed:
        name = PurePosixPath(folded(conversation.name))
        if names[str(name)] > 1 or any(str(parent) in names for parent in name.parents):
            raise InputError(f"The recording {conversation.name!r} would share a folder with another. Rename one.")


def _media_in(folder: Path, failures: list[tuple[Path, InputError]]) -> Iterator[Path]:
    if results.is_result(folder):
        raise UsageError(f"{folder} is a result, not a recording. Give the media file that it was made from.")

    def unreadable(error: OSError) -> None:
        message = f"{error.filename} cannot be listed: {error.strerror}. Check its permissions."
        failures.append((Path(error.filename), InputError(message)))

    visited: set[str] = set()
    skipped: Counter[str] = Counter()
    for parent, children, names in os.walk(folder, onerror=unreadable, followlinks=True):
        # Links can form a loop, and a result can hold the report's copy of its video.
        if os.path.realpath(parent) in visited or results.is_result(parent):
            children.clear()
            continue
        visited.add(os.path.realpath(parent))
        children[:] = sorted(name for name in children if name[0] != "." and name not in _SYSTEM_FOLDERS)
        for path in sorted(Path(parent, name) for name in names if name[0] != "."):
            if path.suffix.lower() in MEDIA_SUFFIXES:
                yield path
            else:
                skipped[path.suffix.lower() or "no extension"] += 1
    if skipped:
        kinds = ", ".join(f"{suffix} ({count})" for suffix, count in skipped.most_common(8))
        log.info("Skipped in %s, as not media: %s.", folder, kinds)
