"""What is downloaded, and the model cache when things go wrong."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import huggingface_hub.constants
import pytest

from socialsig import models
from socialsig.errors import ModelError
from socialsig.extractors.face import appearance
from socialsig.extractors.words.engine import model_name

NEWEST, OLDER = "b" * 40, "a" * 40


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SOCIALSIG_CACHE", str(tmp_path))


def test_an_interrupted_conversion_is_done_again():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        models.built("model", interrupted)
    assert [path.name for path in models.built("model", lambda folder: (folder / "whole").touch()).iterdir()] == [
        "whole"
    ]


def test_several_who_start_at_once_convert_once():
    builds = []
    with ThreadPoolExecutor(6) as pool:
        folders = set(pool.map(lambda _: models.built("model", builds.append), range(6)))
    assert (len(folders), len(builds)) == (1, 1)


def test_a_failed_download_says_what_to_do(monkeypatch):
    def offline(*_, **__):
        raise ConnectionError("Name or service not known")

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(ModelError, match=r"openai/whisper-tiny .*service not known.*socialsig models --download"):
        models.fetch("whisper-tiny")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Stands in for the hub, and writes its `files` into a cache of the real layout. It keeps what was `asked` for."""
    hub = SimpleNamespace(files={}, asked=[])

    def about(repository):
        return SimpleNamespace(sha=NEWEST, siblings=[SimpleNamespace(rfilename=name) for name in hub.files])

    def download(repository, name, revision=None):
        hub.asked.append(name)
        path = tmp_path / "hub" / f"models--{repository.replace('/', '--')}" / "snapshots" / (revision or NEWEST) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(hub.files[name])
        return str(path)

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub, "model_info", about)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return hub


def test_every_listed_download_is_pinned():
    assert all(re.fullmatch("[0-9a-f]{40}", model.revision) for model in models.MODELS.values() if model.files)


def test_a_listed_model_comes_at_its_revision_with_its_subfolders(hub, monkeypatch):
    hub.files = {"onnx/model.onnx": "graph", "config.json": "{}"}
    model = models.Model(
        key="m", purpose="", source="a/m", megabytes=1, licence="MIT", files=tuple(hub.files), revision=OLDER
    )
    monkeypatch.setitem(models.MODELS, "m", model)
    assert models.cached(model) is None
    folder = models.fetch("m")
    assert (folder / "onnx" / "model.onnx").read_text() == "graph"
    assert models.cached(model) == folder and models.used("role", "m").version == OLDER
    assert hub.asked == list(hub.files)


@pytest.mark.parametrize(
    "weights",
    [
        {"model.safetensors": ""},
        {
            "model.safetensors.index.json": json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}),
            "1.safetensors": "",
            "2.safetensors": "",
        },
    ],
)
def test_second_copies_of_the_weights_are_not_fetched(hub, weights):
    copies = ["model.fp32-00001-of-00002.safetensors", "model.safetensors.index.fp32.json", "consolidated.safetensors"]
    hub.files = {"config.json": "{}", **weights, **dict.fromkeys(copies, "")}
    models.fetch("a/large")
    assert sorted(hub.asked) == sorted(["config.json", *weights])


def test_caches_moved_to_another_home_serve_an_unlisted_model_offline(hub, tmp_path, monkeypatch):
    hub.files = {"config.json": "{}", "model.safetensors": "weights"}
    models.fetch("a/unlisted")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", shutil.move(tmp_path / "hub", str(tmp_path / "new")))
    hub.files = {}
    assert (models.fetch("a/unlisted") / "model.safetensors").read_text() == "weights"


def test_turbo_is_a_size_of_whisper():
    assert model_name("turbo") == "openai/whisper-large-v3-turbo"


def test_a_failed_export_names_its_cause_and_is_not_cached(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise MemoryError('no room for the weights')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("SOCIALSIG_CACHE", str(tmp_path / "cache"))
    with pytest.raises(ModelError, match=r"dinov2-small could not be converted \(MemoryError: no room"):
        appearance.prepare()
    assert not list((tmp_path / "cache").glob("*/model.onnx"))
