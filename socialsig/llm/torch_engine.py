"""Runs any Hugging Face chat model through transformers, on a GPU where there is one."""

import copy
import inspect
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from transformers import AutoModelForCausalLM, AutoTokenizer
from transformers.utils import logging as transformers_logging

from socialsig import models
from socialsig.errors import ModelError
from socialsig.llm.prompting import SMALL_PARAMETERS, TEMPLATE_OPTIONS
from socialsig.llm.protocol import Message
from socialsig.models.hardware import room_on_gpu


class TorchEngine:
    def __init__(self, folder: Path, name: str, *, dtype: str | None = None) -> None:
        transformers_logging.disable_progress_bar()
        torch.set_num_threads(models.threads())
        self._name = name
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        try:
            # Left unsaid, transformers asks at the terminal whether to run the folder's code.
            self._tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
            if not self._tokenizer.chat_template:
                raise ModelError(f"{name} has no chat template. Choose a chat or instruct model.")
            model = AutoModelForCausalLM.from_pretrained(
                folder, dtype=dtype or self._dtype(folder), trust_remote_code=False
            )
        except (OSError, ValueError, SafetensorError) as error:
            cause = str(error).strip().split("\n")[0].rstrip(".")
            if "trust_remote_code" in str(error):
                cause = "it needs code of its own, which is never run"
            raise ModelError(f"{name} could not be loaded as a chat model ({cause}). Choose another.") from error
        with room_on_gpu(name):
            self._model = model.to(self._device)
        stops = self._model.generation_config.eos_token_id
        self.stop_tokens = {self._tokenizer.eos_token_id, *(stops if isinstance(stops, list) else [stops])}
        self.context_tokens: int = getattr(self._model.config.get_text_config(), "max_position_embeddings", 2048)
        self.control_strings = [
            token.content for token in self._tokenizer.added_tokens_decoder.values() if token.special
        ]
        self.small: bool = self._model.num_parameters() < SMALL_PARAMETERS
        self._cache: Any = None
        # transformers renamed this argument within version 5.
        self._cache_name = (
            "cache" if "cache" in inspect.signature(self._model.forward).parameters else "past_key_values"
        )

    def tokenizer_json(self) -> str:
        return self._tokenizer.backend_tokenizer.to_str()

    def render(self, messages: Sequence[Message]) -> str:
        return self._tokenizer.apply_chat_template(list(messages), tokenize=False, **TEMPLATE_OPTIONS)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False, verbose=False)

    def decode(self, tokens: Sequence[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True)

    def fork(self) -> "TorchEngine":
        fork = copy.copy(self)
        fork._cache = None
        return fork

    def forward(self, tokens: Sequence[int], *, cached: int, outputs: int) -> NDArray[np.float32]:
        cached = self._rewind(cached)
        with room_on_gpu(self._name), torch.inference_mode():
            new = torch.tensor([tokens[cached:]], device=self._device)
            cache, self._cache = self._cache, None  # An interrupted pass leaves its layers uneven.
            result = self._model(new, use_cache=True, logits_to_keep=outputs, **{self._cache_name: cache})
        self._cache = getattr(result, self._cache_name, None)
        return result.logits[0, -outputs:].float().cpu().numpy()

    def _rewind(self, length: int) -> int:
        """Shorten the cache to `length` tokens, or drop it where it cannot go back. Returns what is left."""
        if self._cache is not None and length:
            surplus = self._cache.get_seq_length() - length
            if not surplus:
                return length
            if all(type(layer).__name__ == "DynamicLayer" for layer in self._cache.layers):
                self._cache.crop(-surplus)
                return length
        self._cache = None
        return 0

    def _dtype(self, folder: Path) -> Any:
        """Most CPUs emulate 16-bit arithmetic, several times slower, so use 32 bits wherever they fit."""
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        growth = 1 if config.get("dtype", config.get("torch_dtype")) == "float32" else 2
        needed = growth * sum(file.stat().st_size for file in folder.glob("*.safetensors"))
        fits = needed < 0.7 * psutil.virtual_memory().available
        return torch.float32 if self._device == "cpu" and fits else "auto"
