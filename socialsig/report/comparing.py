"""The data from which the corpus page compares any measure by any column, in the browser."""

from collections import defaultdict
from collections.abc import Mapping

from socialsig.report import palette
from socialsig.study import cautions
from socialsig.study.comparison import FEW_RECORDINGS, MOST_DIFFERENCES
from socialsig.study.ordering import natural
from socialsig.study.reading import PERSON, RECORDING, Study
from socialsig.study.resampling import FEWEST_RECORDINGS, RESAMPLES, tail
from socialsig.study.variables import measures_of

_FEW_LEVELS = 4


def comparison_data(study: Study, links: Mapping[str, str]) -> dict[str, object] | None:
    """None where there is nothing to compare. `links` leads from a recording's name to its review page."""
    people = [(each, name) for each in study.results for name in ("", *(own.name for own in each.outline.people))]
    places = {person: place for place, person in enumerate(people)}
    measures = []
    for measure in measures_of(study).values():
        values = defaultdict(list)
        for result in study.results:
            for person, value in measure.values(result):
                values[places[result, person]].append(value)
        if values:
            told = {name: getattr(measure, name) for name in ("name", "label", "meaning", "pooled", "counts")}
            notes = [*cautions.about_measure(study, measure)]
            measures.append(told | {"values": sorted(values.items()), "notes": notes})
    if len(study.results) < 2 or not measures:
        return None
    columns = (*study.columns, PERSON, RECORDING)
    cells = [[*map(study.cells(*person).get, columns)] for person in people]
    levels = [sorted(filter(None, {*column}), key=natural) for column in zip(*cells, strict=True)]
    plain = [place for place, own in enumerate(levels[: len(study.columns)]) if 1 < len(own) <= _FEW_LEVELS]
    return {
        "columns": columns,
        "levels": levels,
        "opening": plain[:2] or [columns.index(RECORDING)],
        "people": [{"name": name, "cells": own} for (_, name), own in zip(people, cells, strict=True)],
        "measures": measures,
        "colours": palette.PEOPLE,
        "links": [links.get(name, "") for name in levels[-1]],
        "notes": [*cautions.about_study(study)],
        "tails": {count: tail(count) for count in range(FEWEST_RECORDINGS, len(study.results) + 1)},
        "limits": {
            "resamples": RESAMPLES,
            "fewest": FEWEST_RECORDINGS,
            "few": FEW_RECORDINGS,
            "pairs": MOST_DIFFERENCES,
        },
    }
