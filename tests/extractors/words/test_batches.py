"""Working on several windows at once changes the time taken and nothing else."""

from pathlib import Path

import numpy as np
import pytest
from faster_whisper import decode_audio

from socialsig.extractors import words
from socialsig.extractors.processor import Utterance
from socialsig.extractors.words.transcriber import Transcriber, load_engine
from socialsig.extractors.words.whisper_ctranslate2 import CTranslate2Engine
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


def test_a_batch_on_two_lanes_gives_the_words_of_one_window_at_a_time(utterances, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    windows = [Window([utterance]) for utterance in utterances[:3]]
    with hardware.leaving_a_core() as faces_done:
        whisper = CTranslate2Engine("openai/whisper-tiny")
        monkeypatch.setattr("socialsig.extractors.words.transcriber.load_engine", lambda *_: whisper)
        transcriber = Transcriber(Extraction(whisper="tiny"))
        alone = [transcriber.transcribe([window])[0].words for window in windows]
        faces_done.set()
        together = [result.words for result in Transcriber(Extraction(whisper="tiny")).transcribe(windows)]
    assert whisper.lanes == 2 and whisper.batch >= len(windows)
    assert all(alone) and together == alone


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


@pytest.mark.parametrize(("cores", "threads", "lanes_after"), [(1, 1, 1), (2, 1, 2), (3, 2, 2), (4, 2, 2), (8, 4, 2)])
def test_a_second_lane_opens_only_on_the_core_that_the_faces_leave(monkeypatch, cores, threads, lanes_after):
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    with hardware.leaving_a_core() as faces_done:
        assert (hardware.threads(), hardware.lanes(now=True)) == (threads, 1)
        faces_done.set()
        assert (hardware.threads(), hardware.lanes(now=True)) == (threads, lanes_after)
    assert hardware.threads() == cores


@pytest.mark.parametrize(("quota", "cores"), [("max 100000\n", 16), ("250000 100000\n", 3)])
def test_a_containers_quota_limits_the_cores(monkeypatch, tmp_path, quota, cores):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(hardware, "_QUOTA", tmp_path / "cpu.max")
    monkeypatch.setattr(hardware.os, "sched_getaffinity", lambda _: range(16), raising=False)
    assert hardware.threads() == cores


def test_with_cores_to_spare_the_second_lane_need_not_wait_for_the_faces(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "32")
    with hardware.leaving_a_core():
        assert (hardware.threads(), hardware.picture_threads(), hardware.lanes(now=True)) == (8, 4, 2)
