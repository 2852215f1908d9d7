import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import socialsig
from socialsig.cli.app import app
from socialsig.errors import ModelError
from socialsig.interaction import derive
from socialsig.reasoning import CorpusInquiry, ask_across
from socialsig.timeline.observations import Design
from tests.builders import observations
from tests.reasoning.scripted import Scripted


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Four calls. The agent takes 1.0 to 1.3 s to respond, the caller 0.3 s, and the last call ends in a question."""
    out = tmp_path_factory.mktemp("out")
    for number in range(4):
        agent, caller = f"agent{number // 3}", f"caller{number}"
        wish = "I want to speak to a manager." if number == 2 else "I would like to pay a bill."
        lines = [
            (agent, 1, 3, "How can I help you?"),
            (caller, 3.3, 6, wish),
            (agent, 7 + number / 10, 9, "Of course."),
        ]
        lines += [(agent, 9.5, 11, "What is your address?"), (agent, 17, 18, "Never mind.")] * (number == 3)
        roles = {agent: {"role": "agent"}, caller: {"role": "caller"}}
        design = Design(recording={"condition": "ab"[number % 2]}, people=roles)
        socialsig.save(derive(replace(observations(lines), design=design)), out / f"call{number}")
    return out


@pytest.mark.models
@pytest.mark.parametrize(
    ("query", "told", "recordings"),
    [
        ({"kind": "median_offset_ms", "by": ["role"]}, "slowest to respond is agent, and the quickest is caller", 2),
        ({"kind": "median_offset_ms", "only": ["agents", "callers"]}, "They differ by 0.85 s (95 % interval 0.", 2),
        ({"kind": "median_offset_ms", "by": ["condition"], "only": ["agent"]}, "Means: b 1.20 s; a 1.10 s.", 2),
        ({"kind": "duration_s", "by": ["recording"]}, "the longest is call3 (b)", 4),
        (
            {"kind": "recordings", "by": ["person"], "only": ["agent"]},
            "agent0 has 3, agent1 has 1. agent0's condition: a, b",
            0,
        ),
        ({"kind": "cue", "about": "unanswered_question"}, "occurs in 1 of 4 recordings", 1),
        ({"kind": "cue", "about": "silence", "over": 60}, "occurs in 0 of 4 recordings", 0),
        ({"kind": "said", "about": "Let me speak to a manager", "only": ["caller"]}, "In call2 at 0:03.3", 1),
    ],
    ids=str,
)
def test_what_a_query_finds(out, query, told, recordings):
    answer = ask_across(out, "Well?", llm=Scripted("So it is.", query=query))
    assert told in answer.queries[0]["facts"] and len(answer.recordings) == recordings
    for name, cue in zip(answer.recordings, answer.evidence, strict=True):
        assert socialsig.load(out / name).cue(cue.id).start == cue.start


@pytest.mark.parametrize(
    "query",
    [{"kind": "smiles", "by": ["role"]}, *({"kind": "cue", "about": kind} for kind in ("nod", "evaded_question"))],
    ids=str,
)
def test_what_no_recording_shows_is_not_zero(out, query):
    answer = ask_across(out, "Who is friendlier?", llm=Scripted("Nobody.", query=query))
    assert (answer.answerable, answer.basis) == (False, "computed")


def test_a_small_models_query_is_held_to_the_columns_that_the_question_names(out):
    model = Scripted("So it is.", query={"kind": "words", "by": ["condition"]}, small=True)
    (query,) = ask_across(out, "How much does a caller say?", llm=model).queries
    assert (query.get("by"), query["only"]) == (None, ["caller"])


def test_a_question_about_one_recording_is_answered_from_its_script(out):
    model = Scripted("The address.", query={"kind": "answer"})
    answer = ask_across(out, "What goes unanswered in call3?", llm=model)
    assert "Never mind" in model.prompts[0] and set(answer.recordings) == {"call3"}


@pytest.mark.parametrize("first", ["Where does someone go unanswered?", "What goes unanswered in call3?"])
def test_a_recording_named_earlier_does_not_narrow_a_fresh_question(out, first):
    query = {"kind": "answer"} if "call3" in first else {"kind": "cue", "about": "unanswered_question"}
    model = Scripted("In the last one, which is call3.", query=query, small=True)
    inquiry = CorpusInquiry(out, llm=model)
    assert set(inquiry.ask(first).recordings) == {"call3"}
    model.query = {"kind": "median_offset_ms", "by": ["role"]}
    (query,) = inquiry.ask("Who is slower, agents or callers?", follow_up=True).queries
    assert query["only"] == ["agent", "caller"]


def test_a_follow_up_keeps_the_recording_that_its_query_takes_up(out):
    model = Scripted("In call3.", query={"kind": "cue", "about": "unanswered_question"}, small=True)
    inquiry = CorpusInquiry(out, llm=model)
    inquiry.ask("Where does someone go unanswered?")
    model.query = {"kind": "words", "only": ["call3", "call1"]}
    assert inquiry.ask("How much is said there?", follow_up=True).queries[0]["only"] == ["call3"]


def test_a_figure_of_the_models_own_gives_way_to_the_facts(out):
    answer = ask_across(
        out, "Who is slower?", llm=Scripted("Agents, by 77 s.", query={"kind": "talk_s", "by": ["role"]})
    )
    assert (answer.basis, "77" in answer.answer) == ("replaced", False)
    assert any("was not used" in note for note in answer.notes)
    with pytest.raises(ModelError, match="no valid query"):
        ask_across(out, "Who is slower?", llm=Scripted("Agents.", query={"kind": "charm"}))


def test_the_command_names_each_items_recording(out, monkeypatch):
    model = Scripted("In call3.", query={"kind": "cue", "about": "unanswered_question"})
    monkeypatch.setattr("socialsig.reasoning.across.open_model", lambda _: model)
    command = ["ask", str(out), "Where does someone go unanswered?", "--across"]
    assert "call3 [0:11.0" in CliRunner().invoke(app, command, catch_exceptions=False).stdout
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["evidence"][0]["recording"] == "call3"
