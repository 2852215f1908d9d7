"""Whole two-person conversations on one microphone, with the real models."""

from dataclasses import replace

import pandas as pd
import pytest
import soundfile

import socialsig
from lab.validation.conversations import compared
from socialsig import script
from socialsig.script.remarks import tokens
from socialsig.settings import Extraction, Settings

pytestmark = pytest.mark.models


QUICK = Settings(extraction=Extraction(whisper="base"))


def mixed_down(data, name, folder):
    samples, rate = soundfile.read(data / "booking_calls" / f"{name}.flac")
    soundfile.write(folder / "call.flac", samples.mean(axis=1), rate)
    return folder / "call.flac"


def test_an_interview_has_two_people_who_keep_their_short_replies(data):
    path = data / "long_interviews" / "CAR0004.mp3"
    timeline = socialsig.analyze(path, QUICK)
    # The reference spells every denial "no". A "Nope" would leave it to be aligned with some other "no" nearby.
    respelt = replace(timeline, words=tuple(replace(w, text=w.text.replace("Nope", "No")) for w in timeline.words))
    written = [
        word for word in compared(respelt, pd.read_csv(path.with_suffix(".turns.csv"))) if word.found is not None
    ]
    assert len(timeline.people) == 2
    assert sum(word.found == word.speaker for word in written) >= 0.99 * len(written)
    denials = [word.found for word in written if word.alone and word.text == "no"]
    assert len(denials) >= 4 and set(denials) == {"patient"}
    assert {cue.kind for cue in timeline.all_cues if cue.is_absence} == {"delayed_answer"}
    told = script.render(timeline)
    assert tokens(told) <= 1.5 * tokens(script.render(timeline, cues=False))
    assert not [line for line in told.splitlines() if "pitch rising" in line and line.endswith("?")]


def test_a_calls_brief_words_are_no_third_person(data, tmp_path):
    settings = Settings(extraction=Extraction(only=("speech",)))
    assert len(socialsig.analyze(mixed_down(data, "MUL1423", tmp_path), settings).people) == 2


def test_an_answer_after_five_seconds_is_late(data, tmp_path):
    timeline = socialsig.analyze(mixed_down(data, "SNG0072", tmp_path), QUICK)
    assert not timeline.cues("unanswered_question")
    late = timeline.cues("delayed_answer")[-1]
    assert (late.start, late.duration) == pytest.approx((86.4, 5.3), abs=0.3)
