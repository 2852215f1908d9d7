"""What a rerun keeps of the stored result: its settings, its transcript and its finished streams."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd

from socialsig import plugins
from socialsig.errors import PluginError, ResultError, UsageError
from socialsig.interaction.people import by_likeness, voice_spans
from socialsig.results import record
from socialsig.settings import Settings, flat
from socialsig.settings.extraction import BUILT_IN, Extraction
from socialsig.settings.file import Changes, changed, checked
from socialsig.timeline import Observations

_PICTURE_ROLES = ("faces", "appearance", "covers", "body")
_STREAM_OF_ROLE = {"pitch": "prosody", "word times": "words"}
"""The stream of each model's role. Any other role is a stream's name, or belongs to its pass."""
# The notes of the pictures and of plug-ins begin with their stream's name, but for these of format version 1.
_UNSIGNED_OF_PICTURES = re.compile(
    r"^The picture of |^Only \d+ faces are followed| shows other faces too\. The largest"
)


def stored_header(folder: Path) -> record.Header | None:
    """A result's header. None where there is no result yet, or a damaged one, which the run itself reports."""
    with suppress(ResultError):
        return record.read_header(folder)
    return None


def settings_to_inherit(folder: Path) -> Settings | None:
    """A result's settings. Where its header or settings.json is damaged, timeline.json has a copy of them."""
    if header := stored_header(folder):
        return header.settings
    with suppress(ResultError):
        return record.read_outline(folder).settings
    return None


def for_rerun(stored: Settings, changes: Changes) -> Settings:
    """`stored` with `changes`. Its plug-ins are left out: a rerun keeps their streams even where they are missing."""
    built_in = tuple(name for name in stored.extraction.also if name not in stored.extraction.plugins)
    extraction = replace(stored.extraction, only=(*stored.extraction.only, *built_in), also=())
    given = changes.get("extraction", {})
    if given.get("expressions") and "expression" not in extraction.only:
        extraction = replace(extraction, only=(*extraction.only, "expression"))
    return changed(replace(stored, extraction=extraction), changes)


def agreed(others: Sequence[Settings]) -> Settings:
    """The settings for a recording that joins `others`: those on which they all agree, and the defaults elsewhere."""
    if not others:
        return Settings()
    first, *rest = map(asdict, others)
    shared: Changes = {}
    for section, values in first.items():
        if isinstance(values, dict):
            shared[section] = {
                key: value for key, value in values.items() if all(o[section][key] == value for o in rest)
            }
        elif all(other[section] == values for other in rest):
            shared[section] = values
    return changed(Settings(), checked(shared))


def told(settings: Settings, asked: Settings) -> list[str]:
    """The settings that differ from those that were `asked` for, as a settings file names them."""
    defaults = flat(asked)
    kept = {name: value for name, value in flat(settings).items() if value != defaults[name]}
    if "extraction.only" in kept and {*settings.extraction.only} == {*asked.extraction.only}:
        del kept["extraction.only"]
    return [
        name if name == "expectations" else f"{name.partition('.')[2]} = {_as_written(v)}" for name, v in kept.items()
    ]


def transcript_lost(folder: Path, path: str) -> ResultError:
    """The error for a result whose sound must be analyzed again, though its transcript cannot be had."""
    which = f"the transcript {path}, which is no longer there" if path else "a transcript of yours"
    return ResultError(
        f"{folder} was made with {which}. Give it again with --transcript, "
        "or have the words recognised in its place with --reset."
    )


def recording_changed(folder: Path, path: str) -> ResultError:
    return ResultError(
        f"{folder} was made with the transcript {path}, and its recording has changed since. If the transcript still "
        "fits, give it again with --transcript. Otherwise give another, or have the words recognised with --reset."
    )


def widened(asked: Extraction, stored: Extraction) -> Extraction:
    """`asked` with the other streams of `stored`, and the settings that those were extracted with."""
    others = [stream for stream in stored.streams if stream not in asked.streams]
    if not others:
        return asked
    inherited = {name: getattr(stored, name) for stream in others for name in _settings_of(stream)}
    return replace(asked.limited({*asked.streams, *others}), **inherited)


def missing(wanted: Extraction, stored: Extraction) -> set[str]:
    """The streams of `wanted` that `stored` lacks, or extracted in another way."""
    return {
        stream
        for stream in wanted.streams
        if stream not in stored.streams or _effective(stored, stream) != _effective(wanted, stream)
    }


def with_dependants(streams: Collection[str], wanted: Extraction) -> set[str]:
    """`streams`, less the plug-ins that measure nothing or are missing, with all that must be extracted with them.

    All that is told by face track is measured in one pass with the faces. Words move the changes of speaker, so new
    words mean new speech, and all that is told by voice follows that.
    """
    stale = set(filter(follows, streams))
    if not stale:
        return stale
    for name in wanted.plugins:
        try:
            plugins.load(name)
        except (PluginError, UsageError) as error:
            raise ResultError(
                f"The result was made with the plug-in {name}, without which nothing in it can be extracted again. "
                f"Install that, or analyze into another folder. {error}"
            ) from error
    passes = {follows(name) for name in stale if name in ("speech", "words") or follows(name) == "faces"}
    return stale | {name for name in wanted.streams if follows(name) in passes}


def follows(stream: str) -> str:
    """The pass that a stream belongs to, as in `plugins.follows`. Empty for a plug-in that cannot be loaded."""
    return plugins.follows(stream) if stream in BUILT_IN or plugins.usable(stream) else ""


def joined(old: Observations, new: Observations, kept: Collection[str]) -> Observations:
    """The streams `kept` from `old`, and the rest from `new`. Both are of the same media."""
    kept = {*kept} & {*old.streams}
    if not kept:
        return new
    streams = Extraction().limited({*kept, *new.streams}).streams

    def origin(stream: str, of_pictures: object) -> Observations:
        """The side that supplies `stream`, or where that is no stream's name, the side that supplies its pass."""
        if stream not in streams:
            stream = "faces" if of_pictures else "speech"
        return old if stream in kept else new

    heard, seen = origin("speech", False), origin("faces", True)
    tables = {
        name: _revoiced(table, new, old) if side is not heard and "voice" in table else table
        for side in (old, new)
        for name, table in side.tables.items()
        if origin("prosody" if name == "voice" else name, "track" in table) is side
    }
    events = [each for side in (old, new) for each in side.events if origin(each.stream, each.track) is side]
    models = [
        model
        for side in (old, new)
        for model in side.models
        if origin(_STREAM_OF_ROLE.get(model.role, model.role), model.role in _PICTURE_ROLES) is side
    ]
    notes = [note for note in old.notes if origin(note.partition(": ")[0], _UNSIGNED_OF_PICTURES.search(note)) is old]
    names = {key: name for key, name in heard.names.items() if key.startswith("voice")}
    return replace(
        replace(heard, signals={}, ruled={}).with_tables(tables),
        media=replace(heard.media, complete=old.media.complete and new.media.complete),
        streams=streams,
        extracted_by=tuple(sorted({*old.extracted_by, *new.extracted_by})),
        video=seen.video,
        events=tuple(events),
        kinds=tuple({kind.name: kind for kind in (*old.kinds, *new.kinds)}.values()),
        names={key: name for key, name in seen.names.items() if not key.startswith("voice")} | names,
        models=tuple(sorted(models, key=lambda model: model.role not in _PICTURE_ROLES)),
        notes=tuple(dict.fromkeys((*notes, *new.notes))),
    )


def _as_written(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)


def _settings_of(stream: str) -> tuple[str, ...]:
    return BUILT_IN[stream].settings if stream in BUILT_IN else ()


def _effective(extraction: Extraction, stream: str) -> Extraction | None:
    """The settings with those that `stream` does not depend on put back to their defaults."""
    if stream not in BUILT_IN:
        return None
    alone = extraction.limited([stream])
    unread = (name for other in BUILT_IN if other not in alone.streams for name in _settings_of(other))
    return replace(alone, **{name: getattr(Extraction(), name) for name in unread})


def _revoiced(table: pd.DataFrame, new: Observations, old: Observations) -> pd.DataFrame:
    """A table of `new` under the voices of `old`: each row goes to the likest voice that spoke then."""
    spoke = voice_spans(old)
    voices = np.full(len(table), "", dtype=object)
    for voice, spans in voice_spans(new).items():
        rows = np.flatnonzero(table["voice"] == voice)
        for earlier in reversed(by_likeness(spoke, spans)):
            voices[rows[spoke[earlier].mask(table["time"].iloc[rows])]] = earlier
    table = table.assign(voice=pd.array(voices, dtype="str"))[voices != ""]
    return table.drop_duplicates(["time", "voice"], ignore_index=True)
