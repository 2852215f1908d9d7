"""Offsets that rest on a file's times, and not on the sound, are flagged and stay out of statistics."""

from dataclasses import replace

import pytest
from pympi import Eaf

from socialsig import formats
from socialsig.interaction import derive, measures
from socialsig.interaction.turns import pace
from socialsig.settings import Extraction
from socialsig.timeline import Findings, Speech
from tests.builders import conversation, observations

LINES = [(("Ana", "Ben")[n % 2], 1 + 4 * n, 3.5 + 4 * n, ("Where is it?", "In the hall.")[n % 2]) for n in range(8)]


def imported(tmp_path, heard):
    """The lines as subtitles give them, a little longer than the sound, which was `heard` at these times."""
    rows = [f"{start - 0.2},{end + 0.2},{who},{text}" for who, start, end, text in LINES]
    (tmp_path / "talk.csv").write_text("\n".join(["start,end,speaker,text", *rows]))
    transcript = formats.read_transcript(tmp_path / "talk.csv")
    sound = Findings(speech=tuple(Speech(start=start, end=end, voice="voice1") for start, end in heard))
    found = transcript.merged(sound, Extraction(language="en"))
    return derive(replace(observations(LINES), speech=found.speech, words=found.words))


def test_edges_of_a_transcript_that_were_found_in_the_sound_are_measured(tmp_path):
    timeline = imported(tmp_path, [line[1:3] for line in LINES])
    assert not measures.turn_table(timeline)["offset_estimated"].any()
    assert measures.summary_table(timeline)["median_offset_ms"].tolist() == [1500, 1500]
    assert pace(timeline).usual_gap == 1.5


@pytest.mark.parametrize("heard", [[], [(0, 33)]])
def test_the_files_own_times_are_flagged_and_give_no_median(tmp_path, heard):
    timeline = imported(tmp_path, heard)
    turns = measures.turn_table(timeline)[1:]
    assert turns["offset_estimated"].all() and turns["offset_ms"].notna().all()
    assert measures.response_table(timeline)["estimated"].tolist() == [True] * 4
    for column in (
        turns["offset_percentile"],
        measures.summary_table(timeline)["median_offset_ms"],
        *(measures.pair_table(timeline)[name] for name in ("median_offset_ms", "coordination")),
    ):
        assert column.isna().all()
    assert pace(timeline).usual_gap == 0.2
    assert any(note.startswith("7 of 7 changes of speaker") for note in timeline.notes)


def corrected(tmp_path, removed, added):
    lines = [("Ben", 0.5, 2, "Here we are."), ("Ana", 2.4, 6.4, "Shall we go? Yes."), ("Ben", 7, 9, "Come along.")]
    timeline = conversation(lines)
    formats.export(timeline, "eaf", tmp_path / "out.eaf")
    document = Eaf(str(tmp_path / "out.eaf"))
    document.remove_annotation(*removed)
    document.add_annotation(*added)
    document.to_file(str(tmp_path / "in.eaf"))
    return [(cue.value, cue.label) for cue in formats.import_elan(timeline, tmp_path / "in.eaf").cues("floor_transfer")]


def test_a_word_given_to_someone_else_leaves_an_estimated_offset(tmp_path):
    assert corrected(tmp_path, ("Ana:words", 6000), ("Ben:words", 5400, 6400, "Yes.")) == [(400, ""), (0, "estimated")]


def test_an_edge_that_the_user_drags_is_a_measurement(tmp_path):
    assert corrected(tmp_path, ("Ben:speech", 8000), ("Ben:speech", 6750, 9000, "speech")) == [(400, ""), (350, "")]
