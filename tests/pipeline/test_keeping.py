"""A result's edits and streams outlast renamed media, narrower reruns and damage."""

import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import socialsig
from socialsig import corpus, results
from socialsig.errors import ResultError
from socialsig.interaction import derive
from socialsig.pipeline.assembly import Assembly
from socialsig.pipeline.reruns import joined
from socialsig.settings import STREAMS, Extraction, Settings
from socialsig.timeline import Findings, MediaFacts, ModelUsed, Observations
from tests.recordings import contents, forget, holds, name, rows, speaker, wav

pytestmark = pytest.mark.slow


def only(*streams, **options):
    return Settings(extraction=Extraction(only=streams, **options))


def run(inputs, out, settings=None, **options):
    return [(each.name, each.status) for each in corpus.analyze(inputs, out, settings, **options)]


@pytest.fixture
def edited(result):
    name(result, "c", "Cy")
    forget(result, "b")
    return result


def check_edits(folder):
    timeline = results.load(folder)
    assert speaker(timeline, "c").name == "Cy" and not speaker(timeline, "b") and not holds(folder.parent, "zeppelin")


@pytest.mark.parametrize("new", ["in/renamed.wav", "in/site/talk.wav", "elsewhere/other.bwf"])
def test_a_recording_that_was_renamed_or_moved_keeps_its_result(edited, recording, tmp_path, new):
    (tmp_path / new).parent.mkdir(exist_ok=True)
    recording.rename(tmp_path / new)
    inputs = tmp_path / new.partition("/")[0]
    assert run(inputs, edited.parent) + run(inputs, edited.parent) == [("talk", "updated"), ("talk", "current")]
    assert [row["file"] for row in rows(edited.parent / "quality.csv")] == [str(tmp_path / new)]
    check_edits(edited)


def test_recordings_that_swap_their_names_keep_their_results(edited, recording):
    other = wav(recording.with_name("other.wav"), np.ones(1600))
    run(recording.parent, edited.parent)
    spare = recording.rename(recording.with_name("spare"))
    other.rename(recording)
    spare.rename(other)
    assert run(recording.parent, edited.parent) == [("talk", "updated"), ("other", "updated")]
    assert results.load(edited).media.path == str(other)


def test_a_copied_folder_of_recordings_finds_its_results(edited, recording, tmp_path):
    assert run(shutil.copytree(recording.parent, tmp_path / "copy"), edited.parent) == [("talk", "updated")]


def test_a_second_copy_of_a_recording_is_pointed_out_and_brings_nobody_back(edited, recording, caplog):
    shutil.copy(recording, recording.with_name("again.wav"))
    run(recording.parent, edited.parent)
    check_edits(edited.with_name("again"))
    assert "is the same recording as talk" in caplog.text


def test_a_recording_that_a_manifest_renames_takes_its_result_along(edited, recording, tmp_path):
    (tmp_path / "list.csv").write_text(f"recording,file\nsite/dyad01,{recording}")
    run(tmp_path / "list.csv", edited.parent)
    assert [row["recording"] for row in rows(edited.parent / "quality.csv")] == ["site/dyad01"]
    check_edits(edited.parent / "site" / "dyad01")


@pytest.mark.parametrize("file", ["n" * 236 + ".wav", "n" * 251 + ".wav", "語" * 83 + ".wav"], ids=len)
def test_the_longest_file_names_get_results(extractor, tmp_path, file):
    files = [wav(tmp_path / "in" / file, np.zeros(1600)), wav(tmp_path / "in" / f"{file[:-4]}.bwf", np.ones(1600))]
    assert [status for _, status in run(files, tmp_path / "out")] == ["analyzed", "analyzed"]


def test_fewer_streams_drop_nothing(result, recording, extractor):
    before = contents(result)
    assert run(recording, result.parent, only("speech", whisper="tiny")) == [("talk", "current")]
    assert contents(result) == before
    run(recording, result.parent, only("speech", speakers=3))
    assert extractor.asked[1:] == [("speech", "prosody", "words")]
    assert results.load(result).observations.streams == STREAMS and len(results.load(result).faces)


def test_nor_do_they_in_python(result, recording, extractor):
    socialsig.analyze(recording, only("faces"), output=result)
    assert len(extractor.asked) == 1 and holds(result, "zeppelin")
    socialsig.analyze(recording, only("faces"), output=result, force=True)
    assert extractor.asked[1:] == [("faces", "expression")] and holds(result, "zeppelin")


def test_only_missing_streams_are_extracted_and_they_go_to_the_right_people(extractor, recording, tmp_path):
    run(recording, tmp_path, only("words", whisper="tiny"))
    name(tmp_path / "talk", "c", "Cy")
    run(recording, tmp_path, only("expression"))
    run(recording, tmp_path, only("prosody"))
    assert extractor.asked == [("speech", "words"), ("faces", "expression"), ("speech", "prosody")]
    assert run(recording, tmp_path, only(*STREAMS, whisper="tiny")) == [("talk", "current")]
    timeline = results.load(tmp_path / "talk")
    assert timeline.voice_signal("Cy")["f0_hz"].tolist() == [300.0] and timeline.words[-1].person == "Cy"
    assert timeline.seen() and timeline.faces["person"].nunique() == 3


@pytest.mark.parametrize(("streams", "again"), [(("faces", "speech"), ("speech",)), (("faces",), ("faces",))])
def test_a_new_transcript_is_read_and_spares_the_faces_if_it_can(extractor, recording, tmp_path, streams, again):
    run(recording, tmp_path, only(*streams))
    (tmp_path / "talk.srt").touch()
    run(recording, tmp_path, only(*streams), transcript=tmp_path / "talk.srt")
    assert extractor.asked == [streams, again] and results.load(tmp_path / "talk").seen()


@pytest.mark.parametrize(
    ("kept", "left"),
    [("speech", ("The words come from face-to-face.srt.",)), ("faces", ("faces: The light is poor.",))],
)
def test_a_note_stays_and_goes_with_its_stream_whatever_it_says(kept, left):
    assembly, media = Assembly(Extraction(only=("faces", "speech"))), MediaFacts(path="talk.mp4", duration=9.0)
    old, new = (
        assembly.observations(media, Findings(notes=seen), Findings(notes=heard), video=(), audio=(), notes=())
        for seen, heard in [(("The light is poor.",), ("The words come from face-to-face.srt.",)), ((), ())]
    )
    assert joined(old, new, [kept]).notes == left


def test_a_kept_stream_is_not_credited_to_a_model_that_only_guided_a_new_one():
    def made(streams, roles, version):
        models = tuple(ModelUsed(role=role, name=role, version=version) for role in roles)
        return Observations(media=MediaFacts(path="talk.mp4", duration=9.0), streams=streams, models=models)

    old, new = made(("speech",), ["speakers"], "1"), made(("speech", "prosody"), ["speakers", "overlap", "pitch"], "2")
    assert [(model.role, model.version) for model in joined(old, new, ["speech"]).models] == [
        ("speakers", "1"),
        ("pitch", "2"),
    ]


def test_a_transcript_that_an_earlier_release_read_is_read_again_once(extractor, recording, tmp_path):
    (tmp_path / "talk.srt").touch()
    again = partial(run, recording, tmp_path, only("faces", "speech"), transcript=tmp_path / "talk.srt")
    again()
    record = results.load_record(tmp_path / "talk")
    results.save(derive(replace(record.observations, models=()), settings=record.settings), tmp_path / "talk")
    (tmp_path / "talk" / "observations" / "inputs.json").unlink(missing_ok=True)
    name(tmp_path / "talk", "c", "Cy")
    assert again() + again() == [("talk", "analyzed"), ("talk", "current")]
    assert extractor.asked[1:] == [("speech",)] and speaker(results.load(tmp_path / "talk"), "c").name == "Cy"


def test_a_stream_that_is_added_leaves_out_the_forgotten(extractor, recording, tmp_path):
    run(recording, tmp_path, only("words"))
    forget(tmp_path / "talk", "b")
    run(recording, tmp_path, only("prosody"))
    assert results.load(tmp_path / "talk").observations.voice["f0_hz"].tolist() == [100.0, 300.0]


def lose(path):
    shutil.rmtree(path) if path.is_dir() else path.unlink()


def truncate(path):
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:2]))


def zero(path):
    content = path.read_bytes()
    path.write_bytes(content[:200] + bytes(8) + content[208:])


def alter(path):
    path.write_text(path.read_text().replace("14.0", "19.0"))


@pytest.mark.parametrize(
    ("file", "damage"),
    [
        ("observations/header.json", lose),
        ("observations/header.json", alter),
        ("observations/measured.json", lose),
        ("observations/measured.json", alter),
        ("observations/faces.parquet", zero),
        ("observations", lose),
        ("settings.json", truncate),
    ],
)
def test_a_damaged_record_is_reported_and_extracted_again_with_its_edits(edited, recording, file, damage):
    damage(edited / file)
    with pytest.raises(ResultError, match="missing or damaged"):
        results.load(edited)
    corpus.write_tables(edited.parent)
    assert [row["status"] for row in rows(edited.parent / "quality.csv")] == ["failed"]
    assert not rows(edited.parent / "corpus_cues.csv")
    assert run(recording, edited.parent, force=file.endswith("header.json")) == [("talk", "analyzed")]
    check_edits(edited)


def test_edits_that_nothing_is_left_to_place_go_to_nobody_and_are_kept(result, recording):
    name(result, "c", "Cy")
    for path in result.iterdir():
        if path.name != "edits.json":
            lose(path)
    assert run(recording, result.parent) == [("talk", "failed")]
    assert run(recording, result.parent, force=True) == [("talk", "analyzed")]
    assert not results.load(result).edits.names and '"Cy"' in (result / "edits.previous-1.json").read_text()


def test_damaged_edits_are_never_written_over(edited, recording):
    truncate(edited / "edits.json")
    before = contents(edited)
    assert run(recording, edited.parent, force=True) == [("talk", "failed")] and contents(edited) == before


@pytest.mark.parametrize(
    ("file", "damage"), [("cues.csv", truncate), ("timeline.json", truncate), ("faces.parquet", zero)]
)
def test_what_is_derived_is_derived_again(result, recording, extractor, file, damage):
    before = contents(result.parent)
    for repair in (lambda: corpus.write_tables(result.parent), lambda: run(recording, result.parent)):
        damage(result / file)
        repair()
        assert contents(result.parent) == before
    assert len(extractor.asked) == 1
