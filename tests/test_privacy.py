"""After `forget`, no file in or above the result holds the person."""

import errno
import io
import os
import subprocess
from dataclasses import replace

import pandas as pd
import pytest

from socialsig import corpus, privacy, results
from socialsig.errors import ResultError, UsageError
from socialsig.formats.exporting import export
from socialsig.interaction import derive, editing
from socialsig.reasoning.asking.inquiry import keep
from socialsig.report import doubts
from socialsig.report.index import write_index
from socialsig.report.payload import read_answers
from socialsig.results.drafts import Draft, Feedback, add_draft, add_feedback
from socialsig.timeline import NOBODY, Cue, Edits, Span
from tests import builders
from tests.recordings import COMMAND, contents, holds, rows

pytestmark = pytest.mark.slow


LINES = [
    ("Ana", 1.0, 3.0, "How have you been?"),
    ("Benedikt", 3.3, 8.0, "My diagnosis came yesterday."),
    ("Ana", 5.0, 5.3, "Oh."),
    ("Ana", 8.4, 10.0, "I am sorry."),
]
TRACES = (b"Benedikt", b"diagnosis", b"yesterday", b"voice2", b"face2")


def conversation():
    built = builders.observations(LINES, faces={"Ana": {}, "Benedikt": {"smile": [(1, 3)]}})
    pitch = pd.DataFrame({"time": [2.0, 4.0, 5.1], "voice": ["voice1", "voice2", "voice1"], "loudness_db": -20.0})
    glimpse = built.faces.query("track == 'face2' and time < 0.2").assign(track="face3", x=9.0, time=0.01)[:1]
    return derive(
        replace(
            built,
            voice=pitch.assign(f0_hz=[210.0, 111.0, 220.0]),
            faces=pd.concat([built.faces, glimpse], ignore_index=True),
            notes=("Benedikt's microphone hums.",),
        )
    )


def holders(folder):
    """The files that hold any trace, with Parquet unpacked."""
    unpacked = {
        name: pd.read_parquet(io.BytesIO(content)).to_csv().encode() if name.endswith(".parquet") else content
        for name, content in contents(folder).items()
    }
    return {name for name, content in unpacked.items() if any(trace in content for trace in TRACES)}


def test_nothing_is_left_in_the_result_or_above_it(tmp_path):
    folder, timeline = tmp_path / "site" / "talk", conversation()
    rating = Cue(kind="rating", start=8.4, end=10, person="P1", source="interpreted", text="moved by the diagnosis")
    timeline = derive(timeline.observations, Edits(names={"P2": "Benedikt"}, added_cues=(rating,)))
    for line in timeline.cues("sentence"):
        timeline = editing.check(editing.reword(timeline, line.span, line.person, line.text), line)
    results.save(timeline, folder)
    results.save(builders.conversation(LINES[:1]), tmp_path / "other")
    for kind, name in (
        ("eaf", "talk.eaf"),
        ("textgrid", "talk.TextGrid"),
        ("vtt", "Benedikt.vtt"),
        ("jefferson", "talk.txt"),
    ):
        export(timeline, kind, folder / name)
    results.write_output(folder / "ratings" / "x.csv", "Benedikt: My diagnosis")
    for name in ("answers.jsonl", "report.html", "report-0123456789ab.mp4", ".result.0123abcd.partial/words.csv"):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("Benedikt: My diagnosis")
    (folder / "consent.pdf").write_text("mine")
    corpus.write_tables(tmp_path)
    index = write_index(tmp_path).read_text()
    assert {"corpus_words.csv", "quality.csv", "site/talk/faces.parquet", "site/talk/talk.eaf"} <= holders(tmp_path)

    done = subprocess.run([*COMMAND, "forget", folder, "benedikt"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert holders(tmp_path) == set()
    assert "consent.pdf" in done.stderr and (folder / "consent.pdf").exists()
    assert (tmp_path / "index.html").read_text() != index
    assert [row["text"] for row in rows(tmp_path / "corpus_words.csv")][-4:] == ["Oh.", "I", "am", "sorry."]
    record = results.load_record(folder).observations
    assert set(record.faces["track"]) == {"face1"} and list(record.voice["f0_hz"]) == [210.0, 220.0]


def test_what_they_said_is_unobserved_and_not_a_silence(tmp_path):
    results.save(conversation(), tmp_path / "talk")
    left = privacy.forget(tmp_path / "talk", "P2")
    assert [(cue.start, cue.end) for cue in left.cues("unobserved_audio")] == [(3.3, 8.0)]
    assert not [cue for cue in left.all_cues if (cue.is_absence or cue.kind == "lapse") and cue.start < 8]


def test_the_others_keep_their_ids_and_names(tmp_path):
    three = builders.conversation([*LINES, ("Cy", 11.0, 12.0, "Me too.")])
    results.save(editing.rename(three, {"Cy": "Cyrus"}), tmp_path / "talk")
    privacy.forget(tmp_path / "talk", "Ana")
    left = privacy.forget(tmp_path / "talk", "Benedikt")
    assert [(person.id, person.name) for person in left.people] == [("P3", "Cyrus")]


def test_words_that_were_corrected_to_them_are_erased_from_the_observations_too(tmp_path):
    timeline = editing.give(conversation(), Span(8, 20), "Ana", "Benedikt")
    results.save(editing.reword(timeline, Span(8, 20), "Benedikt", "So sorry."), tmp_path / "talk")
    privacy.forget(tmp_path / "talk", "Benedikt")
    assert not any(b"sorry" in content for content in contents(tmp_path).values())


def test_an_unlinked_face_is_pointed_out(tmp_path, caplog):
    results.save(derive(replace(builders.observations(LINES[:1], faces={"Ana": {}}), names={})), tmp_path / "talk")
    privacy.forget(tmp_path / "talk", "P1")
    assert "The face of P2 is linked to nobody" in caplog.text


def test_a_wrong_name_deletes_nothing(tmp_path):
    results.save(conversation(), tmp_path / "talk")
    (tmp_path / "talk" / "report.html").touch()
    before = contents(tmp_path)
    with pytest.raises(UsageError, match="Ana, Benedikt"):
        privacy.forget(tmp_path / "talk", "Ben")
    assert contents(tmp_path) == before


def test_the_users_files_are_all_kept_and_listed(tmp_path, caplog):
    folder = results.save(conversation(), tmp_path / "talk")
    for name in ("corrected.eaf", "untouched.eaf"):
        export(results.load(folder), "eaf", folder / name)
    theirs = {
        "report_for_ethics_board.docx": "mine",
        "answers.my-coding.xlsx": "mine",
        "by_hand.eaf": '<?xml version="1.0"?>\n<ANNOTATION_DOCUMENT/>',
        "corrected.eaf": (folder / "corrected.eaf").read_text().replace("sorry", "so sorry"),
        "captions.txt": "WEBVTT",
        "ratings_RA1/scores.csv": "mine",
        "ratings/RA2.csv": "mine",
        "observations/field notes.txt": "mine",
        ".notes": "mine",
        ".git/config": "mine",
        ".thesis.partial": "mine",
    }
    for name, text in theirs.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    privacy.forget(folder, "Benedikt")
    assert {name: text.decode() for name, text in contents(folder).items() if name in theirs} == theirs
    listed = caplog.text.partition("Check them: ")[2].partition(".\n")[0].split(", ")
    assert sorted(listed) == sorted(str(folder / name) for name in theirs)
    assert not (folder / "untouched.eaf").exists()


def test_an_unsure_word_under_the_persons_talk_goes_with_them():
    heard = builders.observations(LINES, overlap_heard=False)
    words = tuple(
        replace(word, speaker_confidence=0.6) if word.text in ("Oh.", "sorry.") else word for word in heard.words
    )
    timeline = derive(replace(heard, words=words))
    left = privacy.without(timeline, timeline.person("Benedikt"))
    assert " ".join(word.text for word in left.observations.words) == "How have you been? I am sorry."


def test_a_name_in_the_text_of_an_added_cue_follows_renaming_and_goes_with_forget(tmp_path):
    wave = Cue(kind="wave", person="Ana", start=1.0, end=2.0, text="Ana waves at Benedikt's dog.")
    timeline = editing.rename(conversation().with_cues([wave]), {"Ana": "Jo"})
    assert timeline.cues("wave")[0].text == "Jo waves at Benedikt's dog."
    assert editing.merge(timeline, "Benedikt", into="Jo").cues("wave")[0].text == "Jo waves at Jo's dog."
    left = privacy.forget(results.save(timeline, tmp_path / "talk"), "Benedikt")
    assert left.cues("wave")[0].text == "Jo waves at someone's dog." and not holders(tmp_path)


@pytest.mark.parametrize("corrected", [False, True])
def test_nobodys_words_go_where_the_person_spoke_and_the_rest_are_pointed_out(tmp_path, caplog, corrected):
    heard = builders.observations(LINES)
    words = tuple(replace(word, voice=NOBODY) if word.text in ("Oh.", "sorry.") else word for word in heard.words)
    timeline = derive(replace(heard, words=words))
    if corrected:
        for line in timeline.cues("sentence"):
            timeline = editing.reword(timeline, line.span, line.person, line.text)
    left = privacy.forget(results.save(timeline, tmp_path / "talk"), "Benedikt")
    assert [word.text for word in left.words if not word.person] == ["sorry."] and not holds(tmp_path, "Oh.")
    assert "without a speaker were kept" in caplog.text


GREETED = [("Ana", 0.2, 0.9, "Hi, Benedict."), *LINES, ("Ana", 11.0, 13.0, "Is BENEDIKT's sister here?")]


def test_their_name_goes_from_what_others_said_and_no_share_of_talk_is_left(tmp_path):
    left = privacy.forget(results.save(builders.conversation(GREETED), tmp_path / "talk"), "Benedikt")
    assert [cue.text for cue in left.cues("sentence")][:: len(left.cues("sentence")) - 1] == [
        "Hi, [name].",
        "Is [name]'s sister here?",
    ]
    assert not any(b"benedi" in content.lower() for content in contents(tmp_path).values())
    assert [row["talk_share"] for row in rows(tmp_path / "talk" / "summary.csv")] == [""]
    assert [row["unanswered_question"] for row in rows(tmp_path / "talk" / "summary.csv")] == [""]


def test_the_name_is_masked_again_in_a_new_transcription(tmp_path):
    heard = builders.observations(GREETED)
    timeline = derive(heard)
    (gone,) = privacy.without(timeline, timeline.person("Benedikt")).edits.forgotten
    later = tuple(replace(word, start=word.start + 0.04, end=word.end + 0.04) for word in heard.words)
    again = privacy.erase_again(replace(heard, words=later), gone, timeline.settings, {})
    assert " ".join(word.text for word in again.words).startswith("Hi, [name]. How have")
    assert "BENEDIKT" not in str(again.words)


def test_ratings_and_checks_that_are_not_about_them_stay(tmp_path):
    timeline = conversation()
    rated = [
        Cue(
            kind="emotion",
            start=start,
            end=start + 1,
            person=person,
            source="interpreted",
            label="sad",
            text="Interpreted by m: sad 90%.",
        )
        for start, person in ((3.3, "P2"), (8.4, "P1"))
    ]
    folder = results.save(timeline := derive(timeline.observations, Edits(added_cues=tuple(rated))), tmp_path / "talk")
    results.write_output(folder / "ratings" / "emotion.csv", "start,person_id\n3.3,P2\n8.4,P1\n")
    prompt = ({"role": "user", "content": "Benedikt: My diagnosis"},)
    for shown in ("Ana is sorry.", "It is about a diagnosis.", "Benedikt does."):
        draft = Draft(sort="answer", asked="Well?", shown=shown, written=shown, model="m", prompt=prompt)
        keep(folder, {"question": "Well?", "answer": shown, "evidence": [], "queries": [{"facts": "Benedikt"}]})
        add_draft(folder, draft)
        add_feedback(folder, Feedback(draft=draft.id, rating="bad", rewrite="Ana apologises."))
    for cue in timeline.cues("sentence"):
        results.edit(folder, lambda now, cue=cue: editing.check(now, cue))

    left = privacy.forget(folder, "Benedikt")
    ((answer,), _) = read_answers(folder)
    assert (answer.answer, answer.feedback.rating, answer.feedback.rewrite) == (
        "Ana is sorry.",
        "bad",
        "Ana apologises.",
    )
    assert {each.cue for each in doubts.doubts(left) if each.checked} == {cue.id for cue in left.cues("sentence")}
    assert len(left.cues("sentence")) == 3 and not [each for each in left.edits.corrections if each.person == "P2"]
    assert [cue.person for cue in left.cues("emotion")] == ["Ana"] and not holders(tmp_path)
    assert rows(folder / "ratings" / "emotion.csv") == [{"start": "8.4", "person_id": "P1"}]


def test_what_others_were_corrected_to_say_stays_without_the_name(tmp_path):
    timeline = builders.conversation([*LINES, ("Benedikt", 12.0, 13.0, "Quite so."), ("Ana", 15.0, 16.0, "Bye.")])
    timeline = editing.give(timeline, Span(12, 13), "Benedikt", "Ana")
    timeline = editing.reword(timeline, Span(15, 16), "Ana", "Goodbye, Benedikt.")
    left = privacy.forget(results.save(timeline, tmp_path / "talk"), "Benedikt")
    assert [cue.text for cue in left.cues("sentence", "Ana")][-2:] == ["Quite so.", "Goodbye, [name]."]
    assert left.spans("speech", "Ana").coverage(Span(12, 13)) == 1 and not holders(tmp_path)


def test_a_full_disk_changes_nothing(tmp_path, monkeypatch):
    folder = results.save(conversation(), tmp_path / "talk")
    for name in ("edits.history.json", "report.html"):
        (folder / name).write_text("{}")
    corpus.write_tables(tmp_path)
    before = contents(tmp_path)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(ResultError, match="No space left"):
        privacy.forget(folder, "Benedikt")
    assert contents(tmp_path) == before
