"""A chat model in a GGUF file, run by llama.cpp on the processor or a GPU."""

import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from jinja2 import TemplateError
from llguidance import LLMatcher
from numpy.typing import NDArray

from socialsig import models
from socialsig.errors import ModelError
from socialsig.llm import prompting
from socialsig.llm.gguf_header import read_header
from socialsig.llm.kv_cache import packed, shared_length, unpacked
from socialsig.llm.llama_process import LlamaProcess, Refused
from socialsig.llm.protocol import THOUGHT_OPENING, CutOff, Message, Schema

_DEFAULT_CONTEXT_TOKENS = 16384  # llama.cpp takes the KV cache's memory at once: for most models, over 100 kB a token.
_OTHER_TASKS_TOKENS = 4096  # Room for the other tasks' instructions beside one prompt that fills the context.
_STATE_FILE = "slot.bin"
_CANDIDATE_BIAS = 1000.0
_LETTER_BIAS = _CANDIDATE_BIAS + 45  # Far enough ahead to be picked, and near enough for the others not to round to 0.
_LEAST_PROBABILITY = 1e-45
_GREEDY = {"samplers": ["top_k"], "top_k": 1}


class GgufFormat:
    """The file's chat template and tokenizer, and the process that holds its weights."""

    def __init__(self, path: Path, context_tokens: int | None) -> None:
        self._header = header = read_header(path)
        self.control_strings = header.control_strings
        self.context_tokens = min(context_tokens or _DEFAULT_CONTEXT_TOKENS, header.trained_tokens)
        try:
            self._template = prompting.chat_template(header.template)
        except TemplateError as error:
            raise ModelError(f"The chat template of {path} cannot be read ({error}). Choose another file.") from error
        self.server = LlamaProcess(
            path,
            cache_tokens=self.context_tokens + _OTHER_TASKS_TOKENS,
            slots=prompting.KV_CACHES,
            threads=models.threads(),
        )
        self.small: bool = self.server.request("/v1/models")["data"][0]["meta"]["n_params"] < prompting.SMALL_PARAMETERS

    def render(self, messages: Sequence[Message]) -> str:
        bos, eos = self._header.bos_token, self._header.eos_token
        try:
            prompt = self._template.render(
                messages=messages, bos_token=bos, eos_token=eos, **prompting.TEMPLATE_OPTIONS
            )
        except (TypeError, ValueError, LookupError, ArithmeticError) as error:
            raise TemplateError(str(error)) from error
        return bos + prompt.removeprefix(bos) if self._header.starts_with_bos else prompt

    def encode(self, text: str) -> list[int]:
        return self.server.request("/tokenize", {"content": text})["tokens"]


@dataclass
class _Slot:
    """One of llama.cpp's KV caches."""

    number: int
    tokens: list[int] = field(default_factory=list)
    """The last prompt that it read."""


class GgufModel(prompting.PromptedModel):
    def __init__(self, name: str, path: Path, *, context_tokens: int | None = None) -> None:
        chat_format = GgufFormat(path, context_tokens)
        status = path.stat()
        identity = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} xllamacpp {version('xllamacpp')}"
        super().__init__(name, chat_format, identity)
        self._server = chat_format.server
        self._slots: dict[str, _Slot] = {}
        thought = chat_format.encode(THOUGHT_OPENING)[-1:] if THOUGHT_OPENING in chat_format.control_strings else []
        self._no_thought = {"logit_bias": [[token, False] for token in thought]}

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        return self._written(messages, max_tokens, self._no_thought)

    def fill(self, messages: Sequence[Message], schema: Schema, *, max_tokens: int) -> str:
        """JSON that fits `schema`: no other token can be chosen."""
        schema = schema | {"x-guidance": prompting.JSON_LAYOUT}
        # llama.cpp also uses llguidance, but writes freely under a schema that llguidance rejects.
        if fault := LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(schema)):
            raise ModelError(f"{self.name} cannot be held to this schema ({fault}).")
        return "".join(self._written(messages, max_tokens, {"json_schema": schema}))

    def read_ahead(
        self, messages: Sequence[Message], progress: Callable[[int, int], object], stored: Callable[[], bytes | None]
    ) -> Callable[[], bytes | None] | None:
        """As `LocalModel.read_ahead`."""
        slot, tokens = self._slot_for(messages), self._opening(messages)
        if shared_length(slot.tokens, tokens) < len(tokens) and (earlier := stored()):
            self._restore(slot, earlier, tokens)
        if shared_length(slot.tokens, tokens) == len(tokens):
            return None
        for event in self._complete(slot, tokens, {"n_predict": 1, "return_progress": True, **_GREEDY}):
            if done := event.get("prompt_progress"):
                progress(done["processed"] - done["cache"], done["total"] - done["cache"])
        return lambda: self._stored(slot)

    def _written(self, messages: Sequence[Message], max_tokens: int, options: dict[str, Any]) -> Iterator[str]:
        prompt = self._prompt(messages, max_tokens)
        for event in self._complete(self._slot_for(messages), prompt, {"n_predict": max_tokens, **_GREEDY, **options}):
            if event["content"]:
                yield event["content"]
            if event.get("stop_type") == "limit":
                raise CutOff

    def _logits(self, messages: Sequence[Message], tokens: list[int], candidates: list[int]) -> NDArray[np.float64]:
        # The server tells only of the likeliest tokens. The same bias puts all candidates first, in their own ratios.
        # It tells nothing after half a character, so it is made to pick a whole letter.
        letter = next(token for text in ascii_lowercase if (token := self._format.encode(text)[-1]) not in candidates)
        options = {
            "n_predict": 1,
            "logit_bias": [[letter, _LETTER_BIAS], *([token, _CANDIDATE_BIAS] for token in candidates)],
            "samplers": ["top_k"],
            "top_k": len(candidates) + 1,
            "n_probs": len(candidates) + 1,
            "post_sampling_probs": True,
        }
        events = list(self._complete(self._slot_for(messages), tokens, options))
        steps = [step for event in events for step in event.get("completion_probabilities", ())]
        shares = {entry["id"]: entry["prob"] for entry in steps[0]["top_probs"]}
        return np.log([shares.get(token, _LEAST_PROBABILITY) for token in candidates])

    def _complete(self, slot: _Slot, tokens: list[int], options: dict[str, Any]) -> Iterator[dict[str, Any]]:
        slot.tokens = tokens[: shared_length(slot.tokens, tokens)]  # A request may be stopped while it is read.
        request = {"prompt": tokens, "id_slot": slot.number, "cache_prompt": True, **options}
        for event in self._server.events("/completion", request):
            if "prompt_progress" not in event:
                slot.tokens = tokens
            yield event

    def _slot_for(self, messages: Sequence[Message]) -> _Slot:
        """The KV cache of this system prompt. A new task takes over the one that has gone unused the longest."""
        task = prompting.task_of(messages)
        if task in self._slots:
            slot = self._slots.pop(task)
        elif len(self._slots) < prompting.KV_CACHES:
            slot = _Slot(len(self._slots))
        else:
            slot = self._slots.pop(next(iter(self._slots)))
        self._slots[task] = slot
        return slot

    def _stored(self, slot: _Slot) -> bytes | None:
        file = self._server.folder / _STATE_FILE
        try:
            self._server.request(f"/slots/{slot.number}?action=save", {"filename": _STATE_FILE})
            state = np.fromfile(file, np.uint8)
        except (Refused, OSError):  # The temporary folder is full.
            return None
        finally:
            file.unlink(missing_ok=True)
        return packed(self.identity, slot.tokens, {"state": state, "crc32": np.array([zlib.crc32(state.data)])})

    def _restore(self, slot: _Slot, stored: bytes, tokens: list[int]) -> None:
        """Take `stored` if it shares more with `tokens` than the slot does. llama.cpp trusts it, so it is checked."""
        read, arrays = unpacked(self.identity, stored)
        if shared_length(read, tokens) <= shared_length(slot.tokens, tokens):
            return
        if zlib.crc32(arrays["state"].data) != arrays["crc32"][0]:
            return
        file, slot.tokens = self._server.folder / _STATE_FILE, []
        try:
            arrays["state"].tofile(file)
            self._server.request(f"/slots/{slot.number}?action=restore", {"filename": _STATE_FILE})
            slot.tokens = read
        except (Refused, OSError):  # The other slots or the temporary folder leave no room, so it is read again.
            pass
        finally:
            file.unlink(missing_ok=True)


def require_llama_cpp() -> None:
    way_out = "serve the file with Ollama or llama-server, and use --llm openai:MODEL with --llm-url."
    if sys.platform == "win32":
        raise ModelError(f"On Windows, socialsig has no private channel to llama.cpp. Instead, {way_out}")
    if not find_spec("xllamacpp"):
        raise ModelError(f"A GGUF file needs `pip install --no-binary xllamacpp xllamacpp` here. Or {way_out}")
