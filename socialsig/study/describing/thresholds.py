"""The thresholds that were in force, each with its source where it is still the published value."""

from collections.abc import Iterator, Mapping, Sequence

from socialsig.settings import Settings, flat
from socialsig.study.describing.prose import WORDING, Prose, listed, ranged
from socialsig.study.reading import Result, Study

_TOLD_ELSEWHERE = (
    *(f"extraction.{name}" for name in ("only", "also", "whisper", "engine", "language")),
    *(f"turns.{name}" for name in ("preset", "own_pace", "corpus_pace", "usual_gap")),
    "expectations",
)


def thresholds(study: Study, prose: Prose) -> Iterator[str]:
    defaults, used = flat(Settings()), {result: flat(result.outline.settings) for result in study.results}
    told = {*_TOLD_ELSEWHERE}
    for stream, entries in WORDING["thresholds"].items():
        if relevant := [result for result in study.results if stream in result.streams]:
            for key, (sentence, *source) in entries.items():
                values = [used[result][key] for result in relevant]
                is_default = all(value == defaults[key] for value in values)
                origin = (
                    [*map(prose.cite, source)] if is_default else [f"set for this study; default {defaults[key]:g}"]
                )
                yield (
                    sentence.format(ranged(map(float, map(str, values))))
                    + "".join(f" ({each})" for each in origin)
                    + "."
                )
                told.add(key)
            if stream == "speech":
                yield from _pace(relevant, prose)
    for own in dict.fromkeys(own for result in study.results for own in result.outline.settings.expectations):
        having = [result for result in study.results if own in result.outline.settings.expectations]
        trigger = own.trigger + (f" with {listed(map(repr, own.phrases), 'or')}" if own.phrases else "")
        yield (
            f"We defined {own.kind} as no {listed(own.responses, 'or')} within {own.window:g} s of the "
            f"{own.window_from} of a {trigger}{prose.share(having)}."
        )
    if others := [*_changed(used, {key: value for key, value in defaults.items() if key not in told}, prose)]:
        yield f"We also set {listed(others)}."
    yield "All other values were the software's defaults, which are its authors' choice where no source is given."


def _pace(results: Sequence[Result], prose: Prose) -> Iterator[str]:
    paces = [result.pace for result in results]
    origins = dict.fromkeys(_origin_of_pace(result, prose) for result in results)
    gap = ranged(own.usual_gap for own in paces)
    yield f"The usual gap between turns was taken as {gap} s: {listed(origins, 'or')}."
    published, source = Settings().turns.marked_delay, ""
    if all(result.outline.settings.turns.marked_delay == published for result in results):
        moved = any(own.marked_delay != published for own in paces)
        source = f", which is {published:g} s moved with the usual gap" * moved + f" ({prose.cite('delay')})"
    yield f"An answer counted as delayed from {ranged(own.marked_delay for own in paces)} s{source}."
    yield f"A silence at the end of a turn counted as a lapse from {ranged(own.lapse for own in paces)} s."
    if len({(own.marked_delay, own.lapse) for own in paces}) > 1:
        yield "These two thresholds thus differed between recordings."


def _origin_of_pace(result: Result, prose: Prose) -> str:
    rules = result.outline.settings.turns
    preset = f"the {rules.preset} preset"
    if source := WORDING["presets"].get(rules.preset):
        preset += f" ({prose.cite(source)})"
    if rules.pace == "given":
        return "a value set for this study"
    if rules.pace == "corpus" and result.outline.corpus_gap is not None:
        return f"the lower quartile of the recordings' median gaps, and at least that of {preset}"
    if rules.pace != "preset":
        return f"each recording's median gap, and at least that of {preset}"
    return f"that of {preset}"


def _changed(
    used: Mapping[Result, Mapping[str, object]], defaults: Mapping[str, object], prose: Prose
) -> Iterator[str]:
    for key, default in defaults.items():
        values = [str(own[key]) for own in used.values() if own[key] != default]
        for value in dict.fromkeys(values):
            yield f"{key} = {value}{prose.share([each for each in values if each == value])}"
