"""An exported ELAN file, changed as a user would, and imported."""

from dataclasses import replace

import pytest
from pympi import Eaf

from socialsig import formats, results
from socialsig.errors import InputError
from socialsig.interaction import derive, editing
from tests.builders import invitation

pytestmark = pytest.mark.slow


@pytest.fixture
def corrected(tmp_path):
    def correct(change):
        formats.export(invitation(), "eaf", tmp_path / "out.eaf")
        document = Eaf(str(tmp_path / "out.eaf"))
        change(document)
        document.to_file(str(tmp_path / "in.eaf"))
        once = formats.import_elan(invitation(), tmp_path / "in.eaf")
        twice = formats.import_elan(once, tmp_path / "in.eaf")
        assert (twice.words, twice.all_cues) == (once.words, once.all_cues)
        return results.load(results.save(once, tmp_path / "result"))

    return correct


def move(document, source, target, start, end, text=None):
    for begins, ends, value in document.get_annotation_data_for_tier(source):
        if start <= begins < end:
            document.remove_annotation(source, (begins + ends) // 2)
            if target:
                document.add_annotation(target, begins, ends, text or value)


def test_a_round_trip_loses_nothing(corrected):
    back, original = corrected(lambda document: None), invitation()
    assert (back.people, back.words, back.all_cues, back.edits) == (
        original.people,
        original.words,
        original.all_cues,
        original.edits,
    )


@pytest.mark.parametrize("tier", ["Ben:words", "Ben:speech", "Ben:sentence", "Ben:turn", "Ben:nod"])
def test_a_response_added_on_any_tier_answers_the_question(corrected, tier):
    timeline = corrected(lambda document: document.add_annotation(tier, 10_300, 10_700, "Yes."))
    assert not timeline.cues("unanswered_question")
    assert any(cue.source == "corrected" and cue.start == 10.3 for cue in timeline.cues(person="Ben"))


@pytest.mark.parametrize("kind", ["words", "speech", "sentence", "turn"])
def test_talk_moved_to_another_person_on_any_tier_takes_its_turn_along(corrected, kind):
    timeline = corrected(lambda document: move(document, f"Ana:{kind}", f"Ben:{kind}", 14_000, 15_500))
    assert timeline.cues("turn", "Ben")[1].text.startswith("Okay. Never mind. Sorry.")
    assert not timeline.cues("untranscribed")
    assert not timeline.cues("unanswered_question")
    assert timeline.cues("delayed_answer", "Ben")


def test_a_reworded_sentence_keeps_the_times_of_its_other_words(corrected):
    reworded = "I am moving to New York in June."
    timeline = corrected(lambda document: move(document, "Ana:sentence", "Ana:sentence", 5300, 5400, reworded))
    assert reworded in [cue.text for cue in timeline.cues("sentence")]
    assert [word.text for word in set(invitation().words) - set(timeline.words)] == ["London"]


def test_deleted_speech_leaves_the_question_before_it_unanswered(corrected):
    timeline = corrected(lambda document: move(document, "Ben:speech", None, 2800, 2900))
    assert "thanks." not in [word.text for word in timeline.words]
    assert [cue.start for cue in timeline.cues("unanswered_question")] == [2.5, 10.0]


def test_a_struck_out_cue_takes_its_absence_along(corrected):
    timeline = corrected(lambda document: move(document, "Ana:smile", None, 0, 30_000))
    assert not timeline.cues("smile")
    assert not timeline.cues("unreturned_smile")


def test_new_people_and_tiers_are_kept(corrected):
    def change(document):
        document.add_tier("Cleo:words")
        document.add_annotation("Cleo:words", 10_300, 11_000, "I will.")
        document.add_tier("hand gesture", part="Ana")
        document.add_annotation("hand gesture", 9000, 9500, "points")

    timeline = corrected(change)
    assert [turn.text for turn in timeline.cues("turn", "Cleo")] == ["I will."]
    assert [cue.text for cue in timeline.cues("hand_gesture", "Ana")] == ["points"]


def test_corrections_follow_a_person_who_was_renamed_since(tmp_path):
    formats.export(invitation(), "eaf", tmp_path / "out.eaf")
    document = Eaf(str(tmp_path / "out.eaf"))
    document.add_annotation("Ben:nod", 10_300, 10_700, "nod")
    document.to_file(str(tmp_path / "in.eaf"))
    assert formats.import_elan(editing.rename(invitation(), {"Ben": "Bo"}), tmp_path / "in.eaf").cues("nod", "Bo")


def test_the_wrong_file_is_refused(tmp_path):
    timeline = invitation()
    other = derive(replace(timeline.observations, media=replace(timeline.media, fingerprint="another")))
    text = formats.export(other, "eaf", path := tmp_path / "other.eaf")
    with pytest.raises(InputError, match="another recording"):
        formats.import_elan(timeline, path)
    path.write_text(text[:2000])
    with pytest.raises(InputError, match="not a whole ELAN file"):
        formats.import_elan(timeline, path)


def test_a_line_given_to_someone_else_is_no_longer_unsure(tmp_path):
    heard = invitation().observations
    unsure = derive(replace(heard, words=tuple(replace(word, speaker_confidence=0.5) for word in heard.words)))
    formats.export(unsure, "eaf", tmp_path / "out.eaf")
    document = Eaf(str(tmp_path / "out.eaf"))
    move(document, "Ana:sentence", "Ben:sentence", 14_000, 15_500)
    document.to_file(str(tmp_path / "in.eaf"))
    words = formats.import_elan(unsure, tmp_path / "in.eaf").words
    assert [word.text for word in words if not word.speaker_unsure] == ["Okay.", "Never", "mind."]
