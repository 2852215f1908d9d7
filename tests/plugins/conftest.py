import os
import sys

import pytest

from socialsig import plugins


@pytest.fixture
def use(monkeypatch):
    """Makes the packages in a folder the only plug-ins, here and in child processes. None uninstalls them."""
    path, inherited = list(sys.path), os.environ.get("PYTHONPATH", "")

    def use_folder(folder):
        folders = [str(folder)] if folder else []
        monkeypatch.setattr(sys, "path", [*folders, *path])
        monkeypatch.setenv("PYTHONPATH", os.pathsep.join([*folders, inherited]))
        plugins.load.cache_clear()
        plugins.used.cache_clear()

    yield use_folder
    use_folder(None)
