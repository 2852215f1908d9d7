from dataclasses import replace

import pytest

from socialsig.interaction import derive
from socialsig.interaction.responses import responses
from socialsig.timeline import Cue, Edits
from tests.builders import conversation, observations
from tests.interaction.absences.conversations import OPENING, absences

QUESTION = ("Ana", 4, 6, "Will you come with me?")
GREETING = ("Ana", 5, 6, "Hello Ben.")
BOTH = {"Ana": {}, "Ben": {}}


def kinds(*lines, **options):
    return [cue.kind for cue in absences(conversation([OPENING, *lines], **{"duration": 20} | options))]


def test_an_unanswered_question_has_its_trigger_window_and_coverage():
    timeline = conversation([OPENING, QUESTION], faces=BOTH)
    (cue,) = absences(timeline)
    assert (cue.kind, cue.person, cue.target, cue.start, cue.end) == ("unanswered_question", "Ben", "Ana", 6, 11)
    assert (cue.heard, cue.seen, cue.label) == (1, 1, "audio+face")
    assert timeline.cue(cue.trigger).text == "Will you come with me?"
    assert cue.text == "Ben does not answer Ana's question."


@pytest.mark.parametrize(
    ("faces", "why"),
    [
        (None, ""),
        ({"Ana": {}}, " (face not in view)"),
        ({"Ana": {}, "Ben": {"hidden": [(6.5, 7.5)]}}, " (face seen for 80% of that time)"),
    ],
)
def test_without_the_face_only_the_sound_is_claimed(faces, why):
    (cue,) = absences(conversation([OPENING, QUESTION], faces=faces))
    assert cue.text.endswith(f"no spoken answer{why}.")
    assert cue.label == "audio"
    assert cue.seen < 1


@pytest.mark.parametrize("reply", [("Ben", 6.2, 6.5, "Mm-hm."), ("Ben", 6.2, 6.5, ""), ("Ben", 5.1, 5.4, "Yes.")])
def test_any_sound_answers(reply):
    assert kinds(QUESTION, reply) == []


def test_a_counter_question_answers():
    assert kinds(QUESTION, ("Ben", 6.3, 7, "Where to?"), ("Ana", 7.2, 8, "To London.")) == []


@pytest.mark.parametrize("gesture", ["nod", "head_shake", "laugh"])
def test_a_gesture_or_laugh_answers(gesture):
    assert kinds(QUESTION, faces=BOTH, events=[(gesture, "Ben", 6.3, 7)]) == []


def test_talk_of_an_unknown_speaker_may_be_the_answer():
    unknown = Cue(kind="speech", start=8, end=9)
    timeline = conversation([OPENING, QUESTION, ("Ben", 13, 14, "It is late.")], edits=Edits(added_cues=(unknown,)))
    assert absences(timeline) == []
    assert [cue.start for cue in timeline.cues("floor_transfer")] == [3.5]


@pytest.mark.parametrize("text", ["The car is sold.", "Is the car sold?"])
def test_a_question_that_the_user_marked_is_judged_once(text):
    marked = Cue(kind="question", person="P2", start=4, end=6, source="corrected")
    assert kinds(("Ana", 4, 6, text), edits=Edits(added_cues=(marked,))) == ["unanswered_question"]


def test_a_late_answer_is_only_delayed():
    (cue,) = absences(conversation([OPENING, QUESTION, ("Ben", 9.6, 11, "I suppose so.")]))
    assert (cue.kind, cue.person, cue.start, cue.end, cue.value) == ("delayed_answer", "Ben", 6, 9.6, 3600)


@pytest.mark.parametrize("wait", [5.3, 12, 25])
def test_an_answer_after_a_long_silence_is_late_and_not_missing(wait):
    timeline = conversation([OPENING, QUESTION, ("Ben", 6 + wait, 7 + wait, "For a week.")])
    assert [(cue.kind, cue.value) for cue in absences(timeline)] == [("delayed_answer", wait * 1000)]
    assert [(each.outcome, each.response.text) for each in responses(timeline)] == [("delayed", "For a week.")]


@pytest.mark.parametrize(
    "later",
    [
        [("Ben", 40, 41, "For a week.")],
        [("Ben", 12, 14, "Anyway, the bus is here.")],
        [("Ben", 12, 12.2, "")],
        [("Ana", 12, 13, "It is late."), ("Ben", 13.2, 14, "Yes.")],
    ],
)
def test_what_comes_after_the_talk_has_moved_on_is_no_answer(later):
    assert kinds(QUESTION, *later, duration=45) == ["unanswered_question"]


def test_a_hole_could_hide_a_late_answer():
    assert kinds(QUESTION, holes=[(14, 16)]) == []
    assert kinds(QUESTION, ("Ana", 11.5, 12, "Right."), holes=[(14, 16)]) == ["unanswered_question"]


def test_in_a_group_late_talk_answers_if_it_opens_like_an_answer():
    assert kinds(QUESTION, ("Cleo", 15, 17, "Yes, I will.")) == ["delayed_answer"]


@pytest.mark.parametrize(
    ("start", "text", "unanswered"),
    [
        (8.5, "We should pack tonight.", True),
        (7.2, "Never mind.", True),
        (7.2, "It is only a week.", False),
        (6.3, "It is only a week.", False),
        (8.5, "Because I am going.", False),
    ],
)
def test_the_asker_closes_the_window_by_moving_on_or_giving_up(start, text, unanswered):
    found = kinds(QUESTION, ("Ana", start, start + 1.2, text), ("Ben", start + 1.4, start + 2, "All right."))
    assert found == (["unanswered_question"] if unanswered else [])


def test_the_window_opens_after_an_afterthought():
    (cue,) = absences(conversation([OPENING, QUESTION, ("Ana", 6.3, 7, "Please.")]))
    assert (cue.kind, cue.start) == ("unanswered_question", 7)


def test_a_breath_of_the_askers_does_not_close_the_window():
    assert kinds(QUESTION, ("Ana", 6.3, 6.5, "")) == ["unanswered_question"]


@pytest.mark.parametrize(("text", "expected"), [("Yes, I will.", []), ("", []), ("I see.", ["unanswered_question"])])
def test_on_mixed_audio_an_answer_in_the_askers_voice_may_be_the_others(text, expected):
    assert kinds(QUESTION, ("Ana", 8.5, 9.5, text), overlap_heard=False) == expected


@pytest.mark.parametrize("text", ["It is far, isn't it?", "Who knows?", "She said, will you come?"])
def test_some_questions_expect_no_answer(text):
    assert kinds(("Ana", 4, 6, text)) == []


def test_a_monologue_has_nobody_to_answer():
    assert absences(conversation([GREETING, ("Ana", 14, 16, "Will you come with me?")], faces={"Ana": {}})) == []


def test_in_a_group_anyone_may_answer():
    third = ("Cleo", 15, 17, "The bus is here.")
    assert kinds(QUESTION, ("Cleo", 6.3, 7, "I will."), third) == []
    (cue,) = absences(conversation([OPENING, QUESTION, third]))
    assert (cue.kind, cue.person) == ("unanswered_question", "")


@pytest.mark.parametrize("prompt", [QUESTION, GREETING])
@pytest.mark.parametrize("lost", [{"holes": [(7, 7.2)]}, {"holes": [(3.6, 3.9)]}, {"duration": 10}])
def test_nothing_is_claimed_over_a_hole_or_past_the_end(prompt, lost):
    assert len(kinds(prompt)) == 1
    assert kinds(prompt, **lost) == []


@pytest.mark.parametrize(("text", "word"), [("Hello Ben.", "greeting"), ("Goodbye Ben.", "farewell")])
def test_an_unreturned_greeting_or_farewell(text, word):
    (cue,) = absences(conversation([OPENING, ("Ana", 5, 6, text)], faces=BOTH))
    assert (cue.kind, cue.start, cue.text) == ("unreturned_greeting", 6, f"Ben does not return Ana's {word}.")


def test_a_word_or_a_smile_returns_a_greeting_and_needs_no_return_itself():
    assert kinds(GREETING, ("Ben", 6.4, 7, "Hi.")) == []
    assert "unreturned_greeting" not in kinds(GREETING, faces={"Ana": {}, "Ben": {"smile": [(6.2, 8)]}})


@pytest.mark.parametrize("first", ["Hi.", "High.", "", "How can I help you?"])
def test_a_greeting_that_may_be_a_reply_expects_none(first):
    assert kinds(("Ben", 4.3, 4.7, first), GREETING) == []


def test_the_greeters_opening_words_leave_the_window_open():
    assert kinds(GREETING, ("Ana", 6.5, 11.5, "This is the bank."), ("Ben", 14, 15, "Hi.")) == []


def test_a_wordless_sound_under_the_askers_next_words_is_no_late_answer():
    again = ("Ana", QUESTION[2] + 7.5, QUESTION[2] + 9.5, "Never mind then.")
    under = ("Ben", again[1], again[1] + 0.9, "")
    assert kinds(QUESTION, under, again, overlap_heard=False) == ["unanswered_question"]


def test_a_sentence_that_another_completes_has_not_trailed_off():
    begun = ("Ana", 5, 7, "It brings everyone into the")
    assert kinds(begun, ("Ben", 9, 10.5, "I have a question.")) == ["trailing_off"]
    assert kinds(begun, ("Ben", 9, 10.5, "same room. I see.")) == []


@pytest.mark.parametrize(("confidence", "expected"), [(0.3, 1), (0.9, 0)])
def test_a_doubtful_blip_under_the_question_is_no_answer(confidence, expected):
    heard = observations([OPENING, QUESTION, ("Ben", QUESTION[2] - 0.3, QUESTION[2] - 0.2, "")], overlap_heard=False)
    speech = (*heard.speech[:-1], replace(heard.speech[-1], confidence=confidence))
    assert len(derive(replace(heard, speech=speech)).cues("unanswered_question")) == expected
