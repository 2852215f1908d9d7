"""Fits the chances that the speaker changes between two sentences: python -m lab.fitting.sequence [--write]

It uses the transcripts of two-person counselling sessions and of meetings in SOCIALSIG_DATA. The figures that it
prints are from sessions that the weights were not fitted on.
"""

import argparse
import json
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_val_predict

from lab.validation import data_folder
from socialsig.extractors import attribution

_MEETING_WEIGHT = 0.25
"""Meetings have more sentences, and many of their changes lie in overlap, which one microphone does not transcribe."""
_LEAST_LOG_ODDS = 0.05


def sentences(lines: pd.DataFrame) -> Iterator[tuple[str, list[str]]]:
    """Each finished sentence with its speaker, in the order in which they begin."""
    begun: dict[str, list[str]] = {}
    found = []
    for speaker, text in zip(lines["speaker"], lines["text"], strict=True):
        for word in text.split():
            if speaker not in begun:
                found.append((speaker, begun.setdefault(speaker, [])))
            begun[speaker].append(word)
            if attribution.ends_sentence(word):
                del begun[speaker]
    yield from found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--write", action="store_true", help="replace the weights in the package")
    write, data = parser.parse_args().write, data_folder()
    sessions = dict.fromkeys(sorted(data.glob("counselling/*.turns.csv")), 1.0)
    sessions |= dict.fromkeys(sorted(data.glob("dialogue_acts/*.transcript.csv")), _MEETING_WEIGHT)
    rows = []
    for path, weight in sessions.items():
        speakers, said = zip(*sentences(pd.read_csv(path, keep_default_na=False)), strict=True)
        for signs, (one, other) in zip(attribution.signs(said), pairwise(speakers), strict=True):
            rows.append((dict.fromkeys(signs, 1), one != other, weight, path.name))
    examples, changed, weights, groups = map(np.array, zip(*rows, strict=True))
    names = DictVectorizer(sparse=False)
    table, model = names.fit_transform(examples), LogisticRegression(C=0.5, max_iter=2000, fit_intercept=False)
    chances = cross_val_predict(
        model,
        table,
        changed,
        groups=groups,
        cv=GroupKFold(5),
        method="predict_proba",
        params={"sample_weight": weights},
    )[:, 1]
    constant = np.full(len(changed), np.average(changed, weights=weights))
    for name, guess in (("One chance for all", constant), ("The weights", chances)):
        right, loss = (
            np.average((guess > 0.5) == changed, weights=weights),
            log_loss(changed, guess, sample_weight=weights),
        )
        print(f"{name}: {right:.1%} of {len(changed)} sentence ends right, log loss {loss:.3f}")
    fitted = zip(names.feature_names_, model.fit(table, changed, weights).coef_[0].round(2).tolist(), strict=True)
    if write:
        text = json.dumps({name: weight for name, weight in fitted if abs(weight) >= _LEAST_LOG_ODDS}, indent=1)
        Path(attribution.__file__).with_name("speaker_changes.json").write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
