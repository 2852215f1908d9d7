"""A chat model on this machine: greedy decoding, decoding under a schema, and choice scoring."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from socialsig.errors import ModelError
from socialsig.llm.kv_cache import Engine, KvCache
from socialsig.llm.protocol import CutOff, Message, Schema

_GUESSED_TOKENS = 3  # A pass is bound by memory bandwidth, so a few more tokens cost little.
_MOST_CACHES = 4
_JSON_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class LocalModel:
    def __init__(self, name: str, engine: Engine, *, identity: str = "") -> None:
        self.identity = identity or name
        """Differs wherever the weights do, unlike the name of a folder."""
        self.name, self.context_tokens, self.small = name, engine.context_tokens, engine.small
        self._engine = engine
        self._caches: dict[str, KvCache] = {}
        self._control = re.compile("|".join(map(re.escape, engine.control_strings)) or "(?!)")

    def count(self, text: str) -> int:
        return len(self._engine.encode(text))

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        prompt = self._engine.encode(self._render(messages))
        self._require_room(len(prompt) + max_tokens)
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

    def choose(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        prompt = self._engine.encode(self._render(messages) + "Answer:")
        # The line break sets "sad" apart from "sad and angry".
        endings = [self._engine.encode(f" {self._defused(choice)}\n") for choice in choices]
        self._require_room(len(prompt) + max(map(len, endings)))
        return _branch(self._cache_for(messages), prompt, endings).tolist()

    def fill(self, messages: Sequence[Message], schema: Schema, *, max_tokens: int) -> str:
        """JSON that fits `schema`: no other token can be chosen, and those that it forces cost no pass of their own."""
        cache, prompt = self._cache_for(messages), self._engine.encode(self._render(messages))
        self._require_room(len(prompt) + max_tokens)
        grammar = LLMatcher.grammar_from_json_schema(schema, overrides=_JSON_LAYOUT)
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
        one, other = (self._render([*messages, {"role": "user", "content": text}]) for text in "12")
        end = next(index for index, letter in enumerate(one) if letter != other[index])
        cache, tokens = self._cache_for(messages), self._engine.encode(one[:end])
        self._require_room(len(tokens))
        if cache.known(tokens) < len(tokens) and (earlier := stored()):
            cache.restore(earlier, tokens)
        if cache.known(tokens) == len(tokens):
            return None
        cache.prefill(tokens, progress)
        return cache.stored

    @cached_property
    def _vocabulary(self) -> LLTokenizer:
        stops = sorted(token for token in self._engine.stop_tokens if token is not None)
        return LLTokenizer(self._engine.tokenizer_json(), eos_token=stops, slices=[])

    def _cache_for(self, messages: Sequence[Message]) -> KvCache:
        """The KV cache of this system prompt. The last few are kept, so that tasks can take turns."""
        task = messages[0]["content"] if len(messages) > 1 else ""
        known = self._caches.pop(task, None)
        self._caches[task] = known or KvCache(self._engine.fork(), self.identity)
        if len(self._caches) > _MOST_CACHES:
            del self._caches[next(iter(self._caches))]
        return self._caches[task]

    def _render(self, messages: Sequence[Message]) -> str:
        return self._engine.render([{**message, "content": self._defused(message["content"])} for message in messages])

    def _defused(self, text: str) -> str:
        """A transcript that spells out a control token must not be able to start a new message."""
        return self._control.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _require_room(self, tokens: int) -> None:
        if tokens > self.context_tokens:
            raise ModelError(
                f"This needs {tokens} tokens and {self.name} reads {self.context_tokens}. "
                "Shorten the question or the context, or choose a larger model with --llm."
            )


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


def _branch(cache: KvCache, prompt: list[int], endings: list[list[int]]) -> NDArray[np.float64]:
    """Probabilities of the endings, followed only as far as they differ: usually one pass serves them all."""
    firsts = sorted({ending[0] for ending in endings if ending})
    if len(endings) == 1 or not all(endings):
        return np.full(len(endings), 1 / len(endings))
    logits = cache.logits(prompt)[0, firsts].astype(float) if len(firsts) > 1 else np.zeros(1)
    shares = np.zeros(len(endings))
    for token, share in zip(firsts, np.exp(logits - np.logaddexp.reduce(logits)), strict=True):
        members = [index for index, ending in enumerate(endings) if ending[0] == token]
        shares[members] = share * _branch(cache, [*prompt, token], [endings[index][1:] for index in members])
    return shares


def _continuation(tokens: list[int]) -> list[int]:
    """What followed the last three tokens, or else the last two, when they last occurred."""
    for size in (3, 2):
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - 1] == tokens[-1] and tokens[end - size : end] == tokens[-size:]:
                return tokens[end : end + _GUESSED_TOKENS]
    return []
