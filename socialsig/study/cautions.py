"""What a reader should know before trusting a comparison."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict

from socialsig.interaction.pace import unlike
from socialsig.results.gathered import runs_in
from socialsig.settings import Settings
from socialsig.study.reading import Study
from socialsig.study.variables import Measure
from socialsig.textfiles import folded

_PACED = ("delayed", "unanswered", "lapse", "absences", "coordination")
"""How the names begin of measures that depend on what counts as slow."""


def about_study(study: Study) -> Iterator[str]:
    """The cautions that hold whatever is compared."""
    names = {result.name for result in study.results}
    failed = {each.name for each in runs_in(study.folder).failed}
    if missing := sorted({*study.unreadable, *failed} - names):
        yield f"Left out, as the analysis failed or the result is damaged: {some(missing)}."
    if outdated := sorted(names & failed):
        yield f"From an earlier run, as the last one failed: {some(outdated)}."
    used = [flat(result.outline.settings) for result in study.results]
    if differing := [key for key in used[0] if any(each[key] != used[0][key] for each in used)]:
        yield f"The recordings were not analyzed alike. They differ in {some(differing)}."
    met = Counter(folded(name) for result in study.results for name in result.outline.named)
    if again := sum(count > 1 for count in met.values()):
        yield (
            f"{again} of the {len(met)} named people took part more than once. "
            "The intervals treat recordings as independent, so they may be too narrow."
        )


def about_measure(study: Study, measure: Measure) -> Iterator[str]:
    if unobserved := [result.name for result in study.results if not any(measure.values(result))]:
        share = f"{len(unobserved)} of {len(study.results)} recordings"
        yield f"{measure.name} could not be measured in {share}: {some(unobserved)}."
    if measure.name.startswith(_PACED) and (warning := unlike({r.name: r.pace for r in study.results})):
        yield warning
    if measure.name == "latency_ms":
        rows = (row for result in study.results for row in result.rows("responses"))
        if estimated := sum(row["estimated"] == "True" for row in rows):
            yield f"Left out, as their times were estimated and not measured: {estimated} of the responses."


def flat(settings: Settings) -> dict[str, object]:
    """Each setting by its name in a settings file, such as turns.lapse."""
    found: dict[str, object] = {}
    for group, values in asdict(settings).items():
        found |= {f"{group}.{key}": own for key, own in values.items()} if isinstance(values, dict) else {group: values}
    return found


def some(names: Collection[str], most: int = 4) -> str:
    return ", ".join([*names][:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
