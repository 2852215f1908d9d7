"""Several languages, repetitions, numbers and long transcripts, with the real models."""

import json

import jiwer
import numpy as np
import pytest
from faster_whisper import decode_audio

from socialsig.extractors import words
from socialsig.extractors.words import decoding
from socialsig.extractors.words.whisper_transcriber import load_engine
from socialsig.timeline import Span
from tests.recordings import SAMPLE

pytestmark = pytest.mark.models


RATE = 16_000
LINES = json.loads(SAMPLE.with_suffix(".truth.json").read_text(encoding="utf-8"))["lines"]


def transcribed(sound, **options):
    return words.transcribe(sound, RATE, whisper="base", **options)


def reported(data, name):
    return transcribed(decode_audio(str(data / "reported" / f"{name}.flac")))


def line(sound, number):
    return sound[round(LINES[number]["start"] * RATE) : round(LINES[number]["end"] * RATE)]


def plain(text):
    return jiwer.RemovePunctuation()(text.lower())


@pytest.fixture(scope="module")
def sound():
    return decode_audio(str(SAMPLE))


def test_a_second_language_is_written_as_it_was_spoken(data):
    found = reported(data, "two_languages")
    assert all(word.language == ("es" if word.span.middle in Span(5.5, 12.6) else "en") for word in found.words)
    assert "la sorpresa y el" in plain(found.text) and "behind the curtain" in found.text
    assert found.language == "en" and "more than one language" in found.notes[0]


def test_a_set_language_is_obeyed_with_a_note_on_the_speech_that_it_may_translate(data):
    sound = decode_audio(str(data / "reported" / "two_languages.flac"))[: 11 * RATE]
    found = transcribed(sound, language="en", align=False)
    assert {word.language for word in found.words} == {"en"}
    assert "sounds like es" in found.notes[0]


def test_english_inside_another_language_is_not_translated_even_without_a_clear_pause(data, sound):
    swedish = decode_audio(str(data / "speech" / "se10x016-08071999-1334_u0016004.flac"))
    swedish, english = swedish[RATE : -RATE // 2] / np.abs(swedish).max(), line(sound, 3) / np.abs(sound).max()
    found = transcribed(np.concatenate([swedish, np.zeros(RATE // 5), english]), align=False)
    assert {word.language for word in found.words if word.end < len(swedish) / RATE} == {"sv"}
    assert jiwer.wer(plain(LINES[3]["text"]), plain(" ".join(w.text for w in found.words if w.language == "en"))) < 0.3


@pytest.mark.parametrize("name", ["ctranslate2", "openai-whisper"])
def test_both_engines_tell_the_language_of_a_part_of_a_window(data, name):
    whisper = load_engine(name, "tiny")
    encoded = whisper.encode(decode_audio(str(data / "reported" / "two_languages.flac")))
    assert whisper.languages(encoded, Span(0.3, 4.6))["en"] > 0.5 < whisper.languages(encoded, Span(6, 12))["es"]


def test_what_is_said_five_times_is_written_five_times(data):
    assert plain(reported(data, "true_repeats").text).count("i have a cold") == 5


def test_a_line_repeated_more_often_than_whisper_can_count_is_written_each_time(sound):
    said = np.tile(np.pad(line(sound, 2), (0, RATE // 2)), 7)
    assert plain(transcribed(said, language="en", align=False).text) == " ".join([plain(LINES[2]["text"])] * 7)


def test_the_end_of_a_full_window_is_written(data):
    sound = decode_audio(str(data / "video" / "blackjournal_interview.mp4"))[31 * RATE : round(64.6 * RATE)]
    said = " ".join(word for word in plain(words.transcribe(sound, RATE).text).split() if word not in ("um", "uh"))
    assert said.endswith("original decision and stated that cases that had been")


@pytest.mark.parametrize("name", ["ctranslate2", "openai-whisper"])
def test_both_engines_go_on_from_a_prefix(sound, name):
    whisper = load_engine(name, "tiny")
    encoded = [whisper.encode(line(sound, 2))]
    (whole,) = whisper.decode(encoded, "en", "", 56, True, False)
    (continued,) = whisper.decode(encoded, "en", "", 56, True, False, prefixes=[whole.tokens[:3]])
    assert len(whole.tokens) > 3 and continued.tokens == whole.tokens and not continued.cut_short


def test_drawn_out_words_in_noise_are_written_once(data):
    found = words.transcribe(decode_audio(str(data / "video" / "cafeteria_background_people.mp4")), RATE)
    assert plain(found.text).endswith("talking their audio gets cleaned up and everything else gets suppressed")


def test_a_long_number_is_one_word_as_long_as_its_sound(data):
    (number,) = (word for word in reported(data, "numbers").words if word.span.shared(Span(1.6, 4.4)) > 0.3)
    assert number.text.rstrip(",") == "$7,462"
    assert (number.start, number.end) == pytest.approx((1.6, 4.4), abs=0.2)


@pytest.mark.parametrize(("most", "a_second"), [(30, 25), (224, 1)])
def test_speech_beyond_the_limit_on_tokens_is_written_too(sound, monkeypatch, most, a_second):
    """Lower limits do to English what the real ones do to Hindi or Bengali."""
    monkeypatch.setattr(decoding, "MAX_TOKENS", most)
    monkeypatch.setattr(decoding, "_TOKENS_A_SECOND", a_second)
    unbroken = np.concatenate([line(sound, number) for number in range(5)])
    found = words.transcribe(unbroken, RATE, whisper="tiny", language="en", align=False)
    assert jiwer.wer(plain(" ".join(item["text"] for item in LINES[:5])), plain(found.text)) < 0.2


def test_a_quiet_array_is_raised_as_a_quiet_file_is(sound):
    found = words.transcribe(0.001 * np.pad(line(sound, 2), RATE), RATE, whisper="tiny", language="en", align=False)
    assert plain(found.text) == plain(LINES[2]["text"])
