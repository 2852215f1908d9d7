"""Turns what a user changed in an ELAN file into edits."""

import logging
import os
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from socialsig.errors import InputError
from socialsig.formats import elan
from socialsig.formats.anonymous import ANONYMOUS
from socialsig.formats.talk import TALK, corrected_talk
from socialsig.formats.tiers import WORDS, Annotation
from socialsig.interaction import derive
from socialsig.interaction.editing import pinned
from socialsig.timeline import Cue, Edits, Span, Timeline, Word

log = logging.getLogger(__name__)


def import_elan(timeline: Timeline, path: str | os.PathLike[str]) -> Timeline:
    """`timeline` derived again with the corrections in an ELAN export of it, or with another file's tiers added.

    >>> _ = export(timeline, "eaf", "talk.eaf")  # Correct this file in ELAN.
    >>> _ = socialsig.save(import_elan(timeline, "talk.eaf"), "out/conversation")
    """
    path = Path(path)
    annotations, exported = elan.read(path)
    exported = exported or _assumed_export(timeline, path, annotations)
    if exported.fingerprint == ANONYMOUS:
        raise InputError(
            f"{path} is an anonymous export, whose words are masked. Correct one made without --anonymize."
        )
    if exported.fingerprint != timeline.media.fingerprint:
        raise InputError(f"{path} was exported from another recording. Import it into that one's result.")
    if late := [each for each in annotations if each.start_ms > timeline.media.duration * 1000 + 1]:
        raise InputError(f"{path}: {late[0].text!r} starts after the recording's end. Move or delete it.")

    before, after = Counter(key for key, _ in exported.annotations), Counter(map(elan.key, annotations))
    removed = [(key, cue_id) for key, cue_id in exported.annotations if key not in after]
    new = [each for each in annotations if elan.key(each) not in before]
    if not removed and not new:
        return timeline

    ids, names = _people(timeline, exported, new)
    gone = [Annotation(ids[key[0]], *key[1:4], "", cue_id) for key, cue_id in removed]
    added = [replace(each, person=ids[each.person]) for each in new if each.person in ids]
    words, struck_speech, new_speech = corrected_talk(timeline, gone, added)
    struck = {*struck_speech, *(each.cue_id for each in gone if each.kind not in TALK)}
    cues = [*new_speech, *(_cue(timeline, each, gone) for each in added if each.kind not in TALK)]
    return derive(timeline.observations, corrected(timeline, words, struck, cues, names), timeline.settings)


def corrected(
    timeline: Timeline,
    words: tuple[Word, ...] | None = None,
    struck: Collection[str] = (),
    cues: Iterable[Cue] = (),
    newcomers: Mapping[str, str] | None = None,
) -> Edits:
    """The timeline's edits with other `words`, without the cues `struck`, and with `cues`. People are given by id."""
    added = {cue.id: cue for cue in map(_identified, cues)}
    edits = pinned(timeline)
    return replace(
        edits,
        names=edits.names | dict(newcomers or {}),
        words=edits.words if words is None else words,
        added_cues=(*(cue for cue in edits.added_cues if cue.id not in {*struck, *added}), *added.values()),
        removed_cues=tuple(sorted({*edits.removed_cues, *struck} - added.keys())),
    )


def _assumed_export(timeline: Timeline, path: Path, annotations: list[Annotation]) -> elan.Exported:
    """What to compare a file with that does not list what was exported."""
    whole = elan.Exported.of(timeline)
    if any(each.kind in (WORDS, "speech") for each in annotations) or not timeline.cues("speech"):
        log.warning("%s no longer lists what was exported, so every difference counts as a correction.", path)
        return whole
    if not any(each.person for each in annotations):
        raise InputError(
            f"{path} was not exported by socialsig, and no tier says whose it is. Name its tiers like Ana:nod, or give "
            "them a participant. If it is a transcript, give it to `analyze --transcript`."
        )
    log.warning("%s was not exported by socialsig, so its annotations are added. Check that it is of this talk.", path)
    present = set(map(elan.key, annotations))
    return replace(whole, annotations=[(key, cue_id) for key, cue_id in whole.annotations if key in present])


def _people(
    timeline: Timeline, exported: elan.Exported, new: list[Annotation]
) -> tuple[dict[str, str], dict[str, str]]:
    """The id of each name in the file, and the names of those who are new by id."""
    ids = {"": ""} | {person.name: person.id for person in timeline.people} | exported.people
    forgotten = {gone.person for gone in timeline.edits.forgotten}
    present = {"", *(person.id for person in timeline.people)}
    for name in {each.person for each in new if each.person in ids and ids[each.person] not in present}:
        cause = "forgotten" if ids[name] in forgotten else "merged or removed"
        raise InputError(f"The file corrects {name}, who was {cause} after the export. Export again, and correct that.")
    unused = timeline.edits.unused_ids(ids.values())
    newcomers = {next(unused): name for name in dict.fromkeys(each.person for each in new) if name not in ids}
    return ids | {name: person_id for person_id, name in newcomers.items()}, newcomers


def _cue(timeline: Timeline, annotation: Annotation, gone: list[Annotation]) -> Cue:
    """A new cue, or one that was moved or reworded and keeps its other fields."""
    span = Span(annotation.start_ms / 1000, annotation.end_ms / 1000)
    same_tier = (each for each in gone if (each.person, each.kind) == (annotation.person, annotation.kind))
    candidates = (timeline.cue(each.cue_id) for each in same_tier)
    old = next((cue for cue in candidates if cue and cue.span.overlaps(span)), None)
    label = "direct" if annotation.kind == "question" else ""
    cue = old or Cue(kind=annotation.kind, start=span.start, end=span.end, label=label)
    return replace(
        cue,
        start=span.start,
        end=span.end,
        person=annotation.person,
        target=timeline.person(cue.target).id if cue.target else "",
        text="" if annotation.text == annotation.kind else annotation.text,
    )


def _identified(cue: Cue) -> Cue:
    """The id differs from that of the cue it replaces, which is struck out by id."""
    parts = (cue.kind, cue.person, f"{cue.start * 1000:.0f}", f"to{cue.end * 1000:.0f}")
    return replace(cue, id="-".join(filter(None, parts)), source="corrected", confidence=1.0)


def is_unchanged_export(path: Path) -> bool:
    """Whether `path` is an ELAN file of ours in which nothing was corrected."""
    try:
        annotations, exported = elan.read(path)
    except InputError:
        return False
    return exported is not None and {key for key, _ in exported.annotations} == set(map(elan.key, annotations))
