"""Prosody of a stream of utterances."""

import numpy as np
import pandas as pd

from socialsig import models
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.prosody.measures import harmonicity, loudness
from socialsig.extractors.prosody.utterances import on_grid, pitch_of
from socialsig.media.chunks import SAMPLE_RATE
from socialsig.timeline import Findings, Spans


class ProsodyProcessor(StreamProcessor):
    """Measures `f0_hz`, `loudness_db` and `hnr_db` every 16 ms of speech."""

    needs = (Utterance,)

    def __init__(self) -> None:
        self._tables: list[pd.DataFrame] = []

    def process(self, chunk: Utterance) -> None:
        samples, track = on_grid(chunk), pitch_of(chunk)
        table = pd.DataFrame(
            {
                "time": np.round(track.times, 3),
                "channel": chunk.channel,
                "f0_hz": track.f0_hz.astype(np.float32),
                "loudness_db": loudness(samples, SAMPLE_RATE).loudness_db.astype(np.float32),
                "hnr_db": harmonicity(samples, SAMPLE_RATE, track=track).hnr_db.astype(np.float32),
            }
        )
        self._tables.append(table[Spans(chunk.speech).mask(table["time"])])

    def snapshot(self) -> Findings:
        if not self._tables:
            return Findings()
        self._tables = [pd.concat(self._tables, ignore_index=True).sort_values(["time", "channel"], ignore_index=True)]
        return Findings(voice=self._tables[0].copy(), models=(models.used("pitch", "pitch"),))
