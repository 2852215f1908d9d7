import pytest

from socialsig.errors import UsageError
from socialsig.reasoning.tool_loop import answer_with_tools, can_use_tools
from socialsig.reasoning.tools import Toolbox
from tests.reasoning.calls import long_talk
from tests.reasoning.scripted import Scripted, london


def calling(*rounds, says="So it is.", **options):
    """A model that makes each round's calls in JSON, and then answers."""
    replies = iter(
        {"calls": [{"tool": tool, "arguments": fields} for tool, fields in calls]} for calls in (*rounds, [])
    )
    return Scripted(says, query=lambda _: next(replies), **options)


def test_only_a_large_model_with_room_gets_the_tools():
    models = Scripted(context_tokens=8000), Scripted(small=True, context_tokens=8000), Scripted(context_tokens=4096)
    assert list(map(can_use_tools, models)) == [True, False, False]


def test_a_short_script_is_handed_over_and_the_lines_that_are_cited_are_the_evidence():
    model = calling(says='Ana says "I am moving to London in June". Ben asks for time [0:22.5].')
    earlier = [("Who is there?", "Two friends.")]
    answer = answer_with_tools(
        model, Toolbox(london()), "What happens?", earlier=earlier, background="Background: a date."
    )
    assert all(told in model.prompts[0] for told in ("Never mind", "Two friends.", "a date."))
    said = [cue.text for cue in answer.evidence if cue.kind == "sentence"]
    assert said == ["I am moving to London in June.", "Sorry.", "I need some time to think."]
    assert (answer.basis, answer.queries, answer.recordings, answer.notes) == ("model", (), (), ())


def test_a_wrong_call_goes_back_to_the_model():
    model = calling([("query", {"kind": "smile", "who": ["Zoe"]})], [("query", {"kind": "smile", "who": ["Ben"]})])
    answer = answer_with_tools(model, Toolbox(london()), "Does he smile?")
    assert "error: Nobody is known as 'Zoe'" in model.asked_for_queries[1]
    assert [query["who"] for query in answer.queries] == [["Ben"]] and "Ben smiles once" in answer.queries[0]["facts"]
    assert [(cue.kind, cue.person) for cue in answer.evidence] == [("smile", "Ben")]


def test_a_count_of_the_models_own_gives_way_to_the_measured_one():
    model, told = calling([("query", {"kind": "smile", "who": ["Ana"]})], says="Ana smiles 77 times."), []
    answer = answer_with_tools(model, Toolbox(london()), "How often does Ana smile?", on_text=told.append)
    assert (
        answer.basis == "replaced" and answer.answer.startswith("Ana smiles twice") and answer.answer == "".join(told)
    )


def test_what_was_only_partly_observed_is_added_to_the_answer():
    timeline = london(faces={"Ana": {}, "Ben": {"smile": [(1, 4)], "hidden": [(10, 20)]}})
    model, told = calling([("query", {"kind": "smile", "who": ["Ben"]})], says="Once."), []
    answer = answer_with_tools(model, Toolbox(timeline), "How often does Ben smile?", on_text=told.append)
    assert answer.answer.startswith("Once. Ben's face is out of view") and answer.answer == "".join(told)


def test_a_model_that_never_stops_calling_has_to_answer():
    call = {"calls": [{"tool": "list_recordings", "arguments": {}}]}
    model = Scripted("So it is.", query=call, context_tokens=50_000)
    answer = answer_with_tools(model, Toolbox(london()), "What happens?")
    assert len(model.asked_for_queries) == 8 and "ran out of rounds" in answer.notes[0]


def test_a_long_script_is_read_in_pages_that_never_overflow_the_context():
    model = Scripted("So it is.", query={"calls": [{"tool": "read_script", "arguments": {}}] * 3})
    answer = answer_with_tools(model, Toolbox(long_talk(400)), "What happens?")
    assert "number 30?" not in model.asked_for_queries[0] and "number 30?" in model.prompts[0]
    assert max(map(model.count, model.asked_for_queries)) + 600 <= model.context_tokens
    assert "ran out of context" in answer.notes[0]


def test_an_answer_from_a_part_of_the_script_says_so():
    model = calling([("read_script", {"end": "0:29"})], says="No, nobody mentions a boat.")
    answer = answer_with_tools(model, Toolbox(long_talk(400)), "Is a boat mentioned?")
    assert answer.notes == ("The model saw 10 of the 400 sentences. Computed facts cover all of them.",)


def test_a_background_that_leaves_no_room_is_an_error():
    with pytest.raises(UsageError, match="no room"):
        answer_with_tools(calling(), Toolbox(london()), "What happens?", background="word " * 5000)
