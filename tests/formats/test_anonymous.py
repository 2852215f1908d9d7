"""Anonymous exports, with the real named-entity model."""

import re
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from socialsig import corpus, formats, results
from socialsig.cli.app import app
from socialsig.errors import InputError, UsageError
from socialsig.interaction import derive
from socialsig.timeline import Cue
from tests.builders import conversation
from tests.recordings import contents, rows
from tests.study.calls import analyzed

LINES = [
    ("Kathryn", 1.0, 5.0, "Hello, my name is Catherine Okonkwo. Where do you live?"),
    ("Ben", 5.3, 12.0, "At 42 Maple Street in Leeds, with Priya. My number is seven nine three, or ben.q@example.org."),
    ("Kathryn", 12.3, 15.0, "Is the headache still there?"),
    ("Kathryn", 22.0, 23.0, "Never mind."),
]
TELLING = re.compile(r"kathryn|catherine|okonkwo|\bben\b|maple|leeds|priya|seven|nine|example|quist|42 ", re.IGNORECASE)


@pytest.fixture(scope="module")
def timeline():
    built = conversation(LINES).with_cues([Cue(kind="note", person="Ben", start=6, end=7, text="Sounds like Leeds")])
    media = replace(built.media, path="/studies/quist/talk.mp4", transcript="/studies/quist/talk.srt")
    return derive(replace(built.observations, media=media), built.edits)


@pytest.mark.parametrize("to", formats.FORMATS)
def test_no_spoken_word_is_left(timeline, to):
    text = formats.export(formats.anonymized(timeline), to)
    assert "P1" in text and not TELLING.search(text) and not re.search("headache|live|Sounds", text)


@pytest.mark.models
@pytest.mark.parametrize("lower", [False, True])
def test_kept_words_are_without_names_places_and_numbers_which_are_listed(timeline, caplog, lower):
    if lower:
        words = tuple(replace(word, text=word.text.lower()) for word in timeline.observations.words)
        timeline = derive(replace(timeline.observations, words=words), timeline.edits)
    shared = formats.anonymized(timeline, keep_words=True)
    for to in formats.FORMATS:
        assert not TELLING.search(formats.export(shared, to)), to
    assert "the headache still there?" in formats.export(shared, "srt") and "leeds as [place]" in caplog.text.lower()


def test_words_that_the_model_cannot_read_are_not_kept():
    with pytest.raises(UsageError, match=r"English only.*\(de\)"):
        formats.anonymized(conversation(LINES, language="de"), keep_words=True)


def test_an_anonymous_export_cannot_be_imported_over_the_words(timeline, tmp_path):
    formats.export(formats.anonymized(timeline), "eaf", tmp_path / "a.eaf")
    with pytest.raises(InputError, match="anonymous export"):
        formats.import_elan(timeline, tmp_path / "a.eaf")


@pytest.mark.slow
def test_a_results_tables_keep_their_numbers(timeline, tmp_path):
    folder = results.save(timeline, tmp_path / "quist")
    command = ["export", str(folder), "--to", "tables", "--anonymize", "-o", str(tmp_path / "shared")]
    assert CliRunner().invoke(app, command).exit_code == 0
    text = b"".join(contents(tmp_path / "shared").values()).decode()
    assert not re.search(
        TELLING.pattern.replace("seven|nine|", "").replace("|42 ", "") + "|headache", text, re.IGNORECASE
    )
    for table, column in (("summary", "words"), ("turns", "speech_rate"), ("responses", "latency_ms")):
        ours, shared = ([row[column] for row in rows(each / f"{table}.csv")] for each in (folder, tmp_path / "shared"))
        assert ours == shared and any(ours)


@pytest.mark.slow
def test_a_studys_tables_keep_conditions_and_code_what_could_identify(tmp_path, monkeypatch):
    lines = ["recording,file,person,channel,role,condition,email,born,age"]
    for number, caller in enumerate(("Quist", "Rahman", "Sato", "Tembo")):
        cells = f"{caller}_home,{caller}.wav"
        lines.append(f"{cells},Zed,1,agent,{'ab'[number % 2]}c,zed@example.org,1980-01-01,44")
        lines.append(
            f"{cells},{caller},2,caller,{'ab'[number % 2]}c,{caller}@example.org,1990-02-0{number + 1},3{number}"
        )
    out = analyzed(tmp_path, monkeypatch, "\n".join(lines), lambda file: (0.4, 3.0))
    corpus.export_tables(out, tmp_path / "shared", anonymize=True, keep_columns=["Age"])
    text = b"".join(contents(tmp_path / "shared").values()).decode()
    assert not re.search(r"Quist|Rahman|Sato|Tembo|Zed|example|19[89]0-|old town|_home", text)
    people = rows(tmp_path / "shared" / "corpus_people.csv")
    assert {(row["role"], row["condition"]) for row in people} == {
        (r, c) for r in ("agent", "caller") for c in ("ac", "bc")
    }
    agents = [row for row in people if row["role"] == "agent"]
    assert len({row["participant"] for row in agents}) == 1 and len({row["participant"] for row in people}) == 5
    assert {row["age"] for row in agents} == {"44"} and {row["recording"] for row in people} == {"R1", "R2", "R3", "R4"}
    corpus.export_tables(out, tmp_path / "whole")
    assert (tmp_path / "whole" / "corpus_turns.csv").read_text() == (out / "corpus_turns.csv").read_text()
