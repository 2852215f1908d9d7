"""Words from a stream of utterances or a plain array, and times for a transcript that the user brought."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor, Future, wait
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from socialsig import models
from socialsig.extractors.processor import Graph, StreamProcessor, Utterance, mono_16k
from socialsig.extractors.words import forced_alignment, windows, writing
from socialsig.extractors.words.parakeet import ParakeetTranscriber
from socialsig.extractors.words.transcriber import Transcribed, Transcriber
from socialsig.extractors.words.whisper import UNSPACED, Piece, Sound
from socialsig.extractors.words.whisper_transcriber import WhisperTranscriber
from socialsig.extractors.words.windows import Packer, Window
from socialsig.media.chunks import SAMPLE_RATE
from socialsig.settings import Extraction
from socialsig.timeline import Findings, ObservedWord, Span, Spans

_TOUCHING_SECONDS = 0.05
_NEARBY_SECONDS = 1.0
_LONGEST_ECHO_WORDS = 2

_RETRY_SECONDS = 7.0
"""Among many scraps, Whisper skips the same ones again."""

_LONGEST_ALIGNED_SECONDS = 120.0
"""Alignment takes memory by the square of a segment's length."""


def credible(
    words: Sequence[ObservedWord], gaps: Sequence[Utterance], earlier: Sequence[ObservedWord], *, aligned: bool
) -> list[ObservedWord]:
    """`words`, which a second try wrote for `gaps`, less the doubtful ones in a gap touching an `earlier` word.

    Whisper has already heard such a gap in its context, and wrote nothing. Heard alone, the gap is often the drawn-out
    end of the word before it, or noise, and Whisper then repeats that word or makes one up.
    With `aligned`, English words that are not `estimated` are those whose letters were heard.
    """
    doubtful: set[ObservedWord] = set()
    for gap in gaps:
        span = Span(gap.speech[0].start, gap.speech[-1].end)
        near = [word for word in earlier if word.channel == gap.channel and word.span.distance(span) <= _NEARBY_SECONDS]
        in_gap = [word for word in words if word.channel == gap.channel and word.span.middle in span]
        is_between = any(word.span.distance(span) <= _TOUCHING_SECONDS for word in near)
        if in_gap and is_between and (_echoes(in_gap, near) or (aligned and _is_unheard(in_gap))):
            doubtful.update(in_gap)
    return [word for word in words if word not in doubtful]


def _echoes(words: Sequence[ObservedWord], near: Sequence[ObservedWord]) -> bool:
    return len(words) <= _LONGEST_ECHO_WORDS and bool({*map(_letters, words)} & {*map(_letters, near)})


def _is_unheard(words: Sequence[ObservedWord]) -> bool:
    """Whether the sound lacks the letters of half the words or more. Numbers in digits have none to hear."""
    spelled = [word for word in words if word.language == "en" and _letters(word).isalpha()]
    return bool(spelled) and 2 * sum(word.estimated for word in spelled) >= len(spelled)


def _letters(word: ObservedWord) -> str:
    return "".join(filter(str.isalnum, word.text.casefold()))


def transcriber_for(extraction: Extraction) -> Transcriber:
    return ParakeetTranscriber(extraction) if extraction.engine == "parakeet" else WhisperTranscriber(extraction)


def prepare(extraction: Extraction) -> None:
    """Download and convert the models that `extraction` needs for words, so that later runs work offline."""
    transcriber_for(extraction).prepare()


class WordProcessor(StreamProcessor):
    """Transcribes utterances in batches of full Whisper windows, and returns each `Sound` that is not speech.

    Speech that gets no words is tried again, away from its neighbours.
    """

    needs = (Utterance,)

    def __init__(self, extraction: Extraction) -> None:
        self._transcriber = transcriber_for(extraction)
        self._channels: dict[int, Packer] = defaultdict(Packer)
        self._full: list[Window] = []
        self._missed: dict[str, Packer] = {}
        self._words: list[ObservedWord] = []
        self._sounds: list[Sound] = []

    def process(self, chunk: Utterance) -> list[Sound]:
        for window in self._channels[chunk.channel].add(chunk) if chunk.speech else ():
            self._transcriber.expect(window)
            self._full.append(window)
            # The later batch is left to the background, which then has work while this one is completed.
            batch = self._transcriber.batch
            if len(self._full) >= 2 * batch:
                full, self._full = self._full[:batch], self._full[batch:]
                self._first_pass(full)
        return self._new_sounds()

    def catch_up(self) -> None:
        """Transcribe now whatever waits for a full window or batch, without a second try. For live captions."""
        self._transcribe(self._waiting())

    def second_reading(self, utterances: Sequence[Utterance], pool: Executor) -> Future[list[Transcribed]]:
        """Transcribe together, in `pool`, utterances of one channel that were taken apart and fit in one window."""
        # A copy knows the language so far, and shares nothing that changes.
        revision = pool.submit(deepcopy(self._transcriber).transcribe, [Window(utterances)])
        if self._transcriber.lanes == 1:
            wait([revision])
        return revision

    def revise(self, utterances: Sequence[Utterance], reading: Future[list[Transcribed]]) -> None:
        """Replace the words of `utterances` by those of their `second_reading`."""
        (result,) = reading.result()
        # An utterance that gets no words this time keeps those that it had.
        again = Spans(Span(each.start, each.end) for each in utterances if _any_in(replace(result, sounds=[]), each))
        channel = utterances[0].channel
        self._words = [word for word in self._words if word.channel != channel or not again.touches(word.span)]
        self._words += result.words

    def flush(self) -> list[Sound]:
        waiting = self._waiting()
        for window in waiting:
            self._transcriber.expect(window)
        self._first_pass(waiting)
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

    def close(self) -> None:
        self._transcriber.close()

    def _waiting(self) -> list[Window]:
        """The waiting windows, longest first, so that the language is not detected on a listener's "mm-hm"s."""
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
            aligned = self._transcriber.aligns
            results = [
                replace(result, words=credible(result.words, window.utterances, self._words, aligned=aligned))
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
    spans = (item.span for item in found if item.channel == utterance.channel)
    return any(span.overlaps(spoken) for span in spans for spoken in utterance.speech)


@dataclass(frozen=True)
class Transcript:
    """What `transcribe` heard."""

    words: tuple[ObservedWord, ...]
    """Times are seconds from the first sample."""
    language: str | None
    """The main language. None where it was not set and nobody speaks."""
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
    from socialsig.extractors.speech import SpeechProcessor, arranged_blocks

    words = WordProcessor(Extraction(whisper=whisper, engine=engine, language=language, align=align))
    with Graph([SpeechProcessor(), words]) as graph:
        for block in arranged_blocks(mono_16k(samples, sample_rate), SAMPLE_RATE):
            graph.process(block)
        found = graph.finish()
    return Transcript(found.words, found.language, found.notes)


class _Segment(NamedTuple):
    span: Span
    text: str
    voice: str


class TextAligner(StreamProcessor):
    """Gives each word of `segments`, which are (start, end, text, voice), a time inside its segment.

    English is aligned with the sound. Other words are spread over the segment's speech, or over the whole segment
    where none was heard, and are marked `estimated`. No word is lost.
    """

    needs = (Utterance,)

    def __init__(self, segments: Iterable[tuple[float, float, str, str]], language: str | None) -> None:
        self._segments = [_Segment(Span(start, end), said, voice) for start, end, said, voice in segments]
        self._language = language
        self._aligns = language == "en"
        self._written = Spans(segment.span for segment in self._segments if segment.text.strip())
        self._speech: dict[int, list[Span]] = defaultdict(list)
        self._letters: dict[int, forced_alignment.Tape] = defaultdict(forced_alignment.Tape)

    def process(self, chunk: Utterance) -> None:
        self._speech[chunk.channel] += chunk.speech
        if self._aligns and self._written.within(Span(chunk.start, chunk.end)):
            self._letters[chunk.channel].add(chunk.start, chunk.samples)

    def snapshot(self) -> Findings:
        speech = defaultdict(Spans, {channel: Spans(spans) for channel, spans in self._speech.items()})
        channels = self._channels(speech)
        words = [
            word
            for segment in self._segments
            for word in self._timed(segment, channels[segment.voice], speech[channels[segment.voice]])
        ]
        too_long = self._aligns and any(segment.span.duration > _LONGEST_ALIGNED_SECONDS for segment in self._segments)
        note = f"Word times are estimated in transcript segments of over {_LONGEST_ALIGNED_SECONDS:.0f} s. Split them."
        return Findings(
            words=tuple(sorted(words, key=lambda word: word.start)),
            language=self._language,
            models=(models.used("word times", "aligner"),) if self._letters else (),
            notes=(note,) if too_long else (),
        )

    def _channels(self, speech: dict[int, Spans]) -> dict[str, int]:
        """For each voice, the channel that speaks most during its segments."""
        spans = defaultdict(list)
        for segment in self._segments:
            spans[segment.voice].append(segment.span)
        return {
            voice: max(speech, key=lambda channel: (speech[channel] & Spans(talk)).duration, default=0)
            for voice, talk in spans.items()
        }

    def _timed(self, segment: _Segment, channel: int, speech: Spans) -> list[ObservedWord]:
        texts, heard = writing.split(segment.text), speech.within(segment.span)
        if not texts:
            return []
        roomy = heard.duration >= windows.SHORTEST_WORD * len(texts)
        placed = self._aligned(texts, segment.span, channel, heard) if roomy else None
        if placed is None:
            spread = windows.spread([len(word) for word in texts], list(heard) if roomy else [segment.span])
            placed = [(span, True) for span in spread]
        return [
            ObservedWord(
                start=round(span.start, 3),
                end=round(span.end, 3),
                text=word,
                voice=segment.voice,
                channel=channel,
                estimated=estimated,
            )
            for word, (span, estimated) in zip(texts, placed, strict=True)
        ]

    def _aligned(self, texts: list[str], span: Span, channel: int, heard: Spans) -> list[tuple[Span, bool]] | None:
        if channel not in self._letters or span.duration > _LONGEST_ALIGNED_SECONDS:
            return None
        times = np.arange(span.start, span.end, forced_alignment.FRAME)
        speech = Spans(windows.shifted(stretch, -span.start) for stretch in heard)
        pieces = [Piece(word, 0.0, span.duration, 1.0) for word in texts]
        aligned = forced_alignment.align(
            pieces, self._letters[channel].at(times), forced_alignment.load_aligner().letters, speech
        )
        if aligned is None:
            return None
        fitted = windows.fitted([windows.shifted(item.span, span.start) for item in aligned], list(heard))
        placed = [(place, not item.heard) for place, item in zip(fitted, aligned, strict=True) if place]
        return placed if len(placed) == len(texts) else None
