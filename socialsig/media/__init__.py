"""Recordings as timed frames and audio blocks, on the clock that a player shows."""

from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, Frame
from socialsig.media.recording import Recording as Recording, read_audio, read_frames

__all__ = ["SAMPLE_RATE", "AudioBlock", "Frame", "read_audio", "read_frames"]
