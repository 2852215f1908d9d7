import json

import pytest
from typer.testing import CliRunner

from socialsig.cli.app import app
from socialsig.errors import InputError, UsageError
from socialsig.reasoning.documents import typed
from socialsig.reasoning.replies import reply
from tests.builders import conversation
from tests.small_model import small_model

CARDS = """---
title: Cards
---
# Cards

## Lost cards
If your card is lost or stolen, freeze it in the app.
A **new card** arrives within 5 working days.

## Opening hours
Our branches are open at these times:

- Monday to Friday, 9 to 17
- Saturday, 9 to 12
"""
LOST = "I lost my card. How do I get a new one?"


@pytest.fixture
def docs(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "cards.md").write_text(CARDS)
    (tmp_path / "docs" / "refunds.txt").write_bytes("Can I get a refund?\r\nRefunds take 10 days.".encode("utf-16"))
    return tmp_path / "docs"


class Writer:
    """Plays its drafts in order, and finds frustration in exclamation marks."""

    name, context_tokens = "writer", 4096

    def __init__(self, *drafts, vouches=True, opening="I see."):
        self.drafts, self.small, self.vouches = list(drafts), not drafts, vouches
        self.opening = opening

    def count(self, text):
        return len(text.split())

    def stream(self, messages, *, max_tokens):
        yield self.opening if self.small else self.drafts.pop(0)

    def choose(self, messages, choices):
        prompt = messages[-1]["content"]
        if "yes" in choices:
            return [float(self.vouches), float(not self.vouches)]
        return [float(f"{letter}. {'frustrated' if '!' in prompt else 'neutral'}" in prompt) for letter in choices]


@pytest.mark.models
def test_the_command_quotes_and_cites_with_a_real_model(docs, monkeypatch):
    monkeypatch.setattr("socialsig.llm.open_model", lambda *_, **__: small_model())
    command = ["reply", LOST, "--docs", str(docs)]
    drafted = json.loads(CliRunner().invoke(app, [*command, "--json"], catch_exceptions=False).stdout)
    assert drafted["text"].endswith("freeze it in the app. A new card arrives within 5 working days. [1]")
    assert drafted["handover"] == "" and sum(drafted["state"].values()) == pytest.approx(1)
    assert "[1] cards.md, line 7 (Lost cards)" in CliRunner().invoke(app, command).stdout


@pytest.mark.models
@pytest.mark.parametrize(
    ("said", "quoted", "handover"),
    [
        ("When are you open on Saturday?", "times:\n- Monday to Friday, 9 to 17\n- Saturday, 9 to 12 [1]", ""),
        ("How long does a refund take?", "Refunds take 10 days. [1]", ""),
        ("What is the weather like in Lima?", None, "not in the documents"),
        ("Let me talk to a human being.", None, "asked for a person"),
        (f"Ana: {LOST}\nBot: Freeze it.\nAna: Thanks a lot, goodbye.", None, ""),
        (f"Ana: {LOST}\n(Silence.)\nAna: Hello? Are you still there?", "5 working days", ""),
    ],
)
def test_facts_and_offers(docs, said, quoted, handover):
    drafted = reply(said, docs, llm=Writer())
    assert drafted.handover == handover and ("a person" in drafted.text) == bool(handover)
    assert quoted in drafted.text if quoted else not drafted.sources


@pytest.mark.models
def test_mounting_frustration_and_a_request_that_keeps_coming_back(docs):
    timeline = conversation(
        [
            ("Ana", 1, 4, "I need to replace my lost card."),
            ("Bot", 4.5, 6, "Would you like your balance?"),
            ("Ana", 6.5, 9, "No, I need a new card."),
            ("Bot", 9.5, 11, "Your balance is ten pounds."),
            ("Ana", 11.5, 14, "I said my card is lost!"),
            ("Bot", 14.5, 16, "One moment of patience, please."),
        ]
    )
    late, early = (reply(timeline, docs, to="ana", at=at, llm=Writer(opening="")) for at in (None, 4.2))
    assert (late.mounting, late.times_asked, late.handover) == (True, 3, "repeated request")
    assert "more and more frustrating" in late.text and "5 working days" in late.text
    assert (early.mounting, early.times_asked, early.handover) == (False, 1, "")


@pytest.mark.models
@pytest.mark.parametrize(
    ("written", "opening"),
    [
        ("I'm sorry that you lost your card. We will send one today.", "I'm sorry that you lost your card. If"),
        ("I'm sorry about your card, and it is free to replace.", "I'm sorry about your card. If"),
        ("I'll send you a new one.", "Thank you. If"),
        ("I have cancelled it.", "Thank you. If"),
        ("It takes 2 days.", "Thank you. If"),
    ],
)
def test_a_small_model_writes_the_opening_and_no_fact(docs, written, opening):
    drafted = reply(LOST, docs, llm=Writer(opening=written))
    assert drafted.text.startswith(opening) and drafted.text.endswith("within 5 working days. [1]")


@pytest.mark.models
def test_the_addressee_is_found_by_the_name_that_they_give(docs):
    call = conversation([("P1", 1, 5, f"My name is Patricia Brown. {LOST}"), ("P2", 6, 7, "One moment, please.")])
    assert reply(call, docs, to="Patricia", llm=Writer()).to == "P1"


@pytest.mark.models
def test_a_large_model_writes_freely_but_not_its_own_figures(docs):
    good = "I'm sorry. A new card comes within 5 working days. [1]"
    drafted = reply(LOST, docs, llm=Writer("It comes in 2 days [1].", good))
    assert (drafted.text, drafted.quoted, drafted.sources[0].line) == (good, False, 7)


@pytest.mark.models
@pytest.mark.parametrize(
    ("draft", "vouches"),
    [
        ("It is on its way.", True),
        ("Freeze it [9].", True),
        ("See www.example.org [1].", True),
        ("It's free [1].", False),
    ],
)
def test_a_draft_that_fails_twice_gives_way_to_quotation(docs, draft, vouches):
    drafted = reply(LOST, docs, llm=Writer(draft, draft, vouches=vouches))
    assert drafted.quoted and "freeze it in the app" in drafted.text


@pytest.mark.models
def test_a_large_model_can_find_no_answer(docs):
    drafted = reply("What colour will my new card be?", docs, llm=Writer("NO_ANSWER"))
    assert (drafted.sources, drafted.handover) == ((), "not in the documents")


def test_typed_conversations():
    text = "Call 2\nNote: x\n[0:01.0] Ana (sighs): It broke\nat 10:30.\n[0:04] (Silence.)\n0:09 **ANA:** Hi"
    turns = typed(text)
    assert [(turn.person, turn.words) for turn in turns] == [("Ana", "It broke at 10:30."), ("Ana", "Hi")]
    assert "sighs" in turns[0].script and "Silence" in turns[0].script


def test_decomposed_accents_and_colour_codes_do_not_hide_a_name():
    turns = typed("\x1b[32mZoe\u0308: Hello\x1b[0m\nBen: Hi")
    assert [(turn.person, turn.words) for turn in turns] == [("Zoë", "Hello"), ("Ben", "Hi")]


def test_bad_input(docs, tmp_path):
    with pytest.raises(UsageError, match="empty"):
        reply(" \n", docs, llm=Writer())
    with pytest.raises(UsageError, match="Reply to one of: Ana"):
        reply("Ana: Hello", docs, to="Ben", llm=Writer())
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "terms.pdf").write_bytes(b"%PDF")
    with pytest.raises(InputError, match="holds no text"):
        reply(LOST, tmp_path / "other", llm=Writer())
    with pytest.raises(InputError, match="does not exist"):
        CliRunner().invoke(app, ["reply", "out/missing", "--docs", str(docs)], catch_exceptions=False)
