"""Words from a stream of utterances, or from a plain array."""

from collections import defaultdict
from dataclasses import dataclass

from numpy.typing import ArrayLike

from socialsig.extractors.graph import Graph
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.sound import mono_16k
from socialsig.extractors.words.languages import UNSPACED
from socialsig.extractors.words.tags import Sound
from socialsig.extractors.words.transcriber import Transcriber
from socialsig.extractors.words.window import Packer, Window
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock
from socialsig.settings import Extraction
from socialsig.timeline import Findings, ObservedWord

_RETRY_SECONDS = 7.0
"""Among many scraps, Whisper skips the same ones again."""


class WordProcessor(StreamProcessor):
    """Transcribes utterances in batches of full Whisper windows, and returns each `Sound` that is not speech.

    Speech that gets no words is tried once more, away from its neighbours.
    """

    needs = (Utterance,)

    def __init__(self, extraction: Extraction) -> None:
        self._transcriber = Transcriber(extraction)
        self._channels: dict[int, Packer] = defaultdict(Packer)
        self._full: list[Window] = []
        self._missed = Packer(_RETRY_SECONDS)
        self._words: list[ObservedWord] = []
        self._sounds: list[Sound] = []

    def process(self, chunk: Utterance) -> list[Sound]:
        if chunk.speech:
            self._full += self._channels[chunk.channel].add(chunk)
        if self._full and len(self._full) >= self._transcriber.batch:
            full, self._full = self._full, []
            self._first_pass(full)
        return self._new_sounds()

    def catch_up(self) -> None:
        """Transcribe now whatever waits for a full window or batch, without a second try. For live captions."""
        self._transcribe(self._waiting())

    def flush(self) -> list[Sound]:
        self._first_pass(self._waiting())
        self._transcribe(self._missed.empty(), retry=True)
        return self._new_sounds()

    def snapshot(self) -> Findings:
        return Findings(
            words=tuple(sorted(self._words, key=lambda word: (word.start, word.channel))),
            language=self._transcriber.language,
            models=self._transcriber.models,
            notes=self._transcriber.notes,
        )

    def _waiting(self) -> list[Window]:
        """Longest first, so that the language is not detected on a listener's few "mm-hm"s."""
        full, self._full = self._full, []
        begun = [window for packer in self._channels.values() for window in packer.empty()]
        return [*full, *sorted(begun, key=lambda window: -window.duration)]

    def _first_pass(self, windows: list[Window]) -> None:
        for utterance in self._transcribe(windows):
            self._transcribe(self._missed.add(utterance), retry=True)

    def _transcribe(self, windows: list[Window], *, retry: bool = False) -> list[Utterance]:
        """Keep what Whisper finds, and return the speech that it missed."""
        missed = []
        for result in self._transcriber.transcribe(windows, retry=retry):
            self._words += result.words
            self._sounds += result.sounds
            missed += result.missed
        return missed

    def _new_sounds(self) -> list[Sound]:
        sounds, self._sounds = self._sounds, []
        return sounds


@dataclass(frozen=True)
class Transcript:
    words: tuple[ObservedWord, ...]
    """Times are seconds from the first sample."""
    language: str | None
    """None where it was not set and nobody speaks."""
    notes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        return ("" if self.language in UNSPACED else " ").join(word.text for word in self.words)


def transcribe(
    samples: ArrayLike,
    sample_rate: float,
    *,
    whisper: str = Extraction.whisper,
    engine: str = Extraction.engine,
    language: str | None = None,
    align: bool = True,
) -> Transcript:
    """The timed words in one channel of sound, shape (n,). The options are those of `Extraction`."""
    from socialsig.extractors.speech import SpeechProcessor

    words = WordProcessor(Extraction(whisper=whisper, engine=engine, language=language, align=align))
    sound = mono_16k(samples, sample_rate)
    with Graph([SpeechProcessor(), words]) as graph:
        for first in range(0, len(sound), SAMPLE_RATE):
            graph.process(AudioBlock(first / SAMPLE_RATE, sound[None, first : first + SAMPLE_RATE]))
        found = graph.finish()
    return Transcript(found.words, found.language, found.notes)
