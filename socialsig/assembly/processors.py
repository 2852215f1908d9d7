"""The processors that a choice of streams needs, in the order in which they run."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from socialsig import plugins
from socialsig.errors import UsageError
from socialsig.extractors import StreamProcessor, Utterance
from socialsig.media import AudioBlock, Frame
from socialsig.settings import Extraction
from socialsig.timeline import Findings
from socialsig.timeline.signal import OWNERS

_FACE = "socialsig.extractors.face"
_LONGEST_CAPTION = 6.0
"""Seconds. A caption waits for its utterance to end."""


def following(first: str, extraction: Extraction, *, live: bool = False) -> list[StreamProcessor]:
    """Those of one pass, which begins with "faces" or "speech"."""
    streams = [name for name in extraction.streams if plugins.follows(name) == first]
    # Words come last, because a live run hands them to a thread of their own.
    streams.sort(key=lambda name: name == "words")
    return [processor for name in streams for processor in _measuring(name, extraction, live)]


def _measuring(stream: str, extraction: Extraction, live: bool) -> list[StreamProcessor]:
    """Each stream's libraries are imported only where it is wanted."""
    match stream:
        case "faces":
            from socialsig.extractors import face

            return face.processors(extraction)
        case "expression":
            from socialsig.extractors.face.expression_stream import ExpressionProcessor

            return [ExpressionProcessor(tuple(extraction.expressions))]
        case "body":
            from socialsig.extractors import body

            return body.processors()
        case "speech":
            from socialsig.extractors import music, speakers, speech

            voices = speakers.SpeakerProcessor(extraction.speakers)
            finder = speech.SpeechProcessor(_LONGEST_CAPTION, hasty=True) if live else speech.SpeechProcessor()
            return [finder, voices, music.MusicProcessor()]
        case "prosody":
            from socialsig.extractors import prosody

            return [prosody.ProsodyProcessor()]
        case "words":
            from socialsig.extractors import laughter, words

            return [words.WordProcessor(extraction), laughter.LaughterProcessor()]
    plugin = plugins.load(stream)
    with plugins.blamed(stream):
        made = list(plugin.processors(extraction)) if plugin.processors else []
        pictures, sound = split_by_sense(made)
        if sound if plugin.follows == "faces" else pictures:
            raise UsageError(f"it follows {plugin.follows}, whose pass lacks the chunks that its processors need")
    return [_Plugged(stream, processor) for processor in made]


class _Plugged(StreamProcessor):
    """A plug-in's processor. Its faults name the plug-in, and so does all that it finds, for a rerun to tell apart."""

    def __init__(self, name: str, processor: StreamProcessor) -> None:
        self._name, self._processor, self.needs = name, processor, processor.needs

    def process(self, chunk: Any) -> Iterable[object]:
        with plugins.blamed(self._name):
            return list(self._processor.process(chunk) or ())

    def flush(self) -> Iterable[object]:
        with plugins.blamed(self._name):
            return list(self._processor.flush())

    def snapshot(self) -> Findings:
        with plugins.blamed(self._name):
            return self._signed(self._processor.snapshot())

    def finish(self) -> Findings:
        with plugins.blamed(self._name):
            return self._signed(self._processor.finish())

    def close(self) -> None:
        with plugins.blamed(self._name):
            self._processor.close()

    def _signed(self, found: Findings) -> Findings:
        name = self._name
        if found.speech or found.words or any(len(table) for key, table in found.tables.items() if key != name):
            raise UsageError(f"it may give events and signals[{name!r}], but no speech, words or other table")
        for event in found.events:
            event.check()
        key = "track" if plugins.follows(name) == "faces" else "channel"
        for table in filter(len, found.signals.values()):
            others = {*table.select_dtypes(exclude=["number", "bool"]).columns, *table.columns.intersection([*OWNERS])}
            if others - {key}:
                raise UsageError(f"its table takes time, {key} and numbers, not {', '.join(map(str, others - {key}))}")
        return replace(
            found,
            events=tuple(replace(event, stream=name) for event in found.events),
            models=tuple(replace(model, role=name) for model in found.models),
            notes=tuple(f"{name}: {note}" for note in found.notes),
        )


def split_by_sense(processors: Sequence[StreamProcessor]) -> tuple[list[StreamProcessor], list[StreamProcessor]]:
    """A user's processors that follow the pictures, and those that follow the sound."""
    pictures: list[StreamProcessor] = []
    sound: list[StreamProcessor] = []
    last = sound
    for processor in processors:
        if not isinstance(processor, StreamProcessor) or not processor.needs:
            raise UsageError(f"{processor!r} must be an instance of StreamProcessor whose `needs` names its chunks.")
        hears = AudioBlock in processor.needs or Utterance in processor.needs
        sees = Frame in processor.needs or any(kind.__module__.startswith(_FACE) for kind in processor.needs)
        if hears and sees:
            raise UsageError(
                f"{type(processor).__name__} needs both pictures and sound, which are analyzed apart. Split it in two."
            )
        # One that needs neither takes the output of the processor before it.
        last = sound if hears else pictures if sees else last
        last.append(processor)
    return pictures, sound
