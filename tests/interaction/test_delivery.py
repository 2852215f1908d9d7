"""Delivery against a person's own baseline, on voice tables written by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from socialsig.interaction import derive
from socialsig.interaction.delivery import Deliveries, Delivery, contour, ending, final_movement, syllables
from socialsig.timeline import Span
from tests import builders

TIMES = np.arange(0, 12, 0.016)
LAST = Span(10.0, 12.0)


def last_line(semitones=0.0, decibels=0.0, *, hertz=200.0):
    """Ana speaks evenly for 10 s, two words a second, then says eight words in 2 s."""
    lines = [("Ana", 0.0, 10.0, "word " * 20), ("Ana", 10.0, 12.0, "we did not take your red car back.")]
    last = LAST.start <= TIMES
    f0_hz, loudness = hertz * 2 ** (last * semitones / 12), last * decibels - 25.0
    table = pd.DataFrame({"time": TIMES, "voice": "voice1", "f0_hz": f0_hz, "loudness_db": loudness})
    return Deliveries(derive(replace(builders.observations(lines), voice=table))).of("Ana", LAST)


@pytest.mark.parametrize("hertz", [100.0, 240.0])
def test_pitch_loudness_and_rate_are_relative_to_the_speaker(hertz):
    found = last_line(4.0, -6.0, hertz=hertz)
    assert (found.pitch_st, found.relative_loudness_db) == pytest.approx((4.0, -6.0), abs=0.01)
    assert found.pitch_hz == pytest.approx(hertz * 2 ** (4 / 12), rel=0.001)
    assert (found.articulation_rate, found.relative_rate) == pytest.approx((4.0, 4 / (28 / 12)))
    assert (found.ending, found.emphasised) == ("level", ())


@pytest.mark.parametrize(("movement", "expected"), [(5, "rising"), (-5, "falling"), (1, "level")])
def test_the_ending_is_the_last_movement(movement, expected):
    assert last_line(np.interp(TIMES, [11.6, 12], [0, movement])).ending == expected


def test_a_word_is_emphasised_when_it_is_both_higher_and_louder():
    peak = (TIMES >= 11.0) & (TIMES < 11.25)
    assert [word.text for word in last_line(5.0 * peak, 7.0 * peak).emphasised] == ["your"]
    assert last_line(0.0, 7.0 * peak).emphasised == ()


def test_a_whisper_has_loudness_but_no_pitch():
    found = last_line(np.where(LAST.start <= TIMES, np.nan, 0.0), -15.0)
    assert (found.pitch_hz, found.ending, found.relative_loudness_db) == (None, None, -15.0)


@pytest.mark.parametrize(
    ("semitones", "decibels", "level"), [(4, 6, "high"), (0.5, -1, "usual"), (-2, -6, "low"), (np.nan, -15, "low")]
)
def test_arousal_follows_pitch_and_loudness_whatever_the_voice(semitones, decibels, level):
    found = [last_line(np.where(LAST.start <= TIMES, semitones, 0), decibels, hertz=hertz) for hertz in (100, 240)]
    assert [each.arousal_level for each in found] == [level, level]
    assert found[0].arousal == pytest.approx(found[1].arousal)


def test_an_only_utterance_has_no_usual_voice_to_be_aroused_against():
    table = pd.DataFrame({"time": TIMES, "voice": "voice1", "f0_hz": 400.0, "loudness_db": -5.0})
    timeline = derive(replace(builders.observations([("Ana", 0.0, 12.0, "Get out!")]), voice=table))
    assert Deliveries(timeline).of("Ana", Span(0.0, 12.0)).arousal_level is None


def test_nothing_measured_is_none():
    assert Deliveries(builders.conversation([("Ana", 1.0, 2.0, "")])).of("Ana", Span(1.0, 2.0)) == Delivery()


@pytest.mark.parametrize("slip", [12.0, -12.0])
def test_an_octave_slip_is_no_rise_or_fall(slip):
    times = TIMES[:60]
    assert ending(final_movement(contour(times, slip * (times > 0.8)), times[-1])) == "level"


@pytest.mark.parametrize(
    ("text", "language", "count"),
    [
        ("make", "en", 1),
        ("table,", "en", 2),
        ("wanted", "en", 2),
        ("didn't", "en", 2),
        ("Mm-hmm.", "en", 2),
        ("sorpresa", "es", 3),
        ("キャンプ", "ja", 3),
        ("1999", "en", None),
        ("مرحبا", "ar", None),
    ],
)
def test_syllables(text, language, count):
    assert syllables(text, language) == count
