"""Decides which streams of a result are kept, and which need the media again."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from socialsig import plugins, results
from socialsig.corpus.recordings import Conversation
from socialsig.errors import ResultError
from socialsig.media.opening import fingerprint
from socialsig.results import inheritance, streams
from socialsig.results.record import check_version
from socialsig.results.salvage import salvage
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Edits, Observations
from socialsig.timeline.observations import TRANSCRIPT_READER

_SENSES = {"faces", "speech"}


@dataclass(frozen=True)
class Plan:
    settings: Settings
    """Those asked for, with the streams that the result already has."""
    needed: Extraction | None
    stored: results.Record | None = None
    """Where there is `damage`, only what could be salvaged."""
    kept: frozenset[str] = frozenset()
    damage: ResultError | None = None


def plan_for(conversation: Conversation, folder: Path, source: str, force: bool) -> Plan:
    settings = conversation.settings
    if not results.is_result(folder):
        return Plan(settings, settings.extraction)
    check_version(folder)
    try:
        stored, damage = results.load_record(folder), None
    except ResultError as error:
        stored, damage = salvage(folder), error
    wanted = streams.widened(settings.extraction, stored.settings.extraction)
    usable = set() if damage else _of_these_inputs(stored.observations, conversation, source)
    usable -= streams.missing(wanted, stored.settings.extraction) | {*(settings.extraction.streams if force else ())}
    stale = streams.with_dependants({*wanted.streams} - usable | _outdated(stored), wanted)
    needed = wanted.limited({*stale, *map(plugins.follows, stale), *_guides(stored.edits, stale)}) if stale else None
    if conversation.keeps_transcript and stored.observations.imported and needed:
        _check_transcript(conversation, folder, stored.observations, needed)
    return Plan(replace(settings, extraction=wanted), needed, stored, frozenset(wanted.streams) - stale, damage)


def _of_these_inputs(stored: Observations, conversation: Conversation, source: str) -> set[str]:
    """The stored streams whose inputs are unchanged. A transcript is read with the sound, or else with the faces."""
    read_alike = TRANSCRIPT_READER in stored.models if conversation.transcript else not stored.imported
    if stored.source == source and read_alike:
        return set(stored.streams)
    if conversation.keeps_transcript and stored.imported and not conversation.transcript:
        return set(stored.streams) if _is_same_media(stored, conversation) else set()
    comparable = stored.source and conversation.is_plain and "speech" in stored.streams
    same_media = comparable and _is_same_media(stored, conversation)
    return {name for name in stored.streams if same_media and streams.follows(name) == "faces"}


def _is_same_media(stored: Observations, conversation: Conversation) -> bool:
    if conversation.is_plain:
        return fingerprint(conversation.files[0]) == stored.media.fingerprint
    given = {(fingerprint(part.file), part.person, part.offset, part.channel) for part in conversation.parts}
    return {(part.fingerprint, part.person, part.offset, part.channel) for part in stored.media.parts} == given


def _check_transcript(conversation: Conversation, folder: Path, stored: Observations, needed: Extraction) -> None:
    """Raise where the new extraction would lose the result's transcript, or lay it over another recording."""
    if not conversation.transcript and ("speech" in needed.streams or "speech" not in stored.streams):
        raise inheritance.transcript_lost(folder, stored.media.transcript)
    before = {part.fingerprint for part in stored.media.parts or [stored.media]}
    if conversation.transcript and not before <= {fingerprint(part.file) for part in conversation.parts}:
        raise inheritance.recording_changed(folder, stored.media.transcript)


def _outdated(stored: results.Record) -> set[str]:
    """The plug-ins of which another version is installed now."""
    names = filter(plugins.usable, stored.settings.extraction.plugins)
    return {name for name in names if plugins.used(name) not in stored.observations.models}


def _guides(edits: Edits, stale: Collection[str]) -> set[str]:
    """Someone who was forgotten by their voice alone is told among new faces by that voice, and the reverse."""
    unknown_in = (gone for gone in edits.forgotten if _SENSES.intersection(stale) - {*gone.streams})
    return {sense for gone in unknown_in for sense in _SENSES.intersection(gone.streams)}
