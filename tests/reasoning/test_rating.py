import pandas as pd
import pytest
from typer.testing import CliRunner

from socialsig import results
from socialsig.cli.app import app
from socialsig.errors import UsageError
from socialsig.interaction import editing
from socialsig.interaction.delivery import Deliveries, Delivery
from socialsig.reasoning.rating import EMOTIONS, distribution, rate, tier_name
from socialsig.timeline import Cue
from tests.builders import conversation
from tests.small_model import small_model

LINES = [
    ("Ana", 1.0, 3.0, "I am so happy today."),
    ("Ana", 4.2, 6.0, "It is a happy day."),
    ("Ben", 6.3, 9.0, "I am angry, so very angry."),
    ("Ana", 21.0, 23.0, "We should go home now."),
]


class Listener:
    """Says "tense" of a passage with "angry" in it, and keeps its prompts."""

    name, small = "listener", False

    def __init__(self, context_tokens=4096):
        self.context_tokens, self.prompts = context_tokens, []

    def count(self, text):
        return len(text.split())

    def choose(self, messages, choices):
        self.prompts.append(messages[-1]["content"])
        favourite = "tense" if "angry" in self.prompts[-1].partition("Passage:")[2] else "warm"
        weights = [9 if f"{letter}. {favourite}" in self.prompts[-1] else 1 for letter in choices]
        return [weight / sum(weights) for weight in weights]


@pytest.mark.models
def test_a_real_model_gives_distributions_that_do_not_depend_on_the_order_of_labels():
    orders = (["happy", "angry"], ["angry", "happy"])
    one, other = (rate(conversation(LINES[:3]), labels, llm=small_model()) for labels in orders)
    assert one[0].probabilities == pytest.approx(other[0].probabilities, abs=0.02)
    assert one[0].probabilities != one[1].probabilities and sum(one[0].probabilities.values()) == pytest.approx(1)


def test_labels_go_by_turn_and_emotions_by_utterance():
    turns = rate(conversation(LINES), ["tense", "warm"], llm=Listener())
    assert [(r.person, r.start, r.end, r.label) for r in turns] == [
        ("Ana", 1, 6, "warm"),
        ("Ben", 6.3, 9, "tense"),
        ("Ana", 21, 23, "warm"),
    ]
    emotions = rate(conversation(LINES), llm=Listener())
    assert [r.start for r in emotions] == [1, 4.2, 6.3, 21] and tuple(emotions[0].probabilities) == EMOTIONS


def test_windows_without_talk_or_sound_are_not_rated():
    windows = rate(conversation(LINES), ["tense", "warm"], window=10, llm=Listener())
    assert [(r.start, r.end, r.person) for r in windows] == [(0, 10, ""), (20, 29, "")]
    assert len(rate(conversation(LINES, holes=[(23.2, 29)]), ["tense", "warm"], window=10, llm=Listener())) == 1


@pytest.mark.parametrize("cues", [True, False])
def test_the_model_reads_the_cues_unless_told_not_to(cues):
    model = Listener()
    rate(conversation(LINES, faces={"Ana": {"smile": [(1, 3)]}, "Ben": {}}), cues=cues, llm=model)
    assert ("smiling" in model.prompts[0]) is cues


def test_a_long_passage_is_read_whole_in_parts():
    model, lines = (
        Listener(context_tokens=40),
        [f"Ana: line {n:02} is {'angry' if n < 5 else 'happy'}" for n in range(20)],
    )
    shares = distribution(model, ["tense", "warm"], lines)
    assert len(model.prompts) == 5 and all(line in "\n".join(model.prompts) for line in lines)
    assert 0.3 < shares["tense"] < 0.5


@pytest.mark.parametrize(
    "options", [{"labels": ["warm"]}, {"labels": ["warm", "Warm"]}, {"labels": "a,b"}, {"window": 0}]
)
def test_wrong_usage(options):
    with pytest.raises(UsageError):
        rate(conversation(LINES), llm=Listener(), **options)


def test_speech_without_words_is_not_rated():
    with pytest.raises(UsageError, match="cannot be rated"):
        rate(conversation([("Ana", 1, 3, "")]), llm=Listener())


def test_a_tier_is_named_by_its_set_of_labels():
    assert tier_name(["Warm", "tense"]) == tier_name(["tense", "warm"]) == "rating_tense_warm"
    sets = (["a b", "c"], ["a", "b c"], ["温かい", "冷たい"], ["嬉しい", "悲しい"], ["../x", "y" * 300])
    names = {tier_name(labels) for labels in sets}
    assert len(names) == len(sets) and all(name.isidentifier() and len(name) < 70 for name in names)


@pytest.mark.slow
def test_the_command_stores_a_tier_that_replaces_its_like_and_outlasts_renaming(tmp_path, monkeypatch):
    monkeypatch.setattr("socialsig.llm.open_model", lambda *_, **__: Listener())
    folder = results.save(conversation(LINES), tmp_path / "talk")
    for labels in ("tense,warm", "calm,lively", "warm, tense,"):
        assert CliRunner().invoke(app, ["rate", str(folder), "--labels", labels], catch_exceptions=False).exit_code == 0
    timeline = editing.rename(results.load(folder), {"Ben": "Benedict"})
    tier = timeline.cues("rating_tense_warm")
    assert [(cue.person, cue.label) for cue in tier] == [("Ana", "warm"), ("Benedict", "tense"), ("Ana", "warm")]
    assert {cue.source for cue in tier} == {"interpreted"} and len(timeline.cues("rating_calm_lively")) == 3
    assert pd.read_csv(folder / "ratings" / "rating_tense_warm.csv")["p_tense"].tolist() == [0.1, 0.9, 0.1]


def test_a_rating_is_told_of_the_voices_arousal_and_the_faces_expression(monkeypatch):
    monkeypatch.setattr(Deliveries, "of", lambda *_: Delivery(arousal=1.0))
    look = Cue(kind="expression", person="Ben", start=7, end=8, source="interpreted", text="Ben looks sad.")
    timeline = conversation(LINES).with_cues([look])
    told, bare = (rate(timeline, person="Ben", cues=cues, llm=Listener())[0].text for cues in (True, False))
    assert "more aroused" in told and "Ben looks sad." in told and "(" not in bare
