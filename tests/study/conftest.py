import shutil

import pytest

from tests.study.calls import analyzed


@pytest.fixture(scope="session")
def calls(tmp_path_factory):
    """The results of `calls.MANIFEST`. Tests that change them take `copy`."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        return analyzed(tmp_path_factory.mktemp("calls"), monkeypatch)


@pytest.fixture
def copy(calls, tmp_path):
    return shutil.copytree(calls, tmp_path / "out")
