"""Faces in a picture (`measure`, `expression`) or in frames (`processors`). docs/methods/faces.md gives the methods."""

from socialsig.extractors.face.measurement import Box as Box, Face, measure
from socialsig.extractors.face.processor import FaceProcessor, FacesInFrame
from socialsig.extractors.face.siglip import expression
from socialsig.extractors.processor import StreamProcessor
from socialsig.settings import Extraction

__all__ = ["Face", "FacesInFrame", "expression", "measure", "processors"]


def processors(extraction: Extraction) -> list[StreamProcessor]:
    """What measures faces, head and gaze in frames that arrive about `extraction.face_rate` times a second."""
    return [FaceProcessor(expressions="expression" in extraction.streams)]
