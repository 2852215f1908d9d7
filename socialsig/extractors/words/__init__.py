"""Words and their times: Whisper writes them, and English ones are then placed by their letters."""

from socialsig.extractors.words.imported import TextAligner
from socialsig.extractors.words.processor import Transcript, WordProcessor, transcribe
from socialsig.extractors.words.tags import Sound
from socialsig.extractors.words.transcriber import prepare

__all__ = ["Sound", "TextAligner", "Transcript", "WordProcessor", "prepare", "transcribe"]
