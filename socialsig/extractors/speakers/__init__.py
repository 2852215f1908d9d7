"""Who spoke when. docs/voices.md gives the method."""

from socialsig.extractors.speakers.lips import Lips
from socialsig.extractors.speakers.processor import SpeakerProcessor, diarize, warm_up

__all__ = ["Lips", "SpeakerProcessor", "diarize", "warm_up"]
