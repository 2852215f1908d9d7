"""The data of the corpus page's comparison: every measure's values, and its estimates by any one or two columns."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations

from socialsig.report import palette
from socialsig.study import cautions
from socialsig.study.comparison import MOST_CONTRASTS
from socialsig.study.groups import Estimate, Groups, measured, without
from socialsig.study.intervals import FEWEST_RECORDINGS
from socialsig.study.ordering import natural
from socialsig.study.reading import PERSON, RECORDING, Study
from socialsig.study.variables import measures_of

_FEW_LEVELS = 4
_MINUS = "\N{MINUS SIGN}"


def comparison_data(study: Study, links: Mapping[str, str]) -> dict[str, object] | None:
    """None where there is nothing to compare. `links` leads from a recording's name to its review page."""
    values = {measure: own for measure in measures_of(study).values() if (own := measured(study, measure))}
    if len(study.results) < 2 or not values:
        return None
    places = {person: place for place, person in enumerate(study.everyone)}
    measures = []
    for measure, own in values.items():
        by_people = defaultdict(list)
        for result, people, value in own:
            by_people[tuple(places[result, person] for person in people)].append(value)
        told = {name: getattr(measure, name) for name in ("name", "label", "meaning", "pooled", "counts")}
        measures.append(told | {"values": [*by_people.items()], "notes": [*cautions.about_measure(study, measure)]})

    columns = (*study.columns, PERSON, RECORDING)
    estimates = {}
    for chosen in (chosen for count in (1, 2) for chosen in combinations(range(len(columns)), count)):
        by = tuple(columns[place] for place in chosen)
        if _has_a_large_group(study, by):
            grouped = (Groups(study, measure, by, own) for measure, own in values.items())
            estimates[",".join(map(str, chosen))] = [*map(_estimates, grouped)]
    cells = [[*map(study.cells(*person).get, columns)] for person in study.everyone]
    levels = [sorted(filter(None, {*column}), key=natural) for column in zip(*cells, strict=True)]
    plain = [place for place, own in enumerate(levels[: len(study.columns)]) if 1 < len(own) <= _FEW_LEVELS]
    return {
        "columns": columns,
        "levels": levels,
        "opening": plain[:2] or [columns.index(RECORDING)],
        "people": [{"name": name, "cells": own} for (_, name), own in zip(study.everyone, cells, strict=True)],
        "measures": measures,
        "estimates": estimates,
        "colours": palette.PEOPLE,
        "links": [links.get(name, "") for name in levels[-1]],
        "notes": [*cautions.about_study(study)],
    }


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
