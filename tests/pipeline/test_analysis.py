"""`socialsig.analyze(output=)` and the command keep and save the same things."""

import numpy as np
import pytest
from typer.testing import CliRunner

import socialsig
from socialsig import corpus
from socialsig.cli.app import app
from socialsig.settings import Extraction, Settings, TurnRules
from tests.recordings import contents, name, rows, speaker, wav


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out" / "talk"


def test_the_command_finds_a_result_from_python_up_to_date(extractor, recording, folder):
    socialsig.analyze(recording, output=folder)
    before = contents(folder)
    assert [outcome.status for outcome in corpus.analyze(recording, folder.parent)] == ["current"]
    assert CliRunner().invoke(app, ["analyze", str(recording), "-o", str(folder.parent)]).exit_code == 0
    assert len(extractor.asked) == 1 and contents(folder) == before


def test_python_extracts_nothing_for_a_result_of_the_command(extractor, recording, folder):
    assert CliRunner().invoke(app, ["analyze", str(recording), "-o", str(folder.parent)]).exit_code == 0
    before = contents(folder)
    socialsig.analyze(recording, output=folder)
    assert len(extractor.asked) == 1 and contents(folder) == before


def test_a_second_call_extracts_nothing_unless_it_is_forced(extractor, recording, folder):
    first = socialsig.analyze(recording, output=folder)
    assert socialsig.analyze(recording, output=folder).all_cues == first.all_cues
    assert len(extractor.asked) == 1
    socialsig.analyze(recording, output=folder, force=True)
    assert extractor.asked == [Extraction().streams] * 2


def test_only_what_is_missing_is_extracted(extractor, recording, folder):
    socialsig.analyze(recording, Settings(extraction=Extraction(only=("speech", "words"))), output=folder)
    timeline = socialsig.analyze(recording, Settings(), output=folder)
    assert "faces" in extractor.asked[1] and "words" not in extractor.asked[1]
    assert timeline.seen() and timeline.words


@pytest.mark.parametrize("force", [False, True])
def test_corrections_are_kept(extractor, recording, folder, force):
    socialsig.analyze(recording, output=folder)
    name(folder, "b", "Ben")
    returned = socialsig.analyze(recording, output=folder, force=force)
    assert len(extractor.asked) == (2 if force else 1)
    assert speaker(returned, "b").name == speaker(socialsig.load(folder), "b").name == "Ben"


def test_the_tables_of_a_corpus_follow(result, recording):
    quality = result.parent / "quality.csv"
    (before,) = rows(quality)
    socialsig.analyze(recording, Settings(turns=TurnRules(lapse=3.0)), output=result)
    (after,) = rows(quality)
    assert after["settings_id"] != before["settings_id"]
    later = wav(recording.with_name("later.wav"), np.full(1700, 0.1))
    socialsig.analyze(later, output=result.with_name("later"))
    assert sorted(row["recording"] for row in rows(quality)) == ["later", "talk"]
