"""People against their other recordings, and forgetting them in a whole corpus."""

import shutil

import pytest
from typer.testing import CliRunner

from socialsig import corpus, privacy, results, script
from socialsig.cli.app import app
from socialsig.errors import ResultError, UsageError
from socialsig.interaction import editing
from socialsig.interaction.measures.people import traits
from socialsig.study.variables import visits
from tests.recordings import contents, holds, rows
from tests.study.calls import analyzed

pytestmark = pytest.mark.slow


ANSWERS = {"a": (0.4, 3.0), "b": (0.42, 3.0), "c": (1.3, 0.5), "d": (0.4, 3.0)}
"""The seconds before each of Ana's answers, and its length."""
MANIFEST = """recording,file,person,channel,visit
c,c.wav,P2,1,10
c,c.wav,Ana,2,10
a,a.wav,P2,1,1
a,a.wav,Ana,2,1
b,b.wav,Cyrus,1,2
b,b.wav,ANA,2,2"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        return analyzed(tmp_path_factory.mktemp("visits"), monkeypatch, MANIFEST, ANSWERS.get).parent


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "study") / "out"


def told(folder, person):
    lines = (folder / "script.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line.startswith(f"{person} here")]


def test_the_script_says_what_is_unusual_and_what_changed_since_the_last_visit(original):
    out = original / "out"
    usual, change = told(out / "c", "Ana")
    assert usual.startswith(
        "Ana here, against their 2 other recordings: quieter, talks less (share of talk 20%, usually 60%); "
        "speaks faster (pace 8.0 syllables/s, usually 1.3 syllables/s); "
        "slower to respond (gap 1300 ms, usually 410 ms)"
    )
    assert "against their previous visit (visit: 2): quieter" in change and "gap 1300 ms, then 420 ms" in change
    assert "pitch" not in usual and "smil" not in usual, "Neither was observed."
    assert told(out / "b", "ANA")[1].endswith("(visit: 1): little change in share of talk, pace, gap.")
    assert len(told(out / "a", "Ana")) == 1 and "as usual in" in told(out / "a", "Ana")[0]
    assert not told(out / "b", "Cyrus") and "more talkative (share of talk 80%, then 40%)" in told(out / "c", "P2")[0]
    assert usual in script.header(results.load(out / "c"))


def test_memory_follows_new_recordings_and_the_users_names_and_a_rerun_changes_nothing(out, monkeypatch):
    more = MANIFEST + "\nd,d.wav,Dee,1,11\nd,d.wav,Ana,2,11"
    analyzed(out.parent, monkeypatch, more, ANSWERS.get)
    assert "their 3 other" in told(out / "a", "Ana")[0] and "(visit: 10): more talkative" in told(out / "d", "Ana")[1]
    before = contents(out)
    analyzed(out.parent, monkeypatch, more, ANSWERS.get)
    assert contents(out) == before
    results.edit(out / "d", lambda timeline: editing.rename(timeline, {"Ana": "Eve", "Dee": "Cyrus"}))
    assert not told(out / "d", "Eve")
    corpus.write_tables(out)
    assert "their 2 other" in told(out / "a", "Ana")[0] and told(out / "b", "Cyrus")


def test_forgetting_in_one_recording_takes_it_out_of_the_others_memory(out):
    privacy.forget(out / "c", "Ana")
    memory = results.load(out / "a").memory_of("Ana")
    assert (memory.recordings, memory.usual["median_offset_ms"].high) == (1, 420)
    assert "share of talk" not in "".join(told(out / "a", "P2") + told(out / "c", "P2"))
    assert not holds(out / "c", "Ana") and not holds(out / "c", '"ana"')


def test_forgetting_in_a_corpus_reaches_every_result_under_any_name_and_lasts(out, monkeypatch):
    results.edit(out / "a", lambda timeline: editing.rename(timeline, {"Ana": "Zoe"}))
    assert CliRunner().invoke(app, ["forget", str(out), "ana"]).exit_code == 0
    for _ in range(2):
        assert not any(holds(out, word) for word in ("Ana", '"ANA"', '"ana"', "Zoe", "old town"))
        assert [row["person"] for row in rows(out / "corpus_people.csv")] == ["P2", "Cyrus", "P2"]
        analyzed(out.parent, monkeypatch, MANIFEST.replace(",10", ",12"), ANSWERS.get)


def test_an_id_is_nobodys_name_and_a_damaged_result_is_not_passed_over(out):
    before = contents(out)
    for name, advice in (("P1", "give the one result"), ("Cyrs", "Did you mean Cyrus")):
        with pytest.raises(UsageError, match=advice):
            privacy.forget_everywhere(out, name)
    assert contents(out) == before
    (out / "a" / "observations" / "measured.json").write_text("{")
    with pytest.raises(ResultError, match=r"P2 may be left in 1 of the results.*measured.json"):
        privacy.forget_everywhere(out, "P2")
    assert [person.name for person in results.load(out / "c").people] == ["Ana"]


@pytest.mark.parametrize(
    ("column", "cells", "order", "wording"),
    [
        ("session", ["V10", "v2", "V1"], "zyx", "their previous visit (session: V1)"),
        ("date", ["2024-10-01", "2023-12-31", "2024-2-01"], "yzx", "their previous visit (date: 2023-12-31)"),
        ("time", ["Follow-up", "post", "pre"], "zyx", "their previous visit (time: pre)"),
        ("date", ["03/04/2024", "01/05/2024", "02/03/2024"], "yxz", "their visit listed before (date: 01/05/2024)"),
        ("task", ["3", "2", "1"], "yxz", "their recording listed before (y)"),
    ],
)
def test_visits_are_ordered_by_their_column_or_else_as_listed(column, cells, order, wording):
    found = visits({name: {column: cell} for name, cell in zip("xyz", cells, strict=True)}, ["y", "x", "z"])
    assert ("".join(name for _, (name,) in found), found[0][0]) == (order, wording)


def test_recordings_of_one_visit_are_one_occasion():
    designs = {"x": {"visit": "1"}, "y": {"visit": "2"}, "z": {"visit": "1"}}
    assert [names for _, names in visits(designs, "xyz")] == [["x", "z"], ["y"]]
    assert visits({"x": {"visit": "1"}, "z": {"visit": "1"}}, "xz") == []


def test_a_trait_needs_evidence():
    row = {"talk_share": "0.01", "heard_s": "60", "pitch_hz": "210", "talk_s": "0.6", "words": "2", "turns": "1"}
    row |= {"articulation_rate": "4", "median_offset_ms": "90", "smile_share": "", "seen_s": "60"}
    assert traits(row) == {"talk_share": 0.01}
