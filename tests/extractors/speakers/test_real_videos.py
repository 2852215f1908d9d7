"""Who says what in real videos with one microphone, from the faces to the lines."""

import pytest

import socialsig
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Span

pytestmark = pytest.mark.models


def lines_by_side(timeline):
    """What the people with a voice say, from left to right."""
    speakers = [person for person in timeline.people if person.voices]
    speakers.sort(key=lambda person: timeline.face_signal(person.name)["x"].mean())
    assert all(person.tracks for person in speakers)
    return [" ".join(cue.text for cue in timeline.cues("sentence", person.name)) for person in speakers]


def test_in_a_split_screen_quarrel_the_question_goes_to_the_one_who_asks_it(data):
    # Whisper small, since it is the size whose prompt derails here into "Yeah. Yeah. Yeah."
    timeline = socialsig.analyze(data / "video" / "debate_split_2016.mp4")
    left, right = lines_by_side(timeline)
    assert len(timeline.people) == 2
    assert "Why didn't you do it?" in left
    assert "Why didn't" not in right
    assert "Republican president" in right
    assert "effective senator" in left
    assert timeline.cues("overlap")


def test_a_cut_to_another_speaker_in_mid_sentence_changes_the_speaker(data):
    settings = Settings(extraction=Extraction(only=("words",), whisper="base"))
    timeline = socialsig.analyze(data / "reported" / "speaker_view.mp4", settings)
    for start, person in zip((0, 4, 8, 12), ("P1", "P2", "P1", "P2"), strict=True):
        assert {word.person for word in timeline.words_in(Span(start + 0.2, start + 3.8))} == {person}
