"""What is left of a damaged result: enough, as a rule, to tell whom its edits are about."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from socialsig.errors import ResultError
from socialsig.interaction.matching import owners_of
from socialsig.results import record
from socialsig.settings import Settings
from socialsig.timeline import Edits, MediaFacts, Observations, ObservedWord, Person, Speech

Value = TypeVar("Value")


@dataclass(frozen=True)
class _Media:
    media: MediaFacts


def media_of(folder: Path) -> MediaFacts | None:
    """The recording that a result is of, from its header or else from the derived copy."""
    copies = (_intact(record.read_json, folder, name, _Media) for name in (record.HEADER, record.OVERVIEW))
    return next((copy.media for copy in copies if copy), None)


def salvage(folder: Path) -> record.Record:
    """The edits, and who spoke and was seen when, taken from the derived files where the record's own are damaged.

    It is fit for placing the edits in a new extraction, and for nothing else. What is lost in both is empty.
    """
    overview = _intact(record.read_overview, folder)
    media = media_of(folder) or MediaFacts(path="", duration=0.0)
    measured = _intact(record.read_measured, folder, media)
    observations = measured or _heard(overview, media)
    if not media.duration:
        end = max((span.end for span in (*observations.audio, *observations.video)), default=0.0)
        observations = replace(observations, media=replace(media, duration=end))
    faces = _intact(record.read_table, folder, record.TABLE.format("faces"))
    if faces is None and overview:
        faces = _by_track(_intact(record.read_table, folder, "faces.parquet"), overview.people)
    if faces is not None:
        observations = replace(observations, faces=faces)
    settings = _intact(record.read_json, folder, record.SETTINGS, Settings) or (
        overview.settings if overview else Settings()
    )
    # The overview's words are the corrected ones, so they cannot tell which words an earlier version's edits changed.
    edits = record.migrated_edits(folder, observations if measured else replace(observations, words=()), settings)
    if overview and edits != Edits():
        edits = replace(edits, owners=owners_of(overview.people) | edits.owners)
    return record.Record(observations, edits, settings)


def shows_everyone(salvaged: record.Record) -> bool:
    """Whether enough was salvaged to tell, for each person that the edits fix, when they spoke or were seen."""
    observations, edits = salvaged.observations, salvaged.edits
    left = {
        *observations.names,
        *(speech.voice for speech in observations.speech),
        *observations.faces["track"].unique(),
    }
    found = {owner for key, owner in edits.owners.items() if key in left}
    uncorrected = replace(edits, forgotten=()) == Edits()
    return uncorrected or (bool(left) and found >= {*edits.owners.values()} - {""})


def _heard(overview: record.Overview | None, media: MediaFacts) -> Observations:
    if overview is None:
        return Observations(media=media)
    voice = {person.name: person.voices[0] for person in overview.people if person.voices}
    spoken = (cue for cue in overview.cues if cue.kind == "speech" and cue.person in voice)
    return Observations(
        media=media,
        language=overview.language,
        streams=overview.settings.extraction.streams,
        speech=tuple(Speech(start=cue.start, end=cue.end, voice=voice[cue.person]) for cue in spoken),
        words=tuple(
            ObservedWord(start=word.start, end=word.end, text=word.text, voice=voice.get(word.person, ""))
            for word in overview.words
        ),
    )


def _by_track(faces: pd.DataFrame | None, people: tuple[Person, ...]) -> pd.DataFrame | None:
    if faces is None:
        return None
    track = {person.name: person.tracks[0] for person in people if person.tracks}
    return faces.rename(columns={"person": "track"}).assign(track=faces["person"].map(track).astype("str"))


def _intact(read: Callable[..., Value], *arguments: object) -> Value | None:
    try:
        return read(*arguments)
    except ResultError:
        return None
