"""Several writers of one result: none loses another's work, or brings back someone who was forgotten."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from typer.testing import CliRunner

import socialsig
from socialsig import corpus, formats, report, results
from socialsig.cli.app import app
from socialsig.errors import ResultError
from socialsig.interaction import editing
from socialsig.reasoning import Answer, Inquiry
from socialsig.reasoning.rating import Rating
from socialsig.report import playback
from socialsig.results import atomic
from tests import builders
from tests.recordings import COMMAND, contents, forget, holds, name, speaker

pytestmark = pytest.mark.slow


def names(folder):
    return [person.name for person in results.load(folder).people if person.voices]


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_commands_that_start_together_all_take_effect(result):
    commands = [("people", "--name", "P1=Ana"), ("forget", "P2"), ("people", "--name", "P3=Cy")]
    running = [subprocess.Popen([*COMMAND, verb, result, *rest], stdout=subprocess.DEVNULL) for verb, *rest in commands]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert names(result) == ["Ana", "Cy"] and not holds(result.parent, "zeppelin")


def test_threads_take_turns_and_readers_never_see_half_a_save(result):
    def rename(number):
        results.edit(result, lambda timeline: editing.rename(timeline, {f"P{number}": f"Name {number}"}))

    with ThreadPoolExecutor(3) as pool:
        writers = [pool.submit(rename, number) for number in (1, 2, 3)]
        while not all(writer.done() for writer in writers):
            results.load_record(result)
    assert [writer.result() for writer in writers] == [None] * 3 and names(result) == ["Name 1", "Name 2", "Name 3"]


def test_a_reader_that_a_save_overtakes_reads_again(result, monkeypatch):
    read, overtakers = results.record.migrated_edits, [lambda: forget(result, "b")]

    def overtaken(*arguments):
        while overtakers:
            overtakers.pop()()
        return read(*arguments)

    monkeypatch.setattr(results.record, "migrated_edits", overtaken)
    stored = results.load_record(result)
    assert stored.edits.forgotten and len(stored.observations.speech) == 2


@pytest.mark.parametrize("moved_to", ["talk", "renamed"])
def test_a_stale_save_is_refused(result, moved_to):
    stale = results.load(result)
    name(result, "a", "Ana")
    result = result.rename(result.with_name(moved_to))
    with pytest.raises(ResultError, match="has changed since"):
        results.save(editing.rename(stale, {"P2": "Ben"}), result)
    assert names(result) == ["Ana", "P2", "P3"]
    results.save(editing.rename(stale, {"P2": "Ben"}), result, force=True)
    assert json.loads((result / "edits.previous-1.json").read_text())["names"] == {"P1": "Ana"}


def test_two_changes_of_one_timeline_do_not_replace_each_other(result):
    timeline = results.load(result)
    for _ in range(2):
        results.save(editing.rename(timeline, {"P1": "Ana"}), result)
    with pytest.raises(ResultError, match="has changed since"):
        results.save(editing.rename(timeline, {"P2": "Ben"}), result)


def test_a_stale_save_does_not_undo_a_new_extraction(result, recording):
    stale = results.load(result)
    corpus.analyze(recording, result.parent, force=True)
    with pytest.raises(ResultError, match="has changed since"):
        results.save(stale, result)


@pytest.mark.parametrize("force", [False, True])
def test_no_save_brings_back_someone_who_was_forgotten(result, force):
    stale = editing.rename(results.load(result), {"P1": "Ana"})
    forget(result, "b")
    with pytest.raises(ResultError, match="was forgotten"):
        results.save(stale, result, force=force)
    assert not holds(result, "zeppelin")


def test_a_program_can_save_again_and_again(extractor, recording, tmp_path):
    timeline = socialsig.analyze(recording, output=tmp_path / "talk")
    for new in ("Ana", "Anna"):
        timeline = editing.rename(timeline, {"P1": new})
        results.save(timeline, tmp_path / "talk")
    assert names(tmp_path / "talk")[0] == "Anna" and not list(tmp_path.rglob("edits.previous*"))


def test_edits_that_are_made_during_an_extraction_are_kept(result, recording, extractor):
    extractor.meanwhile = lambda: (name(result, "a", "Ana"), forget(result, "b"))
    assert corpus.analyze(recording, result.parent, force=True)[0].status == "analyzed"
    assert speaker(results.load(result), "a").name == "Ana" and not holds(result, "zeppelin")


@pytest.fixture
def rating(monkeypatch):
    """Runs `rate` on a result, which something else changes while the model works."""

    def run(folder, meanwhile):
        def rate(*_, **__):
            meanwhile()
            return [Rating(start=1.0, end=4.0, person="P1", text="", probabilities={"warm": 0.9, "cold": 0.1})]

        monkeypatch.setattr("socialsig.llm.open_model", lambda *_, **__: type("Model", (), {"name": "fake"}))
        monkeypatch.setattr("socialsig.reasoning.rating.rate", rate)
        command("rate", folder, "--labels", "warm,cold")

    return run


def test_a_rating_and_a_name_given_meanwhile_are_both_kept(result, rating):
    rating(result, lambda: name(result, "a", "Ana"))
    assert [cue.person for cue in results.load(result).cues("rating_cold_warm")] == ["Ana"]


def test_a_rating_is_not_stored_where_someone_was_forgotten_meanwhile(result, rating):
    with pytest.raises(ResultError, match="was forgotten"):
        rating(result, lambda: forget(result, "b"))
    assert not holds(result, "zeppelin") and not holds(result, "warm")


def test_nor_is_an_answer(result, monkeypatch, caplog):
    def ask(*_, **__):
        forget(result, "b")
        return Answer(answer="By the zeppelin hangar.", answerable=True, evidence=(), model="fake", basis="model")

    monkeypatch.setattr(Inquiry, "ask", ask)
    assert "zeppelin" in command("ask", result, "Where is it?", "--json").stdout
    assert not holds(result, "zeppelin") and "was not saved" in caplog.text


def test_nor_is_a_report_with_its_copy_of_the_media(result, monkeypatch):
    def prepare(*_):
        forget(result, "b")
        (result / "report-0123456789ab.mp4").write_text("zeppelin")
        return playback.Playback()

    monkeypatch.setattr(playback, "prepare_playback", prepare)
    with pytest.raises(ResultError, match="was forgotten"):
        report.write(result)
    assert not holds(result, "zeppelin")


def test_nor_is_an_export(result):
    stale = results.load(result)
    forget(result, "b")
    with pytest.raises(ResultError, match="was forgotten"):
        formats.export(stale, "srt", result / "talk.srt")


def test_an_export_cannot_replace_part_of_the_result(result):
    with pytest.raises(ResultError, match="part of the result"):
        formats.export(results.load(result), "srt", result / "edits.json")


@pytest.mark.parametrize("overtaken_at", [".socialsig-corpus.json", "cues.csv"])
def test_two_runs_can_start_together_on_a_new_folder(extractor, recording, tmp_path, monkeypatch, overtaken_at):
    write, out = atomic._write, tmp_path / "out"
    with ThreadPoolExecutor(1) as pool:
        others = []

        def overtaken(path, content):
            write(path, content)
            if overtaken_at in path.name and not others:
                others.append(None)
                others[0] = pool.submit(corpus.analyze, recording.parent, out)
                wait(others, timeout=1.5)

        monkeypatch.setattr(atomic, "_write", overtaken)
        outcomes = corpus.analyze(recording.parent, out) + others[0].result()
    assert [outcome.error for outcome in outcomes] == ["", ""]
    assert results.find(out) == [out / "talk"] and not [file for file in contents(out) if ".partial" in file]


def test_a_writer_that_comes_second_leaves_nothing_while_the_first_deletes_its_files_too(tmp_path, monkeypatch):
    assert atomic.create_folder(tmp_path / "talk", {"script.txt": b"first"})
    unlink = os.unlink

    def overtaken(*arguments, **options):
        unlink(*arguments, **options)
        raise FileNotFoundError

    with monkeypatch.context() as patch:
        patch.setattr(os, "unlink", overtaken)
        assert not atomic.create_folder(tmp_path / "talk", {"script.txt": b"zeppelin", "words.csv": b"zeppelin"})
    assert [path.name for path in tmp_path.iterdir()] == ["talk"] and not holds(tmp_path, "zeppelin")


def test_a_name_that_is_too_long_is_called_that(tmp_path):
    with pytest.raises(ResultError, match="shorter name"):
        results.save(builders.conversation(), tmp_path / ("n" * 256))
