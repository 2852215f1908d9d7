"""Who spoke when. docs/methods/voices.md gives the method."""

from socialsig.extractors.speakers.diarization import SpeakerProcessor, diarize, warm_up as warm_up
from socialsig.extractors.speakers.evidence import Lips as Lips

__all__ = ["SpeakerProcessor", "diarize"]
