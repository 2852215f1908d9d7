"""A measure between groups of a corpus, in words that a model can repeat."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from socialsig.reasoning.across.selection import CorpusFinding, Found, Selection, refused, with_design
from socialsig.study import comparison as comparing
from socialsig.study.groups import DIFFERENCE, Estimate
from socialsig.study.reading import RECORDING
from socialsig.timeline import KINDS

Points = Mapping[str, float]
"""A value for each recording."""

_MOST_GROUPS = 6
_SHOWN_BY = {"latency_ms": "floor_transfer", "median_offset_ms": "floor_transfer", "pause_ms": "pause"}
_DIRECTIONS = (
    dict.fromkeys(("latency_ms", "median_offset_ms"), ("slowest to respond", "quickest"))
    | dict.fromkeys(("articulation_rate", "speech_rate"), ("fastest speaker", "slowest"))
    | dict.fromkeys(("duration_s", "pause_ms", "median_turn_s", "turn_words"), ("longest", "shortest"))
    | dict.fromkeys(("talk_s", "talk_share", "words"), ("one that talks most", "one that talks least"))
)


def compared(selection: Selection, measure: str, by: Sequence[str]) -> CorpusFinding:
    # Two values of one column are what is to be compared.
    by = list(dict.fromkeys([*by, *(column for column, own in selection.kept.items() if len(own) > 1)]))
    by = by or list(selection.kept)
    kept = selection.kept
    columns = list(dict.fromkeys([*(by or [RECORDING]), *kept]))
    comparison = comparing.compared(selection.study, measure, columns)
    groups = [(dict(zip(columns, group, strict=True)), points) for group, points in comparison.groups.items() if points]
    groups = [(cells, points) for cells, points in groups if all(cells[column] in kept[column] for column in kept)]
    if not groups:
        return refused(f"{measure} was not measured there")
    groups.sort(key=lambda group: -fmean(group[1].values()))
    shown = groups if len(groups) <= _MOST_GROUPS else [*groups[:3], *groups[-2:]]
    labels = [_label(selection, cells, by) for cells, _ in shown]
    means = [_amount(fmean(points.values()), comparison.unit) for _, points in shown]
    more, less = _DIRECTIONS.get(measure, ("highest", "lowest"))
    text = f"{comparison.meaning.partition('. ')[0]}."
    difference, is_clear = "", True
    if len(groups) == 2:
        estimate = comparison.grouped.estimate([tuple(cells.values()) for cells, _ in groups], DIFFERENCE)
        difference, is_clear = _difference(estimate, comparison.unit)
    if len(groups) > 1:
        ranking = f"the {more} is {labels[0]}, and the {less} is {labels[-1]}."
        text += f" On average {ranking}" if is_clear else f" There is no clear difference, though on average {ranking}"
    text += f" Means: {'; '.join(map(' '.join, zip(labels, means, strict=True)))}."
    if not by or RECORDING in by:
        overall = fmean(value for _, points in groups for value in points.values())
        text += f" Over all recordings: {_amount(overall, comparison.unit)}."
    if len(groups) == 2:
        text += difference + _exceptions(groups[0][1], groups[1][1], labels, comparison.unit)
    evidence = [each for cells, points in shown for each in _example(selection, measure, cells, points)]
    return CorpusFinding(text, evidence, comparison.notes)


def _label(selection: Selection, cells: Mapping[str, str], by: Sequence[str]) -> str:
    names = {result.name: with_design(result) for result in selection.study.results}
    return " ".join(names[cells[column]] if column == RECORDING else cells[column] for column in by or [RECORDING])


def _difference(found: Estimate, unit: str) -> tuple[str, bool]:
    """In words, and whether chance is ruled out or cannot be judged."""
    if math.isnan(found.low):
        return "", True
    difference, low, high = (_amount(value, unit) for value in (found.value, found.low, found.high))
    return f" They differ by {difference} (95 % interval {low} to {high}).", found.low > 0


def _exceptions(higher: Points, lower: Points, labels: Sequence[str], unit: str) -> str:
    """Of the recordings that hold both groups, those in which it is the other way round."""
    both = higher.keys() & lower.keys()
    turned = sorted((name for name in both if lower[name] > higher[name]), key=lambda name: higher[name] - lower[name])
    if not turned:
        return " It is so in every recording." * bool(both)
    name = turned[0]
    amounts = f"{labels[1]} {_amount(lower[name], unit)}, {labels[0]} {_amount(higher[name], unit)}"
    return f" It is the other way round in {len(turned)} of {len(both)} recordings, most of all in {name}: {amounts}."


def _example(selection: Selection, measure: str, cells: Mapping[str, str], points: Points) -> list[Found]:
    """A middling cue from the group's middling recording."""
    name = sorted(points, key=points.__getitem__)[len(points) // 2]
    counted = measure.removesuffix("_per_min")
    kinds = (kind.name for kind in KINDS.values() if counted in (kind.column, f"{kind.name}s"))
    group = Selection(selection.study, {column: [value] for column, value in cells.items()})
    results = [result for result in selection.study.results if result.name == name]
    found = sorted(group.cues([_SHOWN_BY.get(measure) or next(kinds, "turn")], results), key=lambda f: f.cue.duration)
    return found[len(found) // 2 :][:1]


def _amount(value: float, unit: str) -> str:
    if unit == "ms":
        return f"{value / 1000:.2f} s"
    return f"{value:.0%}" if unit == "0 to 1" else f"{value:.1f} {unit}".removesuffix(" count")
