"""What the rules make of blips, of overlap and of doubt about who speaks."""

from dataclasses import replace

from socialsig import results, script
from socialsig.interaction import derive
from socialsig.results.record import read_overview
from socialsig.study.tables import quality_of
from tests.builders import conversation, observations

QUESTION = ("Ana", 4.0, 6.0, "Will you come with me?")
EARLIER = ("Ben", 1.0, 3.5, "I like the new job a lot.")


def test_a_wordless_blip_is_no_turn_and_starts_no_response_time():
    timeline = conversation([EARLIER, QUESTION, ("Ben", 7.0, 7.2, ""), ("Ben", 9.0, 10.5, "Yes, I will come.")])
    assert [turn.start for turn in timeline.cues("turn", "Ben")] == [1.0, 9.0]
    assert [cue.value for cue in timeline.cues("floor_transfer", "Ben")] == [3000]
    assert [cue.value for cue in timeline.cues("delayed_answer")] == [3000]


def test_a_blip_alone_rules_out_an_absence_and_times_nothing():
    timeline = conversation([EARLIER, QUESTION, ("Ben", 7.0, 7.2, "")])
    assert not [cue for cue in timeline.all_cues if cue.is_absence]


def test_no_absence_is_claimed_where_an_answer_could_hide_under_talk():
    lines = [EARLIER, QUESTION, ("Ana", 7.0, 10.5, "The flat is large and it has a garden.")]
    assert conversation(lines).cues("unanswered_question")
    assert not conversation(lines, overlap_heard=False).cues("unanswered_question")
    assert conversation(lines, overlap_heard=False, faces={"Ana": {}, "Ben": {}}).cues("unanswered_question")


def test_a_sentence_ends_where_someone_else_takes_the_floor_but_not_at_a_backchannel():
    def sentences(between):
        lines = [("Ana", 1.0, 2.0, "so we went there"), ("Ben", 2.1, 2.6, between), ("Ana", 2.7, 4.0, "and it rained")]
        return [cue.text for cue in conversation(lines).cues("sentence", "Ana")]

    assert sentences("which day") == ["so we went there", "and it rained"]
    assert sentences("yeah") == ["so we went there and it rained"]


def test_an_unsure_speaker_shows_in_the_script_the_notes_and_the_tables(tmp_path):
    heard = observations([EARLIER, QUESTION], overlap_heard=False)
    assert not derive(heard).notes
    words = tuple(replace(word, speaker_confidence=0.6) if word.start >= 4 else word for word in heard.words)
    timeline = derive(replace(heard, words=words))
    assert "Ana (speaker unsure): Will you" in script.render(timeline)
    assert "Ben: I like" in script.render(timeline)
    assert results.tables(timeline)["words"]["speaker_confidence"].tolist() == [1.0] * 7 + [0.6] * 5
    quality = quality_of(read_overview(results.save(timeline, tmp_path / "talk")))
    assert quality["unsure_speaker"] == round(5 / 12, 3)
    assert "5 of 12 words is unsure" in quality["warnings"]


def test_a_wordless_tail_of_the_question_is_not_the_asker_going_on():
    lines = [EARLIER, QUESTION, ("Ana", 6.16, 6.35, ""), ("Ana", 10.0, 11.0, "That is a pity.")]
    assert [cue.start for cue in conversation(lines, overlap_heard=False).cues("unanswered_question")] == [6.35]


def test_in_a_slow_call_the_silent_wait_is_claimed_and_not_the_talk_after_it():
    slow = [("Ana" if turn % 2 else "Ben", 4.0 * turn, 4.0 * turn + 2, "That is so.") for turn in range(7)]
    lines = [*slow, ("Ana", 28.0, 30.0, "What is the address?"), ("Ana", 33.5, 36.0, "Thank you for calling.")]
    (absence,) = conversation(lines, overlap_heard=False).cues("unanswered_question")
    assert (absence.start, absence.end) == (30.0, 33.5)


def test_a_question_into_silence_is_unanswered_though_only_one_voice_was_found():
    (absence,) = conversation([QUESTION], overlap_heard=False).cues("unanswered_question")
    assert (absence.person, absence.target) == ("", "Ana")
    assert absence.text.startswith("Nobody is heard to answer")
    assert not conversation([QUESTION], overlap_heard=False, faces={"Ana": {}}).cues("unanswered_question")
    assert not conversation([QUESTION, ("Ana", 9, 10, "Well then.")], overlap_heard=False).cues("unanswered_question")
