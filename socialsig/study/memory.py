"""Gives each result what is usual for its people in the study's other recordings.

Two people are one where the user gave them one name. No face or voice is compared.
"""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from socialsig import results
from socialsig.errors import ResultError
from socialsig.interaction.measures.people import traits
from socialsig.results.gathered import corpora_above, runs_in
from socialsig.results.record import read_outline
from socialsig.results.writing import commit
from socialsig.study.loading import Result, read_results
from socialsig.study.variables import some, visits
from socialsig.textfiles import folded
from socialsig.timeline.observations import Memory, Usual

log = logging.getLogger(__name__)

Memories = dict[str, Memory]
"""What is remembered of each person, by folded name."""


@dataclass(frozen=True, eq=False)
class _Appearance:
    result: Result
    person: str
    traits: dict[str, float]


def remember(output: Path) -> None:
    """Bring the memory of every result in the locked corpus `output` up to date. A corpus inside it has its own."""
    members = (folder for folder in results.find(output) if corpora_above(folder)[:1] == [output.resolve()])
    found = read_results(output, filter(_has_names, members)).results
    people: dict[str, list[_Appearance]] = defaultdict(list)
    for result in found:
        for row in (row for row in result.summary if row["person"] in result.outline.named):
            appearance = _Appearance(result, row["person"], traits(row))
            people[folded(row["person"])].append(appearance)

    listed = {name: place for place, name in enumerate(runs_in(output).order)}
    memories: dict[Result, Memories] = {result: {} for result in found}
    for name, appearances in people.items():
        if len(appearances) > 1:
            before = _previous(appearances, listed)
            for here in appearances:
                others = [other for other in appearances if other is not here]
                memories[here.result][name] = _memory(here, others, *before.get(here, ("", [])))

    changed = {result: new for result, new in memories.items() if new != result.outline.memory}
    if names := dict.fromkeys(people[name][0].person for new in changed.values() for name in new):
        log.info("Named in several recordings, and so compared with themselves in the scripts: %s.", some(names))
    for result, new in changed.items():
        try:
            _store(result.folder, new)
        except ResultError as error:
            log.warning("%s What its script says of other recordings is out of date.", error)


def unlearn(output: Path, names: Collection[str], *, but: Collection[Path] = ()) -> None:
    """Take all that is remembered of these people out of the results in the locked corpus `output`."""
    gone = {*map(folded, names)}
    for folder in (folder for folder in results.find(output) if folder.resolve() not in but):
        try:
            if gone & (old := read_outline(folder).memory).keys():
                _store(folder, {name: memory for name, memory in old.items() if name not in gone})
        except ResultError as error:
            log.warning("%s It may still hold averages of %s: repair or delete it.", error, ", ".join(names))


def _has_names(folder: Path) -> bool:
    """Whether a result names or remembers anyone. A damaged one does not, and the corpus tables report it."""
    with suppress(ResultError):
        outline = read_outline(folder)
        return bool(outline.named or outline.memory)
    return False


def _store(folder: Path, memory: Memories) -> None:
    with results.changing(folder):
        timeline = results.load(folder)
        commit(replace(timeline, observations=replace(timeline.observations, memory=memory)), folder)


def _memory(here: _Appearance, others: Sequence[_Appearance], previous: str, then: Sequence[_Appearance]) -> Memory:
    usual = {}
    for column, values in _comparable(here, others).items():
        outer = len(values) // 10
        usual[column] = Usual(median=median(values), low=values[outer], high=values[-1 - outer], recordings=len(values))
    earlier = {column: median(values) for column, values in _comparable(here, then).items()}
    return Memory(recordings=len(others), usual=usual, previous=previous, then=earlier)


def _comparable(here: _Appearance, others: Sequence[_Appearance]) -> dict[str, list[float]]:
    """Each trait's values in order. A share of the talk among two says nothing about one among five."""
    values = defaultdict(list)
    for other in others:
        for column, value in other.traits.items():
            if column != "talk_share" or _speakers(other.result) == _speakers(here.result) > 1:
                values[column].append(value)
    return {column: sorted(found) for column, found in values.items()}


def _speakers(result: Result) -> int:
    return sum(bool(person.voices) for person in result.outline.people)


def _previous(
    appearances: Sequence[_Appearance], listed: Mapping[str, int]
) -> dict[_Appearance, tuple[str, list[_Appearance]]]:
    """For each appearance that follows another: what the occasion before is called, and its recordings."""
    designs = {each.result.name: each.result.design_of(each.person) for each in appearances}
    in_manifest = {each.result.name for each in appearances if each.result.outline.named[each.person]}
    occasions = visits(designs, sorted(in_manifest & listed.keys(), key=listed.__getitem__))
    by_name = {each.result.name: each for each in appearances}
    return {
        by_name[name]: (label, [by_name[other] for other in earlier])
        for (label, earlier), (_, later) in pairwise(occasions)
        for name in later
    }
