"""The built-in processors that a choice of streams needs. Files and live sources share them."""

from collections.abc import Sequence

from socialsig.errors import UsageError
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.media import AudioBlock, Frame
from socialsig.settings import Extraction

_FACE = "socialsig.extractors.face"


def seeing(extraction: Extraction) -> list[StreamProcessor]:
    if "faces" not in extraction.streams:
        return []
    from socialsig.extractors import face

    return face.processors(extraction)


def hearing(extraction: Extraction, *, longest_utterance: float = 27.5) -> list[StreamProcessor]:
    """`longest_utterance` is in seconds. Whisper hears 30 at a time."""
    if "speech" not in extraction.streams:
        return []
    from socialsig.extractors import laughter, music, prosody, speakers, speech, words

    processors = [speech.SpeechProcessor(longest_utterance), speakers.SpeakerProcessor(extraction.speakers)]
    processors.append(music.MusicProcessor())
    if "prosody" in extraction.streams:
        processors.append(prosody.ProsodyProcessor())
    if "words" in extraction.streams:
        processors += [words.WordProcessor(extraction), laughter.LaughterProcessor()]
    return processors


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
