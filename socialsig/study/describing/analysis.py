"""Which models ran, what people corrected afterwards, and how results were compared."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PureWindowsPath

from socialsig import results
from socialsig.errors import UsageError
from socialsig.interaction import acts, derive
from socialsig.interaction.corrections.tally import tally
from socialsig.interaction.people import find_people
from socialsig.models.table import rightly_named
from socialsig.results.gathered import comparisons_of
from socialsig.results.record import read_edits, read_measured
from socialsig.study.comparison import Comparison, compared
from socialsig.study.describing.prose import WORDING, Prose, counted, listed
from socialsig.study.reading import PERSON, RECORDING, Result, Study
from socialsig.timeline import KINDS, Edits, ModelUsed
from socialsig.timeline.observations import TRANSCRIPT_READER

_CORRECTED = {
    "reworded": ("changed, added or deleted", "word", ""),
    "given": ("changed the speaker of", "word", ""),
    "speech": ("added, struck out or reassigned", "stretch of speech", "stretches of speech"),
    "added": ("added", "cue", ""),
    "moved": ("moved", "cue", ""),
    "struck": ("struck out", "cue", ""),
    "people": ("regrouped the voices and faces in", "recording", ""),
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
    if done := [f"{verb} {counted(total[key], *nouns)}" for key, (verb, *nouns) in _CORRECTED.items() if total[key]]:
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
    found = tally(derive(observations, edits, settings)) if edits.corrections else Counter[str]()
    found["added"] += sum(cue.source != "interpreted" for cue in edits.added_cues)
    grouped, automatically = (
        {frozenset((*person.voices, *person.tracks)) for person in find_people(observations, own, settings)}
        for own in (edits, Edits())
    )
    found["people"] = int(grouped - {frozenset()} != automatically)
    return +found


def comparisons(study: Study, prose: Prose) -> Iterator[str]:
    """Only comparisons that were saved leave a trace."""
    described = []
    for saved in comparisons_of(study.folder):
        with suppress(UsageError):
            described.append(_comparison(compared(study, saved.measure, saved.by)))
    yield from dict.fromkeys(described)
    if described:
        yield WORDING["comparisons"].format(source=prose.cite("cluster"))


def _comparison(found: Comparison) -> str:
    """People and recordings are counted, and not named."""
    measure, recordings = (
        found.grouped.measure,
        {group: len(points) for group, points in found.groups.items() if points},
    )
    definition, *cautions = measure.meaning.split(". ")
    if {PERSON, RECORDING} & {*found.by}:
        groups = counted(len(recordings), "group")
    else:
        groups = "; ".join(f"{', '.join(group)}: {counted(n, 'recording')}" for group, n in recordings.items())
    sentences = [
        f"We compared {measure.name} ({measure.unit}) by {listed(found.by)} ({groups or 'no values'})",
        f"It is defined as follows: {definition[0].lower()}{definition[1:]}",
        *cautions,
        f"A group's value in a recording was the {measure.pooled} over its {measure.counts}",
    ]
    if measure.kind and not measure.kind.recall_measured:
        sentences.append("Its recall on real people has not been measured, so 0 means that none was detected")
    return "".join(f"{sentence}. " for sentence in sentences).strip()


def unmeasured(study: Study) -> Iterator[str]:
    """The kinds that were looked for in the picture, and of which nobody knows how many are missed."""
    streams = {stream for result in study.results for stream in result.streams}
    looked_for = (kind for kind in KINDS.values() if kind.visible and ("body" if kind.bodily else "faces") in streams)
    if names := [
        kind.name.replace("_", " ") for kind in looked_for if not kind.recall_measured and kind.lane != "absence"
    ]:
        yield (
            f"Recall on real people has not been measured by the software's authors for {listed(names)}. "
            "For these, a count of 0 means that none was detected."
        )
