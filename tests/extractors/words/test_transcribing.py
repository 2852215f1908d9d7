"""Real models on the sample's synthetic speech."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import jiwer
import numpy as np
import pytest
import soundfile
from faster_whisper import decode_audio

from socialsig.errors import ModelError, UsageError
from socialsig.extractors import speech, words
from socialsig.extractors.laughter import LaughterProcessor
from socialsig.extractors.processor import Graph, Utterance
from socialsig.extractors.words import forced_alignment
from socialsig.media import AudioBlock
from socialsig.settings import Extraction
from socialsig.timeline import Span

pytestmark = pytest.mark.models


RATE = 16_000
SAMPLE = Path(__file__).parents[3] / "sample_media" / "conversation.mp4"
LINES = json.loads(SAMPLE.with_suffix(".truth.json").read_text(encoding="utf-8"))["lines"]
QUESTION = next(line for line in LINES if line["text"].startswith("Will you"))


@pytest.fixture(scope="module")
def sound():
    return decode_audio(str(SAMPLE))


@pytest.fixture(scope="module")
def transcript(sound):
    return words.transcribe(sound, RATE, whisper="tiny")


def utterance(sound, line, channel=0):
    first, last = round((line["start"] - 0.2) * RATE), round((line["end"] + 0.2) * RATE)
    return Utterance(channel, first / RATE, sound[first:last], (Span(line["start"], line["end"]),))


def plain(text):
    return jiwer.RemovePunctuation()(text.lower())


def run(samples, *processors):
    with Graph([speech.SpeechProcessor(), *processors]) as graph:
        graph.process(AudioBlock(0.0, np.atleast_2d(samples)))
        return graph.finish()


def test_the_words_and_their_language_are_found(transcript):
    assert transcript.language == "en"
    assert jiwer.wer(plain(" ".join(line["text"] for line in LINES)), plain(transcript.text)) < 0.15


def test_a_question_keeps_its_mark_and_its_time_when_the_silence_after_it_is_packed_away(transcript):
    said = [word for word in transcript.words if word.span.middle in Span(QUESTION["start"], QUESTION["end"] + 3)]
    assert " ".join(word.text for word in said) == QUESTION["text"]
    assert (said[0].start, said[-1].end) == pytest.approx((QUESTION["start"], QUESTION["end"]), abs=0.15)


def test_words_are_measured_follow_each_other_and_cross_no_pause(transcript, sound):
    spoken = speech.detect(sound, RATE)
    assert all(spoken.coverage(word.span) > 0.95 for word in transcript.words)
    assert all(before.end <= after.start for before, after in pairwise(transcript.words))
    assert np.mean([word.estimated for word in transcript.words]) < 0.1


@pytest.mark.parametrize("engine", ["ctranslate2", "openai-whisper"])
def test_catching_up_gives_the_waiting_words_with_their_channel(sound, engine):
    processor = words.WordProcessor(Extraction(whisper="tiny", engine=engine, align=False))
    processor.process(utterance(sound, LINES[2], channel=1))
    assert not processor.snapshot().words
    processor.catch_up()
    found = processor.snapshot().words
    assert " ".join(word.text for word in found) == LINES[2]["text"]
    assert {(word.channel, word.estimated) for word in found} == {(1, True)}


def test_a_whisper_without_a_speller_gets_the_same_times_from_the_aligner(sound, monkeypatch):
    def heard():
        found = run(sound[: 8 * RATE], words.WordProcessor(Extraction(whisper="tiny")))
        (timer,) = (model.name for model in found.models if model.role == "word times")
        return timer, np.array([(word.start, word.end) for word in found.words if not word.estimated])

    own, spelled = heard()
    monkeypatch.setattr(forced_alignment, "FILES", {})
    other, aligned = heard()
    assert "wav2vec2" in other and "wav2vec2" not in own
    assert len(spelled) > 10 and np.median(np.abs(spelled - aligned)) < 0.05


def test_a_second_reading_replaces_the_words_of_its_utterances_alone(sound):
    processor = words.WordProcessor(Extraction(whisper="tiny", language="en"))
    middle = (LINES[2]["start"] + LINES[2]["end"]) / 2
    halves = [LINES[2] | {"end": middle - 0.2}, LINES[2] | {"start": middle + 0.2}]
    turn = [utterance(sound, half) for half in halves]
    for each in (*turn, utterance(sound, QUESTION)):
        processor.process(each)
        processor.catch_up()
    other = [word for word in processor.snapshot().words if word.start > LINES[2]["end"]]
    with ThreadPoolExecutor(1) as pool:
        processor.revise(turn, processor.second_reading([utterance(sound, LINES[2])], pool))
    found = list(processor.snapshot().words)
    assert other == found[-len(other) :]
    assert " ".join(word.text for word in found[: -len(other)]) == LINES[2]["text"]


def test_silence_noise_and_a_tune_get_no_words():
    times = np.arange(3 * RATE) / RATE
    notes = np.repeat([220, 262, 330, 294, 262, 220], RATE // 2)
    tune = 0.1 * sum(np.sin(2 * np.pi * partial * notes * times) / partial for partial in range(1, 8))
    noise = np.random.default_rng(0).normal(0, 0.1, len(times))
    found = words.transcribe(np.concatenate([0 * times, noise, tune]), RATE, whisper="tiny")
    assert (found.words, found.language) == ((), None)


def test_the_default_engine_imports_no_torch_once_prepared():
    words.prepare(Extraction(whisper="tiny"))
    code = f"""
import sys
from faster_whisper import decode_audio
from socialsig.extractors import words
assert words.transcribe(decode_audio({str(SAMPLE)!r})[:48000], 16000, whisper="tiny").words
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_an_unknown_language_and_a_folder_without_whisper_are_named(tmp_path):
    with pytest.raises(UsageError, match="such as en"):
        words.WordProcessor(Extraction(language="English"))
    with pytest.raises(ModelError, match="not a Whisper model"):
        words.prepare(Extraction(whisper=str(tmp_path)))


@pytest.mark.parametrize(("pattern", "language"), [("13697_*.opus", "es"), ("common_voice_ja_*.mp3", "ja")])
def test_other_languages_are_detected_and_their_times_marked_estimated(data, pattern, language):
    found = words.transcribe(*soundfile.read(next((data / "speech").glob(pattern))), whisper="tiny")
    assert found.language == language
    assert len(found.words) > 5
    assert all(word.estimated for word in found.words)


def test_a_laugh_is_an_event_and_not_words(data):
    clip = decode_audio(str(sorted((data / "vocal_sounds" / "laughing").glob("*.flac"))[0]))
    found = run(clip, words.WordProcessor(Extraction(whisper="tiny", language="en", align=False)), LaughterProcessor())
    assert {event.kind for event in found.events} == {"possible_laugh"}
    assert not found.words


def test_imported_english_is_aligned_within_loose_segments(sound):
    segment = (QUESTION["start"] - 0.4, QUESTION["end"] + 3, QUESTION["text"], "Ana")
    found = run(sound, words.TextAligner([segment], "en")).words
    assert [(word.text, word.voice, word.estimated) for word in found] == [
        (text, "Ana", False) for text in QUESTION["text"].split()
    ]
    assert (found[0].start, found[-1].end) == pytest.approx((QUESTION["start"], QUESTION["end"]), abs=0.15)


@pytest.mark.parametrize("language", ["en", "sv", None])
def test_imported_words_are_never_lost(sound, language):
    segments = [
        (QUESTION["start"], QUESTION["end"], "far too many words " * 7, "crammed"),
        (QUESTION["start"], QUESTION["end"], "1999 — ¿qué?", "unspelled"),
        (QUESTION["end"] + 1, QUESTION["end"] + 2, "in the silence", "silent"),
        (5.0, 5.0, "no length", "instant"),
        (500.0, 501.0, "after the end", "late"),
        (1.0, 2.0, " ", "empty"),
    ]
    aligner = words.TextAligner(segments, language)
    aligner.process(utterance(sound, QUESTION))
    found = aligner.finish().words
    for start, end, text, voice in segments:
        own = [word for word in found if word.voice == voice]
        assert "".join(word.text for word in own) == text.replace(" ", "")
        assert all(start - 0.001 <= word.start <= word.end <= end + 0.001 for word in own)
    assert all(word.estimated for word in found if word.voice in ("silent", "instant", "late") or language != "en")


def test_an_imported_voice_follows_its_own_channel():
    aligner = words.TextAligner([(0.0, 4.0, "uno dos", "Ana"), (2.0, 6.0, "tres", "Ben")], "es")
    aligner.process(Utterance(1, 0.0, np.zeros(3 * RATE, np.float32), (Span(0.5, 1.0), Span(2.0, 2.5))))
    aligner.process(Utterance(0, 4.0, np.zeros(2 * RATE, np.float32), (Span(4.5, 5.5),)))
    found = [(word.text, word.channel, word.start, word.end) for word in aligner.finish().words]
    assert found == [("uno", 1, 0.5, 1.0), ("dos", 1, 2.0, 2.5), ("tres", 0, 4.5, 5.5)]
