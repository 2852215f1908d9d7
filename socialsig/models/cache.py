"""The user's cache of what is made from models: checked on use, safe to interrupt, and to start twice at once."""

import logging
import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
from filelock import FileLock
from platformdirs import user_cache_path

from socialsig.errors import ModelError

log = logging.getLogger(__name__)

_ALWAYS_READ_BYTES = 512 * 2**20
"""A larger file is read through only where its times have changed since it was last checked."""
_BLOCK_BYTES = 2**22


@dataclass(frozen=True)
class _Checksum:
    size: int
    crc32: int
    times: tuple[int, int]


def cache_folder() -> Path:
    """Where converted models are kept. Downloads are in the Hugging Face cache, which HF_HOME moves."""
    return Path(os.environ.get("SOCIALSIG_CACHE") or user_cache_path("socialsig"))


def built(name: str, build: Callable[[Path], None]) -> Path:
    """The cached folder `name`, which `build` fills the first time, and again if it is damaged.

    Name the source's revision in `name`.
    """
    folder = cache_folder() / name
    if is_intact(folder):
        return folder
    staging = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not is_intact(folder):
                if folder.is_dir():
                    log.warning("%s does not pass its check, so it is made again.", folder)
                else:
                    log.info("Preparing %s. This happens once.", name)
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir()
                build(staging)
                shutil.rmtree(folder, ignore_errors=True)
                sums = {
                    path.relative_to(staging).as_posix(): _checksum(path)
                    for path in staging.rglob("*")
                    if path.is_file()
                }
                _checksum_file(folder).write_bytes(msgspec.json.encode(sums))
                staging.rename(folder)
    except OSError as error:
        raise ModelError(
            f"{name} could not be written to {folder.parent}: {error}. Free some space or set SOCIALSIG_CACHE."
        ) from error
    return folder


def is_intact(folder: Path) -> bool:
    """Whether a folder that `built` made still holds what it was made with."""
    try:
        sums = msgspec.json.decode(_checksum_file(folder).read_bytes(), type=dict[str, _Checksum])
        now = {name: _checksum(folder / name, known) for name, known in sums.items()}
    except (OSError, ValueError):
        return False
    if not folder.is_dir() or any(replace(now[name], times=known.times) != known for name, known in sums.items()):
        return False
    if now != sums:
        with suppress(OSError):  # A cache can be read-only.
            (staged := folder / f".{os.getpid()}.json").write_bytes(msgspec.json.encode(now))
            staged.replace(_checksum_file(folder))
    return True


def _checksum_file(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.sums.json")


def _checksum(path: Path, known: _Checksum | None = None) -> _Checksum:
    status = path.stat()
    times = (status.st_mtime_ns, status.st_ctime_ns)
    if known and (known.size, known.times) == (status.st_size, times) and known.size > _ALWAYS_READ_BYTES:
        return known
    crc32 = 0
    with path.open("rb" if known else "r+b") as file:
        while block := file.read(_BLOCK_BYTES):
            crc32 = zlib.crc32(block, crc32)
        if not known:
            os.fsync(file.fileno())
    return _Checksum(status.st_size, crc32, times)
