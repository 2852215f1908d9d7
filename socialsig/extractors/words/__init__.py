"""Words and their times: Whisper or Parakeet writes them, and letters place the English ones of Whisper."""

from socialsig.extractors.words.letters import LetterProcessor as LetterProcessor
from socialsig.extractors.words.processor import (
    TextAligner,
    Transcript as Transcript,
    WordProcessor,
    prepare as prepare,
    transcribe,
    transcriber_for as transcriber_for,
)
from socialsig.extractors.words.whisper import Sound

__all__ = ["Sound", "TextAligner", "WordProcessor", "transcribe"]
