"""Stores a local model's KV cache on disk, so that the next command need not prefill the same prompt again."""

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
from socialsig.results.files import KV_CACHE, KV_CACHE_PART, kv_caches
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)

Progress = Callable[[str, float, float], object]


def prefill_instructions(model: LanguageModel, messages: Sequence[Message], progress: Progress) -> None:
    """Prefill instructions. They hold nothing of a recording, so their KV cache is stored beside the models."""
    task = f"{model.name} {messages[0]['content'][:40]}"
    path = _folder() / f"{zlib.crc32(task.encode()):08x}.safetensors"
    if (store := _prefill(model, messages, path, "reading the instructions", progress)) and (cache := store()):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(path, cache)
            path.chmod(0o644)  # A cache of models can be shared.
        except (OSError, ResultError) as error:
            log.warning("The model will have to read its instructions again next time. %s", error)


def prefill_script(
    model: LanguageModel,
    messages: Sequence[Message],
    progress: Progress,
    result: Path | None,
    since: Timeline,
    *,
    part: int = 0,
) -> None:
    """Prefill a script, or one `part` of a long one. Call it before each question about that part.

    The KV cache holds the script's words, so it is stored in `result`. It is large, so only the latest result keeps it.
    """
    name = KV_CACHE_PART.format(part) if part else KV_CACHE
    store = _prefill(model, messages, result and result / name, "reading the script", progress)
    if not (store and result and (cache := store())):
        return
    try:
        _make_latest(result)
        with changing(result, since=since):
            write_atomic(result / name, cache)
    except (OSError, ResultError) as error:
        log.warning("The model will have to read the script again next time. %s", error)


def _make_latest(result: Path) -> None:
    """Note that `result` holds KV caches, and delete those of the result that held them before."""
    note = _folder() / "latest.txt"
    with suppress(OSError):
        previous = Path(note.read_text(encoding="utf-8"))
        if previous == result.resolve():
            return
        for path in kv_caches(previous):
            path.unlink()
    note.parent.mkdir(parents=True, exist_ok=True)
    write_atomic(note, str(result.resolve()))


def _prefill(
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
