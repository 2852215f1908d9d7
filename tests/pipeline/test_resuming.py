"""An interrupted run goes on from its checkpoint, with the real models, to the same result."""

import pickle

import pytest

import socialsig
from socialsig import corpus, privacy, results
from socialsig.extractors import StreamProcessor
from socialsig.extractors.face.processor import FaceProcessor
from socialsig.media import AudioBlock
from socialsig.results import checkpoints
from socialsig.settings import Extraction, Settings
from socialsig.settings.file import with_flags
from socialsig.timeline import Findings
from tests.recordings import QUICK, SAMPLE, contents, microphone, wav

pytestmark = pytest.mark.models


@pytest.fixture(autouse=True)
def often(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "INTERVAL_SECONDS", 4.0)
    monkeypatch.setattr(checkpoints, "user_state_path", lambda _: tmp_path / "home")


@pytest.fixture
def media(tmp_path, talk):
    return wav(tmp_path / "talk.wav", talk, end=12)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def interrupt(analyze, *arguments, at=9.0, stage="sound", meanwhile=lambda: None, **options):
    def progress(now, done, total):
        if now == stage and done == 5:
            meanwhile()
        if now == stage and done >= at:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analyze(*arguments, progress=progress, **options)


def first_second_heard(analyze, *arguments, **options):
    heard = []
    analyze(*arguments, progress=lambda stage, done, total: stage == "sound" and heard.append(done), **options)
    return heard[0]


def unfinished(out):
    return list((out / checkpoints.FOLDER).glob("*"))


def test_sound_goes_on_to_the_same_result(tmp_path, talk, out):
    media, settings = wav(tmp_path / "talk.wav", talk), Settings(extraction=Extraction(whisper="tiny"))
    corpus.analyze(media, tmp_path / "unbroken", settings)
    interrupt(corpus.analyze, media, out, settings, at=14)
    interrupt(corpus.analyze, media, out, settings, at=26)
    assert not results.find(out)
    assert first_second_heard(corpus.analyze, media, out, settings) == 25
    assert contents(out) == contents(tmp_path / "unbroken")


def test_pictures_go_on_to_the_same_result(tmp_path, out, monkeypatch):
    settings = Settings(extraction=Extraction(only=("faces",), face_rate=3))
    socialsig.analyze(SAMPLE, settings, output=tmp_path / "unbroken" / "talk")
    interrupt(socialsig.analyze, SAMPLE, settings, output=out / "talk", stage="picture", at=22)
    measured, process = [], FaceProcessor.process
    monkeypatch.setattr(
        FaceProcessor, "process", lambda self, frame: measured.append(frame.time) or process(self, frame)
    )
    socialsig.analyze(SAMPLE, settings, output=out / "talk")
    assert 18 < measured[0] < 22 and contents(out) == contents(tmp_path / "unbroken")


def test_so_do_the_microphones_of_a_manifest(tmp_path, talk, out):
    for person in ("Ana", "Ben"):
        wav(tmp_path / f"{person}.wav", microphone(talk, person, 0.1), end=12)
    (manifest := tmp_path / "list.csv").write_text("recording,file,person\nd1,Ana.wav,Ana\nd1,Ben.wav,Ben")
    corpus.analyze(manifest, tmp_path / "unbroken", QUICK)
    interrupt(corpus.analyze, manifest, out, QUICK)
    assert first_second_heard(corpus.analyze, manifest, out, QUICK) == 9
    assert contents(out) == contents(tmp_path / "unbroken")


def test_other_settings_start_again(media, out, caplog):
    interrupt(corpus.analyze, media, out, QUICK)
    assert first_second_heard(corpus.analyze, media, out, with_flags(QUICK, only=("prosody",))) == 1
    assert "starts again" in caplog.text and not unfinished(out)


def test_another_users_checkpoint_is_never_opened(media, out, tmp_path, monkeypatch):
    interrupt(corpus.analyze, media, out, QUICK)
    assert (tmp_path / "home" / "checkpoint.key").stat().st_mode & 0o077 == 0
    opened = []
    monkeypatch.setattr(checkpoints, "user_state_path", lambda _: tmp_path / "another home")
    monkeypatch.setattr(pickle, "loads", opened.append)
    assert first_second_heard(corpus.analyze, media, out, QUICK) == 1 and not opened


def test_your_own_processors_are_given_everything(media, out):
    class Counter(StreamProcessor):
        needs, blocks = (AudioBlock,), 0

        def process(self, chunk):
            self.blocks += 1

        def snapshot(self):
            return Findings()

    interrupt(socialsig.analyze, media, QUICK, output=out / "talk")
    socialsig.analyze(media, QUICK, output=out / "talk", processors=[counter := Counter()])
    assert counter.blocks == 12 and not unfinished(out)


@pytest.mark.parametrize("during_the_run", [False, True])
def test_no_checkpoint_holds_someone_who_was_forgotten(media, out, during_the_run):
    def forget():
        assert unfinished(out)
        privacy.forget(out / "talk", "P1")

    corpus.analyze(media, out, QUICK)
    interrupt(corpus.analyze, media, out, QUICK, force=True, **({"meanwhile": forget} if during_the_run else {}))
    if not during_the_run:
        forget()
    assert not unfinished(out)
    interrupt(corpus.analyze, media, out, QUICK, force=True)
    assert not unfinished(out)
