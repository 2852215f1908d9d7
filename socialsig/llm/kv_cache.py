"""One line of thought of a local model: the tokens that it has read, so that none is read twice."""

from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from socialsig.llm.protocol import Message

# Some templates state the date. With today's, a question could get another answer tomorrow.
TEMPLATE_OPTIONS = {"add_generation_prompt": True, "enable_thinking": False, "strftime_now": date(2025, 7, 1).strftime}
_STEP = 128  # Tokens between two reports of progress.


class Engine(Protocol):
    context_tokens: int
    small: bool

    @property
    def stop_tokens(self) -> Collection[int]: ...

    @property
    def control_strings(self) -> Collection[str]: ...

    def tokenizer_json(self) -> str: ...

    def render(self, messages: Sequence[Message]) -> str: ...

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def fork(self) -> "Engine":
        """The same weights with an empty cache."""

    def forward(self, tokens: Sequence[int], *, cached: int, outputs: int) -> NDArray[np.float32]:
        """Logits (outputs, vocabulary) after the last `outputs` tokens. The first `cached` are as in the last call."""


@runtime_checkable
class Remembers(Protocol):
    """An engine whose cache can be stored."""

    def memory(self, length: int) -> dict[str, NDArray[np.float16]]: ...

    def recall(self, memory: Mapping[str, NDArray[np.float16]], length: int) -> None: ...


class KvCache:
    def __init__(self, engine: Engine, identity: str) -> None:
        self._engine, self._identity = engine, np.frombuffer(identity.encode(), np.uint8)
        self._read: list[int] = []

    def logits(self, tokens: list[int], outputs: int = 1) -> NDArray[np.float32]:
        cached = min(self.known(tokens), len(tokens) - outputs)
        self._read = self._read[:cached]  # An interrupted pass leaves the rest of the cache unknown.
        logits = self._engine.forward(tokens, cached=cached, outputs=outputs)
        self._read = tokens
        return logits

    def known(self, tokens: Sequence[int]) -> int:
        """How many of the first tokens need no reading."""
        return _shared(self._read, tokens)

    def read(self, tokens: list[int], progress: Callable[[int, int], object]) -> None:
        first = self.known(tokens)
        for start in range(first, len(tokens), _STEP):
            progress(start - first, len(tokens) - first)
            self.logits(tokens[: start + _STEP])
        if first < len(tokens):
            progress(len(tokens) - first, len(tokens) - first)

    def stored(self) -> bytes | None:
        if not isinstance(self._engine, Remembers):
            return None
        memory = self._engine.memory(len(self._read))
        self._engine.recall(memory, len(self._read))  # Rounded as in the file, so that a later run answers the same.
        return save({"model": self._identity, "tokens": np.array(self._read, np.int32), **memory})

    def restore(self, stored: bytes, tokens: Sequence[int]) -> None:
        """Take from `stored` what it shares with `tokens`. A damaged one, or another model's, only saves no time."""
        try:
            arrays = load(stored)
        except SafetensorError:
            return
        if isinstance(self._engine, Remembers) and np.array_equal(arrays.get("model", ()), self._identity):
            length = _shared(arrays["tokens"].tolist(), tokens)
            if length > self.known(tokens):
                self._read = []
                self._engine.recall(arrays, length)
                self._read = list(tokens[:length])


def _shared(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))
