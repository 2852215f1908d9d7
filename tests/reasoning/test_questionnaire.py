import pandas as pd
import pytest
from typer.testing import CliRunner

from socialsig import ask, report, results
from socialsig.cli.app import app
from socialsig.interaction import editing
from socialsig.reasoning import rate_answers
from tests.builders import conversation
from tests.reasoning.scripted import Scripted

LINES = [
    ("Ana", 1, 3, "Are you coming on Friday?"),
    ("Ben", 3.3, 6, "Well. Only if I get the day off."),
    ("Ana", 7, 9, "Where did the money go?"),
    ("Ben", 9.3, 12, "Look, what lovely weather we are having."),
]


class Judge:
    name, small, context_tokens = "judge", False, 4096

    def choose(self, messages, choices):
        prompt = messages[-1]["content"]
        wanted = "It avoids" if "money" in prompt else "Yes, subject"
        return [float(f"{letter}. {wanted}" in prompt) for letter in choices]


@pytest.mark.models
def test_the_built_in_model_tells_a_condition_from_a_dodge():
    closed, opened = rate_answers(conversation(LINES))
    assert (closed.label, opened.label, opened.evasion > 0.6) == ("conditional", "not answered", True)


@pytest.mark.slow
def test_a_dodge_becomes_a_cue_that_the_script_the_page_and_ask_use(tmp_path, monkeypatch):
    monkeypatch.setattr("socialsig.llm.open_model", lambda *_, **__: Judge())
    folder = results.save(conversation(LINES), tmp_path / "talk")
    for _ in range(2):  # The second run replaces the first.
        CliRunner().invoke(app, ["rate", str(folder), "--answers"], catch_exceptions=False)
    timeline = results.edit(folder, lambda timeline: editing.rename(timeline, {"Ben": "Bo"}))
    (evaded,) = timeline.cues("evaded_question")
    assert (evaded.person, evaded.target, evaded.source) == ("Bo", "Ana", "interpreted")
    assert timeline.cue(evaded.trigger).text == "Where did the money go?"
    assert list(pd.read_csv(folder / "ratings" / "rating_answers.csv")["label"]) == ["conditional", "not answered"]
    assert "dodge" in (folder / "script.txt").read_text() and evaded.id in report.write(folder).read_text()
    assert evaded in ask(timeline, "Does Bo dodge?", llm=Scripted("Yes.", query={"kind": "answer"})).evidence


def test_one_person_can_be_rated():
    assert [len(rate_answers(conversation(LINES), person=name, llm=Judge())) for name in ("ana", "Ben")] == [0, 2]
    assert rate_answers(conversation(LINES), llm=Judge())[0].probabilities["conditional"] == pytest.approx(1)
