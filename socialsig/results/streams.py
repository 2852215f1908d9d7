"""Keeps the streams that a result has finished, so that a rerun extracts only what is missing."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from socialsig.interaction.matching import by_likeness, voice_spans
from socialsig.settings import STREAMS, Extraction
from socialsig.timeline import Observations

_READ_BY = {"words": ("whisper", "engine", "language", "align"), "speech": ("speakers",), "faces": ("face_rate",)}
"""Any other setting bears on every stream."""
_PICTURE_ROLES = ("faces", "appearance")
# A note does not say which stream it is of.
_ABOUT_PICTURES = re.compile(r"\b(faces?|picture)\b")


def widened(asked: Extraction, stored: Extraction) -> Extraction:
    """`asked` with the other streams of `stored`, and the settings that those were extracted with."""
    others = [stream for stream in stored.streams if stream not in asked.streams]
    if not others:
        return asked
    inherited = {name: getattr(stored, name) for stream in others for name in _READ_BY.get(stream, ())}
    return replace(limited(asked, {*asked.streams, *others}), **inherited)


def limited(extraction: Extraction, streams: Collection[str]) -> Extraction:
    return replace(extraction, only=tuple(stream for stream in STREAMS if stream in streams))


def missing(wanted: Extraction, stored: Extraction) -> set[str]:
    """The streams of `wanted` that `stored` lacks, or extracted in another way."""
    return {
        stream
        for stream in wanted.streams
        if stream not in stored.streams or _effective(stored, stream) != _effective(wanted, stream)
    }


def with_dependants(streams: Collection[str], wanted: Extraction) -> set[str]:
    """Words move the changes of speaker, so new words mean new speech, and all that is told by voice follows that."""
    if {"speech", "words"}.isdisjoint(streams):
        return set(streams)
    return {*streams, *(stream for stream in wanted.streams if stream != "faces")}


def joined(old: Observations, new: Observations, kept: Collection[str]) -> Observations:
    """The streams `kept` from `old`, and the rest from `new`. Both are of the same media."""
    if not kept:
        return new
    heard, seen = (old if stream in kept else new for stream in ("speech", "faces"))
    voice = _revoiced(new, old) if heard is old and "prosody" in {*new.streams} - {*kept} else heard.voice
    models = [model for model in old.models if (seen if model.role in _PICTURE_ROLES else heard) is old]
    models += [model for model in new.models if model.role not in {each.role for each in models}]
    notes = [note for note in old.notes if (seen if _ABOUT_PICTURES.search(note) else heard) is old]
    names = {key: name for key, name in heard.names.items() if key.startswith("voice")}
    return replace(
        heard,
        media=replace(heard.media, complete=old.media.complete and new.media.complete),
        streams=tuple(stream for stream in STREAMS if stream in (*kept, *new.streams)),
        voice=voice,
        faces=seen.faces,
        video=seen.video,
        events=(*(each for each in seen.events if each.track), *(each for each in heard.events if not each.track)),
        names={key: name for key, name in seen.names.items() if not key.startswith("voice")} | names,
        models=tuple(sorted(models, key=lambda model: model.role not in _PICTURE_ROLES)),
        notes=tuple(dict.fromkeys((*notes, *new.notes))),
    )


def _effective(extraction: Extraction, stream: str) -> Extraction:
    """The settings with those that `stream` does not depend on put back to their defaults."""
    alone = limited(extraction, [stream])
    unread = (name for other, names in _READ_BY.items() if other not in alone.streams for name in names)
    return replace(alone, **{name: getattr(Extraction(), name) for name in unread})


def _revoiced(new: Observations, old: Observations) -> pd.DataFrame:
    """The voice table of `new` under the voices of `old`: each row goes to the likest voice that spoke then."""
    table, spoke = new.voice, voice_spans(old)
    voices = np.full(len(table), "", dtype=object)
    for voice, spans in voice_spans(new).items():
        rows = np.flatnonzero(table["voice"] == voice)
        for earlier in reversed(by_likeness(spoke, spans)):
            voices[rows[spoke[earlier].mask(table["time"].iloc[rows])]] = earlier
    table = table.assign(voice=pd.array(voices, dtype="str"))[voices != ""]
    return table.drop_duplicates(["time", "voice"], ignore_index=True)
