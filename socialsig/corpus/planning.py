"""Decides which streams of a result are kept, and which need the media again."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from socialsig import plugins, results
from socialsig.corpus.recordings import Conversation
from socialsig.errors import ResultError
from socialsig.media.opening import fingerprint
from socialsig.results import streams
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


def plan_for(conversation: Conversation, folder: Path, source: str, settings: Settings, force: bool) -> Plan:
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
    return Plan(replace(settings, extraction=wanted), needed, stored, frozenset(wanted.streams) - stale, damage)


def _of_these_inputs(stored: Observations, conversation: Conversation, source: str) -> set[str]:
    """The stored streams whose inputs are unchanged. A transcript is read with the sound, or else with the faces."""
    if stored.source == source and (not conversation.transcript or TRANSCRIPT_READER in stored.models):
        return set(stored.streams)
    comparable = stored.source and conversation.is_plain and "speech" in stored.streams
    same_media = comparable and fingerprint(conversation.files[0]) == stored.media.fingerprint
    return {name for name in stored.streams if same_media and streams.follows(name) == "faces"}


def _outdated(stored: results.Record) -> set[str]:
    """The plug-ins of which another version is installed now."""
    names = filter(plugins.usable, stored.settings.extraction.plugins)
    return {name for name in names if plugins.used(name) not in stored.observations.models}


def _guides(edits: Edits, stale: Collection[str]) -> set[str]:
    """Someone who was forgotten by their voice alone is told among new faces by that voice, and the reverse."""
    unknown_in = (gone for gone in edits.forgotten if _SENSES.intersection(stale) - {*gone.streams})
    return {sense for gone in unknown_in for sense in _SENSES.intersection(gone.streams)}
