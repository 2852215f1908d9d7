"""Cluster-robust t intervals for means of recordings, their differences and their interactions.

Two points may be correlated where they come from one recording or one person. The variance sums the products of the
residuals of all such pairs, with the small-sample correction CR2 and Satterthwaite's degrees of freedom (Bell &
McCaffrey, 2002). With independent recordings this is Student's interval, and with pairs the paired one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy import special

FEWEST_RECORDINGS = 3
NO_INTERVAL = (math.nan, math.nan)
_ASSUMED_CORRELATION = 0.5
"""Between two points of one person. It sets only the degrees of freedom and the correction for bias."""
_ROUNDING = 1e-6
"""A standard error under this share of the values is only rounding."""

Matrix = NDArray[np.float64]


@dataclass(frozen=True)
class Point:
    """One group's value in one recording."""

    recording: str
    value: float
    people: frozenset[str] = frozenset()
    """Those behind the value who took part in other recordings too."""


Layout = tuple[tuple[tuple[str, frozenset[str]], ...], ...]
"""For each group, the recording and the people of each of its points."""


def interval(groups: Sequence[Sequence[Point]], signs: Sequence[int] = (1,)) -> tuple[float, float]:
    """The 95 % interval of the sum of the groups' means, each with its sign: (1, -1) gives a difference.

    It is NaN with too few recordings, where all of a group's points are one person's, and where the points show no
    variation, which would read as certainty.
    """
    if min(map(len, groups)) < FEWEST_RECORDINGS:
        return NO_INTERVAL
    layout = tuple(tuple((point.recording, point.people) for point in group) for group in groups)
    if (estimator := _variance_estimator(layout, tuple(signs))) is None:
        return NO_INTERVAL
    form, correlations = estimator
    values = [np.array([point.value for point in group]) for group in groups]
    residuals = np.concatenate([own - own.mean() for own in values])
    error = math.sqrt(max(0.0, residuals @ form @ residuals))
    if error <= _ROUNDING * max(np.abs(own).max() for own in values):
        return NO_INTERVAL
    estimate = float(sum(sign * own.mean() for sign, own in zip(signs, values, strict=True)))
    # As in Welch's interval, a group's share of the degrees of freedom follows its own spread.
    spreads = np.concatenate([np.full(len(own), own.std(ddof=1)) for own in values])
    product = form @ (correlations * np.outer(spreads, spreads))
    freedom = np.trace(product) ** 2 / (product * product.T).sum()
    margin = float(special.stdtrit(freedom, 0.975)) * error
    return estimate - margin, estimate + margin


@lru_cache(maxsize=64)
def _variance_estimator(layout: Layout, signs: tuple[int, ...]) -> tuple[Matrix, Matrix] | None:
    """The variance as a quadratic form of the residuals, and the assumed correlations of the points."""
    points = [point for group in layout for point in group]
    group_of = np.repeat(np.arange(len(layout)), [len(group) for group in layout])
    same_group = group_of[:, None] == group_of
    sizes = same_group.sum(axis=1)
    shared_people = _shared([people for _, people in points])
    related = (shared_people > 0) | (_shared([{recording} for recording, _ in points]) > 0)
    leverage = (related & same_group).sum(axis=1) / sizes
    if any(leverage[group_of == group].min() == 1 for group in range(len(layout))):
        return None

    weights = np.array(signs)[group_of] / sizes
    corrected = weights / np.sqrt(1 - np.minimum(leverage, 1 - 1 / sizes))
    centring = np.eye(len(points)) - same_group / sizes
    form = centring @ (np.outer(corrected, corrected) * related) @ centring
    # Where people are crossed, as in a round robin, the sum could be negative (Cameron, Gelbach & Miller, 2011).
    eigenvalues, vectors = np.linalg.eigh(form)
    form = (vectors * eigenvalues.clip(0)) @ vectors.T

    assumed = _ASSUMED_CORRELATION * shared_people
    np.fill_diagonal(assumed, 1.0)
    return form * (weights @ assumed @ weights) / (form * assumed).sum(), assumed


def _shared(members: Sequence[frozenset[str] | set[str]]) -> Matrix:
    """For each two sets, the share of their members that they have in common, as a cosine."""
    columns = {name: place for place, name in enumerate(set[str]().union(*members))}
    incidence = np.zeros((len(members), len(columns)))
    for row, own in zip(incidence, members, strict=True):
        row[[columns[name] for name in own]] = 1 / math.sqrt(len(own) or 1)
    return incidence @ incidence.T
