import numpy as np
import pytest

from socialsig import corpus
from socialsig.media import read_audio
from socialsig.pipeline import extraction
from tests.corpus.lab import SAMPLE, Extractor, wav


@pytest.fixture(scope="session")
def talk():
    """The sample conversation's sound: mono at 16 kHz."""
    return read_audio(SAMPLE)[0]


@pytest.fixture
def extractor(monkeypatch):
    monkeypatch.setattr(extraction, "extract", Extractor())
    return extraction.extract


@pytest.fixture
def recording(tmp_path):
    """A file for the stand-in extractor, which does not read it."""
    return wav(tmp_path / "in" / "talk.wav", np.zeros(1600))


@pytest.fixture
def result(extractor, recording, tmp_path):
    """The result of `recording` with every stream, in the corpus `out`."""
    assert [outcome.status for outcome in corpus.analyze(recording.parent, tmp_path / "out")] == ["analyzed"]
    return tmp_path / "out" / "talk"
