"""What users stored with any release opens whole."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from socialsig import corpus, models, privacy, report, results
from socialsig.interaction.pace import pace as pace_of
from socialsig.report.answers import read_answers
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Span
from tests.corpus.lab import SAMPLE, holds, rows

STORED = Path(__file__).parents[1] / "stored"
BENS = Span(8.0, 11.0)


@pytest.mark.parametrize("version", range(1, results.FORMAT_VERSION + 1))
def test_a_stored_result_loads_whole_and_survives_saving(version, tmp_path):
    original = STORED / f"version{version}"
    then = json.loads((original / "timeline.json").read_text(encoding="utf-8"))
    folder = shutil.copytree(original, tmp_path / "result")
    timeline = results.load(results.save(results.load(folder), folder))

    assert [(person.id, person.name) for person in timeline.people] == [("P1", "Ana"), ("P2", "Ben")]
    assert [(w.start, w.person, w.text) for w in timeline.words] == [
        (w["start"], w["person"], w["text"]) for w in then["words"]
    ]
    assert [(cue.person, cue.source) for cue in timeline.cues("nod")] == [("Ben", "corrected")]
    kept = ("speech", "unanswered_question", "unreturned_smile")
    assert [c.id for c in timeline.all_cues if c.kind in kept] == [c["id"] for c in then["cues"] if c["kind"] in kept]
    for name in ("faces", "voice"):
        stored = pd.read_parquet(original / "observations" / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(timeline.observations, name)[stored.columns], stored)


@pytest.fixture
def forgotten(tmp_path):
    return shutil.copytree(STORED / "version1_forgotten", tmp_path / "conversation")


def check_edits(timeline):
    assert [(person.id, person.name) for person in timeline.people] == [("P1", "Ana")]
    assert timeline.spans("speech", "Ana").coverage(Span(6.0, 7.5)) > 0.9 and not timeline.cues("speech", span=BENS)
    assert timeline.words[0].text == "Hello," and timeline.cues("nod", "Ana", Span(17.0, 17.6))[0].source == "corrected"
    assert timeline.observations.faces["track"].nunique() == 1 and timeline.faces["x"].median() < 480


def test_version_1_keeps_its_answers_and_its_forgotten_person(forgotten):
    check_edits(results.load(forgotten))
    corpus.write_tables(forgotten.parent)
    assert (
        json.loads((forgotten / "observations" / "header.json").read_text())["format_version"] == results.FORMAT_VERSION
    )
    assert [row["status"] for row in rows(forgotten.parent / "quality.csv")] == ["ok"]
    check_edits(results.load(forgotten))
    assert "Ana smiles twice" in read_answers(forgotten)[0][0].answer


def test_version_1_forgets_what_it_never_listed(forgotten):
    report.write(forgotten, play=False)
    privacy.forget(forgotten, "Ana")
    assert not holds(forgotten, "Ana") and not holds(forgotten, "London")


def test_the_edits_of_version_1_go_to_the_right_person_when_todays_models_hear_it_again(forgotten):
    again = Settings(extraction=Extraction(only=("speech",)))
    (outcome,) = corpus.analyze(SAMPLE, forgotten.parent, again, force=True)
    assert (outcome.name, outcome.status) == ("conversation", "analyzed")
    check_edits(results.load(forgotten))
    assert holds(forgotten, "London") and not holds(forgotten, "think")


def test_a_model_is_named_after_itself_and_not_its_package(forgotten):
    corpus.write_tables(forgotten.parent)
    (then,) = (
        each for each in json.loads((forgotten / "timeline.json").read_text())["models"] if each["role"] == "speech"
    )
    now = models.used("speech", "speech")
    assert (then["name"], then["package"]) == (now.name, now.package) == ("Silero VAD", "faster-whisper")


@pytest.mark.parametrize(
    ("stored", "pace", "usual_gap"),
    [
        ({}, "corpus", None),
        ({"own_pace": False}, "preset", 0.2),
        ({"own_pace": False, "usual_gap": 0.8}, "given", 0.8),
        ({"own_pace": False, "corpus_pace": True, "usual_gap": 0.937}, "corpus", 0.937),
    ],
)
def test_version_2_keeps_the_pace_that_it_was_judged_at(tmp_path, stored, pace, usual_gap):
    folder = shutil.copytree(STORED / "version2", tmp_path / "result")
    settings = json.loads((folder / "settings.json").read_text())
    (folder / "settings.json").write_text(json.dumps(settings | {"turns": settings["turns"] | stored}))
    own = pace_of(results.load(STORED / "version2")).usual_gap
    results.save(results.load(folder), folder)
    now = json.loads((folder / "timeline.json").read_text(encoding="utf-8"))
    assert (results.load(folder).settings.turns.pace, now["pace"]["usual_gap"]) == (pace, usual_gap or own)
