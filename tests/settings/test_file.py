import re
from pathlib import Path

import pytest

from socialsig.errors import UsageError
from socialsig.settings import Settings
from socialsig.settings.file import read_settings, with_flags


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "lab.toml").write_bytes(text.encode(encoding))
    return read_settings(tmp_path / "lab.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_documented_example_is_read(tmp_path, encoding):
    page = (Path(__file__).parents[2] / "docs" / "guide" / "corpus.md").read_text(encoding="utf-8")
    settings = read(tmp_path, re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1].replace("\n", "\r\n"), encoding)
    assert settings.extraction.speakers == 2 and settings.turns.lapse == 3.0
    assert settings.expectations[0].needs == ("audio",)
    assert settings.pairs == Settings().pairs


def test_flags_overrule_the_file_only_where_they_are_given(tmp_path):
    written = read(tmp_path, "[extraction]\nwhisper = 'base'\nspeakers = 3\n[turns]\nlapse = 3")
    settings = with_flags(written, whisper="tiny", speakers=None, preset="phone")
    assert (settings.extraction.whisper, settings.extraction.speakers) == ("tiny", 3)
    assert (settings.turns.preset, settings.turns.lapse) == ("phone", 3.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[turns]\nlaps = 3", r"no setting 'laps' in \[turns\]. Did you mean 'lapse'\?"),
        ("[turns]\nTurn-Pause = 3", "Did you mean 'turn_pause'"),
        ("[turn]\nlapse = 3", "Did you mean 'turns'"),
        ("speakers = 2", r"Did you mean 'speakers' under \[extraction\]"),
        ("[turns]\nanswer_window = 2", r"'answer_window' under \[absences\]"),
        ("[turns]\nzzz = 2", "The choices are .*lapse"),
        ("[[expectations]]\nkind = 'x'\ntriger = 'y'", "Did you mean 'trigger'"),
        ("[[expectations]]\nkind = 'x'", "needs `trigger`"),
        ("[expectations]\nkind = 'x'", "double brackets"),
        ("[turns]\nlapse = 'long'", "turns.lapse: expected a number, got text"),
        ("[extraction]\nonly = 'speech'", "extraction.only: expected a list"),
        ("[turns]\nlapse = -1", "lapse must be 0 or more"),
        ("[turns]\nlapse = nan", "lapse must be 0 or more"),
        ("[turns]\nlapse = 2,5", "line 2.*decimal point"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "nested too deeply", id="lists"),
        pytest.param("a = " + "{a = " * 5000 + "1" + "}" * 5000, "nested too deeply", id="tables"),
        pytest.param("a" + ".a" * 5000 + " = 1", "nested too deeply", id="keys"),
        pytest.param("[turns]\nlapse = " + "9" * 5000, "not valid TOML", id="digits"),
    ],
)
def test_a_mistake_is_named_with_the_way_out(tmp_path, text, message):
    with pytest.raises(UsageError, match=f"lab.toml.*{message}"):
        read(tmp_path, text)
