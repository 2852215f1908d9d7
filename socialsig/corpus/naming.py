"""Gives each file a result folder that no other file has, in this run or from an earlier one."""

import hashlib
import logging
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

from socialsig.corpus.recognising import Shelf
from socialsig.results.gathered import GATHERED
from socialsig.results.salvage import media_of
from socialsig.textfiles import folded

log = logging.getLogger(__name__)

_LONGEST_NAME = 255
"""In bytes, on the usual file systems."""


def is_reserved(name: str) -> bool:
    return folded(name.partition("/")[0]) in GATHERED


def result_names(files: Mapping[Path, PurePosixPath], shelf: Shelf, taken: Iterable[str] = ()) -> dict[Path, str]:
    """A folder name for each file, given with its path below the input folder.

    A file keeps the result that it has, so that its edits stay with it when it is renamed or a namesake turns up.
    """
    used = {folded(name) for name in taken}
    choices = {file: _choices(file, relative) for file, relative in files.items()}
    names: dict[Path, str] = {}
    for file, name in shelf.owned(choices):
        if file not in names and folded(name) not in used:
            names[file] = name
            used.add(folded(name))

    waiting = {file: own for file, own in choices.items() if file not in names}
    stored = {name: media_of(shelf.output / name) for own in waiting.values() for name in own}
    wanted = Counter(name for own in waiting.values() for name in {folded(name) for name in own})
    # talk.mp4 beside talk/part2.mp4 would put one result inside another.
    used |= {folded(str(parent)) for relative in files.values() for parent in relative.parents}
    for file, own in waiting.items():
        free = (name for name in own if wanted[folded(name)] == 1 and folded(name) not in used and not stored[name])
        names[file] = next(free, own[-1])
        if other := stored[own[0]]:
            log.info(
                "%s holds the result of %s, so %s goes to %s.", shelf.output / own[0], other.path, file, names[file]
            )
    return {file: names[file] for file in files}


def _choices(file: Path, relative: PurePosixPath) -> list[str]:
    """Without the extension, with it, both again under more and more of the folders above, and last a unique one."""
    whole = Path(os.path.abspath(file))  # noqa: PTH100 (`resolve` would follow links)
    above = whole.parts[1 : -len(relative.parts)]
    stem = relative.parent / (relative.stem.rstrip(". ") or relative.name)
    names = [
        str(PurePosixPath(*above[len(above) - depth :], path))
        for depth in range(len(above) + 1)
        for path in (stem, relative)
    ]
    short = stem.name.encode(errors="replace")[: _LONGEST_NAME // 4].decode(errors="ignore")
    unique = stem.with_name(short) if len(_visible(stem.name).encode()) > _LONGEST_NAME - 9 else stem
    names.append(f"{unique}-{hashlib.sha256(os.fsencode(whole)).hexdigest()[:8]}")
    return [name for name in dict.fromkeys(map(_visible, names)) if not is_reserved(name)]


def _visible(name: str) -> str:
    """Hidden folders are not searched for results, and tables cannot hold bytes that are not text."""
    name = name.encode(errors="surrogateescape").decode(errors="replace")
    return "/".join(f"_{part[1:]}" if part.startswith(".") else part for part in name.split("/"))
