"""Keeps what a local model has read, so that the next command need not read it again."""

import logging
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from socialsig import models
from socialsig.errors import ResultError
from socialsig.llm import LanguageModel, Message
from socialsig.results import changing
from socialsig.results.atomic import write_atomic
from socialsig.results.files import KV_CACHE
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)

Progress = Callable[[str, float, float], object]


def read_instructions(model: LanguageModel, messages: Sequence[Message], progress: Progress) -> None:
    """Instructions hold nothing of a recording, so their reading lies in the cache of models."""
    task = f"{model.name} {messages[0]['content'][:40]}"
    path = _folder() / f"{zlib.crc32(task.encode()):08x}.safetensors"
    if (store := _read(model, messages, path, "reading the instructions", progress)) and (reading := store()):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(path, reading)
            path.chmod(0o644)  # A cache of models can be shared.
        except (OSError, ResultError) as error:
            log.warning("The model will have to read its instructions again next time. %s", error)


def read_script(
    model: LanguageModel, messages: Sequence[Message], progress: Progress, result: Path | None, since: Timeline
) -> None:
    """A script's reading holds its words, so it lies in the `result`. It is large, so only the latest one is kept."""
    store = _read(model, messages, result and result / KV_CACHE, "reading the script", progress)
    if not (store and result and (reading := store())):
        return
    latest = _folder() / "latest.txt"
    try:
        with suppress(OSError):
            Path(latest.read_text(encoding="utf-8"), KV_CACHE).unlink()
        latest.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(latest, str(result.resolve()))
        with changing(result, since=since):
            write_atomic(result / KV_CACHE, reading)
    except (OSError, ResultError) as error:
        log.warning("The model will have to read the script again next time. %s", error)


def _read(
    model: LanguageModel, messages: Sequence[Message], path: Path | None, stage: str, progress: Progress
) -> Callable[[], bytes | None] | None:
    def stored() -> bytes | None:
        with suppress(OSError):
            return path.read_bytes() if path else None
        return None

    read_ahead = getattr(model, "read_ahead", None)
    return read_ahead(messages, lambda done, total: progress(stage, done, total), stored) if read_ahead else None


def _folder() -> Path:
    return models.cache_folder() / "readings"
