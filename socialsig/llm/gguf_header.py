"""Reads what a GGUF file says of its model: https://github.com/ggml-org/ggml/blob/master/docs/gguf.md.

The `gguf` package makes an array of every string, and so takes seconds over a vocabulary.
"""

import mmap
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from socialsig.errors import ModelError

_MAGIC = b"GGUF"
_NUMBER_FORMATS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
_STRING_TYPE = 8
_ARRAY_TYPE = 9
_CONTROL_TOKEN = 3
_USER_DEFINED_TOKEN = 4


@dataclass(frozen=True, kw_only=True)
class Header:
    template: str
    trained_tokens: int
    """The longest context that the model was trained on."""
    control_strings: list[str]
    bos_token: str
    eos_token: str
    starts_with_bos: bool


def read_header(path: Path) -> Header:
    try:
        with path.open("rb") as file:
            if file.read(len(_MAGIC)) != _MAGIC:
                raise ModelError(f"{path} is not a GGUF file. Give a .gguf file, or a transformers model's folder.")
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                _, _, _, entries = _numbers(data, "4sIQQ")
                metadata = {_value(data, _STRING_TYPE): _value(data, *_numbers(data, "I")) for _ in range(entries)}
        if metadata.get("split.no"):
            raise ModelError(f"{path} is a later part of a model. Give the first part, with the others beside it.")
        if not metadata.get("tokenizer.chat_template"):
            raise ModelError(f"{path} has no chat template. Choose a chat or instruct model.")
        return _header(metadata)
    except OSError as error:
        raise ModelError(f"{path} could not be read: {error.strerror}. Check the path and permissions.") from error
    except (struct.error, LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ModelError(f"{path} is damaged: its header cannot be read. Download it again.") from error


def _header(metadata: dict[str, Any]) -> Header:
    tokens = metadata["tokenizer.ggml.tokens"]
    kinds = metadata.get("tokenizer.ggml.token_type", ())
    bos, eos = (metadata.get(f"tokenizer.ggml.{name}_token_id") for name in ("bos", "eos"))
    return Header(
        template=metadata["tokenizer.chat_template"],
        trained_tokens=int(metadata[f"{metadata['general.architecture']}.context_length"]),
        # Tokens that a model's makers added are tags such as <think>, but also runs of spaces.
        control_strings=[
            token
            for token, kind in zip(tokens, kinds, strict=False)
            if (kind == _CONTROL_TOKEN and token) or (kind == _USER_DEFINED_TOKEN and token.startswith(("<", "[")))
        ],
        bos_token="" if bos is None else tokens[bos],
        eos_token="" if eos is None else tokens[eos],
        starts_with_bos=metadata.get("tokenizer.ggml.add_bos_token", metadata["tokenizer.ggml.model"] == "llama"),
    )


def _value(data: mmap.mmap, kind: int) -> Any:
    if kind == _STRING_TYPE:
        return _bytes(data, *_numbers(data, "Q")).decode(errors="replace")
    if kind != _ARRAY_TYPE:
        return _numbers(data, _NUMBER_FORMATS[kind])[0]
    kind, length = _numbers(data, "IQ")
    if kind in _NUMBER_FORMATS:
        return _numbers(data, f"{length}{_NUMBER_FORMATS[kind]}")
    return [_value(data, kind) for _ in range(length)]


def _numbers(data: mmap.mmap, layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", _bytes(data, struct.calcsize(f"<{layout}")))


def _bytes(data: mmap.mmap, count: int) -> bytes:
    if count > len(data) - data.tell():
        raise ValueError("The file ends early.")
    return data.read(count)
