"""Erases a person from a result."""

import logging
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import pandas as pd

from socialsig import results
from socialsig.interaction import derive
from socialsig.interaction.editing import reworded
from socialsig.interaction.matching import owners_of, shared_speech, sightings, tracks_at, voice_spans, with_owners
from socialsig.interaction.people import distinct, find_people
from socialsig.results.atomic import locked
from socialsig.results.gathered import corpora_above
from socialsig.results.outputs import delete_outputs, foreign_files
from socialsig.results.writing import commit
from socialsig.settings import Settings
from socialsig.timeline import (
    NOBODY,
    Edits,
    Forgotten,
    Observations,
    ObservedWord,
    Person,
    Span,
    Spans,
    Timeline,
    Word,
    clock,
)
from socialsig.timeline.study import Design

__all__ = ["forget"]

log = logging.getLogger(__name__)

_THEIRS = 0.5
"""The share of a new voice's known speech that must be a forgotten person's for all of it to be erased."""
_SIGHTED = 0.2
"""The least share that is evidence at all. It is enough for a face, which rarely stands where another's did."""

AnyWord = TypeVar("AnyWord", Word, ObservedWord)


def forget(folder: str | os.PathLike[str], person: str) -> Timeline:
    """Erase a person's words, signals and name from a result, for good, and return what is left.

    The reports, answers, ratings and exports that socialsig put in the result are deleted, as are the corpus tables
    and index above it: `corpus.write_tables` and `report.write_index` write those again. Any other file in it is kept,
    and listed in a warning. The recording itself is not touched.

    >>> {word.person for word in forget("out/conversation", "Ben").words}
    {'Ana'}
    """
    folder = Path(folder)
    with ExitStack() as stack:
        # In the order in which a writer of corpus tables takes them.
        for corpus in reversed(corpora_above(folder)):
            stack.enter_context(locked(corpus))
        stack.enter_context(results.changing(folder))
        timeline = results.load(folder)
        gone = timeline.person(person)
        left = without(timeline, gone)
        # These go first, so that a run that is cut short can be repeated.
        delete_outputs(folder, timeline)
        commit(left, folder)
        if foreign := foreign_files(folder):
            names = ", ".join(map(str, foreign))
            log.warning("These files are not as socialsig wrote them and were kept. Check them: %s.", names)
    for other in timeline.people:
        if other != gone and not distinct(gone, other):
            what = "voice" if other.voices else "face"
            log.warning("The %s of %s is linked to nobody. If it is the same person, forget it too.", what, other.name)
    if unowned := [word for word in left.words if not word.person]:
        log.warning(
            "%d words without a speaker were kept, the first at %s. If any are %s's, name the speaker in the "
            "transcript, analyze into another folder, forget them there and delete this result.",
            len(unowned),
            clock(unowned[0].start),
            gone.name,
        )
    return left


def without(timeline: Timeline, person: Person) -> Timeline:
    """The timeline derived again from a record that no longer holds `person`."""
    observations, edits = timeline.observations, timeline.edits
    spoke = voice_spans(observations)
    speech = Spans(span for voice in person.voices for span in spoke.get(voice, ()))
    speech |= timeline.spans("speech", person.name)
    speech |= Spans(word.span for word in timeline.words if word.person == person.name)
    gone = Forgotten(
        person=person.id,
        speech=tuple(speech),
        sightings=tuple(place for track in person.tracks for place in sightings(observations.faces, track)),
        streams=observations.streams,
    )
    owners = owners_of(timeline.people)
    keys = {*person.voices, *person.tracks, *(_unowned_tracks(observations, owners) if person.tracks else ())}
    erased = _erased(observations, keys, speech)

    def theirs(word: Word) -> bool:
        return word.person == person.id if word.person else bool(speech.coverage(_middle(word.span)))

    remaining = Edits(
        names={key: name for key, name in edits.names.items() if key != person.id},
        owners={key: owner for key, owner in edits.owners.items() if key not in keys and owner != person.id},
        words=None
        if edits.words is None
        else tuple(word for word in _not_theirs(edits.words, speech) if not theirs(word)),
        added_cues=tuple(
            cue
            for cue in edits.added_cues
            # An interpretation of anyone was written from the whole script.
            if person.id not in (cue.person, cue.target) and cue.source != "interpreted"
        ),
        removed_cues=tuple(cue_id for cue_id in edits.removed_cues if person.id not in cue_id.split("-")),
        forgotten=(*edits.forgotten, gone),
    )
    remaining = reworded(remaining, {person.name: "someone"})
    others = {key: owner for key, owner in owners.items() if owner != person.id}
    left = derive(erased, with_owners(erased, remaining, timeline.settings, others), timeline.settings)
    return with_design(left, observations.design)


def with_design(timeline: Timeline, design: Design) -> Timeline:
    """The timeline with a manifest's `design`, less the rows of those who may be the people forgotten in it."""
    timeline = replace(timeline, observations=replace(timeline.observations, design=design))
    if not timeline.edits.forgotten:
        return timeline
    present = {timeline.listed_name(person.name) for person in timeline.people}
    people = {name: own for name, own in design.people.items() if name in present}
    return replace(timeline, observations=replace(timeline.observations, design=replace(design, people=people)))


def erase_again(
    observations: Observations, gone: Forgotten, settings: Settings, others: Mapping[str, Spans]
) -> Observations | None:
    """A new extraction without a forgotten person. None where they cannot be told in a stream that is new.

    `others` is when each remaining voice was known to speak.
    """
    speech, faces = Spans(gone.speech), observations.faces
    seen = tracks_at(faces, gone.sightings)
    keys = _voices_in(observations, speech, others)
    keys |= {track for track, times in seen.items() if len(times) >= _SIGHTED * len(sightings(faces, track))}
    people = find_people(observations, Edits(), settings)
    for stream, kind, other_kind in (("faces", "tracks", "voices"), ("speech", "voices", "tracks")):
        if stream in observations.streams and stream not in gone.streams:
            linked = {key for one in people if keys & {*getattr(one, other_kind)} for key in getattr(one, kind)}
            if any(getattr(one, kind) and not getattr(one, other_kind) for one in people) and not linked:
                return None
            keys |= linked
    if keys & set(faces["track"].unique()):
        keys |= _unowned_tracks(observations, owners_of(people))
    tables = {name: table for name, table in observations.tables.items() if "track" in table}
    for track, times in seen.items():
        around = Spans(Span(time - 0.5, time + 0.5) for time in times)
        tables = {name: own[~((own["track"] == track) & around.mask(own["time"]))] for name, own in tables.items()}
    return _erased(observations.with_tables(tables), keys, speech)


def _voices_in(observations: Observations, speech: Spans, others: Mapping[str, Spans]) -> set[str]:
    """The voices that account for `speech` more than for the `others`. One that only overlaps it is spared."""
    voices = voice_spans(observations)
    shared = shared_speech({**others, "": speech}, voices)
    # Speech that the earlier extraction missed says nothing about whose voice it is, but a sliver is no evidence.
    return {
        voice
        for voice, own in shared.items()
        if own.get("", 0.0) > max(_THEIRS * sum(own.values()), _SIGHTED * min(voices[voice].duration, speech.duration))
    }


def _unowned_tracks(observations: Observations, owners: Collection[str]) -> set[str]:
    """Glimpses and bystanders. They are on no timeline, and any of them may be the person."""
    tables = (table for table in observations.tables.values() if "track" in table)
    return {track for table in tables for track in table["track"].unique() if track not in owners}


def _not_theirs(words: Iterable[AnyWord], speech: Spans) -> list[AnyWord]:
    """A word whose speaker is unsure, said while the forgotten person spoke, may be that person's."""
    return [word for word in words if not (word.speaker_unsure and speech.coverage(word.span))]


def _middle(span: Span) -> Span:
    return Span(span.middle, span.middle + 0.001)


def _erased(observations: Observations, keys: Collection[str], speech: Spans) -> Observations:
    """Observations without the voices and tracks in `keys`, nor any of `speech` that went to another voice."""
    names = {observations.names[key] for key in keys if key in observations.names}
    keys = {*keys, *(key for key, name in observations.names.items() if name in names)}
    own = Spans(span for voice, spans in voice_spans(observations).items() if voice in keys for span in spans)
    # Two extractions differ a little at every edge.
    astray = (speech - own.padded(0.15)).padded(0.15) & speech
    media = observations.media
    # Their own files are often named after them, and a report would play them.
    parts = tuple(part for part in media.parts if part.person not in names)
    names |= {Path(part.path).name for part in media.parts if part not in parts and not part.channel}

    def stays(owner: str, span: Span) -> bool:
        suspect = speech if owner in ("", NOBODY) else astray
        return owner not in keys and not suspect.coverage(_middle(span))

    def rows_left(table: pd.DataFrame) -> pd.DataFrame:
        if "track" in table:
            theirs = table["track"].isin(keys).to_numpy()
        elif "voice" in table:
            theirs = table["voice"].isin(keys).to_numpy() | astray.mask(table["time"])
        else:
            theirs = speech.mask(table["time"])
        return table[~theirs].reset_index(drop=True)

    return replace(
        observations.with_tables({name: rows_left(table) for name, table in observations.tables.items()}),
        media=replace(media, parts=parts, path=parts[0].path if parts else media.path),
        speech=tuple(
            replace(stretch, start=piece.start, end=piece.end)
            for stretch in observations.speech
            if stretch.voice not in keys
            for piece in astray.gaps(stretch.span)
        ),
        words=tuple(word for word in _not_theirs(observations.words, speech) if stays(word.voice, word.span)),
        events=tuple(
            event
            for event in observations.events
            if event.track not in keys and ((event.track and not event.voice) or stays(event.voice, event.span))
        ),
        voice_holes={key: holes for key, holes in observations.voice_holes.items() if key not in keys},
        names={key: name for key, name in observations.names.items() if key not in keys},
        notes=tuple(
            note
            for note in observations.notes
            if not any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", note) for name in names)
        ),
    )
