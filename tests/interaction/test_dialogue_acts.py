"""What the fitted weights and the rules around them decide."""

import pytest

from socialsig.interaction.responses import responses
from tests.builders import conversation
from tests.interaction.absences.conversations import OPENING, absences

WHICH = ("Ana", 4, 6, "Which card would you like to replace?")


def asked(*lines, **options):
    return [cue.text for cue in conversation(lines, **options).cues("question")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("my name is mary how can i help you today", ["how can i help you today"]),
        ("i lost my debit card could you send me a new one", ["could you send me a new one"]),
        ("okay and what is the amount", ["okay and what is the amount"]),
        ("That is done so is there anything else.", ["That is done so is there anything else."]),
        ("the point is you can leave when you like", []),
        ("what we can do you know is wait", []),
        ("thank you for calling have a great day", []),
        ("Sorry?", []),
    ],
)
def test_questions_are_found_with_few_marks_or_none(text, expected):
    assert asked(("Ana", 1, 4, text)) == expected


def test_a_question_that_a_pause_divides_is_whole_and_keeps_the_id_of_its_last_piece():
    (question,) = conversation([("Ana", 1, 2, "Can you tell me"), ("Ana", 4.5, 6, "where it is?")]).cues("question")
    assert (question.start, question.text, question.id) == (1, "Can you tell me where it is?", "question-P1-4500")


@pytest.mark.parametrize(
    "answer",
    [
        [("Ben", 6.5, 8, "Uh, my debit card?")],
        [("Ben", 6.5, 7, "Um."), ("Ben", 9, 10, "The blue one?"), ("Ben", 11.5, 13, "From last year?")],
        [("Ben", 6.5, 8, "My debit card?"), ("Ana", 11, 12, "Okay, one moment.")],
        [("Ben", 6.5, 8, "Yeah, my debit card."), ("Ana", 9, 10, "Once more."), ("Ben", 11, 12, "Uh, my debit card?")],
    ],
)
def test_an_answer_with_a_rising_voice_is_no_question(answer):
    timeline = conversation([OPENING, WHICH, *answer], duration=25)
    assert [cue.person for cue in timeline.cues("question")] == ["Ana"]
    assert not timeline.cues("unanswered_question")


@pytest.mark.parametrize(
    "after",
    [
        [("Ben", 6.5, 8, "Can I replace both?")],
        [("Ben", 6.5, 8, "You mean today?")],
        [("Ben", 6.5, 8, "For the joint account?"), ("Ana", 8.3, 9, "Yes, for that.")],
        [("Ben", 6.5, 8, "The blue one."), ("Ben", 8.3, 9, "It comes by post?")],
        [("Ben", 14, 15, "It comes by post?")],
    ],
)
def test_asking_back_is_a_question(after):
    assert [cue.person for cue in conversation([OPENING, WHICH, *after]).cues("question")] == ["Ana", "Ben"]


def test_other_languages_go_by_their_marks():
    lines = [("Ana", 1, 2, "¿Qué tarjeta?"), ("Ben", 2.5, 4, "¿La de débito?"), ("Ana", 12, 13, "¿Perdón?")]
    assert len(asked(*lines, language="es")) == 3


def test_a_question_by_its_wording_alone_accuses_nobody():
    timeline = conversation([OPENING, ("Ana", 4, 6, "so you take the early train right")], duration=20)
    assert [(each.outcome, each.note) for each in responses(timeline)] == [
        ("unobserved", "It may not have been meant as a question.")
    ]
    assert absences(timeline) == []


TELLING = ("Ana", 4, 12, "We walked along the harbour and knocked on every door until someone gave us a room.")
GROUP = [OPENING, TELLING, ("Cleo", 20, 22, "The bus is here.")]


def backchannels(*lines):
    return [(cue.person, cue.target) for cue in conversation([*GROUP, *lines]).cues("backchannel")]


def test_a_continuer_is_a_backchannel_whoever_speaks_next():
    assert backchannels(("Ben", 11.5, 12.1, "Mm-hmm."), ("Cleo", 12.3, 14, "That was lucky.")) == [("Ben", "Ana")]


def test_two_listeners_respond_to_the_speaker_and_not_to_each_other():
    assert backchannels(("Ben", 8, 8.4, "Yeah."), ("Cleo", 8.2, 8.7, "Mm.")) == [("Ben", "Ana"), ("Cleo", "Ana")]


def test_an_early_yeah_answers_the_question():
    assert backchannels(("Ana", 12.2, 15, "Have you been there before?"), ("Ben", 14.4, 14.8, "Yeah.")) == []


@pytest.mark.parametrize(
    "text", ["Fever?", "Any pain?", "Could you sit down please?", "Shall we start?", "And your mother?", "No cough?"]
)
def test_a_plain_question_with_its_mark_is_a_question(text):
    assert asked(OPENING, ("Ana", 4, 6, text)) == [text]


@pytest.mark.parametrize(
    "text", ["Any fever or chills.", "Do do uh y- you smoke at all.", "is is um it any worse today"]
)
def test_a_question_is_found_without_its_mark_and_through_hesitation(text):
    assert asked(OPENING, ("Ana", 4, 6, text)) == [text]


def between_two(*lines):
    return [cue.text for cue in conversation([OPENING, *lines], duration=25).cues("backchannel")]


@pytest.mark.parametrize("answer", ["No.", "Yeah."])
@pytest.mark.parametrize(
    ("asking", "answered_at"),
    [
        ([("Ana", 4, 6, "Do you smoke?")], 6.2),
        ([("Ana", 4, 6, "You don't smoke, do you?")], 6.2),
        ([("Ana", 2, 6.9, "Have you had any fever or chills or sweats at night?")], 5.2),
        ([("Ana", 3.6, 4.4, "Any fever?"), ("Ana", 4.5, 6.1, "It has been going around.")], 6.2),
    ],
    ids=["prompt", "after a tag", "early", "after an afterthought"],
)
def test_a_yes_or_no_that_answers_is_no_backchannel(asking, answered_at, answer):
    goes_on = ("Ana", 7, 10, "Then I will have a listen to the chest.")
    assert between_two(*asking, ("Ben", answered_at, answered_at + 0.4, answer), goes_on) == []


def test_a_yeah_after_you_know_is_a_backchannel():
    lines = [("Ana", 4, 6, "It was odd, you know?"), ("Ben", 6.1, 6.5, "Yeah."), ("Ana", 6.7, 9, "So we went home.")]
    assert between_two(*lines) == ["Yeah."]


def test_a_yeah_after_the_answer_was_given_is_a_backchannel():
    asking = [("Ana", 4, 5, "Do you smoke?"), ("Ben", 5.2, 5.6, "No.")]
    assert between_two(*asking, ("Ana", 5.8, 12, TELLING[3]), ("Ben", 8, 8.4, "Yeah.")) == ["Yeah."]


def test_a_bare_no_answers_a_question_that_lost_its_mark():
    assert between_two(("Ana", 4, 6, "And no fever."), ("Ben", 6.2, 6.6, "No."), ("Ana", 7, 9, "That is good.")) == []
