"""Finds the result that a recording already has in an output folder, whatever either is called now."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from socialsig import results
from socialsig.corpus import staleness
from socialsig.corpus.recordings import Conversation
from socialsig.errors import SocialsigError
from socialsig.media.opening import fingerprint
from socialsig.results.record import read_edits
from socialsig.results.salvage import media_of
from socialsig.timeline import MediaFacts


class Shelf:
    """The results in an output folder, by name. It is searched, and media is hashed, only where that is needed."""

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
                source = staleness.source_of(conversation, self.output / name)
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
        return {look[1] if (look := staleness.last_look(self.output / name)) else None for name in self._media}

    def _fingerprint(self, file: Path, *, any_size: bool = False) -> str:
        """Empty for a file that cannot be read, or whose size already shows that it has no result."""
        with suppress(OSError):
            plausible = any_size or not self._sizes.isdisjoint({None, file.stat().st_size})
            if file not in self._fingerprints and plausible and file.is_file():
                self._fingerprints[file] = fingerprint(file)
        return self._fingerprints.get(file, "")

    def _is_untouched(self, file: Path, name: str) -> bool:
        try:
            if staleness.last_look(self.output / name) != staleness.look_of(file):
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
