"""Exports, read back by other people's readers."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import parselmouth
import pysubs2
import pytest
from parselmouth.praat import call
from pyannote.database.util import load_rttm

from socialsig import formats
from socialsig.errors import ResultError
from socialsig.interaction import derive, editing
from tests.builders import conversation, invitation, observations

AWKWARD = 'He said "<b>5</b> & {\\an8} --> café" \x07'


def test_praat_reads_the_textgrid(tmp_path):
    formats.export(
        conversation([("Ana", 1, 4, AWKWARD), ("Ben Li", 4.5, 5, "Oh.")]), "textgrid", tmp_path / "a.TextGrid"
    )
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    tiers = {call(grid, "Get tier name", n): n for n in range(1, call(grid, "Get number of tiers") + 1)}
    assert call(grid, "Get label of interval", tiers["Ana:turn"], 2) == AWKWARD[:-2]
    assert call(grid, "Get start time of interval", tiers["Ben Li:words"], 2) == 4.5


@pytest.mark.parametrize("to", ["srt", "vtt"])
def test_subtitles_keep_times_and_text(tmp_path, to):
    timeline = conversation([("Ana", 3601, 3604, AWKWARD), ("Ben", 3605, 3606, "Oh.")])
    formats.export(timeline, to, path := tmp_path / f"talk.{to}")
    assert [(line.start, line.end) for line in pysubs2.load(path)] == [(3601_000, 3604_000), (3605_000, 3606_000)]
    assert "<b>" not in path.read_text()
    read = formats.read_transcript(path).segments
    assert [(segment.speaker, segment.text) for segment in read] == [("Ana", AWKWARD[:-2]), ("Ben", "Oh.")]


def test_pyannote_reads_the_rttm(tmp_path):
    formats.export(editing.rename(invitation(), {"Ben": "Ben Li"}), "rttm", tmp_path / "talk.rttm")
    assert load_rttm(tmp_path / "talk.rttm")["conversation"].label_duration("Ben_Li") == pytest.approx(4.2)


def test_the_elan_file_links_media_and_has_no_overlap_in_a_tier(tmp_path):
    nods = [("nod", "Ana", 1, 3), ("nod", "Ana", 2, 4)]
    root = ElementTree.fromstring(formats.export(conversation([("Ana", 1, 4, AWKWARD)], events=nods), "eaf"))
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("RELATIVE_MEDIA_URL") == "./conversation.mp4"
    texts = {tier.get("TIER_ID"): [v.text for v in tier.iter("ANNOTATION_VALUE")] for tier in root.iter("TIER")}
    assert (texts["Ana:turn"], texts["Ana:nod"], texts["Ana:nod#2"]) == ([AWKWARD[:-2]], ["nod"], ["nod"])


def test_no_sound_is_not_exported_as_no_speech():
    with pytest.raises(ResultError, match="no transcript"):
        formats.export(conversation(faces={"Ana": {}}), "srt")


def test_jefferson_times_silences_aligns_overlaps_and_latches():
    lines = [
        ("Ana", 1.0, 3.0, "We could go there today."),
        ("Ben", 2.2, 4.2, "But it rains so much."),
        ("Ana", 4.21, 5.0, "Never mind."),
        ("Ana", 5.2, 6.0, "We stay."),
        ("Ben", 7.3, 8.0, "All right then."),
    ]
    assert formats.export(conversation(lines, duration=8.0), "jefferson").splitlines() == [
        "01  Ana: We could go [there today]",
        "02  Ben:             [But it     ] rains so much=",
        "03  Ana: =Never mind (.) We stay",
        "04       (1.3)",
        "05  Ben: All right then",
    ]


def test_jefferson_marks_pitch_loudness_and_speed():
    usual = [("Ana", 3.0 * n, 3.0 * n + 2, "This is how I talk.") for n in range(8)]
    built = observations([*usual, ("Ana", 24, 26, "This is very loud."), ("Ana", 27, 27.8, "This is soft and quick.")])
    times = np.arange(0, 28, 0.016)
    loudness = np.select([times > 26.5, times > 23.5], [-35, -8], -20)
    pitch = np.where((times > 25) & (times < 25.5), 300, 200)
    voice = built.voice.reindex(range(len(times))).assign(time=times, voice="voice1", f0_hz=pitch, loudness_db=loudness)
    written = " ".join(
        re.sub(r"(?m)^\d+", "", formats.export(derive(replace(built, voice=voice)), "jefferson")).split()
    )
    assert "THIS IS ↑VERY LOUD" in written
    assert "°>This is soft and quick<°" in written
