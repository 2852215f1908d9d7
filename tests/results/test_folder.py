import errno
import json
import os
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from socialsig import results
from socialsig.errors import ResultError
from socialsig.interaction import editing
from socialsig.settings import Settings, TurnRules
from tests.builders import conversation, invitation


@pytest.fixture
def folder(tmp_path):
    return results.save(invitation(), tmp_path / "talk")


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_what_is_saved_loads_the_same(folder):
    loaded, made = results.load(folder), invitation()
    assert (loaded.people, loaded.words, loaded.all_cues) == (made.people, made.words, made.all_cues)
    pd.testing.assert_frame_equal(loaded.faces, made.faces)


def test_the_folder_follows_the_contract(folder):
    assert json.loads((folder / "timeline.json").read_text()).keys() >= {"format_version", "media", "people", "cues"}
    header = "id,kind,person,target,start,end,confidence,source,trigger,heard,seen,text"
    assert (folder / "cues.csv").read_text().startswith(header)
    assert (
        (folder / "words.csv")
        .read_text()
        .startswith("start,end,person,text,confidence,estimated,language,speaker_confidence\n")
    )
    assert list(pd.read_parquet(folder / "faces.parquet"))[:6] == ["time", "person", "x", "y", "width", "height"]
    assert list(pd.read_parquet(folder / "voice.parquet"))[:4] == ["time", "person", "f0_hz", "loudness_db"]


@pytest.mark.parametrize("timeline", [invitation(), conversation()], ids=["full", "empty"])
def test_the_codebook_lists_exactly_the_columns(timeline):
    book = results.codebook().groupby("table")["column"].apply(list).to_dict()
    assert {name: list(table) for name, table in results.tables(timeline).items()} == book


def test_everything_derived_comes_back_from_the_record(folder):
    before = contents(folder)
    for name in ("timeline.json", "cues.csv", "script.txt", "faces.parquet"):
        (folder / name).unlink()
    results.save(results.load(folder), folder)
    assert contents(folder) == before


def test_a_new_threshold_needs_no_media_and_keeps_the_ids_of_unchanged_cues(folder):
    usual, patient = results.load(folder), results.load(folder, Settings(turns=TurnRules(lapse=10)))
    assert usual.cues("lapse")
    assert not patient.cues("lapse")
    assert [cue.id for cue in patient.cues("turn")] == [cue.id for cue in usual.cues("turn")]


def test_a_full_disk_leaves_the_old_result_and_no_new_one(folder, monkeypatch):
    renamed, before, calls = editing.rename(results.load(folder), {"Ana": "Zoe"}), contents(folder), iter(range(99))

    def full_after_two(descriptor):
        if next(calls) >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_after_two)
    for target in (folder, folder.with_name("new")):
        with pytest.raises(ResultError, match="No space left"):
            results.save(renamed, target)
    assert contents(folder) == before
    assert list(folder.parent.iterdir()) == [folder]


def test_a_save_that_dies_while_moving_files_has_taken_effect_whole(folder, monkeypatch):
    longer = conversation([("Cleo", 1, 2, "Hello.")], duration=99.0)
    move, calls = Path.replace, iter(range(99))

    def dies_at_the_fourth(source, target):
        if next(calls) == 3:
            raise KeyboardInterrupt
        return move(source, target)

    monkeypatch.setattr(Path, "replace", dies_at_the_fourth)
    with pytest.raises(KeyboardInterrupt):
        results.save(longer, folder)
    assert results.load(folder).all_cues == longer.all_cues
    results.save(longer, folder)
    assert contents(folder) == contents(results.save(longer, folder.with_name("undisturbed")))


def test_the_users_files_and_corrections_are_safe(folder, tmp_path):
    (folder / "notes.txt").write_text("mine")
    results.save(editing.rename(results.load(folder), {"Ana": "Zoe"}), folder)
    assert (folder / "notes.txt").read_text() == "mine"
    with pytest.raises(ResultError, match="corrections"):
        results.save(invitation(), folder)
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(ResultError, match="not a socialsig result"):
        results.save(invitation(), tmp_path)


@pytest.mark.parametrize("name", ["observations/measured.json", "observations/faces.parquet", "edits.json"])
def test_a_damaged_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:40])
    with pytest.raises(ResultError, match=f"{Path(name).name} is missing or damaged"):
        results.load(folder)


def test_a_later_format_is_neither_read_nor_overwritten(folder):
    (folder / "timeline.json").write_text('{"format_version": 99}')
    with pytest.raises(ResultError, match="version 99"):
        results.load(folder)
    with pytest.raises(ResultError, match="version 99"):
        results.save(invitation(), folder)


def test_text_is_never_a_formula_and_numbers_stay_numbers():
    table = pd.DataFrame({"text": ["=1+1", "-ish", "@Ana", "a\r=b", "plain", None], "value": -1.5})
    rows = ["'=1+1", "'-ish", "'@Ana", '"a\n=b"', "plain", ""]
    assert results.csv_text(table) == "text,value\n" + "".join(f"{row},-1.5\n" for row in rows)


def test_results_are_found_at_any_depth(folder):
    inner = results.save(replace(invitation()), folder / "part2")
    assert results.find(folder.parent) == [folder, inner]
