"""The reference is current and whole, and the examples in the docstrings run."""

import doctest
import shutil
from importlib import import_module

import pytest

from lab.make import reference
from socialsig.llm import loading
from tests.small_model import small_model

PUBLIC = {(module, name): thing for module, things in reference.public().items() for name, thing in things.items()}
EXAMPLES = {key: thing for key, thing in PUBLIC.items() if thing.docstring and ">>>" in thing.docstring.value}


def test_the_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run python -m lab.make.reference"


def test_every_public_function_and_class_has_a_docstring():
    assert ("socialsig", "analyze") in PUBLIC and ("socialsig.live", "Session") in PUBLIC
    assert [key for key, thing in PUBLIC.items() if not thing.is_attribute and not thing.docstring] == []


@pytest.mark.parametrize("key", EXAMPLES, ids=".".join)
def test_example(key, tmp_path, monkeypatch):
    for folder in ("sample_media", "docs"):
        (tmp_path / folder).symlink_to(reference.ROOT / folder)
    shutil.copytree(reference.ROOT / "tests" / "stored" / "version2", tmp_path / "out" / "conversation")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(loading, "_local", lambda name: small_model())
    module = import_module(key[0])
    names = {name: getattr(module, name) for name in module.__all__}
    exec(reference.SETUP, names)
    example = doctest.DocTestParser().get_doctest(EXAMPLES[key].docstring.value, names, ".".join(key), None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
