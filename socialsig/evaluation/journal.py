"""Keeps a model's replies on disk, so that an evaluation resumes where it stopped."""

import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from socialsig.errors import InputError
from socialsig.llm import CutOff, LanguageModel, Message, complete

_HEADING = b'{"socialsig_journal": 1}\n'


class Journaled:
    """A model that is asked nothing twice. Entries are found by the whole prompt, so a changed prompt is asked anew."""

    def __init__(self, model: LanguageModel, path: Path) -> None:
        self.name, self.context_tokens, self.small = model.name, model.context_tokens, model.small
        self.count = model.count
        self.reused = 0
        self._model, self._path = model, path
        self._identity = getattr(model, "identity", model.name)
        self._entries = _read(path)
        self._earlier = set(self._entries)

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        reply, finished = self._once(
            "stream", (messages, max_tokens), lambda: complete(self._model, messages, max_tokens=max_tokens)
        )
        yield reply
        if not finished:
            raise CutOff

    def choose(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        return self._once("choose", (messages, choices), lambda: self._model.choose(messages, choices))

    def _once(self, call: str, request: Any, ask: Callable[[], Any]) -> Any:
        key = hashlib.sha256(json.dumps([self._identity, call, request]).encode()).hexdigest()[:32]
        self.reused += key in self._earlier
        if key not in self._entries:
            self._entries[key] = ask()
            with self._path.open("a", encoding="utf-8") as file:
                # The line break comes first, to end a line that an interruption left unfinished.
                file.write("\n" + json.dumps([key, self._entries[key]]))
        return self._entries[key]


def _read(path: Path) -> dict[str, Any]:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or not path.stat().st_size:
        path.write_bytes(_HEADING)
    heading, *lines = path.read_bytes().splitlines()
    if heading != _HEADING.strip():
        raise InputError(f"{path} is not a journal of socialsig eval. Choose another name for --journal.")
    entries = {}
    for line in lines:
        with suppress(ValueError, TypeError):  # An unfinished line: its question is asked again.
            key, reply = json.loads(line)
            entries[key] = reply
    return entries
