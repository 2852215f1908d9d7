from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from socialsig.interaction import derive
from socialsig.interaction.delivery import Deliveries
from tests.builders import conversation, observations

LABELS = {
    "direct": [
        "Will you come with me?",
        "will you come with me",
        "Ben, where did you put it.",
        "So is the report ready.",
        "You sold the car?",
        "How are you, Ben?",
        "Are you coming, yes or no?",
        "You said it was fine, so why are you worried?",
        "Who wants to take notes today",
        "Why didn't you?",
    ],
    "tag": [
        "It's cold, isn't it?",
        "It's cold isn't it?",
        "Lovely, isn't it, Ben?",
        "We leave at six, right?",
        "It was odd, you know?",
    ],
    "rhetorical": ["Who knows?", "Well, what could possibly go wrong?", "It may rain, who cares?", "Guess what?"],
    "quoted": [
        "My boss said, where have you been?",
        "She asked me are you coming?",
        'He shouted "Who is there?"',
        "And I was like, do you mind?",
        "Are you coming? she asked.",
    ],
    None: [
        "What happened was that we left.",
        "I bought a car, which is the best thing I did.",
        "When you are ready we can go.",
        "Have a seat.",
        "I know what you did.",
        "Is it...",
    ],
}


def labels(timeline, kind="question"):
    return [cue.label for cue in timeline.cues(kind)]


@pytest.mark.parametrize(("text", "label"), [(text, label) for label, texts in LABELS.items() for text in texts])
def test_questions_are_found_and_told_apart_by_their_words(text, label):
    assert labels(conversation([("Ana", 1, 3, text)])) == ([label] if label else [])


@pytest.mark.parametrize(
    ("text", "semitones", "expected"),
    [
        ("You sold the car.", 7, ["direct"]),
        ("You sold the car.", -4, []),
        ("You sold the car, and I", 7, []),
        ("Thank you for calling.", 7, []),
        ("Your card is on its way.", 7, []),
    ],
)
def test_a_final_rise_makes_a_question_of_a_whole_statement(text, semitones, expected):
    times = np.arange(1, 3, 0.01)
    f0 = 200 * 2 ** (np.clip(times - 2.6, 0, None) / 0.4 * semitones / 12)
    voice = pd.DataFrame({"time": times, "voice": "voice1", "f0_hz": f0, "loudness_db": -20.0})
    assert labels(derive(replace(observations([("Ana", 1, 3, text)]), voice=voice))) == expected


def test_a_question_that_goes_on_after_a_pause_ends_at_its_end():
    timeline = conversation([("Ana", 1, 2, "Can you tell me"), ("Ana", 4.5, 6, "where it is?")])
    assert [cue.end for cue in timeline.cues("question")] == [6]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oh, hi Ben!", ["greeting"]),
        ("See you on Monday.", ["farewell"]),
        ("She said, goodbye.", []),
        ("I see you.", []),
    ],
)
def test_greetings_and_farewells(text, expected):
    assert labels(conversation([("Ana", 1, 3, text)]), "greeting") == expected


def test_spanish_has_its_own_words():
    lines = [("Ana", 1, 2, "¿Dónde vives?"), ("Ana", 4, 6, "Hace frío, ¿verdad?")]
    assert labels(conversation(lines, language="es")) == ["direct", "tag"]


def test_a_language_without_word_lists_goes_by_the_mark_and_says_so():
    timeline = conversation([("Ana", 1, 2, "来ますか\N{FULLWIDTH QUESTION MARK}")], language="ja")
    assert labels(timeline) == ["direct"]
    assert any("no word lists" in note for note in timeline.notes)


@pytest.mark.parametrize("text", ["It was a pleasure to meet you.", "Nice talking to you."])
def test_a_courtesy_with_a_rising_voice_is_no_question(text, monkeypatch):
    monkeypatch.setattr(Deliveries, "of", lambda *_: SimpleNamespace(ending="rising"))
    assert conversation([("Ana", 1, 3, "You live in the old town.")]).cues("question")
    assert not conversation([("Ana", 1, 3, text)]).cues("question")
