"""Gives each recording its result folder: the one that it already has, or a name that no other has."""

import hashlib
import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from socialsig import results
from socialsig.errors import SocialsigError
from socialsig.media.opening import fingerprint
from socialsig.pipeline import planning
from socialsig.pipeline.carry_over import media_of
from socialsig.pipeline.planning import Conversation
from socialsig.results.gathered import GATHERED
from socialsig.results.record import read_edits
from socialsig.textfiles import folded
from socialsig.timeline import MediaFacts

log = logging.getLogger(__name__)

_MAX_NAME_BYTES = 255
"""The limit of the usual file systems."""


class Shelf:
    """The results in an output folder, by name. It finds a recording's result, whatever either is called now.

    The folder is searched, and media is hashed, only where that is needed.
    """

    def __init__(self, output: Path) -> None:
        self.output = output
        self._fingerprints: dict[Path, str] = {}

    def owned(self, choices: Mapping[Path, Sequence[str]]) -> Iterator[tuple[Path, str]]:
        """Files, each with a result that is its own, the surest first. `choices` are the names that each would get."""
        waiting = dict(choices)
        for file, names in choices.items():
            if name := next((name for name in names if self._is_untouched(file, name)), None):
                del waiting[file]
                yield file, name
        at_path = {file: self._by_path.get(os.path.realpath(file), []) for file in waiting}
        for file, names in at_path.items():
            if name := next((name for name in names if self._is_untouched(file, name)), None):
                del waiting[file]
                yield file, name
        alike = {file: self._by_content.get(frozenset([self._fingerprint(file)]), []) for file in waiting}
        alike = {file: [name for name in names if not self._media[name].parts] for file, names in alike.items()}
        yield from ((file, name) for file in waiting for name in alike[file] if name in at_path[file])
        yield from ((file, name) for file in waiting for name in alike[file] if name in choices[file])
        yield from ((file, name) for file in waiting for name in alike[file] if self._has_lost_its_file(name))
        yield from ((file, name) for file in waiting for name in at_path[file])

    def with_origins(self, conversations: Sequence[Conversation]) -> list[Conversation]:
        """The recordings, where each that has no result yet points to any that the same media has."""
        named = {conversation.name for conversation in conversations}
        return [
            conversation if results.is_result(self.output / conversation.name) else self._traced(conversation, named)
            for conversation in conversations
        ]

    def _traced(self, conversation: Conversation, named: set[str]) -> Conversation:
        if not self._media:
            return conversation
        given = {self._fingerprint(part.file, any_size=not conversation.is_plain) for part in conversation.parts}
        # A forgotten person's own files are no longer listed in their result.
        alike = [name for content, names in self._by_content.items() if content <= given for name in names]
        for name in alike:
            with suppress(SocialsigError, OSError):
                source = planning.source_of(conversation, self.output / name)
                if conversation.is_listed and name not in named and self._source(name) == source:
                    named.add(name)
                    return replace(conversation, former_name=name)
        return replace(conversation, twin=next(filter(self._has_forgotten, alike), ""))

    @cached_property
    def _media(self) -> dict[str, MediaFacts]:
        found = ((folder.relative_to(self.output).as_posix(), media_of(folder)) for folder in results.find(self.output))
        return {name: media for name, media in found if media}

    @cached_property
    def _by_path(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, media in self._media.items():
            if not media.parts:
                names[os.path.realpath(media.path)].append(name)
        return names

    @cached_property
    def _by_content(self) -> dict[frozenset[str], list[str]]:
        names = defaultdict(list)
        for name, media in self._media.items():
            if media.fingerprint:
                names[frozenset(part.fingerprint for part in media.parts or [media])].append(name)
        return names

    @cached_property
    def _sizes(self) -> set[int | None]:
        return {look[1] if (look := planning.last_look(self.output / name)) else None for name in self._media}

    def _fingerprint(self, file: Path, *, any_size: bool = False) -> str:
        """A file's fingerprint. Empty where it cannot be read, or its size already shows that it has no result."""
        with suppress(OSError):
            plausible = any_size or not self._sizes.isdisjoint({None, file.stat().st_size})
            if file not in self._fingerprints and plausible and file.is_file():
                self._fingerprints[file] = fingerprint(file)
        return self._fingerprints.get(file, "")

    def _is_untouched(self, file: Path, name: str) -> bool:
        try:
            if planning.last_look(self.output / name) != planning.look_of(file):
                return False
        except SocialsigError:
            return False
        media = media_of(self.output / name)
        return media is not None and not media.parts

    def _has_lost_its_file(self, name: str) -> bool:
        return self._fingerprint(Path(self._media[name].path)) != self._media[name].fingerprint

    def _source(self, name: str) -> str:
        return results.read_header(self.output / name).source

    def _has_forgotten(self, name: str) -> bool:
        try:
            return bool(read_edits(self.output / name).forgotten)
        except SocialsigError:
            return True  # It cannot be ruled out, and reading it again will say what is wrong.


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

    waiting = {file: options for file, options in choices.items() if file not in names}
    stored = {name: media_of(shelf.output / name) for options in waiting.values() for name in options}
    wanted = Counter(name for options in waiting.values() for name in {folded(name) for name in options})
    # talk.mp4 beside talk/part2.mp4 would put one result inside another.
    used |= {folded(str(parent)) for relative in files.values() for parent in relative.parents}
    for file, options in waiting.items():
        free = (name for name in options if wanted[folded(name)] == 1 and folded(name) not in used and not stored[name])
        names[file] = next(free, options[-1])
        if other := stored[options[0]]:
            log.info(
                "%s holds the result of %s, so %s goes to %s.", shelf.output / options[0], other.path, file, names[file]
            )
    return {file: names[file] for file in files}


def _choices(file: Path, relative: PurePosixPath) -> list[str]:
    """The names that a file's result could get, best first.

    They are its name without the extension and with it, both again under more and more of the folders above, and last
    a unique one.
    """
    whole = Path(os.path.abspath(file))  # noqa: PTH100 (`resolve` would follow links)
    above = whole.parts[1 : -len(relative.parts)]
    stem = relative.parent / (relative.stem.rstrip(". ") or relative.name)
    names = [
        str(PurePosixPath(*above[len(above) - depth :], path))
        for depth in range(len(above) + 1)
        for path in (stem, relative)
    ]
    short = stem.name.encode(errors="replace")[: _MAX_NAME_BYTES // 4].decode(errors="ignore")
    unique = stem.with_name(short) if len(_visible(stem.name).encode()) > _MAX_NAME_BYTES - 9 else stem
    names.append(f"{unique}-{hashlib.sha256(os.fsencode(whole)).hexdigest()[:8]}")
    return [name for name in dict.fromkeys(map(_visible, names)) if not is_reserved(name)]


def _visible(name: str) -> str:
    """The name without leading dots, as hidden folders are not searched, and without bytes that are not text."""
    name = name.encode(errors="surrogateescape").decode(errors="replace")
    return "/".join(f"_{part[1:]}" if part.startswith(".") else part for part in name.split("/"))
