"""Roles as the user meets them: in the commands, the page, a study, an export, and after `forget`."""

import pandas as pd
import pytest
from typer.testing import CliRunner

from socialsig import privacy, results, script
from socialsig.cli.app import app
from socialsig.interaction import editing
from socialsig.llm import open_model
from socialsig.reasoning.asking.inquiry import keep
from socialsig.reasoning.cast import known, settle
from socialsig.report.payload import read_answers
from socialsig.results.files import CAST
from tests.builders import conversation
from tests.reasoning.scripted import london
from tests.reasoning.test_cast import VISIT, Reader, roles_of
from tests.recordings import holds
from tests.report.server.serving import client
from tests.report.server.test_correcting import correct, retrace

pytestmark = pytest.mark.slow


def run(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)])


def guessed(folder, seconds=20.0):
    results.save(conversation(VISIT, faces={"P1": {}, "P2": {}}, duration=seconds), folder)
    settle(results.load(folder), Reader(), folder)
    return folder


@pytest.fixture
def result(tmp_path):
    return guessed(tmp_path / "out" / "visit")


@pytest.mark.models
def test_the_built_in_model_tells_the_roles_whoever_begins_and_gives_friends_none():
    visit = settle(conversation([*VISIT[1:], ("P1", 17, 20, "Do you take any medication for it?")]), open_model)
    assert roles_of(visit) == {"P2": "patient", "P1": "doctor"}
    assert visit.identify("the question", open_model) is None
    assert roles_of(settle(london(), open_model)) == {"Ana": "", "Ben": ""}


def test_people_shows_a_guess_as_one_and_takes_a_correction(result):
    assert "P1\n  role: doctor (guessed by the model)\n  place in the picture: left\n" in run("people", result).stdout
    shown = run("people", result, "--name", "P1=Ana", "--role", "Ana=patient").stdout
    assert "P1 Ana\n  role: patient (set by you)" in shown and "P2\n  role: doctor (guessed by the model)" in shown
    assert "Ana (role: patient, on the left); P2 (on the right)" in script.render(results.load(result))
    assert "P2\n  role: none (set by you)" in run("people", result, "--role", "P2=").stdout


def test_people_guesses_anew_only_when_told_to(result, monkeypatch):
    monkeypatch.setattr("socialsig.llm.open_model", lambda *_, **__: Reader("lesson", teacher="B", student="A"))
    assert "role: doctor" in run("people", result).stdout
    assert "P1\n  role: student" in run("people", result, "--guess").stdout
    assert roles_of(known(results.load(result))) == {"P1": "student", "P2": "teacher"}


def test_a_merge_keeps_a_role_and_that_of_the_person_who_stays_wins(result):
    one = editing.set_roles(results.load(result), {"P2": "patient"})
    assert editing.merge(one, "P2", into="P1").edits.roles == {"P1": "patient"}
    assert editing.merge(editing.set_roles(one, {"P1": "nurse"}), "P2", into="P1").edits.roles == {"P1": "nurse"}


def test_the_page_shows_a_new_guess_without_a_step_and_undoes_a_role(tmp_path):
    folder = results.save(conversation(VISIT), tmp_path / "visit")
    with client(folder) as page:
        before = page.get("/timeline").json()
        settle(results.load(folder), Reader(), folder)
        shown = page.get("/timeline", params={"known": before["revision"]}).json()
        assert (shown["cast"]["P1"]["role"], shown["undo"]) == ("doctor", None)
        assert "doctor (a guess)" in page.get("/summary").json()
        assert correct(page, do="role", person="P1", role="nurse").json()["cast"]["P1"]["role_source"] == "user"
        assert retrace(page).json()["cast"]["P1"]["role_source"] == "model"
        assert results.load(folder).edits == conversation(VISIT).edits
        assert retrace(page, "redo").json()["cast"]["P1"]["role"] == "nurse"


def test_a_study_compares_by_the_roles_that_were_set_and_never_by_a_guess(tmp_path):
    folders = [guessed(tmp_path / "out" / f"visit{number}", 20.0 + number) for number in range(3)]
    assert run("compare", tmp_path / "out", "latency_ms", "--by", "role").exit_code != 0
    for folder in folders[:2]:
        run("people", folder, "--role", "P1=nurse", "--role", "P2=resident")
    compared = run("compare", tmp_path / "out", "latency_ms", "--by", "role")
    assert compared.exit_code == 0 and "nurse" in compared.stdout and "resident" in compared.stdout
    run("export", tmp_path / "out", "--to", "tables", "-o", tmp_path / "tables")
    assert pd.read_csv(tmp_path / "tables" / "corpus_people.csv")["role"].count() == 4
    assert "doctor" not in compared.stdout and not holds(tmp_path / "tables", "doctor")


def test_no_role_is_in_an_anonymised_export(result, tmp_path):
    results.edit(result, lambda timeline: editing.set_roles(timeline, {"P1": "mayor of Leeds"}))
    (tmp_path / "shared").mkdir()
    for kind in ("tables", "jefferson", "eaf"):
        path = tmp_path / "shared" / f"visit.{kind}"
        assert run("export", result, "--to", kind, "--anonymize", "-o", path).exit_code == 0
    assert not holds(tmp_path / "shared", "Leeds") and not holds(tmp_path / "shared", "patient")


def test_forget_erases_the_guess_their_role_and_the_answers_that_call_them_by_it(result):
    results.edit(result, lambda timeline: editing.rename(timeline, {"P2": "Zofia"}))
    results.edit(result, lambda timeline: editing.set_roles(timeline, {"P1": "Zofia's doctor"}))
    for answer in ("The patient smiles.", "There are two faces."):
        keep(result, {"question": "Who?", "answer": answer})
    left = privacy.forget(result, "Zofia")
    assert not (result / CAST).exists() and not holds(result, "Zofia") and not holds(result, "patient")
    assert left.role_of("P1").endswith("doctor")
    assert [each.answer for each in read_answers(result)[0]] == ["There are two faces."]
