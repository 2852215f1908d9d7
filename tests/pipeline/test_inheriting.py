"""A rerun keeps the stored settings and transcript. Only a flag that is given, or --reset, changes them."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import socialsig
from socialsig import corpus, results
from socialsig.cli.app import app
from socialsig.settings import Settings, TurnRules
from tests.recordings import rows, wav

pytestmark = pytest.mark.slow


FLAGS = ["--whisper", "base", "--language", "es", "--speakers", "3", "--preset", "phone", "--pace", "0.8"]


@pytest.fixture
def run(extractor, recording, tmp_path, caplog):
    """Runs the command, and gives its exit status and the settings of the result."""

    def analyze(*flags, source=recording):
        done = CliRunner().invoke(app, ["analyze", str(source), "-o", str(tmp_path / "out"), *map(str, flags)])
        return done.exit_code, results.read_header(tmp_path / "out" / "talk").settings

    return analyze


@pytest.fixture
def transcript(tmp_path):
    (path := tmp_path / "typed.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    return path


def is_imported(tmp_path):
    return any(
        model.role == "transcript" for model in results.load_record(tmp_path / "out" / "talk").observations.models
    )


def test_a_plain_rerun_keeps_every_setting_and_extracts_nothing(run, extractor):
    first = run(*FLAGS, "--only", "words")
    assert run() == first and len(extractor.asked) == 1
    assert (first[1].extraction.whisper, first[1].turns.usual_gap) == ("base", 0.8)


def test_a_flag_or_a_key_in_a_file_changes_only_its_own_setting(run, tmp_path):
    run(*FLAGS)
    (tmp_path / "lab.toml").write_text("[turns]\nlapse = 3\ncorpus_pace = false")
    _, settings = run("--speakers", "2", "--settings", tmp_path / "lab.toml")
    assert (settings.extraction.speakers, settings.extraction.whisper, settings.extraction.language) == (
        2,
        "base",
        "es",
    )
    assert settings.turns == TurnRules(preset="phone", lapse=3, corpus_pace=False)


def test_reset_goes_back_to_the_defaults_and_to_recognised_words(run, transcript, tmp_path):
    run(*FLAGS, "--transcript", transcript)
    assert run("--reset") == (0, Settings()) and not is_imported(tmp_path)


def test_a_recording_that_joins_a_corpus_takes_its_settings(run, recording, tmp_path):
    _, settings = run(*FLAGS, source=recording.parent)
    wav(recording.with_name("later.wav"), np.full(1700, 0.1))
    run(source=recording.parent)
    assert results.read_header(tmp_path / "out" / "later").settings == settings
    assert len({row["settings_id"] for row in rows(tmp_path / "out" / "quality.csv")}) == 1


def test_a_recording_beside_an_unrelated_one_does_not(run, recording, tmp_path):
    run(*FLAGS)
    run(source=wav(recording.with_name("other.wav"), np.full(1700, 0.1)))
    assert results.read_header(tmp_path / "out" / "other").settings == Settings()


def test_an_imported_transcript_stays_and_is_read_again_where_needed(run, transcript, extractor, tmp_path):
    run("--transcript", transcript)
    assert run()[0] == 0 and is_imported(tmp_path) and len(extractor.asked) == 1
    assert run("--force")[0] == 0 and is_imported(tmp_path) and len(extractor.asked) == 2


def test_a_transcript_that_is_gone_is_never_replaced_silently(run, transcript, recording, tmp_path):
    run("--transcript", transcript)
    transcript.unlink()
    assert run("--preset", "phone")[0] == 0 and is_imported(tmp_path)
    (outcome,) = corpus.analyze(recording, tmp_path / "out", {"extraction": {"speakers": 3}})
    assert "typed.srt, which is no longer there" in outcome.error and is_imported(tmp_path)
    with pytest.raises(socialsig.SocialsigError, match="no longer there"):
        socialsig.analyze(recording, output=tmp_path / "out" / "talk", force=True)
    assert run("--reset")[0] == 0 and not is_imported(tmp_path)


def test_a_transcript_is_not_laid_over_another_recording(run, transcript, recording, tmp_path):
    run("--transcript", transcript)
    wav(recording, np.full(3200, 0.2))
    (outcome,) = corpus.analyze(recording, tmp_path / "out")
    assert "its recording has changed since" in outcome.error


def test_python_inherits_too(run, transcript, recording, tmp_path):
    _, settings = run(*FLAGS, "--transcript", transcript)
    assert socialsig.analyze(recording, output=tmp_path / "out" / "talk").settings == settings and is_imported(tmp_path)
    assert socialsig.analyze(recording, output=tmp_path / "out" / "talk", reset=True).settings == Settings()


def test_version_2_keeps_its_transcript_too(run, transcript, extractor, tmp_path):
    run("--transcript", transcript)
    old = shutil.move(tmp_path / "out" / "talk", tmp_path / "old")
    timeline = results.load(old)
    object.__setattr__(timeline.observations.media, "transcript", "")
    folder = results.save(timeline, tmp_path / "out" / "talk")
    shutil.copy(old / "observations" / "inputs.json", folder / "observations")
    header = json.loads((folder / "observations" / "header.json").read_text())
    (folder / "observations" / "header.json").write_text(json.dumps(header | {"format_version": 2}))
    assert results.read_header(folder).media.transcript == str(transcript)
    assert run("--force")[0] == 0 and is_imported(tmp_path) and len(extractor.asked) == 2
