import json

import pytest
from typer.testing import CliRunner

import socialsig
from socialsig.cli.app import app
from socialsig.errors import ModelError
from socialsig.reasoning import CorpusInquiry, ask_across
from tests.reasoning.calls import four_calls
from tests.reasoning.scripted import Scripted

UNANSWERED = {"find": "cue", "kind": "answer"}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return four_calls(tmp_path_factory.mktemp("out"))


def small(*replies, **call):
    return Scripted(*replies or ["It is the other way round."], query=call, small=True)


@pytest.mark.parametrize(
    ("question", "call", "told", "recordings"),
    [
        (
            "Which role is slower?",
            {"measure": "median_offset_ms", "by": ["role"]},
            "slowest to respond is agent, and the quickest is caller",
            2,
        ),
        ("Agents or callers?", {"measure": "median_offset_ms"}, "They differ by 0.85 s (95 % interval 0.", 2),
        (
            "Do agents differ by condition?",
            {"measure": "median_offset_ms", "by": ["condition"]},
            "Means: b 1.20 s; a 1.10 s.",
            2,
        ),
        ("Which is longest?", {"measure": "duration_s", "by": ["recording"]}, "the longest is call3 (b)", 4),
        (
            "Which agent has most?",
            {"find": "recordings", "by": ["person"]},
            "agent0 has 3, agent1 has 1. agent0's condition: a, b",
            0,
        ),
        ("Who goes unanswered?", UNANSWERED, "is found in 1 of 4 recordings", 1),
        ("Any silence of a minute?", {"find": "cue", "kind": "silence", "over": 60}, "found in 0 of 4 recordings", 0),
        ("Where is the longest silence?", {"find": "cue", "kind": "silence", "over": 60}, "longest is in call3", 4),
    ],
)
def test_a_measurement_is_the_answer_whatever_a_small_model_would_say(out, question, call, told, recordings):
    model, heard = small(**{"find": "measure"} | call), []
    answer = CorpusInquiry(out, llm=model).ask(question, on_text=heard.append)
    assert told in answer.answer == "".join(heard) and len(answer.recordings) == recordings
    assert (answer.basis, answer.answerable, model.prompts) == ("computed", True, [])
    for name, cue in zip(answer.recordings, answer.evidence, strict=True):
        assert socialsig.load(out / name).cue(cue.id).start == cue.start


@pytest.mark.models
@pytest.mark.parametrize(("reply", "basis"), [("Yes, in call2.", "model"), ("Yes, in 77 calls.", "replaced")])
def test_a_small_model_sums_up_a_search(out, reply, basis):
    model = small(reply, find="said", text="Let me speak to a manager", only=["caller"])
    answer = ask_across(out, "Does a caller want a manager?", llm=model)
    assert answer.basis == basis and "77" not in answer.answer and "call2" in answer.answer
    assert (answer.recordings[0], answer.evidence[0].text) == ("call2", "I want to speak to a manager.")


@pytest.mark.parametrize(
    "call",
    [
        {"find": "measure", "measure": "smiles"},
        *({"find": "cue", "kind": kind} for kind in ("nod", "evaded_question")),
    ],
    ids=str,
)
def test_what_no_recording_shows_is_not_zero(out, call):
    answer = ask_across(out, "Who is friendlier?", llm=small(**call))
    assert (answer.answerable, answer.basis) == (False, "computed")


def test_a_small_models_call_is_held_to_the_columns_that_the_question_names(out):
    model = small(find="measure", measure="words", by=["condition"])
    (query,) = ask_across(out, "How much does a caller say?", llm=model).queries
    assert (query.get("by"), query["only"]) == (None, ["caller"])


def test_a_question_about_one_recording_is_answered_from_that_one(out):
    answer = ask_across(out, "What goes unanswered in call3?", llm=small("The address.", kind="answer"))
    assert "taken to be about call3" in answer.notes[0] and set(answer.recordings) == {"call3"}


@pytest.mark.parametrize("first", ["Where does someone go unanswered?", "What goes unanswered in call3?"])
def test_a_recording_named_earlier_does_not_narrow_a_fresh_question(out, first):
    model = small("In the last one, which is call3.", **{"kind": "answer"} if "call3" in first else UNANSWERED)
    inquiry = CorpusInquiry(out, llm=model)
    assert set(inquiry.ask(first).recordings) == {"call3"}
    model.query = {"find": "measure", "measure": "median_offset_ms", "by": ["role"]}
    (query,) = inquiry.ask("Who is slower, agents or callers?", follow_up=True).queries
    assert query["only"] == ["agent", "caller"]


def test_a_follow_up_keeps_the_recording_that_its_call_takes_up(out):
    model = small(**UNANSWERED)
    inquiry = CorpusInquiry(out, llm=model)
    inquiry.ask("Where does someone go unanswered?")
    model.query = {"find": "measure", "measure": "words", "only": ["call3", "call1"]}
    assert inquiry.ask("How much is said there?", follow_up=True).queries[0]["only"] == ["call3"]


@pytest.mark.parametrize(
    "call",
    [
        {"find": "charm"},
        {"find": "measure", "measure": "charm"},
        {"find": "measure"},
        {"find": "cue"},
    ],
)
def test_a_call_that_answers_nothing_is_an_error(out, call):
    with pytest.raises(ModelError, match="no valid query"):
        ask_across(out, "Who is slower?", llm=small(**call))


def test_a_large_model_calls_tools_and_its_citation_is_taken_from_the_recording_that_it_names(out):
    calls = [{"tool": "read_script", "arguments": {"recording": name}} for name in ("call0", "call1")]
    rounds = iter([{"calls": calls}, {"calls": []}])
    model = Scripted(
        'In call1 the caller says "I would like to pay a bill" [0:03.3].',
        query=lambda _: next(rounds),
        context_tokens=8000,
    )
    answer = ask_across(out, "What do callers want?", llm=model)
    assert answer.basis == "model" and set(answer.recordings) == {"call1"}
    assert answer.evidence[0].person == "caller1"


def test_the_command_names_each_items_recording(out, monkeypatch):
    monkeypatch.setattr("socialsig.reasoning.across.open_model", lambda _: small(**UNANSWERED))
    command = ["ask", str(out), "Where does someone go unanswered?", "--across"]
    assert "  call3 [0:11.0" in CliRunner().invoke(app, command, catch_exceptions=False).stdout
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["evidence"][0]["recording"] == "call3"
