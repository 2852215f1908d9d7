"""A chat model whose engine gives logits: greedy decoding, and decoding under a schema."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from socialsig.errors import ModelError
from socialsig.llm.kv_cache import Engine, KvCache
from socialsig.llm.prompting import JSON_LAYOUT, KV_CACHES, PromptedModel, task_of
from socialsig.llm.protocol import CutOff, Message, Schema
from socialsig.models.hardware import release_memory

_GUESSED_TOKENS = 3  # A pass is bound by memory bandwidth, so a few more tokens cost little.


class LocalModel(PromptedModel):
    def __init__(self, name: str, engine: Engine, *, identity: str = "") -> None:
        super().__init__(name, engine, identity)
        self._engine = engine
        self._caches: dict[str, KvCache] = {}

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        prompt = self._prompt(messages, max_tokens)
        reply: list[int] = []
        shown = 0
        for token in islice(_greedy(self._cache_for(messages), prompt, max_tokens), max_tokens):
            if token in self._engine.stop_tokens:
                return
            reply.append(token)
            text = self._engine.decode(reply)
            if not text.endswith("\ufffd"):  # A character can span several tokens.
                yield text[shown:]
                shown = len(text)
        raise CutOff

    def fill(self, messages: Sequence[Message], schema: Schema, *, max_tokens: int) -> str:
        """JSON that fits `schema`: no other token can be chosen, and those that it forces cost no pass of their own."""
        cache, prompt = self._cache_for(messages), self._prompt(messages, max_tokens)
        grammar = LLMatcher.grammar_from_json_schema(schema, overrides=JSON_LAYOUT)
        matcher, reply = LLMatcher(self._vocabulary, grammar, log_level=0), list[int]()
        while not matcher.is_stopped():
            if len(reply) >= max_tokens:
                raise CutOff
            if not (tokens := matcher.compute_ff_tokens()):
                allowed = np.flatnonzero(np.frombuffer(matcher.compute_logit_bias(), np.uint8))
                tokens = [int(allowed[cache.logits(prompt + reply)[0, allowed].argmax()])]
            matcher.consume_tokens(tokens)
            reply += tokens
        if matcher.is_error():
            raise ModelError(f"{self.name} cannot be held to a schema ({matcher.get_error()}). Choose another model.")
        return self._engine.decode(reply)

    def read_ahead(
        self, messages: Sequence[Message], progress: Callable[[int, int], object], stored: Callable[[], bytes | None]
    ) -> Callable[[], bytes | None] | None:
        """Fill the KV cache with the start of later prompts, or restore it from what was `stored`.

        If any tokens had to be processed, this returns a function that gives the cache's bytes for storing.
        """
        cache, tokens = self._cache_for(messages), self._opening(messages)
        if cache.known(tokens) < len(tokens) and (earlier := stored()):
            cache.restore(earlier, tokens)
        if cache.known(tokens) == len(tokens):
            return None
        cache.prefill(tokens, progress)
        return cache.stored

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        stops = sorted(token for token in self._engine.stop_tokens if token is not None)
        vocabulary = LLTokenizer(self._engine.tokenizer_json(), eos_token=stops, slices=[])
        release_memory()  # Parsing takes several times the memory of the result.
        return vocabulary

    def _cache_for(self, messages: Sequence[Message]) -> KvCache:
        """The KV cache of this system prompt. The last few are kept, so that tasks can take turns."""
        task = task_of(messages)
        known = self._caches.pop(task, None)
        self._caches[task] = known or KvCache(self._engine.fork(), self.identity)
        if len(self._caches) > KV_CACHES:
            del self._caches[next(iter(self._caches))]
        return self._caches[task]

    def _logits(self, messages: Sequence[Message], tokens: list[int], candidates: list[int]) -> NDArray[np.float64]:
        return self._cache_for(messages).logits(tokens)[0, candidates].astype(float)


def _greedy(cache: KvCache, prompt: list[int], most: int) -> Iterator[int]:
    """The likeliest tokens. Answers copy from their evidence, so each pass also checks a guess at what follows."""
    tokens = list(prompt)
    while True:
        guess = _continuation(tokens)[: max(0, len(prompt) + most - len(tokens) - 1)]
        best = cache.logits(tokens + guess, len(guess) + 1).argmax(axis=1).tolist()
        for token, guessed in zip(best, [*guess, None], strict=True):
            yield token
            tokens.append(token)
            if token != guessed:
                break


def _continuation(tokens: list[int]) -> list[int]:
    """What followed the last three tokens, or else the last two, when they last occurred."""
    for size in (3, 2):
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - 1] == tokens[-1] and tokens[end - size : end] == tokens[-size:]:
                return tokens[end : end + _GUESSED_TOKENS]
    return []
