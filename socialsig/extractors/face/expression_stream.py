"""The stream `expression`: a row for each reading of a face."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from socialsig import models
from socialsig.extractors.face import phrases
from socialsig.extractors.face.covers import Reading
from socialsig.extractors.face.readings import FaceRead
from socialsig.extractors.processor import StreamProcessor
from socialsig.settings.extraction import EXPRESSIONS
from socialsig.timeline import Findings


class ExpressionProcessor(StreamProcessor):
    """Among a user's own phrases, "neutral" is always one, or a plain face would have to be one of theirs."""

    needs = (FaceRead,)

    def __init__(self, own: tuple[str, ...] = ()) -> None:
        plain = (phrase for phrase in own if phrase.strip().casefold() != "neutral")
        self._labels = ("neutral", *plain) if own else EXPRESSIONS
        phrases.vectors(self._labels)  # A phrase that cannot be read fails before any picture is.
        self._readings: list[Reading] = []
        self._shares: list[NDArray[np.float64]] = []
        self._model = models.used("expression", "expression")

    def process(self, chunk: FaceRead) -> None:
        shares = phrases.probabilities(chunk.vector, self._labels)
        self._readings.append(chunk.reading)
        self._shares.append(np.full_like(shares, np.nan) if chunk.reading.covered else shares)

    def snapshot(self) -> Findings:
        table = pd.DataFrame(np.array(self._shares, np.float32).reshape(-1, len(self._labels)), columns=self._labels)
        starts, ends = np.array([(each.start, each.end) for each in self._readings]).reshape(-1, 2).round(3).T
        table.insert(0, "time", starts)
        table.insert(1, "track", pd.Series([f"run{each.run}" for each in self._readings], dtype="str"))
        table.insert(2, "duration", (ends - starts).round(3))
        ordered = table.sort_values("time", kind="stable", ignore_index=True)
        return Findings(signals={"expression": ordered}, models=(self._model,) if self._readings else ())
