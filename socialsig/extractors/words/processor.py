"""Words from a stream of utterances, or from a plain array."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor, Future, wait
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby

from numpy.typing import ArrayLike

from socialsig.extractors.graph import Graph
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.sound import mono_16k
from socialsig.extractors.words import insertions
from socialsig.extractors.words.languages import UNSPACED
from socialsig.extractors.words.tags import Sound
from socialsig.extractors.words.transcriber import Transcribed, Transcriber
from socialsig.extractors.words.window import Packer, Window
from socialsig.media.chunks import SAMPLE_RATE
from socialsig.settings import Extraction
from socialsig.timeline import Findings, ObservedWord, Span, Spans

_RETRY_SECONDS = 7.0
"""Among many scraps, Whisper skips the same ones again."""


class WordProcessor(StreamProcessor):
    """Transcribes utterances in batches of full Whisper windows, and returns each `Sound` that is not speech.

    Speech that gets no words is tried again, away from its neighbours.
    """

    needs = (Utterance,)

    def __init__(self, extraction: Extraction) -> None:
        self._transcriber = Transcriber(extraction)
        self._aligns = extraction.align
        self._channels: dict[int, Packer] = defaultdict(Packer)
        self._full: list[Window] = []
        self._missed: dict[str, Packer] = {}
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

    def second_reading(self, utterances: Sequence[Utterance], pool: Executor) -> Future[list[Transcribed]]:
        """Transcribe together, in `pool`, utterances of one channel that were taken apart and fit in one window."""
        # A copy knows the language so far, and shares nothing that changes.
        reading = pool.submit(deepcopy(self._transcriber).transcribe, [Window(utterances)])
        if self._transcriber.lanes == 1:
            wait([reading])
        return reading

    def revise(self, utterances: Sequence[Utterance], reading: Future[list[Transcribed]]) -> None:
        """Replace the words of `utterances` by those of their `second_reading`."""
        (result,) = reading.result()
        # One that gets no words this time keeps those that it had.
        again = Spans(Span(each.start, each.end) for each in utterances if _any_in(replace(result, sounds=[]), each))
        channel = utterances[0].channel
        self._words = [word for word in self._words if word.channel != channel or not again.touches(word.span)]
        self._words += result.words

    def flush(self) -> list[Sound]:
        self._first_pass(self._waiting())
        while windows := [window for packer in self._missed.values() for window in packer.empty()]:
            self._second_pass(windows)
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
        for result in self._transcribe(windows):
            self._try_again(result.missed)

    def _try_again(self, missed: list[tuple[Utterance, str]]) -> None:
        for utterance, language in missed:
            self._second_pass(self._missed.setdefault(language, Packer(_RETRY_SECONDS, language)).add(utterance))

    def _second_pass(self, windows: list[Window]) -> None:
        for window, result in zip(windows, self._transcribe(windows, retry=True), strict=True):
            # Whisper tends to write a repeated phrase once, so whole utterances go round while others get words.
            if result.words:
                wordless = [item for item in window.utterances if not _any_in(result, item)]
                self._try_again([(item, result.words[0].language) for item in wordless])

    def _transcribe(self, windows: list[Window], *, retry: bool = False) -> list[Transcribed]:
        results = self._transcriber.transcribe(windows, retry=retry)
        if retry:
            results = [
                replace(
                    result,
                    words=insertions.credible(result.words, window.utterances, self._words, aligned=self._aligns),
                )
                for window, result in zip(windows, results, strict=True)
            ]
        for result in results:
            self._words += result.words
            self._sounds += result.sounds
        return results

    def _new_sounds(self) -> list[Sound]:
        sounds, self._sounds = self._sounds, []
        return sounds


def _any_in(result: Transcribed, utterance: Utterance) -> bool:
    """Whether a word or a sound was found in the utterance."""
    found: list[ObservedWord | Sound] = [*result.words, *result.sounds]
    own = (item.span for item in found if item.channel == utterance.channel)
    return any(span.overlaps(spoken) for span in own for spoken in utterance.speech)


@dataclass(frozen=True)
class Transcript:
    """What `transcribe` heard."""

    words: tuple[ObservedWord, ...]
    """Times are seconds from the first sample."""
    language: str | None
    """The main one. None where it was not set and nobody speaks."""
    notes: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        runs = groupby(self.words, key=lambda word: (word.language or self.language) in UNSPACED)
        return " ".join(("" if unspaced else " ").join(word.text for word in run) for unspaced, run in runs)


def transcribe(
    samples: ArrayLike,
    sample_rate: float,
    *,
    whisper: str = Extraction.whisper,
    engine: str = Extraction.engine,
    language: str | None = None,
    align: bool = True,
) -> Transcript:
    """The timed words in one channel of sound, shape (n,). The options are those of `Extraction`.

    >>> "London" in transcribe(sound[11 * 16_000 : 17 * 16_000], 16_000, whisper="tiny", align=False).text
    True
    """
    from socialsig.extractors.speech import SpeechProcessor
    from socialsig.extractors.speech.arrays import arranged_blocks

    words = WordProcessor(Extraction(whisper=whisper, engine=engine, language=language, align=align))
    with Graph([SpeechProcessor(), words]) as graph:
        for block in arranged_blocks(mono_16k(samples, sample_rate), SAMPLE_RATE):
            graph.process(block)
        found = graph.finish()
    return Transcript(found.words, found.language, found.notes)
