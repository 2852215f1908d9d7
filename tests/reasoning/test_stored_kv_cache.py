import pytest

import socialsig
from socialsig import privacy
from socialsig.llm import chat
from socialsig.llm.local import LocalModel
from socialsig.reasoning import Inquiry
from socialsig.reasoning.asking.stored_kv_cache import prefill_script
from socialsig.results.files import KV_CACHE, kv_caches
from tests.reasoning.scripted import london
from tests.small_model import NAME, int8_engine

pytestmark = pytest.mark.models


def test_the_latest_reading_is_kept_for_the_next_command_until_someone_is_forgotten(tmp_path, monkeypatch):
    engine = int8_engine()
    monkeypatch.setenv("SOCIALSIG_CACHE", str(tmp_path / "cache"))
    one, other = (socialsig.save(london(), tmp_path / name) for name in ("one", "other"))

    def stages(result):
        told, model = set(), LocalModel(NAME, engine)
        timeline = socialsig.load(result)
        Inquiry(timeline, cues=False, llm=model, result=result, progress=lambda stage, *_: told.add(stage)).prepare()
        return told

    assert stages(one) == {"reading the instructions", "reading the script"}
    assert stages(one) == set()
    assert stages(other) == {"reading the script"}
    assert [(result / KV_CACHE).exists() for result in (one, other)] == [False, True]
    privacy.forget(other, "Ben")
    assert not (other / KV_CACHE).exists()


def test_each_part_of_a_long_script_is_read_once_and_all_are_forgotten(tmp_path, monkeypatch):
    engine = int8_engine()
    monkeypatch.setenv("SOCIALSIG_CACHE", str(tmp_path / "cache"))
    one, other = (socialsig.save(london(), tmp_path / name) for name in ("one", "other"))
    parts = [chat("Answer briefly.", f"Ben: I live in {city}.") for city in ("Paris", "Rome", "Oslo")]

    def parts_read(result):
        read, model, timeline = set(), LocalModel(NAME, engine), socialsig.load(result)
        for part, messages in enumerate(parts):
            prefill_script(model, messages, lambda *_, part=part: read.add(part), result, timeline, part=part)
            asked = [*messages, {"role": "user", "content": "Where does Ben live?"}]
            assert model.choose(asked, ["Paris", "Rome", "Oslo"])[part] > 0.5
        return read

    assert parts_read(one) == {0, 1, 2}
    assert parts_read(one) == set()
    assert parts_read(other) == {0, 1, 2}
    assert [len(kv_caches(result)) for result in (one, other)] == [0, 3]
    privacy.forget(other, "Ben")
    assert not list(other.glob(".reading*"))
