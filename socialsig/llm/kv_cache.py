"""A local model's KV cache, which spares it from processing the shared start of two prompts twice."""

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
_TOKENS_PER_REPORT = 128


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
class _StorableCache(Protocol):
    """An engine whose cache can be stored."""

    def export_cache(self, length: int) -> dict[str, NDArray[np.float16]]: ...

    def import_cache(self, arrays: Mapping[str, NDArray[np.float16]], length: int) -> None: ...


class KvCache:
    def __init__(self, engine: Engine, identity: str) -> None:
        self._engine, self._identity = engine, np.frombuffer(identity.encode(), np.uint8)
        self._tokens: list[int] = []

    def logits(self, tokens: list[int], outputs: int = 1) -> NDArray[np.float32]:
        cached = min(self.known(tokens), len(tokens) - outputs)
        self._tokens = self._tokens[:cached]  # An interrupted pass leaves the rest of the cache unknown.
        logits = self._engine.forward(tokens, cached=cached, outputs=outputs)
        self._tokens = tokens
        return logits

    def known(self, tokens: Sequence[int]) -> int:
        """How many of the first tokens are in the cache."""
        return _shared_length(self._tokens, tokens)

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
        return save({"model": self._identity, "tokens": np.array(self._tokens, np.int32), **arrays})

    def restore(self, stored: bytes, tokens: Sequence[int]) -> None:
        """Take from `stored` what it shares with `tokens`. A damaged file, or another model's, is ignored."""
        try:
            arrays = load(stored)
        except SafetensorError:
            return
        if isinstance(self._engine, _StorableCache) and np.array_equal(arrays.get("model", ()), self._identity):
            length = _shared_length(arrays["tokens"].tolist(), tokens)
            if length > self.known(tokens):
                self._tokens = []
                self._engine.import_cache(arrays, length)
                self._tokens = list(tokens[:length])


def _shared_length(one: Sequence[int], other: Sequence[int]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))
