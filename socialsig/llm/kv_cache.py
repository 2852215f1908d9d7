"""A local model's KV cache, which spares it from processing the shared start of two prompts twice."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load, save

from socialsig.llm.prompting import ChatFormat

_TOKENS_PER_REPORT = 128


class Engine(ChatFormat, Protocol):
    @property
    def stop_tokens(self) -> Collection[int]: ...

    def tokenizer_json(self) -> str: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def fork(self) -> "Engine":
        """The same weights with an empty cache."""

    def forward(self, tokens: Sequence[int], *, cached: int, outputs: int) -> NDArray[np.float32]:
        """Logits (outputs, vocabulary) after the last `outputs` tokens. The first `cached` are as in the last call."""


@runtime_checkable
class _StorableCache(Protocol):
    """An engine whose cache can be stored."""

    def export_cache(self, length: int) -> dict[str, NDArray[np.float16]]: ...

    def import_cache(self, arrays: Mapping[str, NDArray[np.float16]], length: int) -> None: ...


class KvCache:
    def __init__(self, engine: Engine, identity: str) -> None:
        self._engine, self._identity = engine, identity
        self._tokens: list[int] = []

    def logits(self, tokens: list[int], outputs: int = 1) -> NDArray[np.float32]:
        cached = min(self.known(tokens), len(tokens) - outputs)
        self._tokens = self._tokens[:cached]  # An interrupted pass leaves the rest of the cache unknown.
        logits = self._engine.forward(tokens, cached=cached, outputs=outputs)
        self._tokens = tokens
        return logits

    def known(self, tokens: Sequence[int]) -> int:
        """How many of the first tokens are in the cache."""
        return shared_length(self._tokens, tokens)

    def prefill(self, tokens: list[int], progress: Callable[[int, int], object]) -> None:
        first = self.known(tokens)
        for start in range(first, len(tokens), _TOKENS_PER_REPORT):
            progress(start - first, len(tokens) - first)
            self.logits(tokens[: start + _TOKENS_PER_REPORT])
        if first < len(tokens):
            progress(len(tokens) - first, len(tokens) - first)

    def stored(self) -> bytes | None:
        if not isinstance(self._engine, _StorableCache):
            return None
        arrays = self._engine.export_cache(len(self._tokens))
        # Rounded as in the file, so that a later run answers the same.
        self._engine.import_cache(arrays, len(self._tokens))
        return packed(self._identity, self._tokens, arrays)

    def restore(self, stored: bytes, tokens: Sequence[int]) -> None:
        """Take from `stored` what it shares with `tokens`. A damaged file, or another model's, is ignored."""
        read, arrays = unpacked(self._identity, stored)
        length = shared_length(read, tokens)
        if isinstance(self._engine, _StorableCache) and length > self.known(tokens):
            self._tokens = []
            self._engine.import_cache(arrays, length)
            self._tokens = read[:length]


def packed(identity: str, tokens: list[int], arrays: Mapping[str, NDArray[Any]]) -> bytes:
    """A KV cache as a safetensors file, with the tokens that it stands for and the identity of its model."""
    return save(
        {"model": np.frombuffer(os.fsencode(identity), np.uint8), "tokens": np.array(tokens, np.int32), **arrays}
    )


def unpacked(identity: str, stored: bytes) -> tuple[list[int], dict[str, NDArray[Any]]]:
    """The tokens and arrays of a `packed` file. There are none in a damaged file, or in another model's."""
    with suppress(SafetensorError, KeyError):
        arrays = load(stored)
        if arrays["model"].tobytes() == os.fsencode(identity):
            return arrays["tokens"].tolist(), arrays
    return [], {}


def shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))
