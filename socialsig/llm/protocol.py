"""What socialsig needs from a language model."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypedDict

Schema = dict[str, Any]
"""A JSON schema."""
THOUGHT_OPENING = "<think>"
THOUGHT_CLOSING = "</think>"


class Message(TypedDict):
    """One turn of a chat."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Tool:
    """A function that a model may ask to have run."""

    name: str
    description: str
    parameters: Schema


@dataclass(frozen=True)
class ToolCall:
    name: str
    arguments: str
    """JSON as the model wrote it, which may be invalid."""
    id: str = ""
    thought: Any = None
    """The signed thought that led to the call, which some servers want back."""

    @property
    def fields(self) -> dict[str, Any] | None:
        """The arguments, or None where they are no JSON object."""
        try:
            fields = json.loads(self.arguments or "{}")
        except ValueError:
            return None
        return fields if isinstance(fields, dict) else None


@dataclass(frozen=True)
class Round:
    """A reply that called tools, and the result of each call."""

    text: str
    calls: Sequence[ToolCall]
    results: Sequence[str]


class NoToolCalls(Exception):
    """A server does not take tools."""


class LanguageModel(Protocol):
    """Pass any object with these members as `llm`."""

    name: str
    small: bool
    """True for a model that needs short prompts and cannot be trusted to say that it does not know."""

    @property
    def context_tokens(self) -> int:
        """How many tokens a prompt and its reply may have together."""

    def count(self, text: str) -> int:
        """The tokens in `text`, or an estimate that errs on the high side."""

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        """The reply, piece by piece. It raises `CutOff` after the last piece if `max_tokens` ended it."""

    def choose(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        """The probability of each choice as the answer to the last message. They sum to 1."""


class CutOff(Exception):
    """A reply reached its token limit before it was finished."""


def chat(system: str, user: str) -> list[Message]:
    """The messages for one request under a system prompt."""
    return [{"role": "system", "content": system}, {"role": "user", "content": user}]


def with_examples(system: str, examples: Mapping[str, str]) -> list[Message]:
    """A system prompt, and each request with its reply as a turn: a small model follows those better than prose."""
    messages: list[Message] = [{"role": "system", "content": system}]
    for request, reply in examples.items():
        messages += [{"role": "user", "content": request}, {"role": "assistant", "content": reply}]
    return messages


def complete(model: LanguageModel, messages: Sequence[Message], *, max_tokens: int) -> tuple[str, bool]:
    """The whole reply, and whether it was finished."""
    pieces: list[str] = []
    try:
        pieces.extend(model.stream(messages, max_tokens=max_tokens))
    except CutOff:
        return "".join(pieces).strip(), False
    return "".join(pieces).strip(), True


def filled(model: LanguageModel, messages: Sequence[Message], schema: Schema, *, max_tokens: int) -> str:
    """The JSON object in a reply, which the caller has to validate. Empty where there is none.

    A model with a `fill` method is held to `schema`. Any other has only the prompt to go by.
    """
    try:
        if fill := getattr(model, "fill", None):
            reply = fill(messages, schema, max_tokens=max_tokens)
        else:
            reply = "".join(model.stream(messages, max_tokens=max_tokens))
    except CutOff:
        return ""
    return reply[reply.find("{") : reply.rfind("}") + 1] if "{" in reply else ""


@dataclass
class Reply:
    """A server's reply so far, with a reasoning model's answer told from the thought before it.

    Where the server's template opens the thought, only the closing tag is ever sent.
    """

    in_thought: bool = False
    """Whether the model is known to begin inside a thought."""
    text: str = ""
    cut_off: bool = False
    shown: bool = False
    """Whether any of the text was passed on."""
    calls: list[ToolCall] = field(default_factory=list)
    _held: list[str] = field(default_factory=list)

    def add(self, piece: str | ToolCall) -> None:
        if isinstance(piece, ToolCall):
            self.calls.append(piece)
        elif piece := piece if self.text else piece.lstrip():
            self.text += piece
            self._held.append(piece)

    @property
    def has_thought(self) -> bool:
        return (
            self.text.startswith(THOUGHT_OPENING) or THOUGHT_CLOSING in self.text or (self.in_thought and self.cut_off)
        )

    @property
    def answer(self) -> str:
        return self.text.partition(THOUGHT_CLOSING)[2].lstrip() if self.has_thought else self.text

    def release(self) -> list[str]:
        """The pieces that were not passed on yet, unless the text holds thought or may be the start of its tag."""
        if self.has_thought or THOUGHT_OPENING.startswith(self.text):
            return []
        pieces, self._held, self.shown = self._held, [], True
        return pieces
