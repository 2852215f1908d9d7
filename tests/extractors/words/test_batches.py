"""Working on several windows at once changes the time taken and nothing else."""

import pickle
from contextlib import closing
from pathlib import Path
from threading import current_thread
from unittest.mock import Mock

import numpy as np
import pytest
from faster_whisper import decode_audio

from socialsig.extractors import words
from socialsig.extractors.processor import Utterance
from socialsig.extractors.words.whisper_ctranslate2 import CTranslate2Engine
from socialsig.extractors.words.whisper_transcriber import WhisperTranscriber, load_engine
from socialsig.extractors.words.windows import Window
from socialsig.models import hardware
from socialsig.settings import Extraction
from socialsig.timeline import Span

pytestmark = pytest.mark.models


RATE = 16_000
SAMPLE = Path(__file__).parents[3] / "sample_media" / "conversation.mp4"


@pytest.fixture(scope="module")
def utterances(truth):
    sound = decode_audio(str(SAMPLE))
    spans = [Span(line["start"], line["end"]) for line in truth["lines"]]
    return [Utterance(0, s.start, sound[round(s.start * RATE) : round(s.end * RATE)], (s,)) for s in spans]


@pytest.fixture
def two_lanes(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    whisper = CTranslate2Engine("openai/whisper-tiny")
    monkeypatch.setattr(CTranslate2Engine, "batch", 2)
    monkeypatch.setattr("socialsig.extractors.words.whisper_transcriber.load_engine", lambda *_: whisper)
    return whisper


def test_windows_begun_in_the_background_get_the_words_of_one_window_at_a_time(utterances, two_lanes, monkeypatch):
    windows = [Window([utterance]) for utterance in utterances[:3]]
    transcriber = WhisperTranscriber(Extraction(whisper="tiny"))
    alone = [transcriber.transcribe([window])[0].words for window in windows]
    threads, encode = [], two_lanes.encode
    monkeypatch.setattr(two_lanes, "encode", lambda samples: threads.append(current_thread()) or encode(samples))
    with closing(WhisperTranscriber(Extraction(whisper="tiny"))) as transcriber:
        for window in windows:
            transcriber.expect(window)
        together = [result.words for result in transcriber.transcribe(windows)]
    assert all(alone) and together == alone
    assert len(threads) == 3 and current_thread() not in threads


def test_a_checkpoint_loses_no_window_that_is_in_the_background(utterances, two_lanes):
    spoken = utterances[0]
    with closing(words.WordProcessor(Extraction(whisper="tiny", language="en", align=False))) as processor:
        for start in (0.0, 20.0, 40.0):
            speech = Span(start, start + spoken.speech[0].duration)
            processor.process(Utterance(0, start, np.pad(spoken.samples, (0, 16 * RATE)), (speech,)))
        resumed = pickle.loads(pickle.dumps(processor))
        processor.flush()
    with closing(resumed):
        resumed.flush()
    assert {word.start // 20 for word in resumed.finish().words} == {0, 1, 2}
    assert resumed.finish().words == processor.finish().words


def test_a_failure_in_the_background_reaches_the_caller(utterances, two_lanes, monkeypatch):
    monkeypatch.setattr(two_lanes, "decode", Mock(side_effect=MemoryError))
    windows = [Window([utterance]) for utterance in utterances[:2]]
    with closing(WhisperTranscriber(Extraction(whisper="tiny"))) as transcriber:
        for window in windows:
            transcriber.expect(window)
        with pytest.raises(MemoryError):
            transcriber.transcribe(windows)
    two_lanes.decode.assert_called_once()


def test_a_batch_leaves_memory_to_the_faces():
    whisper = load_engine("ctranslate2", "base")
    with hardware.leaving_a_core():
        assert whisper.batch == 5
    assert whisper.batch == 8


def test_windows_of_different_lengths_keep_their_order(utterances):
    whisper = load_engine("ctranslate2", "base")
    first, second = (utterance.samples for utterance in utterances[:2])
    encoded = [whisper.encode(samples) for samples in (first, np.pad(second, (0, 8 * RATE)), second)]
    assert len({window.shape[1] for window in encoded}) == 2
    alone = [whisper.decode([window], "en", "", 20, True)[0].tokens for window in encoded]
    assert [decoded.tokens for decoded in whisper.decode(encoded, "en", "", 20, True)] == alone
    assert alone[0] != alone[1]


def test_catching_up_includes_full_windows_that_wait_for_a_batch(utterances):
    processor = words.WordProcessor(Extraction(whisper="tiny", language="en", align=False))
    spoken = utterances[0]
    for start in (0.0, 20.0):
        speech = Span(start, start + spoken.speech[0].duration)
        processor.process(Utterance(0, start, np.pad(spoken.samples, (0, 16 * RATE)), (speech,)))
    assert not processor.snapshot().words
    processor.catch_up()
    assert {word.start // 20 for word in processor.snapshot().words} == {0, 1}


@pytest.mark.parametrize(("cores", "threads"), [(1, 1), (2, 1), (4, 1), (8, 2), (32, 4)])
def test_whispers_lanes_keep_to_the_cores_that_the_faces_leave(monkeypatch, cores, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    with hardware.leaving_a_core():
        assert hardware.lane_threads() == threads
    assert hardware.threads() == cores


@pytest.mark.parametrize(("cores", "lanes", "threads"), [(1, 1, 1), (2, 2, 1), (8, 2, 4), (64, 2, 8)])
def test_without_faces_whispers_lanes_share_all_the_cores(monkeypatch, cores, lanes, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    assert (hardware.lanes(), hardware.lane_threads()) == (lanes, threads)


@pytest.mark.parametrize(("quota", "cores"), [("max 100000\n", 16), ("250000 100000\n", 3)])
def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(hardware, "_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(hardware.os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert hardware.threads() == cores
