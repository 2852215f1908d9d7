"""The Parakeet engine: the real model on the sample's synthetic speech, and a stand-in for the rules on its text."""

import pickle
from types import SimpleNamespace

import jiwer
import numpy as np
import pytest

import socialsig
from socialsig import corpus
from socialsig.agreement.coding import observed
from socialsig.errors import UsageError
from socialsig.extractors import words
from socialsig.extractors.processor import Utterance
from socialsig.extractors.words import parakeet
from socialsig.extractors.words.whisper import Piece
from socialsig.interaction.measures.grid import was_sought
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Span
from tests.builders import conversation
from tests.conftest import SAMPLE

PARAKEET = Extraction(engine="parakeet", only=("words",))
ENGLISH = "I had a fever and a runny nose last week."
SPANISH = "Pero esa adrenalina es porque te ves en peligro, por supuesto."


@pytest.mark.models
def test_a_recording_gets_its_words_and_the_methods_name_the_model(truth, tmp_path):
    timeline = socialsig.analyze(SAMPLE, Settings(extraction=PARAKEET), output=tmp_path / "talk")
    texts = (" ".join(line["text"] for line in truth["lines"]), " ".join(word.text for word in timeline.words))
    assert jiwer.wer(*(jiwer.RemovePunctuation()(text.lower()) for text in texts)) < 0.1
    question = next(line for line in truth["lines"] if line["text"].startswith("Will you"))
    said = timeline.words_in(Span(question["start"], question["end"] + 3))
    assert " ".join(word.text for word in said) == question["text"]
    assert (said[0].start, said[-1].end) == pytest.approx((question["start"], question["end"]), abs=0.15)
    assert timeline.observations.language == "en" and not timeline.notes
    methods = corpus.methods(tmp_path)
    assert "transcribed with nvidia/parakeet-tdt-0.6b-v3" in methods and "openai/whisper" not in methods


def findings(monkeypatch, *lines, probability=0.9):
    """What is found where the model writes these lines in one window: an utterance each, and half a second a word."""
    said = " ".join(lines).split()
    pieces = [Piece(f" {word}", number / 2, (number + 1) / 2, probability) for number, word in enumerate(said)]
    monkeypatch.setattr(parakeet, "load_model", lambda: SimpleNamespace(pieces=lambda _: pieces))
    monkeypatch.setattr(parakeet.models, "used", lambda role, name: name)
    processor = words.WordProcessor(PARAKEET)
    for number, line in enumerate(lines):
        span = Span(20.0 * number, 20.0 * number + len(line.split()) / 2)
        processor.process(Utterance(0, span.start, np.ones(int(16_000 * span.duration), np.float32), (span,)))
    processor.flush()
    return pickle.loads(pickle.dumps(processor)).snapshot()  # As a checkpoint keeps it.


@pytest.mark.parametrize(
    ("lines", "languages"),
    [(["No."], ["en"]), (["No.", SPANISH], ["es", "es"]), ([ENGLISH, SPANISH], ["en", "es"])],
)
def test_the_language_is_read_from_the_text_and_a_lone_word_follows_the_talk(monkeypatch, lines, languages):
    expected = [(word, code) for line, code in zip(lines, languages, strict=True) for word in line.split()]
    assert [(word.text, word.language) for word in findings(monkeypatch, *lines).words] == expected


def test_guesswork_gets_a_note(monkeypatch):
    found = findings(monkeypatch, "Yeah, we don't cage I can't think about silar guy.", probability=0.5)
    assert any("could not make out 5 s" in note for note in found.notes)


def test_a_language_that_it_does_not_know_is_refused():
    with pytest.raises(UsageError, match="Parakeet does not know the language ja"):
        words.transcribe(np.zeros(16_000), 16_000, engine="parakeet", language="ja")


@pytest.mark.parametrize("kind", ["possible_laugh", "unjoined_laugh"])
def test_laughter_is_unobserved(kind):
    lines = [("A", 0.0, 2.0, "That was funny."), ("B", 2.2, 3.0, "It was.")]
    assert was_sought(conversation(lines), kind)
    assert not was_sought(conversation(lines, settings=Settings(extraction=Extraction(engine="parakeet"))), kind)


@pytest.mark.parametrize(("engine", "is_scored"), [("ctranslate2", True), ("parakeet", False)])
def test_a_coders_laughs_are_not_scored_as_missed(engine, is_scored):
    timeline = conversation([("A", 0.0, 2.0, "Funny.")], settings=Settings(extraction=Extraction(engine=engine)))
    assert bool(observed(timeline, timeline.kind("laugh"), "")) == is_scored
