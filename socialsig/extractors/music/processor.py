"""Music and loud sound as a stream processor."""

from dataclasses import replace

import numpy as np

from socialsig.extractors.music.cells import CELL, MEASURES, CellMeter
from socialsig.extractors.music.stretches import Scene
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.media.chunks import AudioBlock
from socialsig.timeline import Event, Findings, Span, Spans

_WORDING = {
    "music": "{:.1f} s of music.",
    "loud_sound": "{:.1f} s of loud sound that is not speech.",
    "background_music": "Music plays behind the talk.",
}
_AROUND = 0.4


class MusicProcessor(StreamProcessor):
    """Follows a `SpeechProcessor`. It keeps three numbers for each 128 ms: a third of a megabyte an hour."""

    needs = (AudioBlock, Utterance)

    def __init__(self) -> None:
        self._meter = CellMeter()
        self._cells = bytearray()
        self._speech: list[Span] = []
        self._until = 0.0
        self._so_far: tuple[Event, ...] = ()

    def process(self, chunk: AudioBlock | Utterance) -> None:
        if isinstance(chunk, AudioBlock):
            self._cells += self._meter.measure(chunk.samples.sum(axis=0)).tobytes()
        else:
            self._speech += chunk.speech

    def snapshot(self) -> Findings:
        """Up to the latest utterance, since talk that has not ended would pass for loud sound."""
        until = max(self._until, self._speech[-1].end if self._speech else 0.0)
        if until > self._until:
            self._so_far += self._events(Span(self._until, until))
            self._until = until
        return Findings(events=self._so_far)

    def finish(self) -> Findings:
        return Findings(events=self._events(Span(0.0, len(self._cells) / MEASURES.itemsize * CELL)))

    def _events(self, within: Span) -> tuple[Event, ...]:
        cells = np.frombuffer(bytes(self._cells), MEASURES)
        found = Scene(cells, Spans(self._speech)).sounds(within) if len(cells) else []
        return tuple(
            Event(
                kind=kind, start=round(span.start, 3), end=round(span.end, 3), text=_WORDING[kind].format(span.duration)
            )
            for kind, span in sorted(found, key=lambda item: item[1])
        )


def reconciled(found: Findings) -> Findings:
    """`found` without wordless blips of speech amid music, and without loud sound that proved to be talk."""
    music = Spans(event.span for event in found.events if event.kind == "music")
    said = Spans(word.span for word in found.words)
    notes = {
        item for item in found.speech if music.coverage(item.span.padded(_AROUND)) > 0.99 and not said.within(item.span)
    }
    # Without a transcript, a note cannot be told from a word.
    speech = tuple(item for item in found.speech if not said or item not in notes)
    talk = Spans(item.span for item in speech)
    events = tuple(event for event in found.events if event.kind != "loud_sound" or talk.coverage(event.span) < 0.5)
    return replace(found, speech=speech, events=events)
