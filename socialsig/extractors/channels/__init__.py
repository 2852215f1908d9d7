"""How a recording's channels are heard: mixed into one, or kept apart because each person has their own."""

from socialsig.extractors.channels.mixing import Mix, arrange
from socialsig.extractors.channels.suppression import remove_echoes

__all__ = ["Mix", "arrange", "remove_echoes"]
