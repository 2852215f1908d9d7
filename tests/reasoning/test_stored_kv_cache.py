import pytest

import socialsig
from socialsig import privacy
from socialsig.llm.local import LocalModel
from socialsig.reasoning import Inquiry
from socialsig.results.files import KV_CACHE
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
