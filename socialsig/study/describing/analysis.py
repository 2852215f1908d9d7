"""Which models ran, what people corrected afterwards, and how results were compared."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

from socialsig import results
from socialsig.interaction import acts, derive
from socialsig.interaction.people import find_people
from socialsig.models.table import rightly_named
from socialsig.results.gathered import made_in
from socialsig.results.record import read_edits, read_measured
from socialsig.study.describing.prose import WORDING, Prose, counted, listed
from socialsig.study.reading import Result, Study
from socialsig.study.resampling import RESAMPLES
from socialsig.timeline import Edits, ModelUsed
from socialsig.timeline.observations import TRANSCRIPT_READER

_CORRECTED = {
    "words": ("changed the wording, time or speaker of", "word"),
    "added": ("added or moved", "cue"),
    "removed": ("struck out or replaced", "cue"),
    "people": ("regrouped the voices and faces in", "recording"),
}


def models(study: Study, prose: Prose) -> Iterator[str]:
    roles: dict[str, dict[str, set[Result]]] = defaultdict(lambda: defaultdict(set))
    facts: dict[str, list[Result]] = defaultdict(list)
    for result in study.results:
        observed, extraction = read_measured(result.folder, result.outline.media), result.outline.settings.extraction
        for model in observed.models:
            if model.role == TRANSCRIPT_READER.role:
                facts["An existing transcript or diarization was imported"].append(result)
            else:
                engine = WORDING["engines"][extraction.engine] * (model.role == "words")
                roles[model.role][_named(rightly_named(model), engine, prose)].add(result)
        if observed.overlap_heard is not None:
            how = "Voices were on separate channels" if observed.overlap_heard else "All voices shared one channel"
            facts[how].append(result)
        if observed.words and observed.language:
            facts[f"The language was taken as {observed.language}"].append(result)
            if acts.is_fitted(observed.language):
                facts[WORDING["acts"].format(prose.cite("ami"))].append(result)

    for role in sorted(roles, key=lambda role: [*WORDING["roles"], role].index(role)):
        used = listed(f"{model}{prose.share(own)}" for model, own in roles[role].items())
        yield f"{WORDING['roles'].get(role, f'The stream {role} was made with')} {used}."
    yield from (f"{fact}{prose.share(own)}." for fact, own in facts.items())


def _named(model: ModelUsed, engine: str, prose: Prose) -> str:
    if model.version == "local":
        return f"a local model ({'; '.join(filter(None, [PureWindowsPath(model.name).name, engine]))})"
    is_commit = re.fullmatch("[0-9a-f]{40}", model.version)
    version = f"revision {model.version[:12]}" if is_commit else f"{model.package or 'version'} {model.version}"
    sources = [prose.cite(key) for word, key in WORDING["models"].items() if word in model.name.casefold()]
    return f"{model.name} ({'; '.join(filter(None, [version, engine, *sources]))})"


def corrections(study: Study, prose: Prose) -> Iterator[str]:
    edits = {result: read_edits(result.folder) for result in study.results}
    changes = {result: found for result, own in edits.items() if own != Edits() and (found := _changes(result))}
    total = sum(changes.values(), Counter[str]())
    if done := [f"{verb} {counted(total[key], noun)}" for key, (verb, noun) in _CORRECTED.items() if total[key]]:
        yield f"The output was corrected{prose.share(changes)}: we {listed(done)}."
    else:
        yield "The automatic output was not corrected."
    if erased := [own for own in edits.values() if own.forgotten]:
        yield f"The data of a participant were erased{prose.share(erased)}."
    interpreted = [cue for own in edits.values() for cue in own.added_cues if cue.source == "interpreted"]
    raters = Counter(by[1] if (by := re.match("Interpreted by (.+?): ", cue.text)) else "" for cue in interpreted)
    for rater, count in raters.items():
        name = PureWindowsPath(rater).name if PureWindowsPath(rater).root else rater
        yield f"A language model{f' ({name})' * bool(name)} gave {counted(count, 'rating')}, as interpretations."


def _changes(result: Result) -> Counter[str]:
    stored = results.load_record(result.folder)
    observations, edits, settings = stored.observations, stored.edits, stored.settings
    found = Counter(added=sum(cue.source != "interpreted" for cue in edits.added_cues), removed=len(edits.removed_cues))
    if edits.words is not None:
        now, automatic = (
            {(word.start, word.end, word.text, word.person) for word in derive(observations, own, settings).words}
            for own in (edits, replace(edits, words=None))
        )
        found["words"] = max(len(now - automatic), len(automatic - now))
    grouped, automatically = (
        {frozenset((*person.voices, *person.tracks)) for person in find_people(observations, own, settings)}
        for own in (edits, Edits())
    )
    found["people"] = int(grouped - {frozenset()} != automatically)
    return +found


def comparisons(study: Study, prose: Prose) -> Iterator[str]:
    """Only comparisons that were saved leave a trace."""
    if any(name.endswith("-points.csv") for name in made_in(study.folder)):
        yield WORDING["comparisons"].format(resamples=RESAMPLES, source=prose.cite("bootstrap"))
