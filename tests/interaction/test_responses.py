import pytest

from socialsig import corpus, results
from socialsig.interaction.responses import responses
from tests.builders import conversation, invitation
from tests.interaction.absences.conversations import OPENING
from tests.recordings import rows

QUESTION = ("Ana", 4, 6, "Will you come with me?")
FIXED = "question_id start end asker text responder response_start response_text latency_ms outcome"


def after(*lines, **options):
    return responses(conversation([OPENING, QUESTION, *lines], **{"duration": 20} | options))[0]


@pytest.mark.parametrize(("start", "outcome"), [(5.7, "answered"), (6.3, "answered"), (8.0, "delayed")])
def test_a_spoken_response_has_its_sentence_and_latency(start, outcome):
    found = after(("Ben", start, start + 2, "I will. It is a fine town."))
    assert (found.responder, found.response.text, found.outcome) == ("Ben", "I will.", outcome)
    assert (found.latency_ms, found.estimated) == (round((start - 6) * 1000), False)


def test_thanks_under_the_question_are_not_its_response():
    found = after(("Ben", 5.1, 5.7, "Thank you."), ("Ben", 6.4, 7, "I will."))
    assert (found.response.text, found.latency_ms) == ("I will.", 400)


def test_a_nod_or_speech_without_words_responds_too():
    nod = after(faces={"Ana": {}, "Ben": {}}, events=[("nod", "Ben", 6.4, 7)])
    assert (nod.response.kind, nod.latency_ms, nod.outcome) == ("nod", 400, "answered")
    assert after(("Ben", 6.2, 7.5, "")).response.kind == "untranscribed"


def test_an_unanswered_question_names_who_did_not_answer():
    found = after()
    assert (found.responder, found.response, found.latency_ms, found.outcome) == ("Ben", None, None, "unanswered")


@pytest.mark.parametrize(
    ("lines", "options", "note"),
    [
        ([("Ana", 6.1, 14, "The flat is large and it has a garden.")], {}, "The asker went on."),
        ([("Ana", 6.1, 7, "Or is it too far?"), ("Ben", 7.2, 8, "It is.")], {}, "The asker went on."),
        ([], {"duration": 8}, "The recording ends."),
        ([], {"holes": [(7, 8)]}, "Sound is missing."),
        ([("Ben", 3.6, 7, "and the train was late again")], {}, "Others were heard, but not clearly in response."),
    ],
)
def test_what_the_recording_does_not_show_is_unobserved_and_says_why(lines, options, note):
    found = after(*lines, **options)
    assert (found.outcome, found.latency_ms, found.note) == ("unobserved", None, note)


def test_a_response_after_more_of_the_askers_talk_or_after_a_hole_is_not_timed():
    for found in (
        after(("Ana", 6.1, 8, "The flat has a garden."), ("Ben", 8.2, 9, "I will come.")),
        after(("Ben", 8.2, 9, "I will come."), holes=[(6.5, 7.5)]),
    ):
        assert (found.outcome, found.response.text, found.latency_ms) == ("answered", "I will come.", None)


def test_questions_that_expect_no_answer_have_no_row():
    assert responses(conversation([OPENING, ("Ana", 4, 6, "Who knows?")])) == []


def test_a_result_and_its_corpus_hold_the_table(tmp_path):
    results.save(invitation(), tmp_path / "talk")
    corpus.write_tables(tmp_path)
    answered, unanswered = rows(tmp_path / "corpus_responses.csv")
    assert list(answered)[:11] == ["recording", *FIXED.split()]
    assert (answered["response_text"], float(answered["latency_ms"])) == ("Really well, thanks.", 300)
    assert (unanswered["outcome"], unanswered["latency_ms"]) == ("unanswered", "")
