"""What every model that writes words gives to the `WordProcessor`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from socialsig import models
from socialsig.extractors.processor import Utterance
from socialsig.extractors.words import whisper
from socialsig.extractors.words.whisper import Piece
from socialsig.extractors.words.windows import Window
from socialsig.settings import Extraction
from socialsig.timeline import ModelUsed, ObservedWord, Span


@dataclass(frozen=True)
class Transcribed:
    words: list[ObservedWord]
    sounds: list[whisper.Sound]
    missed: list[tuple[Utterance, str]]
    """The speech that got no words, and the language of the talk around it."""


class Transcriber(ABC):
    """Turns windows of speech into written, timed words, and keeps count of their languages."""

    def __init__(self, extraction: Extraction) -> None:
        self._language = whisper.checked(extraction.language)
        self._vote = whisper.LanguageVote()
        self._models: dict[str, ModelUsed] = {}

    @abstractmethod
    def prepare(self) -> None:
        """Download and convert the models, so that later runs work offline."""

    @abstractmethod
    def load(self) -> None:
        """Load the model now, and not for the first window."""

    @abstractmethod
    def transcribe(self, windows: Sequence[Window], *, retry: bool = False) -> list[Transcribed]:
        """Each window's words, as if the windows had been transcribed one after another."""

    @property
    def language(self) -> str | None:
        return self._language or self._vote.main

    @property
    def models(self) -> tuple[ModelUsed, ...]:
        return tuple(self._models.values())

    @property
    def notes(self) -> tuple[str, ...]:
        return self._vote.notes

    @property
    def aligns(self) -> bool:
        """Whether English words are placed by their letters."""
        return False

    @property
    def batch(self) -> int:
        """How many windows `transcribe` is quickest with."""
        return 1

    @property
    def lanes(self) -> int:
        """How many threads may transcribe at once, each with a transcriber of its own."""
        return 1

    def expect(self, window: Window) -> None:  # noqa: B027 (optional)
        """Begin on a window that `transcribe` will be given later, and not as a retry."""

    def close(self) -> None:  # noqa: B027 (optional)
        """End the work that `expect` began."""

    def _record(self, role: str, name: str) -> None:
        if role not in self._models:
            self._models[role] = models.used(role, name)


def observed_word(window: Window, piece: Piece, span: Span, language: str, *, estimated: bool) -> ObservedWord:
    channel, when = window.on_clock(span)
    return ObservedWord(
        start=round(when.start, 3),
        end=round(when.end, 3),
        text=piece.text,
        channel=channel,
        confidence=round(piece.probability, 3),
        estimated=estimated,
        language=language,
    )
