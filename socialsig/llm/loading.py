"""From a model's name to a model."""

import re
import shutil
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

from socialsig import models
from socialsig.errors import ModelError, UsageError
from socialsig.llm.protocol import LanguageModel
from socialsig.models.downloads import described, fetch_gguf

_LEAST_CONTEXT_TOKENS = 1024
_GGUF_ON_THE_HUB = re.compile(r"(\w[\w.-]*/[\w.-]+):([\w.-]+)")
_BUILT_IN = {key: models.MODELS[key].source for key in ("chat", "chat-small")}


def open_model(
    spec: str | LanguageModel | None = None, *, url: str | None = None, context_tokens: int | None = None
) -> LanguageModel:
    """The built-in model, `chat-small`, a GGUF file, a Hugging Face name or folder, `openai:MODEL`, `anthropic:MODEL`.

    `OWNER/NAME:QUANTISATION` is a GGUF file on Hugging Face. `url` is a server's address, and `context_tokens` is how
    much a server or a GGUF model reads. The last local model stays in memory for the next call.
    """
    if spec is not None and not isinstance(spec, str):
        return spec
    if context_tokens is not None and context_tokens < _LEAST_CONTEXT_TOKENS:
        raise UsageError(f"--llm-context must be at least {_LEAST_CONTEXT_TOKENS} tokens, not {context_tokens}.")
    spec = spec or "chat"
    maker, _, name = spec.partition(":")
    if maker not in ("openai", "anthropic"):
        is_gguf = _is_gguf(spec)
        if url or (context_tokens and not is_gguf):
            raise UsageError(
                "--llm-url describes a server, and --llm-context a server or a GGUF file. "
                "Name its model too: --llm openai:MODEL."
            )
        if is_gguf:
            return _local(spec, context_tokens)
        if name and len(maker) > 1 and not Path(spec).is_dir():  # One letter is a Windows drive.
            raise UsageError(f"{spec} is no model. For Ollama or another server, use openai:MODEL with --llm-url.")
        return _local(_BUILT_IN.get(spec, spec))
    if not name:
        raise UsageError(f"Name the model after the colon: {maker}:MODEL.")
    if url is not None and not _is_web_address(url):
        raise UsageError(f"--llm-url must look like http://HOST:PORT/v1, unlike {url!r}.")
    if maker == "openai":
        from socialsig.llm.openai_server import OpenAIServer

        return OpenAIServer(name, url=url, context_tokens=context_tokens)
    from socialsig.llm.anthropic_server import AnthropicServer

    return AnthropicServer(name, url=url, context_tokens=context_tokens)


def prepare_built_in(key: str) -> None:
    from socialsig.llm.int8_engine import in_int8

    (models.fetch if _has_gpu() else in_int8)(key)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _is_gguf(spec: str) -> bool:
    path = Path(spec).expanduser()
    if spec in _BUILT_IN or path.is_dir():
        return False
    return path.is_file() or path.suffix.lower() == ".gguf" or bool(_GGUF_ON_THE_HUB.fullmatch(spec))


def _gguf(name: str, context_tokens: int | None) -> LanguageModel:
    from socialsig.llm.gguf_model import GgufModel, require_llama_cpp

    require_llama_cpp()  # Before gigabytes are downloaded.
    path, on_the_hub = Path(name).expanduser(), _GGUF_ON_THE_HUB.fullmatch(name)
    if on_the_hub and not path.is_file():
        return GgufModel(name, fetch_gguf(on_the_hub[1], on_the_hub[2]), context_tokens=context_tokens)
    return GgufModel(path.name, path, context_tokens=context_tokens)


@lru_cache(maxsize=1)
def _local(name: str, context_tokens: int | None = None) -> LanguageModel:
    if _is_gguf(name):
        return _gguf(name, context_tokens)
    from socialsig.llm.local import LocalModel

    path = Path(name).expanduser()
    if not path.is_dir() and (path.is_absolute() or name.startswith(".")):
        raise ModelError(f"There is no such folder as {name}. Give a model's folder or its Hugging Face name.")
    folder = described(name)
    if not (folder / "config.json").is_file():
        raise ModelError(f"{name} has no config.json. Give the folder that holds a transformers chat model.")
    if name in _BUILT_IN.values() and not _has_gpu():
        from socialsig.llm.int8_engine import Int8Engine

        return LocalModel(name, Int8Engine(name), identity=f"{folder.name} int8")
    from socialsig.llm.torch_engine import TorchEngine

    folder = models.fetch(name)
    changed = max((file.stat().st_mtime_ns for file in folder.glob("*.safetensors")), default=0)
    return LocalModel(name, TorchEngine(folder, name), identity=f"{folder.resolve()} {changed}")


def _has_gpu() -> bool:
    if not shutil.which("nvidia-smi"):  # Spares most laptops the import of torch.
        return False
    import torch

    return torch.cuda.is_available()
