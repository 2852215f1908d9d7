"""Scores replies, and turns them into figures with intervals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import binomtest

from socialsig.evaluation.sets import Item
from socialsig.reasoning.english import spaced

Interval = tuple[float, float]


def is_right(item: Item, reply: str) -> bool:
    """The right choice; or, without choices, a reply that holds the answer's words and those of no rival answer."""
    if item.choices:
        return reply == item.answer
    said, answer = spaced(reply), spaced(item.answer)
    rivals = [rival for rival in map(spaced, item.rivals) if rival not in answer]
    return answer in said and not any(rival in said for rival in rivals)


def wilson(right: int, n: int) -> Interval:
    """The 95 % interval of a share."""
    low, high = binomtest(right, n).proportion_ci(method="wilson")
    return float(low), float(high)


def mean_interval(values: Sequence[float], stories: Sequence[str]) -> Interval | None:
    """The 95 % bootstrap interval of a mean, drawing whole stories, since questions on one story are not independent.

    None where every story gives the same mean, which leaves the bootstrap nothing to go by.
    """
    _, story = np.unique(stories, return_inverse=True)
    sums, sizes = np.bincount(story, values), np.bincount(story)
    if np.ptp(sums / sizes) == 0:
        return None
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(5000))
    low, high = np.quantile([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws], [0.025, 0.975])
    return float(low), float(high)


def weighted_f1(answers: Sequence[str], replies: Sequence[str]) -> float:
    """Each class's F1, weighted by how often it is the answer: the measure that MELD's papers report."""
    hits = Counter(answer for answer, reply in zip(answers, replies, strict=True) if answer == reply)
    given = Counter(replies)
    return sum(n * 2 * hits[label] / (n + given[label]) for label, n in Counter(answers).items()) / len(answers)


@dataclass(frozen=True)
class Outcome:
    item: Item
    replies: dict[str, str]
    """By method. `socialsig` is the one that is reported first, and the others are compared with it."""
    preference: float | None = None
    """The judge's verdict, from 0 (the reference answer is better) to 1."""


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The figures for all outcomes, and under `by` for each of their groups."""
    groups: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in outcomes:
        for facet, value in outcome.item.groups.items():
            groups.setdefault(facet, {}).setdefault(value, []).append(outcome)
    by = {facet: {value: _figures(members[value]) for value in sorted(members)} for facet, members in groups.items()}
    figures = _figures(outcomes)
    if "emotion" in by:
        answers = [outcome.item.answer for outcome in outcomes]
        figures["commonest_answer_share"] = max(map(answers.count, set(answers))) / len(answers)
        for method in outcomes[0].replies:
            scored = figures if method == "socialsig" else figures["compared"][method]
            scored["weighted_f1"] = weighted_f1(answers, [outcome.replies[method] for outcome in outcomes])
    return figures | {"by": by}


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    figures: dict[str, Any] = {"n": 0, "accuracy": None}
    if exact := [outcome for outcome in outcomes if outcome.item.exact]:
        right = {method: [is_right(o.item, o.replies[method]) for o in exact] for method in exact[0].replies}
        ours = right.pop("socialsig")
        figures = {"n": len(exact), **_accuracy(ours), "compared": {}}
        for method, theirs in right.items():
            gains = [int(one) - int(other) for one, other in zip(ours, theirs, strict=True)]
            figures["compared"][method] = _accuracy(theirs) | {
                "difference": fmean(gains),
                "difference_interval": mean_interval(gains, [outcome.item.context for outcome in exact]),
            }
    if judged := [(o.preference, o.item.context) for o in outcomes if o.preference is not None]:
        verdicts, stories = zip(*judged, strict=True)
        figures["judged"] = {
            "n": len(judged),
            "win_rate": fmean(verdicts),
            "interval": mean_interval(verdicts, stories),
            "ties": verdicts.count(0.5),
        }
    return figures


def _accuracy(right: Sequence[bool]) -> dict[str, Any]:
    return {"accuracy": fmean(right), "interval": wilson(sum(right), len(right))}
