"""The data of the corpus page's comparison: every measure's values, and its estimates by any one or two columns."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import combinations

from socialsig.report import palette
from socialsig.study import cautions
from socialsig.study.comparison import MOST_CONTRASTS
from socialsig.study.groups import Estimate, Groups, Measured, measured, without
from socialsig.study.intervals import FEWEST_RECORDINGS
from socialsig.study.ordering import natural
from socialsig.study.plain_words import ABOUT_THE_RECORDING
from socialsig.study.reading import PERSON, RECORDING, Study
from socialsig.study.variables import Measure, measures_of

_FEW_LEVELS = 4
_MINUS = "\N{MINUS SIGN}"


def comparison_data(study: Study, links: Mapping[str, str]) -> dict[str, object] | None:
    """None where there is nothing to compare. `links` leads from a recording's name to its review page."""
    in_order = sorted(measures_of(study).values(), key=lambda measure: measure.words.rank)
    values = {measure: found for measure in in_order if (found := measured(study, measure))}
    if len(study.results) < 2 or not values:
        return None
    places = {person: place for place, person in enumerate(study.everyone)}
    measures = []
    for measure, own in values.items():
        by_people = defaultdict(list)
        for result, people, value in own:
            by_people[tuple(places[result, person] for person in people)].append(value)
        told = {name: getattr(measure, name) for name in ("name", "label", "unit", "pooled", "counts")}
        notes = [*cautions.about_measure(study, measure, f'"{measure.words.title}"')]
        measures.append(told | measure.words._asdict() | {"values": [*by_people.items()], "notes": notes})

    columns = (*study.columns, PERSON, RECORDING)
    estimates = {}
    for chosen in (chosen for count in (1, 2) for chosen in combinations(range(len(columns)), count)):
        by = tuple(columns[place] for place in chosen)
        if _has_a_large_group(study, by):
            grouped = (Groups(study, measure, by, own) for measure, own in values.items())
            estimates[",".join(map(str, chosen))] = [*map(_estimates, grouped)]
    cells = [[*map(study.cells(*person).get, columns)] for person in study.everyone]
    levels = [sorted(filter(None, {*column}), key=natural) for column in zip(*cells, strict=True)]
    plain = [column for column, cells in zip(study.columns, levels, strict=False) if 1 < len(cells) <= _FEW_LEVELS]
    opening = _opening(study, values, plain)
    return {
        "columns": columns,
        "levels": levels,
        "opening": [[*values].index(opening.measure), *map(columns.index, opening.by)],
        "people": [{"name": name, "cells": own} for (_, name), own in zip(study.everyone, cells, strict=True)],
        "measures": measures,
        "estimates": estimates,
        "colours": palette.PEOPLE,
        "links": [links.get(name, "") for name in levels[-1]],
        "notes": [*cautions.about_study(study)],
    }


def _opening(study: Study, values: Mapping[Measure, Measured], columns: Sequence[str]) -> Groups:
    """The comparison that the page opens on: by the first `columns` of the design that have something to compare.

    Of the measures of behaviour whose values differ, it takes the first with a value in the most groups and recordings.
    """
    groupings = [*combinations(columns[:2], 2), *combinations(columns, 1), (RECORDING,)]
    for by in groupings:
        best = max((Groups(study, measure, by, found) for measure, found in values.items()), key=_worth_showing)
        if sum(map(bool, best.points.values())) > 1:
            break
    return best


def _worth_showing(groups: Groups) -> tuple[bool, bool, int, int]:
    points = [point.value for group in groups.points.values() for point in group]
    is_behaviour = groups.measure.words.topic != ABOUT_THE_RECORDING
    return is_behaviour and len({*points}) > 1, is_behaviour, sum(map(bool, groups.points.values())), len(points)


def _has_a_large_group(study: Study, by: tuple[str, ...]) -> bool:
    recordings = defaultdict(set)
    for (result, _), group in study.grouping(by).items():
        recordings[group].add(result)
    return any(len(own) >= FEWEST_RECORDINGS for own in recordings.values())


def _estimates(groups: Groups) -> dict[str, object]:
    large = (group for group, points in groups.points.items() if len(points) >= FEWEST_RECORDINGS)
    notes = [note for note in dict.fromkeys(groups.notes()) if not note.startswith("Left out")]
    differences, interactions = [], []
    for pair in groups.pairs if len(groups.pairs) <= MOST_CONTRASTS else ():
        label = f"{pair.first[pair.place]} {_MINUS} {pair.second[pair.place]}"
        differences.append(_row(", within ".join([label, *without(pair.first, pair.place)]), groups.difference(pair)))
    for one, other, across in groups.crossings if len(groups.crossings) <= MOST_CONTRASTS else ():
        label = f"{one.first[one.place]} {_MINUS} {one.second[one.place]}"
        label += f", within {one.first[across]} {_MINUS} within {other.first[across]}"
        interactions.append(_row(label, groups.interaction(one, other)))
    if max(len(groups.pairs), len(groups.crossings)) > MOST_CONTRASTS:
        notes.append("There are too many contrasts to show all. socialsig compare --save writes them.")
    return {
        "intervals": [(group, _ends(groups.estimate([group]))) for group in large],
        "differences": differences,
        "interactions": interactions,
        "notes": notes,
    }


def _row(label: str, estimate: Estimate) -> tuple[str, int, float, list[float]]:
    return label, estimate.paired, round(estimate.value, 4), _ends(estimate)


def _ends(estimate: Estimate) -> list[float]:
    return [] if math.isnan(estimate.low) else [round(estimate.low, 4), round(estimate.high, 4)]
