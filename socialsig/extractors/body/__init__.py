"""Upper bodies in a picture (`measure`) or a stream of frames (`processors`). docs/bodies.md gives the methods."""

from socialsig.extractors.body.measurement import POINTS, Body, measure
from socialsig.extractors.body.processor import BodyProcessor
from socialsig.extractors.processor import StreamProcessor

__all__ = ["POINTS", "Body", "measure", "processors"]


def processors() -> list[StreamProcessor]:
    """What measures the body beneath each face. It goes after `face.processors`."""
    return [BodyProcessor()]
