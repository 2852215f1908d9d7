"""The part of a corpus that a query keeps to, and what is found in it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from socialsig.reasoning.asking.facts.finding import REFUSAL
from socialsig.reasoning.english import stems
from socialsig.study.reading import PERSON, Result, Row, Study
from socialsig.timeline import Cue, clock


@dataclass(frozen=True)
class Found:
    """A cue with the result that it is from."""

    result: Result
    cue: Cue

    @property
    def where(self) -> str:
        return f"{self.result.name} at {clock(self.cue.start)}"


@dataclass(frozen=True)
class CorpusFinding:
    text: str
    evidence: Sequence[Found] = ()
    notes: Sequence[str] = ()
    answerable: bool = True


@dataclass(frozen=True)
class Selection:
    study: Study
    kept: Mapping[str, Sequence[str]]
    """The values that are allowed, by their column."""

    def holds(self, result: Result, person: str) -> bool:
        cells = self.study.cells(result, person)
        return all(cells.get(column) in values for column, values in self.kept.items())

    def cues(self, kinds: Sequence[str], results: Iterable[Result] = ()) -> list[Found]:
        rows = ((result, row) for result in results or self.study.results for row in result.rows("cues"))
        return [Found(each, _cue(row)) for each, row in rows if row["kind"] in kinds and self.holds(each, row[PERSON])]


def selected(study: Study, values: Mapping[str, Sequence[str]], only: Sequence[str]) -> Selection:
    """Keeps to the `values` that `only` names. "Agents" names the role agent."""
    kept: dict[str, list[str]] = defaultdict(list)
    every = [(column, value) for column, own in values.items() for value in own]
    for wanted in map(str.casefold, only):
        same = [each for each in every if each[1].casefold() in (wanted, wanted.removesuffix("s"))]
        alike = [each for each in every if each[0] in study.columns and set() != stems(wanted) == stems(each[1])]
        for column, value in (same or alike)[:1]:
            kept[column].append(value)
    return Selection(study, dict(kept))


def refused(reason: str) -> CorpusFinding:
    return CorpusFinding(f"{REFUSAL}: {reason}.", answerable=False)


def with_design(result: Result) -> str:
    design = ", ".join(result.outline.design.values())
    return f"{result.name} ({design})" if design else result.name


def _cue(row: Row) -> Cue:
    return Cue(
        id=row["id"],
        kind=row["kind"],
        person=row[PERSON],
        target=row["target"],
        start=float(row["start"]),
        end=float(row["end"]),
        confidence=float(row["confidence"]),
        trigger=row["trigger"],
        text=row["text"],
        label=row["label"],
    )
