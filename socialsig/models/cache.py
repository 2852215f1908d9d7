"""Downloads and conversions in the user's cache: safe to interrupt, and to start twice at once."""

import json
import logging
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from fnmatch import fnmatch
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path, PurePosixPath

from filelock import FileLock
from platformdirs import user_cache_path

from socialsig.errors import ModelError
from socialsig.models.table import MODELS, Model
from socialsig.timeline import ModelUsed

log = logging.getLogger(__name__)

_WEIGHTS, _SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
_COMMIT_DIGITS = 40
_LOADABLE = (
    "config.json",
    "*_config.json",
    "tokenizer*",
    "special_tokens_map.json",
    "added_tokens.json",
    "normalizer.json",
    "chat_template.*",
)
_SLOW_TOKENIZER = ("vocab.*", "merges.txt", "*.model", "*.tiktoken")


def cache_folder() -> Path:
    """Where converted models are kept. Downloads are in the Hugging Face cache, which HF_HOME moves."""
    return Path(os.environ.get("SOCIALSIG_CACHE") or user_cache_path("socialsig"))


def cached(model: Model) -> Path | None:
    """The folder of a fully downloaded model, found without the network."""
    return _snapshot(model.source, model.files, model.revision)


def fetch(name: str) -> Path:
    """The folder of a model given by its key in `MODELS`, its Hugging Face name or its path.

    The network is used only where the model is not in the cache yet.
    """
    model = _listed(name)
    if model:
        return cached(model) or _download_listed(model)
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    # Only the hub knows an unlisted model's files, so a marker records the commit of which all have arrived.
    marker = cache_folder() / "downloaded" / name.replace("/", "--")
    # Older markers hold a whole path, which ends in the commit.
    commit = marker.read_text(encoding="utf-8")[-_COMMIT_DIGITS:] if marker.is_file() else ""
    if commit and (folder := _snapshot(name, ["config.json"], commit)):
        return folder
    folder = _download_unlisted(name)
    marker.parent.mkdir(parents=True, exist_ok=True)
    marker.write_text(folder.name, encoding="utf-8")
    return folder


def built(name: str, build: Callable[[Path], None]) -> Path:
    """The cached folder `name`, which `build` fills the first time. Name the source's revision in `name`."""
    folder = cache_folder() / name
    if folder.is_dir():
        return folder
    staging = folder.with_name(f"{folder.name}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                log.info("Preparing %s. This happens once.", name)
                shutil.rmtree(staging, ignore_errors=True)
                staging.mkdir()
                build(staging)
                staging.rename(folder)
    except OSError as error:
        raise ModelError(
            f"{name} could not be written to {folder.parent}: {error}. Free some space or set SOCIALSIG_CACHE."
        ) from error
    return folder


def in_onnx(key: str, name: str, shape: Sequence[int]) -> Path:
    """The model `key` as an int8 ONNX file for inputs of `shape`, which is cached under `name`."""
    source, program = fetch(key), Path(__file__).with_name("to_onnx.py")

    def build(folder: Path) -> None:
        command = map(str, [sys.executable, "-P", program, key, source, folder, *shape])
        done = subprocess.run(list(command), capture_output=True, text=True, errors="replace")
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2] if done.returncode == 1 else f"status {done.returncode}"
            raise ModelError(f"{MODELS[key].source} could not be converted ({cause}). Check memory and disk space.")

    return built(f"{name}-{revision(source)}", build) / "model.onnx"


def revision(folder: Path) -> str:
    """The hub's commit, or for a folder of the user's a name that changes when its files do."""
    if folder.parent.name == "snapshots":
        return folder.name[:12]
    files = [(str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in folder.iterdir()]
    return sha256(repr(sorted(files)).encode()).hexdigest()[:12]


def used(role: str, name: str) -> ModelUsed:
    """The record of a model that a result keeps: its revision on the hub, or its package's version."""
    model = _listed(name)
    if model and not model.files:
        return ModelUsed(
            role=role, name=model.name or model.source, version=version(model.source), package=model.source
        )
    folder = fetch(name)
    commit = folder.name if folder.parent.name == "snapshots" else "local"
    return ModelUsed(role=role, name=model.source if model else name, version=commit)


def _listed(name: str) -> Model | None:
    return next((model for model in MODELS.values() if name in (model.key, model.source)), None)


def _snapshot(repository: str, files: Sequence[str], commit: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    paths = [try_to_load_from_cache(repository, name, revision=commit or None) for name in files]
    found = [path for path in paths if isinstance(path, str)]
    return _root(found[0], files[0]) if found and len(found) == len(paths) else None


def _root(path: str, name: str) -> Path:
    """The folder of a repository whose file `name`, perhaps in a subfolder, lies at `path`."""
    return Path(path).parents[len(PurePosixPath(name).parts) - 1]


def _download_listed(model: Model) -> Path:
    with _downloading(model.source, f" ({model.megabytes} MB)"):
        return _download(model.source, model.files, model.revision)


def _download_unlisted(repository: str) -> Path:
    """Only what transformers loads. Repositories often hold the same weights again, in float32 or another layout."""
    from huggingface_hub import model_info

    with _downloading(repository, ""):
        about = model_info(repository)
        listed, commit = [file.rfilename for file in about.siblings or ()], about.sha or ""
        if _WEIGHTS in listed:
            weights = [_WEIGHTS]
        elif _SHARD_INDEX in listed:
            index = _download(repository, [_SHARD_INDEX], commit) / _SHARD_INDEX
            weights = sorted(set(json.loads(index.read_bytes())["weight_map"].values()))
        else:
            raise ModelError(f"{repository} has no safetensors weights. Choose a model that has them.")
        wanted = _LOADABLE if "tokenizer.json" in listed else _LOADABLE + _SLOW_TOKENIZER
        small = [name for name in listed if "/" not in name and any(fnmatch(name, glob) for glob in wanted)]
        return _download(repository, [*small, *weights], commit)


def _download(repository: str, files: Sequence[str], commit: str) -> Path:
    from huggingface_hub import hf_hub_download

    # The client locks each file and moves it into place only when it is whole.
    paths = [hf_hub_download(repository, name, revision=commit or None) for name in files]
    return _root(paths[0], files[0])


@contextmanager
def _downloading(repository: str, size: str) -> Iterator[None]:
    log.info("Downloading %s%s. This happens once.", repository, size)
    try:
        yield
    except ModelError:
        raise
    except Exception as error:  # The client's errors have no common base.
        cause = str(error).strip().split("\n")[0].rstrip(".") or type(error).__name__
        raise ModelError(
            f"{repository} is not a folder or a cached model, and could not be downloaded ({cause}). "
            "Check the name, the connection and the disk space, then run again: finished files are kept. "
            "For an offline machine, run `socialsig models --download` on another one and copy its cache."
        ) from error
