import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import soxr
from typer.testing import CliRunner

from lab.validation import voices as validation
from socialsig.cli.app import app
from socialsig.errors import ModelError, UsageError
from socialsig.extractors import speakers
from socialsig.extractors.processor import Graph
from socialsig.extractors.speakers import embeddings
from socialsig.extractors.speakers.diarization import Provisional
from socialsig.extractors.speakers.embeddings import Embedder, shared_embedder
from socialsig.extractors.speakers.segmentation import is_narrowband
from socialsig.extractors.speech import SpeechProcessor
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, to_samples
from socialsig.models import MODELS, cache_folder, downloads, table
from socialsig.timeline import Span, Spans


def findings(sound, count):
    with Graph([SpeechProcessor(), speakers.SpeakerProcessor(count)]) as graph:
        graph.process(AudioBlock(0, sound[None]))
        graph.snapshot()
        return graph.finish()


@pytest.mark.models
def test_the_samples_two_voices_are_told_apart_in_a_child_that_stays_offline(sound, lines):
    child = shared_embedder().pid
    found = findings(sound, None)
    for person, span in lines:
        voices = {stretch.voice for stretch in found.speech if stretch.span.shared(span) > 0.05}
        assert voices == {"voice1" if person == lines[0][0] else "voice2"}
    assert found.overlap_heard is False
    assert not found.notes
    assert shared_embedder().pid == child
    assert not psutil.Process(child).net_connections()
    assert "senko" not in sys.modules


@pytest.mark.models
def test_one_person_is_one_voice_unless_two_are_asked_for(tracks):
    alone = tracks[0, : to_samples(17)]
    assert {stretch.voice for stretch in findings(alone, None).speech} == {"voice1"}
    forced = findings(alone, 2)
    assert ({stretch.voice for stretch in forced.speech}, forced.notes) == ({"voice1", "voice2"}, ())


def test_a_real_call_mixed_to_mono_has_two_voices(data):
    audio = validation.read_sound(data / "calls" / "bank_call.flac").mean(axis=0, keepdims=True)
    found, truth = validation.diarize(audio), validation.read_truth(data / "calls" / "bank_call.rttm")
    assert len(found) == 2
    assert validation.diarization_error([(truth, found, audio.shape[1] / SAMPLE_RATE)]) <= 0.1


def voices(speech):
    return {
        voice: Spans(each.span for each in speech if each.voice == voice) for voice in {each.voice for each in speech}
    }


@pytest.fixture(scope="module")
def talked_over(tracks):
    """Ben's second line is moved to start 2 s before Ana's news ends. His first line comes before, alone."""
    mixed = tracks[:, : to_samples(17)].copy()
    line = tracks[1, to_samples(7.8) : to_samples(11.3)]
    mixed[1, to_samples(7.8) :] = 0
    mixed = np.pad(mixed, ((0, 0), (0, to_samples(2))))
    mixed[1, to_samples(13.2) :][: len(line)] += line
    return mixed.sum(axis=0)


@pytest.mark.models
def test_two_voices_at_once_are_heard_on_one_channel(talked_over):
    first, second = voices(speakers.diarize(talked_over, SAMPLE_RATE)).values()
    both = first & second
    assert both.within(Span(13.2, 16.5)).duration > 1.5
    assert not both.within(Span(0, 12.8))


@pytest.mark.models
def test_a_live_stream_ends_with_the_same_voices_as_a_file(talked_over):
    with Graph([SpeechProcessor(), speakers.SpeakerProcessor()]) as graph:
        for first in range(0, len(talked_over), 1600):
            graph.process(AudioBlock(first / SAMPLE_RATE, talked_over[None, first : first + 1600]))
            provisional = graph.snapshot().speech
        assert provisional
        assert graph.finish().speech == findings(talked_over, None).speech


def test_between_regroupings_new_talk_keeps_the_voices_and_old_talk_is_left_alone(data):
    processor = speakers.SpeakerProcessor(2)
    with Graph([SpeechProcessor(), processor]) as graph:
        call = validation.read_sound(data / "calls" / "bank_call.flac").mean(axis=0, keepdims=True)
        graph.process(AudioBlock(0, np.hstack([call, call])))
        final = voices(graph.finish().speech)
    whole, provisional = processor.evidence, Provisional(2)
    count = round(0.93 * len(whole))
    earlier = replace(whole, pieces=whole.pieces[:count], embeddings=whole.embeddings[:count])
    before, after = provisional.speech(earlier, count), provisional.speech(whole, len(whole))
    assert before[:3] == after[:3] and after[-1].end > earlier.ends[-1]
    for voice, spans in voices(after).items():
        assert (spans - final[voice]).duration + (final[voice] - spans).duration < 0.1 * spans.duration


@pytest.mark.parametrize(
    ("name", "changes"), [("quiet_speaker.flac", ()), ("speaker_view.mp4", (4.0, 8.0, 12.0))], ids=["quiet", "cuts"]
)
def test_reported_recordings_have_two_voices_that_change_in_place(data, name, changes):
    found = voices(speakers.diarize(validation.read_sound(data / "reported" / name), SAMPLE_RATE))
    assert len(found) == 2
    for start, voice in zip((0.0, *changes), ("voice1", "voice2") * 2 if changes else (), strict=False):
        other = found["voice2" if voice == "voice1" else "voice1"] - found[voice]
        assert other.within(Span(start, start + 4)).duration < 0.3


def test_telephone_sound_is_recognised(sound, lines):
    word = sound[to_samples(lines[0][1].start) :][:SAMPLE_RATE]
    assert not is_narrowband(word)
    assert is_narrowband(soxr.resample(soxr.resample(word, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE))


@pytest.mark.models
@pytest.mark.skipif(sysconfig.get_platform() != "linux-x86_64", reason="only there is senko's wheel downloaded")
def test_a_newer_python_runs_the_senko_that_needs_no_avx512(sound, lines, monkeypatch):
    word = sound[to_samples(lines[0][1].start) :][:SAMPLE_RATE]
    usual = shared_embedder().submit(word).result()
    monkeypatch.setattr(table, "sys", SimpleNamespace(version_info=(3, 12)))
    monkeypatch.setitem(MODELS, "speakers", table._speakers())
    assert CliRunner().invoke(app, ["models", "speakers", "--download"]).stdout.splitlines()[1].endswith("  downloaded")
    monkeypatch.setattr(downloads, "downloaded_wheel", lambda _: pytest.fail("It was downloaded again."))
    embedder = Embedder()
    try:
        assert embedder.submit(word).result() @ usual == pytest.approx(1, abs=1e-4)
        (library,) = (each.path for each in psutil.Process(embedder.pid).memory_maps() if "fbank" in each.path)
    finally:
        embedder.stop()
    assert Path(library).is_relative_to(cache_folder().resolve() / "senko-0.2.1")


@pytest.mark.models
def test_a_child_that_has_done_its_share_is_replaced_and_no_snippet_is_lost(sound, lines, monkeypatch):
    words = [sound[to_samples(span.start) :][:SAMPLE_RATE] for _, span in lines[:3]]
    embedder = shared_embedder()
    usual = [embedder.submit(word).result() for word in words]
    first = psutil.Process(embedder.pid)
    monkeypatch.setattr(embeddings, "_SNIPPETS_PER_CHILD", 3)
    waiting = [embedder.submit(word) for word in words]
    np.testing.assert_allclose([each.result() for each in waiting], usual, atol=1e-5)
    assert shared_embedder() is embedder
    assert embedder.pid != first.pid
    assert not first.is_running()


@pytest.mark.models
def test_a_dead_child_is_an_error_that_says_what_to_do(sound):
    embedder = Embedder()
    psutil.Process(embedder.pid).kill()
    with pytest.raises(ModelError, match="speakers to 1"):
        embedder.submit(sound[:SAMPLE_RATE]).result()
    assert not embedder.usable
    embedder.stop()


@pytest.mark.models
def test_the_child_of_a_daemonic_process_dies_when_that_is_killed():
    program = (
        "import multiprocessing; multiprocessing.current_process().daemon = True\n"
        "from socialsig.extractors.speakers.embeddings import shared_embedder\n"
        "print(shared_embedder().pid, flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    for _ in range(600):
        if psutil.wait_procs([child], timeout=0.1)[0] or not _running(child):
            break
    assert not _running(child)


def _running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_no_speakers_is_refused():
    with pytest.raises(UsageError, match="1 or more"):
        speakers.SpeakerProcessor(0)
