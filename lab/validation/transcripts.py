"""Observations from people's transcripts of whole conversations, without their sound."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from socialsig.formats import read_transcript
from socialsig.interaction.sentences import plain
from socialsig.settings import Extraction
from socialsig.timeline import Findings, MediaFacts, Observations, Span

_TAIL = 10.0


def transcribed(path: Path) -> Observations:
    """What `analyze --transcript` observes where the recording is silent."""
    transcript = read_transcript(path)
    found = transcript.merged(Findings(), Extraction(language="en"))
    whole = Span(0.0, max(word.end for word in found.words) + _TAIL)
    observations = Observations(
        media=MediaFacts(path=path.name, duration=whole.end, has_audio=True, has_video=False),
        streams=("speech", "words"),
        audio=(whole,),
        speech=found.speech,
        words=found.words,
        language="en",
        overlap_heard=False,
    )
    return transcript.named(observations)


def unpunctuated(observations: Observations) -> Observations:
    """As many recognisers write: in lower case, with no marks."""
    return _reworded(observations, (plain(word.text).replace(" ", "-") or word.text for word in observations.words))


def without_question_marks(observations: Observations) -> Observations:
    """The worst that Whisper does short of that: a full stop for every question mark."""
    return _reworded(observations, (word.text.replace("?", ".") for word in observations.words))


def _reworded(observations: Observations, texts: Iterable[str]) -> Observations:
    words = (replace(word, text=text) for word, text in zip(observations.words, texts, strict=True))
    return replace(observations, words=tuple(words))
