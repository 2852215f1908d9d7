"""What a reader should know before trusting a comparison."""

from collections.abc import Collection, Iterator

from socialsig.interaction.pace import unlike
from socialsig.results.gathered import runs_in
from socialsig.settings import flat
from socialsig.study.reading import Study
from socialsig.study.variables import Measure

_PACED = ("delayed", "unanswered", "lapse", "absences", "coordination")
"""How the names begin of measures that depend on what counts as slow."""


def about_study(study: Study) -> Iterator[str]:
    """The cautions that hold whatever is compared."""
    names = {result.name for result in study.results}
    failed = {each.name for each in runs_in(study.folder).failed}
    if missing := sorted({*study.unreadable, *failed} - names - {copy.name for copy in study.copies}):
        yield f"Left out, as the analysis failed or the result is damaged: {some(missing)}."
    if study.copies:
        yield f"Left out as copies: {some([f'{copy.name} of {name}' for copy, name in study.copies.items()])}."
    if outdated := sorted(names & failed):
        yield f"From an earlier run, as the last one failed: {some(outdated)}."
    used = [flat(result.outline.settings) for result in study.results]
    if differing := [key for key in used[0] if any(each[key] != used[0][key] for each in used)]:
        yield f"The recordings were not analyzed alike. They differ in {some(differing)}."


def about_measure(study: Study, measure: Measure, called: str) -> Iterator[str]:
    """The cautions about one measure, which the reader knows by the name `called`."""
    if unobserved := [result.name for result in study.results if not any(measure.values(result))]:
        share = f"{len(unobserved)} of {len(study.results)} recordings"
        yield f"{called} could not be measured in {share}: {some(unobserved)}."
    if measure.kind and not measure.kind.recall_measured:
        yield (
            f"{called} rests on cues of the kind {measure.kind.name}, whose recall on real people has not "
            "been measured. A value of 0 means that none was detected, not that there was none."
        )
    if measure.name.startswith(_PACED) and study.repaced:
        yield "The recordings are judged at one pace here, so their own tables can differ."
    if measure.name.startswith(_PACED) and (warning := unlike({r.name: r.pace for r in study.results})):
        yield warning
    if measure.name == "latency_ms":
        rows = (row for result in study.results for row in result.rows("responses"))
        if estimated := sum(row["estimated"] == "True" for row in rows):
            yield f"Left out, as their times were estimated and not measured: {estimated} of the responses."


def some(names: Collection[str], most: int = 4) -> str:
    return ", ".join([*names][:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
