"""Measures by the design, from results whose true values are known."""

from dataclasses import replace

import pytest
from scipy import stats
from typer.testing import CliRunner

from socialsig import corpus, privacy, results
from socialsig.cli.app import app
from socialsig.errors import ResultError, UsageError
from socialsig.interaction import derive, editing
from socialsig.settings import Settings, TurnRules
from socialsig.study.variables import natural
from tests.recordings import holds, rows

pytestmark = pytest.mark.slow


def test_groups_have_a_point_for_each_recording_and_unmeasured_ones_stay_empty(calls):
    found = corpus.compare(calls, "latency_ms", by=["role", "Call type"])
    table = found.table.set_index(["role", "call_type"])
    assert table.loc[("caller", "money"), ["recordings", "n", "mean", "median"]].tolist() == [3, 18, 1100, 1000]
    expected = stats.t.interval(0.95, 3, 450, stats.sem([300, 400, 500, 600]))
    assert table.loc[("caller", "=service"), ["low", "high"]].tolist() == pytest.approx(expected)
    assert table.loc["agent", "recordings"].tolist() == [0, 0] and table.loc["agent", "mean"].isna().all()
    assert found.points.iloc[0].tolist() == ["caller", "=service", "s1", "+caller s1", 300, 6]
    (difference,) = found.differences.itertuples(index=False)
    assert difference[:7] == ("call_type", "=service", "money", "caller", 7, 0, -650)
    welch = stats.ttest_ind([300, 400, 500, 600], [900, 1000, 1400], equal_var=False).confidence_interval()
    assert (difference.low, difference.high) == pytest.approx(welch)


def test_people_of_one_recording_are_compared_within_it(calls):
    (difference,) = corpus.compare(calls, "talk_share", by="role").differences.itertuples()
    assert (difference.paired, difference.difference) == (7, pytest.approx(0.4 - 0.6))
    one = corpus.compare(calls, "questions_per_min", by="recording,role").groups["m2", "agent"]["m2"]
    assert one == pytest.approx(6 * 60 / results.load(calls / "m2").media.duration, abs=0.01)


def test_what_is_left_out_or_unlike_is_said_and_corrections_count_at_once(copy):
    def estimated(timeline):
        words = tuple(replace(word, estimated=True) for word in timeline.observations.words)
        speech = tuple(replace(each, source="imported") for each in timeline.observations.speech)
        return derive(replace(timeline.observations, words=words, speech=speech), timeline.edits, timeline.settings)

    results.edit(copy / "s1", estimated)
    results.save(results.load(copy / "s2", Settings(turns=TurnRules(lapse=3))), copy / "s2")
    results.edit(copy / "s3", lambda timeline: editing.rename(timeline, {"+caller s3": "+CALLER s4"}))
    (copy / "m1" / "observations" / "measured.json").write_text("{")
    found = corpus.compare(copy, "latency_ms", by="person")
    assert found.groups["+CALLER s4",] == {"s3": 500, "s4": 600} and found.groups["+caller s1",] == {}
    said = " ".join(found.notes)
    for phrase in ("1 of 6 recordings: s1", "6 of the responses", "damaged: m1", "turns.lapse"):
        assert phrase in said


def test_every_listed_measure_can_be_compared_and_a_slip_gets_a_suggestion(calls, tmp_path):
    listed = corpus.measures(calls).set_index("measure")
    assert listed.loc[["latency_ms", "talk_share", "smile_share"], "recordings"].tolist() == [7, 7, 0]
    assert listed["meaning"].str.len().min() > 3
    for measure in listed.index[::6]:
        assert corpus.compare(calls, measure).table["recordings"].sum() == listed.loc[measure, "recordings"]
    assert corpus.design_table(calls).iloc[1].tolist() == ["m1", "+caller m1", "caller", "money"]
    with pytest.raises(UsageError, match="Did you mean latency_ms"):
        corpus.compare(calls, "latency", by="role")
    with pytest.raises(UsageError, match=r"no column 'rol'.*role, call_type, person, recording"):
        corpus.compare(calls, "latency_ms", by="rol")
    with pytest.raises(ResultError, match="holds no socialsig results"):
        corpus.compare(tmp_path, "latency_ms")


def test_the_command_saves_tables_and_a_figure_which_go_when_someone_is_forgotten(copy):
    assert "latency_ms " in CliRunner().invoke(app, ["compare", str(copy)]).stdout
    done = CliRunner().invoke(app, ["compare", str(copy), "latency_ms", "--by", "call_type", "--save"])
    assert done.exit_code == 0 and "1100" in done.stdout
    assert [row["call_type"] for row in rows(copy / "latency_ms-by-call_type.csv")] == ["'=service", "money"]
    assert (copy / "latency_ms-by-call_type.pdf").read_bytes().startswith(b"%PDF")
    (copy / "latency_ms-by-call_type.csv").write_text("My own notes")
    privacy.forget(copy / "m1", "+caller m1")
    assert not holds(copy, "caller m1") and [path.suffix for path in copy.glob("latency*")] == [".csv"]
    assert "m1" not in corpus.compare(copy, "talk_share", by="role").groups["agent",]


def test_the_figure_shows_each_point_where_it_is(calls):
    (axes,) = corpus.compare(calls, "latency_ms", by="call_type").plot().axes
    assert [dots.get_offsets()[:, 0].tolist() for dots in axes.collections] == [[300, 400, 500, 600], [900, 1000, 1400]]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["=service (4)", "money (3)"]


def test_values_are_ordered_as_people_count():
    expected = ["-2", "-1", "0,5", "2", "10", "Visit 2", "visit 10"]
    assert sorted({*expected}, key=natural) == expected
