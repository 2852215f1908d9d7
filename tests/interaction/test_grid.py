"""The time grid and epochs, on synthetic timelines whose right values are known."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

from socialsig import formats, privacy, results
from socialsig.cli.app import app
from socialsig.errors import ResultError, UsageError
from socialsig.interaction import derive, editing
from socialsig.interaction.measures.grid import average
from socialsig.report import plot_epochs
from socialsig.settings import Expectation, Settings
from socialsig.timeline import Cue, Span
from tests.builders import conversation, invitation, observations

ROOT = Path(__file__).parents[2]
LINES = [("Ana", 1.0, 4.0, "Will you come with me?"), ("Ben", 3.0, 6.05, "I would like that very much.")]


def of(timeline, person, rate=10):
    """One person's rows by time. A slice of them includes the step that starts at its end."""
    table = timeline.grid(rate)
    return table[table["person"] == person].set_index("time")


def with_voices(**options):
    """Ana at 200 Hz, unvoiced from 2 to 2.5 s, and Ben at 100 Hz, with rows in their overlap too."""
    ana, ben = np.arange(1, 4, 0.016).round(3), np.arange(3, 6.05, 0.016).round(3)
    rows = [
        pd.DataFrame({"time": ana, "voice": "voice1", "f0_hz": np.where((ana > 1.98) & (ana < 2.5), np.nan, 200.0)}),
        pd.DataFrame({"time": ben, "voice": "voice2", "f0_hz": 100.0}),
    ]
    return derive(replace(observations(LINES, **options), voice=pd.concat(rows).assign(loudness_db=-30.0)))


def test_there_is_a_row_for_each_person_and_step():
    table = conversation(LINES, duration=8.25).grid(rate=2)
    assert list(table)[:3] == ["time", "person", "speaking"]
    assert table["time"].tolist() == np.repeat(np.arange(17) / 2, 2).tolist()
    assert table["person"].tolist() == ["Ana", "Ben"] * 17
    assert table["speaking"][1::2].tolist() == pytest.approx([0] * 6 + [1] * 6 + [0.1] + [0] * 4)


@pytest.mark.parametrize("rate", [1, 4, 10, 29.97, 100])
def test_the_mean_smile_is_that_of_the_face_table(rate):
    faces = {"Ana": {"smile": [(3.3, 7.7)], "hidden": [(10, 14)]}, "Ben": {"smile": [(1, 2), (15, 16.5)]}}
    timeline = conversation(LINES, faces=faces, duration=20)
    expected = timeline.faces.groupby("person")["smile"].mean().to_dict()
    assert min(expected.values()) > 0.1
    assert timeline.grid(rate).groupby("person")["smile"].mean().to_dict() == pytest.approx(expected, abs=0.001)


def test_a_step_is_the_mean_of_its_frames():
    built = observations(faces={"Ana": {}}, duration=10)
    shaking = built.faces.assign(yaw=np.resize(np.float32([10, -10, 3]), len(built.faces)))
    assert of(derive(replace(built, faces=shaking)), "Ana", 1)["yaw"].tolist() == pytest.approx([1] * 10, abs=0.05)


def test_a_hidden_face_is_neither_bridged_nor_zero():
    ana = of(conversation(faces={"Ana": {"hidden": [(2, 2.25), (4, 7)]}}), "Ana")
    assert ana.loc[4:6.9, ["smile", "yaw", "smile_cue", "nod_cue"]].isna().all(axis=None)
    assert ana.index[ana["smile"].isna()].tolist() == [2, 2.1, *(np.arange(40, 70) / 10)]
    assert (ana.loc[7:, "smile_cue"] == 0).all()


def test_a_hole_in_the_sound_is_not_silence():
    ana = of(conversation(LINES, holes=[(8, 10)]), "Ana")
    assert ana.index[ana["speaking"].isna()].tolist() == list(np.arange(80, 100) / 10)
    assert ana.loc[8:9.9, "question_cue"].isna().all() and (ana.loc[1:3.9, "question_cue"] == 1).all()


def test_music_and_an_unknown_speaker_are_not_silence():
    timeline = conversation(LINES, events=[("music", "", 7, 8)]).with_derived([Cue(kind="speech", start=9, end=10)])
    ben = of(timeline, "Ben", 1)
    assert ben.index[ben["speaking"].isna()].tolist() == [7, 9]
    assert ben.index[ben["music_cue"] == 1].tolist() == [7]


def test_pitch_is_missing_where_unvoiced_and_the_voice_where_silent():
    ana = of(with_voices(), "Ana")
    assert ana["f0_hz"].dropna().to_dict() == {step / 10: 200 for step in (*range(10, 20), *range(25, 40))}
    assert ana["loudness_db"].dropna().to_dict() == {step / 10: -30 for step in range(10, 40)}


def test_overlap_on_one_microphone_is_nobodys_voice():
    shared = with_voices(overlap_heard=False)
    assert of(shared, "Ana")["f0_hz"].last_valid_index() == 2.9
    assert of(shared, "Ben")["f0_hz"].first_valid_index() == 4
    assert of(with_voices(), "Ben")["f0_hz"].first_valid_index() == 3


def test_talk_that_was_given_to_another_takes_its_pitch_away():
    corrected = editing.give(with_voices(), Span(1, 4), "Ana", "Ben")
    assert of(corrected, "Ana")["f0_hz"].isna().all()


@pytest.mark.parametrize("kind", ["laugh", "evaded_question", "hand_gesture", "expression", "brow_raise"])
def test_a_kind_that_nothing_looked_for_is_missing(kind):
    assert invitation().grid()[f"{kind}_cue"].isna().all()


def test_a_kind_that_the_language_rules_out_is_missing():
    assert (conversation(LINES).grid()["greeting_cue"] == 0).all()
    assert conversation(LINES, language="fi").grid()["greeting_cue"].isna().all()


def test_an_expectation_has_a_column_where_it_could_be_met():
    expected = Expectation(
        kind="no_nod", trigger="question", responses=("nod",), window=2, needs=("face",), wording="No nod."
    )
    faces = {"Ana": {}, "Ben": {"hidden": [(10, 12)]}}
    ben = of(conversation(LINES, faces=faces, duration=14, settings=Settings(expectations=(expected,))), "Ben", 1)
    assert ben.loc[4, "no_nod_cue"] == 1 and ben.index[ben["no_nod_cue"].isna()].tolist() == [10, 11]


def test_a_forgotten_person_leaves_no_rows_and_no_false_zeros(tmp_path):
    results.save(invitation(), tmp_path / "talk")
    table = privacy.forget(tmp_path / "talk", "Ana").grid().set_index("time")
    assert set(table["person"]) == {"Ben"}
    assert table[["unanswered_question_cue", "unreturned_smile_cue", "gap_cue"]].isna().all(axis=None)
    assert table.loc[5.5:7.5, "speaking"].isna().all() and (table.loc[3:4.5, "speaking"] == 1).all()


def test_marked_cues_count_even_without_length_or_a_face():
    marks = [Cue(kind="nod", person="Ana", start=5, end=6), Cue(kind="click", person="Ana", start=2.3, end=2.3)]
    ana = of(conversation(faces={"Ana": {"hidden": [(4, 7)]}}).with_cues(marks), "Ana")
    assert ana.loc[4:6.9, "nod_cue"].dropna().to_dict() == {step / 10: 1 for step in range(50, 60)}
    assert ana.index[ana["click_cue"] > 0].tolist() == [2.3]


def test_further_streams_keep_their_owners_and_durations():
    signals = {
        "gaze": pd.DataFrame({"time": [1.0, 5.0], "track": "face1", "duration": [2.0, 1.0], "yaw": [7.0, 9.0]}),
        "room": pd.DataFrame({"time": [0.0, 1.0, 2.0], "light": [1.0, np.inf, 3.0]}),
    }
    timeline = derive(replace(observations(faces={"Ana": {}, "Ben": {}}), signals=signals))
    ana, ben = of(timeline, "Ana", 1), of(timeline, "Ben", 1)
    assert ana["gaze_yaw_"].dropna().to_dict() == {1: 7, 2: 7, 5: 9} and ben["gaze_yaw_"].isna().all()
    assert (ana["gaze_yaw"] == 0).all() and ben["room_light"].dropna().to_dict() == {0: 1, 2: 3}


def test_every_column_is_documented():
    pages = ("reference/codebook.md", "methods/faces.md")
    text = "".join((ROOT / "docs" / page).read_text(encoding="utf-8") for page in pages)
    documented = set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", text, re.MULTILINE))))
    table = results.load(ROOT / "tests" / "stored" / "version2").epochs("smile")
    names = {name.removesuffix("_cue") for name in table if not name.startswith("expression_")}
    assert {"lag", "f0_st", "jaw_open", "nod"} <= names <= documented


def test_epochs_are_locked_to_the_exact_start_and_tell_whose_cue_it_is():
    timeline = conversation([("Ana", 0.537, 2.537, "Will you come?"), ("Ben", 3, 4, "Yes.")], duration=4.5)
    table = timeline.epochs("question", before=1, after=5, rate=2)
    assert set(table["cue_id"]) == {timeline.cues("question")[0].id} and set(table["cue_person"]) == {"Ana"}
    assert set(zip(table["person"], table["relation"], strict=True)) == {("Ana", "self"), ("Ben", "other")}
    ana = table[table["person"] == "Ana"]
    assert ana["lag"].tolist() == list(np.arange(-2, 10) / 2)
    assert ana["time"].tolist() == pytest.approx(ana["lag"] + 0.537)
    np.testing.assert_array_equal(ana["speaking"], [np.nan, 0, 1, 1, 1, 1, 0, 0, 0, 0, np.nan, np.nan])


def test_close_cues_each_get_their_whole_epoch():
    timeline = conversation(LINES, faces={"Ana": {}, "Ben": {}}, events=[("wave", "Ana", 4, 5), ("wave", "Ben", 5, 6)])
    table = timeline.epochs("wave", rate=1).query("wave_cue == 1")
    assert table[["cue_person", "lag", "person", "relation"]].to_numpy().tolist() == [
        ["Ana", 0, "Ana", "self"],
        ["Ana", 1, "Ben", "other"],
        ["Ben", -1, "Ana", "other"],
        ["Ben", 0, "Ben", "self"],
    ]


def test_no_cues_give_no_rows_and_a_warning_if_none_was_looked_for(caplog):
    timeline = conversation(LINES)
    assert timeline.epochs("greeting").dtypes.equals(timeline.epochs("question").dtypes) and not caplog.text
    assert timeline.epochs("nod").empty and "not looked for" in caplog.text
    assert conversation().grid().empty
    with pytest.raises(UsageError, match="no cue of that kind"):
        plot_epochs(timeline.epochs("nod"), "smile")


@pytest.mark.parametrize("rate", [0, -1, 1e9, float("nan"), float("inf"), "10", None, True])
def test_a_bad_rate_is_refused(rate):
    with pytest.raises(UsageError, match="rate takes a number"):
        conversation(LINES).grid(rate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "Smiles"}, "Did you mean 'smile'"),
        ({"kind": None}, "no kind of cue None"),
        ({"before": -2}, "before takes a number from 0"),
        ({"after": float("nan")}, "after takes a number"),
        ({"before": 0, "after": 0}, "both 0"),
        ({"after": 80_000, "rate": 1000}, "shorter window"),
    ],
)
def test_bad_epochs_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        conversation(LINES).epochs(**{"kind": "turn"} | options)


def test_too_large_a_grid_is_refused():
    with pytest.raises(UsageError, match=r"7,200,000 rows.*lower rate"):
        conversation(LINES, duration=3600).grid(1000)


def made_up(people, values, **more):
    cues = [f"c{number}" for number in range(len(values))]
    return pd.DataFrame({"cue_id": cues, "lag": 0.0, "relation": "self", "person": people, "smile": values} | more)


@pytest.mark.parametrize(
    ("table", "over", "units"),
    [
        (made_up([*"AABB"], [1, 2, 6, np.nan]), "cues", [1, 2, 6]),
        (made_up([*"AABC"], [1, 3, 4, 9]), "people", [2, 4, 9]),
        (made_up([*"AAAA"], [1, 3, 4, 9], recording=[*"xxyz"]), "people", [2, 4, 9]),
    ],
)
def test_the_interval_is_over_cues_or_people_and_the_figure_says_which(table, over, units):
    (row,) = average(table, "smile")[0].itertuples()
    assert (row.mean, row.n) == pytest.approx((np.mean(units), 3))
    assert (row.low, row.high) == pytest.approx(stats.ttest_1samp(units, 0).confidence_interval())
    assert plot_epochs(table, "smile").axes[0].get_title("right").endswith(f"over {over}")


def test_the_figure_has_a_curve_for_the_cues_person_and_for_the_others():
    table = invitation().epochs("smile", before=1, after=2, rate=1)
    smiler, other, _ = plot_epochs(table, "smile_cue").axes[0].lines
    assert smiler.get_xydata().tolist() == [[-0.5, 0], [0.5, 1], [1.5, 1]] and list(other.get_ydata()) == [0, 0, 0]
    with pytest.raises(UsageError, match="Did you mean 'smile'"):
        plot_epochs(table, "smiel")
    with pytest.raises(UsageError, match="f0_hz was not observed"):
        plot_epochs(table, "f0_hz")


@pytest.fixture
def export(tmp_path):
    results.save(editing.rename(invitation(), {"Ana": "=Ana"}), tmp_path / "talk")
    return lambda *more: CliRunner().invoke(app, ["export", str(tmp_path / "talk"), "--to", "grid", *map(str, more)])


def test_the_export_is_parquet_or_safe_csv(export, tmp_path):
    timeline = results.load(tmp_path / "talk")
    assert export("--rate", 4, "-o", tmp_path / "a.parquet").exit_code == 0
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "a.parquet"), timeline.grid(4))
    assert export("-o", tmp_path / "a.csv").exit_code == 0
    assert (tmp_path / "a.csv").read_text() == export().stdout == formats.export(timeline, "grid")
    table = pd.read_csv(tmp_path / "a.csv")
    assert set(table.pop("person")) == {"'=Ana", "Ben"}
    np.testing.assert_allclose(table, timeline.grid().drop(columns="person"), rtol=1e-6)


def test_an_anonymous_grid_differs_only_in_its_names(export):
    assert export("--anonymize").stdout == export().stdout.replace("'=Ana", "P1").replace("Ben", "P2")


def test_the_export_overwrites_neither_a_changed_file_nor_the_result(export, tmp_path):
    path, faces = tmp_path / "a.parquet", tmp_path / "talk" / "faces.parquet"
    assert export("-o", path).exit_code == export("-o", path).exit_code == 0
    assert isinstance(export("--rate", 2, "-o", path).exception, ResultError) and len(pd.read_parquet(path)) == 480
    assert export("--rate", 2, "-o", path, "--force").exit_code == 0 and len(pd.read_parquet(path)) == 96
    before = faces.read_bytes()
    assert "part of the result" in str(export("-o", faces, "--force").exception) and faces.read_bytes() == before


def test_a_grid_inside_the_result_goes_when_someone_is_forgotten(export, tmp_path):
    assert export("-o", tmp_path / "talk" / "grid.parquet").exit_code == 0
    privacy.forget(tmp_path / "talk", "Ben")
    assert not (tmp_path / "talk" / "grid.parquet").exists()


def test_a_rate_is_refused_for_other_formats(export):
    assert "--rate" in str(export("--to", "vtt", "--rate", 5).exception)
