"""Arousal of acted sentences. Each actor's sentences are joined into one recording, which gives their usual voice."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from sklearn.metrics import roc_auc_score

import socialsig
from lab.validation import Row
from socialsig.interaction.delivery import Deliveries
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Span

HIGH, LOW = ("angry", "fearful"), ("calm", "neutral", "sad")


def rows(data: Path) -> Iterator[Row]:
    labels = pd.read_csv(data / "vocal_emotion/labels.csv")
    found = pd.concat(delivered(data / "vocal_emotion", own) for _, own in labels.groupby("speaker"))
    scored = found[found["emotion"].isin(HIGH + LOW)]
    aroused = scored["emotion"].isin(HIGH)
    # A sentence without a value counts as usual.
    pitch, loudness, arousal = (roc_auc_score(aroused, scored[key].fillna(0)) for key in ("st", "db", "arousal"))
    yield Row(
        "Arousal: angry and fearful against calm, neutral and sad, AUC",
        f"vocal_emotion ({len(scored)} sentences, {scored['speaker'].nunique()} actors)",
        f"pitch alone {pitch:.3f}, loudness alone {loudness:.3f}",
        f"{arousal:.3f}; {scored['arousal'].isna().sum()} without a value",
    )
    counts = (
        f"{name} {(own['level'] == 'high').sum()}, {(own['level'] == 'low').sum()}"
        for name, own in found.groupby("emotion")
    )
    yield Row("Sentences whose level is high, and low", "vocal_emotion (24 of each)", "", "; ".join(counts))


def delivered(folder: Path, labels: pd.DataFrame) -> pd.DataFrame:
    sounds, rates = zip(*(soundfile.read(folder / name) for name in labels["file"]), strict=True)
    edges = (np.cumsum([0, *map(len, sounds)]) / rates[0]).tolist()
    with tempfile.TemporaryDirectory() as temporary:
        soundfile.write(joined := Path(temporary, "actor.wav"), np.concatenate(sounds), rates[0])
        timeline = socialsig.analyze(joined, Settings(extraction=Extraction(only=("prosody",), speakers=1)))
    deliveries = Deliveries(timeline)
    said = [deliveries.of(timeline.people[0].name, Span(*edges[index : index + 2])) for index in range(len(sounds))]
    values = [(each.pitch_st, each.relative_loudness_db, each.arousal, each.arousal_level) for each in said]
    return labels.join(pd.DataFrame(values, labels.index, ["st", "db", "arousal", "level"]))
