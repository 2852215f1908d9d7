"""Expressions against the votes of FER+, and covers on faces that the weights were not fitted to."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from lab.fitting.expressions import hides, photos
from lab.fitting.faces import picture
from lab.validation import Row, groups
from socialsig.extractors import face
from socialsig.extractors.face import occlusion, siglip
from socialsig.settings.extraction import EXPRESSIONS

_COMMON = list(EXPRESSIONS[:5])


def rows(data: Path) -> Iterator[Row]:
    labels = pd.read_csv(data / "expressions/labels.csv", index_col="file")
    read = pd.DataFrame({name: face.expression(picture(data / "expressions" / name)) for name in labels.index}).T
    yield from vote_rows(labels[1::2], read[1::2], "expressions, held-out half")
    yield next(vote_rows(labels[::2], read[::2], "expressions, half used to choose the captions"))
    yield from cover_rows(data)
    yield from bare_face_rows(data)


def vote_rows(labels: pd.DataFrame, read: pd.DataFrame, source: str) -> Iterator[Row]:
    majority, answer = labels["majority"], read.idxmax(axis=1)
    common, decided = majority.isin(_COMMON), majority.isin(EXPRESSIONS)
    right, among_five = answer == majority, read[_COMMON].idxmax(axis=1) == majority
    commonest = f"commonest class {100 * majority[common].value_counts(normalize=True).max():.0f} %"
    five, eight = (100 * each[common].mean() for each in (among_five, right))
    result = f"{five:.1f} % of {common.sum()} choosing among the five; {eight:.1f} % among all eight"
    yield Row("Five common expressions", source, commonest, result)
    each = ", ".join(f"{name} {right[majority == name].sum()} of {(majority == name).sum()}" for name in EXPRESSIONS)
    yield Row("All eight", source, "", f"{100 * right[decided].mean():.1f} % of {decided.sum()}: {each}")
    votes = labels[list(EXPRESSIONS)]
    counts, total = votes.to_numpy(float), votes.sum(axis=1).to_numpy(float)
    with_us = counts[np.arange(len(counts)), read.to_numpy().argmax(axis=1)] / total
    with_another = (counts * (counts - 1)).sum(axis=1) / np.maximum(total * (total - 1), 1)
    result = f"{100 * with_us.mean():.0f} % on {len(counts)} faces"
    yield Row("Votes for the likeliest label", source, f"another voter {100 * with_another.mean():.0f} %", result)
    correlations = ", ".join(f"{name} {read[name].corr(votes[name] / total):.2f}" for name in EXPRESSIONS)
    yield Row("Correlation of probability and share of votes", source, "", correlations)


def cover_rows(data: Path) -> Iterator[Row]:
    crops, chosen = zip(*photos(data, 1), strict=True)
    found = np.array([occlusion.chances(siglip.of_picture(crop)) for crop in crops]) >= occlusion.COVERED
    for part, own in zip(("mouth", "eyes"), found.T, strict=True):
        hidden = np.array([hides(each, part) for each in chosen])
        kinds = pd.Series(own[hidden]).groupby(np.array([" and ".join(each) for each in chosen])[hidden])
        result = ", ".join(f"{kind} {values.sum()} of {len(values)}" for kind, values in kinds)
        wrong = f"wrongly {own[~hidden].sum()} of {(~hidden).sum()}"
        yield Row(f"Covered {part} found", "smiles and portraits, with drawn covers", "", f"{result}; {wrong}")


def bare_face_rows(data: Path) -> Iterator[Row]:
    """Every second photo is darkened."""
    labels = groups.people(data)
    crops = (
        groups.degraded(picture(data / "groups" / name), "dark" if seed % 2 else "full size", seed)
        for seed, name in enumerate(labels["file"])
    )
    covered = pd.Series([max(occlusion.chances(siglip.of_picture(crop))) >= occlusion.COVERED for crop in crops])
    yield from groups.rates("Taken for covered", covered, labels)
