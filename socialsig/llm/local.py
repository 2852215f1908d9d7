"""A chat model on this machine: greedy decoding and choice scoring, reusing whatever prefix was read last."""

import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from socialsig.errors import ModelError
from socialsig.llm.protocol import CutOff, Message

_GUESSED = 5  # A pass is bound by reading the weights, so a few more tokens cost little.


class Engine(Protocol):
    context_tokens: int
    small: bool

    @property
    def stop_tokens(self) -> Collection[int]: ...

    @property
    def control_strings(self) -> Collection[str]: ...

    def render(self, messages: Sequence[Message]) -> str: ...

    def encode(self, text: str) -> list[int]: ...

    def decode(self, tokens: Sequence[int]) -> str: ...

    def forward(self, tokens: Sequence[int], *, cached: int, outputs: int) -> NDArray[np.float32]:
        """Logits (outputs, vocabulary) after the last `outputs` tokens. The first `cached` are as in the last call."""


class LocalModel:
    def __init__(self, name: str, engine: Engine, *, identity: str = "") -> None:
        self.identity = identity or name
        """Differs wherever the weights do, unlike the name of a folder."""
        self.name, self.context_tokens, self.small = name, engine.context_tokens, engine.small
        self._engine = engine
        self._read: list[int] = []
        self._control = re.compile("|".join(map(re.escape, engine.control_strings)) or "(?!)")

    def count(self, text: str) -> int:
        return len(self._engine.encode(text))

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        prompt = self._engine.encode(self._render(messages))
        self._require_room(len(prompt) + max_tokens)
        reply: list[int] = []
        shown = 0
        for token in islice(self._greedy(prompt, max_tokens), max_tokens):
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
        return self._branch(prompt, endings).tolist()

    def _greedy(self, prompt: list[int], most: int) -> Iterator[int]:
        """The likeliest tokens. Answers copy from their evidence, so each pass also checks a guess at what follows."""
        tokens = list(prompt)
        while True:
            guess = _continuation(tokens)[: max(0, len(prompt) + most - len(tokens) - 1)]
            best = self._logits(tokens + guess, len(guess) + 1).argmax(axis=1).tolist()
            for token, guessed in zip(best, [*guess, None], strict=True):
                yield token
                tokens.append(token)
                if token != guessed:
                    break

    def _branch(self, prompt: list[int], endings: list[list[int]]) -> NDArray[np.float64]:
        """Probabilities of the endings, read only as far as they differ: usually one pass serves them all."""
        firsts = sorted({ending[0] for ending in endings if ending})
        if len(endings) == 1 or not all(endings):
            return np.full(len(endings), 1 / len(endings))
        logits = self._logits(prompt)[0, firsts].astype(float) if len(firsts) > 1 else np.zeros(1)
        shares = np.zeros(len(endings))
        for token, share in zip(firsts, np.exp(logits - np.logaddexp.reduce(logits)), strict=True):
            members = [index for index, ending in enumerate(endings) if ending[0] == token]
            shares[members] = share * self._branch([*prompt, token], [endings[index][1:] for index in members])
        return shares

    def _render(self, messages: Sequence[Message]) -> str:
        return self._engine.render([{**message, "content": self._defused(message["content"])} for message in messages])

    def _defused(self, text: str) -> str:
        """A transcript that spells out a control token must not be able to start a new message."""
        return self._control.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _logits(self, tokens: list[int], outputs: int = 1) -> NDArray[np.float32]:
        self._require_room(len(tokens))
        limit = min(len(self._read), len(tokens) - outputs)
        cached = next((index for index in range(limit) if self._read[index] != tokens[index]), limit)
        self._read = []  # An interrupted pass leaves the engine's cache unknown.
        logits = self._engine.forward(tokens, cached=cached, outputs=outputs)
        self._read = tokens
        return logits

    def _require_room(self, tokens: int) -> None:
        if tokens > self.context_tokens:
            raise ModelError(
                f"This needs {tokens} tokens and {self.name} reads {self.context_tokens}. "
                "Shorten the question or the context, or choose a larger model with --llm."
            )


def _continuation(tokens: list[int]) -> list[int]:
    """What followed the last three tokens, or else the last two, when they last occurred."""
    for size in (3, 2):
        for end in range(len(tokens) - 1, size - 1, -1):
            if tokens[end - 1] == tokens[-1] and tokens[end - size : end] == tokens[-size:]:
                return tokens[end : end + _GUESSED]
    return []
