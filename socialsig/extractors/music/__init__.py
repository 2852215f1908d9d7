"""Music, and other loud sound that is not speech. docs/voices.md gives the method."""

from socialsig.extractors.music.processor import MusicProcessor, reconciled

__all__ = ["MusicProcessor", "reconciled"]
