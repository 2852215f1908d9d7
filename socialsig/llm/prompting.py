"""What all local models share: from messages to tokens, and from the scores of tokens to probabilities of choices."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from datetime import date
from functools import partial
from typing import Any, NoReturn, Protocol

import numpy as np
from jinja2 import Template, TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from numpy.typing import NDArray

from socialsig.errors import ModelError
from socialsig.llm.protocol import THOUGHT_CLOSING, THOUGHT_OPENING, Message

# Some templates state the date. With today's, a question could get another answer tomorrow.
TEMPLATE_OPTIONS = {"add_generation_prompt": True, "enable_thinking": False, "strftime_now": date(2025, 7, 1).strftime}
SMALL_PARAMETERS = 4e9
KV_CACHES = 4
"""How many tasks, each with its own system prompt, can take turns without reading their prompts again."""
JSON_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}
"""llguidance's options for a reply under a schema."""

_ANSWER_OPENING = "Answer:"
_HARMONY_OPENING = "<|start|>assistant"
_HARMONY_ANSWER = "<|channel|>final<|message|>"


class ChatFormat(Protocol):
    """A model's chat template and tokenizer."""

    context_tokens: int
    small: bool

    @property
    def control_strings(self) -> Collection[str]: ...

    def render(self, messages: Sequence[Message]) -> str: ...

    def encode(self, text: str) -> list[int]: ...


def chat_template(text: str) -> Template:
    """A template that was written for transformers. It comes with a model, so it runs in a sandbox."""

    def refuse(reason: str) -> NoReturn:
        raise TemplateError(reason)

    # This tag of transformers' own marks text for training, and writes nothing.
    text = re.sub(r"(\{%-?\s*)generation(\s*-?%\})", r"\1if true\2", text)
    text = re.sub(r"(\{%-?\s*)endgeneration(\s*-?%\})", r"\1endif\2", text)
    sandbox = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    return sandbox.from_string(text, globals={"raise_exception": refuse})


class PromptedModel(ABC):
    def __init__(self, name: str, chat_format: ChatFormat, identity: str) -> None:
        self.identity = identity or name
        """Differs wherever the weights do, unlike the name of a folder."""
        self.name, self.context_tokens, self.small = name, chat_format.context_tokens, chat_format.small
        self._format = chat_format
        self._control = re.compile("|".join(map(re.escape, chat_format.control_strings)) or "(?!)")

    def count(self, text: str) -> int:
        return len(self._format.encode(self._defused(text)))

    def choose(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        encode = self._format.encode
        prompt = encode(self._render(messages) + _ANSWER_OPENING)
        # Some tokenizers put a space before any text, so a choice is encoded where it will stand.
        # The line break sets "sad" apart from "sad and angry".
        skipped = len(encode(_ANSWER_OPENING))
        endings = [encode(f"{_ANSWER_OPENING} {self._defused(choice)}\n")[skipped:] for choice in choices]
        self._require_room(len(prompt) + max(map(len, endings)))
        return _branch(partial(self._logits, messages), prompt, endings).tolist()

    @abstractmethod
    def _logits(self, messages: Sequence[Message], tokens: list[int], candidates: list[int]) -> NDArray[np.float64]:
        """The logit of each candidate for the token after `tokens`, which were made from `messages`."""

    def _prompt(self, messages: Sequence[Message], reply_tokens: int) -> list[int]:
        prompt = self._format.encode(self._render(messages))
        self._require_room(len(prompt) + reply_tokens)
        return prompt

    def _opening(self, messages: Sequence[Message]) -> list[int]:
        """The tokens with which every prompt starts that adds a user's message to `messages`."""
        one, other = (self._render([*messages, {"role": "user", "content": text}]) for text in "12")
        end = next(index for index, letter in enumerate(one) if letter != other[index])
        tokens = self._format.encode(one[:end])
        self._require_room(len(tokens))
        return tokens

    def _render(self, messages: Sequence[Message]) -> str:
        defused: list[Message] = [{**message, "content": self._defused(message["content"])} for message in messages]
        try:
            prompt = self._format.render(defused)
        except TemplateError:
            try:
                prompt = self._format.render(_alternating(defused))
            except TemplateError as error:
                raise ModelError(f"The chat template of {self.name} fails ({error}). Choose another model.") from error
        # Some templates open a thought whatever they are asked, and it would be taken for the reply.
        if prompt.rstrip().endswith(THOUGHT_OPENING):
            return f"{prompt}\n{THOUGHT_CLOSING}\n\n"
        return prompt + _HARMONY_ANSWER if prompt.endswith(_HARMONY_OPENING) else prompt

    def _defused(self, text: str) -> str:
        """A transcript that spells out a control token must not be able to start a new message."""
        return self._control.sub(lambda match: f"{match[0][0]} {match[0][1:]}", text)

    def _require_room(self, tokens: int) -> None:
        if tokens > self.context_tokens:
            raise ModelError(
                f"This needs {tokens} tokens and {self.name} reads {self.context_tokens}. "
                "Shorten the question or the context, or choose a larger model with --llm."
            )


def task_of(messages: Sequence[Message]) -> str:
    """The system prompt, by which a prompt finds its KV cache."""
    return messages[0]["content"] if messages[0]["role"] == "system" else ""


def _alternating(messages: Sequence[Message]) -> list[Message]:
    """The messages for a template that refuses a system prompt, or two messages of one role in a row."""
    joined: list[Message] = []
    for message in messages:
        turn: Message = {**message, "role": "user"} if message["role"] == "system" else {**message}
        if joined and joined[-1]["role"] == turn["role"]:
            joined[-1]["content"] += f"\n\n{turn['content']}"
        else:
            joined.append(turn)
    return joined


def _branch(
    logits_of: Callable[[list[int], list[int]], NDArray[np.float64]], prompt: list[int], endings: list[list[int]]
) -> NDArray[np.float64]:
    """Probabilities of the endings, followed only as far as they differ: usually one pass serves them all."""
    firsts = sorted({ending[0] for ending in endings if ending})
    if len(endings) == 1 or not all(endings):
        return np.full(len(endings), 1 / len(endings))
    logits = logits_of(prompt, firsts) if len(firsts) > 1 else np.zeros(1)
    shares = np.zeros(len(endings))
    for token, share in zip(firsts, np.exp(logits - np.logaddexp.reduce(logits)), strict=True):
        members = [index for index, ending in enumerate(endings) if ending[0] == token]
        shares[members] = share * _branch(logits_of, [*prompt, token], [endings[index][1:] for index in members])
    return shares
