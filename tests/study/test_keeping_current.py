"""Whatever changes a result brings all that is gathered from it up to date, and each recording counts once."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from socialsig import corpus, formats, report, results
from socialsig.cli.app import app
from socialsig.errors import ResultError
from socialsig.interaction import editing
from socialsig.pipeline import extraction
from socialsig.reasoning import Answer
from socialsig.reasoning.asking.inquiry import keep
from socialsig.report.payload import payload
from socialsig.results import writing
from socialsig.timeline import Cue
from tests.builders import conversation, invitation
from tests.recordings import Extractor, contents, holds, rows, wav
from tests.report.server.serving import client

pytestmark = pytest.mark.slow


def by_people(out):
    assert CliRunner().invoke(app, ["people", str(out / "m1"), "--name", "agent m1=Zed"]).exit_code == 0


def in_python(out):
    results.edit(out / "m1", lambda timeline: editing.rename(timeline, {"agent m1": "Zed"}))


def in_the_page(out):
    with client(out, "m1") as page:
        correction = {"do": "rename", "person": "P1", "name": "Zed"}
        assert page.post("/correct", json={"id": "1", "told": "", "correction": correction}).is_success


@pytest.mark.parametrize("rename", [by_people, in_python, in_the_page])
def test_a_new_name_reaches_tables_comparisons_and_index(copy, tmp_path, rename):
    corpus.compare(copy, "talk_s", "role").save()
    corpus.compare(copy, "turns", "person").save(tmp_path / "figures")
    report.write_index(copy)
    rename(copy)
    gathered = [path for folder in (copy, tmp_path / "figures") for path in folder.iterdir() if path.is_file()]
    assert [path.name for path in gathered if b"agent m1" in path.read_bytes()] == []
    for path in (
        copy / "corpus_words.csv",
        copy / "talk_s-by-role-points.csv",
        copy / "index.html",
        tmp_path / "figures" / "turns-by-person.csv",
    ):
        assert "Zed" in path.read_text(encoding="utf-8")


def test_an_import_reaches_them_too(copy, tmp_path):
    text = formats.export(results.load(copy / "m1"), "eaf", tmp_path / "m1.eaf")
    (tmp_path / "m1.eaf").write_text(text.replace(">old<", ">ancient<", 1))
    assert CliRunner().invoke(app, ["import", str(copy / "m1"), str(tmp_path / "m1.eaf")]).exit_code == 0
    assert "ancient" in (copy / "corpus_words.csv").read_text()


def test_a_file_that_the_user_changed_and_a_copy_of_the_study_write_over_nothing(copy, tmp_path, caplog):
    corpus.compare(copy, "turns", "person").save(tmp_path / "figures")
    before = contents(tmp_path / "figures")
    in_python(shutil.copytree(copy, tmp_path / "backup"))
    assert contents(tmp_path / "figures") == before
    (mine := tmp_path / "figures" / "turns-by-person.csv").write_text("mine")
    in_python(copy)
    assert mine.read_text() == "mine" and "not brought up to date" in caplog.text and holds(tmp_path / "figures", "Zed")


def test_a_comparison_that_version_2_saved_is_renewed(copy):
    corpus.compare(copy, "talk_s", "role,call_type").save()
    (copy / ".socialsig-compared.json").unlink()
    in_python(copy)
    assert "Zed" in (copy / "talk_s-by-role-call_type-points.csv").read_text()


def test_an_answer_is_marked_once_what_it_rests_on_has_changed(tmp_path):
    folder = results.save(timeline := invitation(), tmp_path / "talk")
    (absence,) = timeline.cues("unanswered_question")
    for question, evidence in (("Unanswered?", (absence,)), ("Any nod?", ())):
        answer = Answer(answer="So it seems.", answerable=True, evidence=evidence, model="m", basis="model")
        keep(folder, {"question": question} | answer.to_dict(), since=timeline, answer=answer)

    def marks():
        return [answer.outdated.split(" since")[0] for answer in payload(results.load(folder), folder)["answers"]]

    assert marks() == ["", ""]
    results.edit(folder, lambda now: now.with_cues([Cue(kind="nod", person="Ben", start=10.5, end=11)]))
    assert marks() == ["The result has changed", "Its evidence has changed"]


def test_corrected_and_older_results_count_on_read_only_storage(tmp_path, monkeypatch):
    for version in ("version1", "version2"):
        shutil.copytree(Path(__file__).parents[1] / "stored" / version, tmp_path / version)
    folder = results.save(invitation(), tmp_path / "talk")
    edits = json.loads((folder / "edits.json").read_text())
    (folder / "edits.json").write_text(json.dumps(edits | {"names": {"P1": "Zed"}}))
    before = contents(tmp_path)

    def read_only(folder):
        raise ResultError(f"{folder} could not be written: Read-only file system.")

    monkeypatch.setattr(writing, "locked", read_only)
    found = corpus.compare(tmp_path, "turns", "recording,person")
    assert len(found.table) == 6 and ("talk", "Zed") in found.groups
    assert corpus.methods(tmp_path).startswith("3 recordings")
    assert [client(tmp_path, name).get("/").status_code for name in ("", "talk", "version1")] == [200] * 3
    assert "cannot be read" not in client(tmp_path).get("/").text and contents(tmp_path) == before


def test_identical_files_count_once_from_the_first_run(tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "extract", Extractor())
    for name, level in (("a", 0.1), ("a copy", 0.1), ("b", 0.2)):
        wav(tmp_path / "in" / f"{name}.wav", np.full(1600, level))
    corpus.analyze(tmp_path / "in", out := tmp_path / "out")
    assert [row["status"] for row in rows(out / "quality.csv")] == ["ok", "duplicate", "ok"]
    assert {row["recording"] for row in rows(out / "corpus_people.csv")} == {"a", "b"}
    assert corpus.compare(out, "turns").table["recording"].tolist() == ["a", "b"]


def test_a_groups_unanswered_question_counts_alike_by_person_and_by_recording(tmp_path):
    lines = [
        ("Ben", 0.5, 2.5, "I brought the plans along."),
        ("Cy", 2.8, 4.8, "And I have the budget here."),
        ("Ana", 5.0, 7.0, "Has anyone seen the keys?"),
        ("Ben", 7.3, 9.0, "Yes, they are on the desk."),
        ("Cy", 9.2, 11.0, "Next to the telephone there."),
        ("Ana", 11.5, 13.5, "Who wants to take the minutes?"),
        ("Ana", 21.0, 22.0, "Never mind."),
    ]
    results.save(conversation(lines), tmp_path / "meeting")
    assert corpus.compare(tmp_path, "unanswered_share").table[["n", "mean"]].to_numpy().tolist() == [[2, 0.5]]
    assert corpus.compare(tmp_path, "unanswered_share", "person").table["mean"].dropna().tolist() == [0.5, 0.5]
