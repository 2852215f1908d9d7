"""Times the words of a transcript that the user brought."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from socialsig import models
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.words import aligner, ctc, text, timing
from socialsig.extractors.words.engine import Piece
from socialsig.timeline import Findings, ObservedWord, Span, Spans

_LONGEST_ALIGNED = 120.0
"""Seconds. Alignment takes memory by the square of a segment's length."""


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
        self._letters: dict[int, aligner.Tape] = defaultdict(aligner.Tape)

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
        too_long = self._aligns and any(segment.span.duration > _LONGEST_ALIGNED for segment in self._segments)
        note = f"Word times are estimated in transcript segments of over {_LONGEST_ALIGNED:.0f} s. Split them."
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
            voice: max(speech, key=lambda channel: (speech[channel] & Spans(own)).duration, default=0)
            for voice, own in spans.items()
        }

    def _timed(self, segment: _Segment, channel: int, speech: Spans) -> list[ObservedWord]:
        texts, heard = text.split(segment.text), speech.within(segment.span)
        if not texts:
            return []
        roomy = heard.duration >= timing.SHORTEST_WORD * len(texts)
        placed = self._aligned(texts, segment.span, channel, heard) if roomy else None
        if placed is None:
            spread = timing.spread([len(word) for word in texts], list(heard) if roomy else [segment.span])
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
        if channel not in self._letters or span.duration > _LONGEST_ALIGNED:
            return None
        times = np.arange(span.start, span.end, aligner.FRAME)
        speech = Spans(timing.shifted(stretch, -span.start) for stretch in heard)
        pieces = [Piece(word, 0.0, span.duration, 1.0) for word in texts]
        aligned = ctc.align(pieces, self._letters[channel].at(times), aligner.load().letters, speech)
        if aligned is None:
            return None
        fitted = timing.fitted([timing.shifted(item.span, span.start) for item in aligned], list(heard))
        placed = [(place, not item.heard) for place, item in zip(fitted, aligned, strict=True) if place]
        return placed if len(placed) == len(texts) else None
