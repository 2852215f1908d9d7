"""Puts observations and corrections on the timeline under people's names, with what was not observed."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from socialsig.interaction.corrections.cues import added_cues, with_found
from socialsig.interaction.corrections.talk import Talk
from socialsig.interaction.delivery import with_semitones
from socialsig.interaction.faces.series import measured
from socialsig.timeline import Cue, Spans, Timeline
from socialsig.timeline.signal import OWNERS

# Streams of one file rarely begin and end on the same millisecond.
_SHORTEST_HOLE = 0.1


def with_observations(timeline: Timeline) -> Timeline:
    """`timeline`, which so far has only people, with their words, signals, speech and events."""
    owner = {key: person.name for person in timeline.people for key in (*person.voices, *person.tracks)}
    names = {person.id: person.name for person in timeline.people} | {"": ""}
    talk = Talk.of(timeline)
    timeline = replace(timeline, words=tuple(talk.words(names)))
    corrected = [*talk.speech(names), *added_cues(timeline)]
    # Someone whom a correction brought in leaves again when nothing is theirs any more.
    active = {word.person for word in timeline.words} | {name for cue in corrected for name in (cue.person, cue.target)}
    people = (person for person in timeline.people if person.voices or person.tracks or person.name in active)
    tables = {name: _by_person(table, owner) for name, table in timeline.observations.tables.items()}
    timeline = replace(timeline, people=tuple(people)).with_tables(tables | {"voice": with_semitones(tables["voice"])})
    return with_found(timeline.with_derived(corrected), [*_events(timeline, owner), *_unobserved(timeline)])


def _by_person(table: pd.DataFrame, owner: dict[str, str]) -> pd.DataFrame:
    if key := next((name for name in OWNERS if name in table), None):
        owned = table[table[key].isin(owner)]
        owned = owned.assign(**{key: owned[key].map(owner).astype("str")}).rename(columns={key: "person"})
    else:
        owned = table.assign(person="")
    owned = owned.drop_duplicates(["time", "person"]).sort_values(["time", "person"], ignore_index=True)
    return owned[["time", "person", *owned.columns.drop(["time", "person"])]]


def _events(timeline: Timeline, owner: dict[str, str]) -> Iterator[Cue]:
    for event in timeline.observations.events:
        key = event.voice or event.track
        if not key or key in owner:
            yield Cue(
                kind=event.kind,
                start=event.start,
                end=event.end,
                person=owner.get(key, ""),
                confidence=event.confidence,
                source="measured",
                text=event.text,
                value=event.value,
            )


def _unobserved(timeline: Timeline) -> Iterator[Cue]:
    observations, media = timeline.observations, timeline.media
    streams = (
        ("unobserved_audio", observations.audio, "sound", media.has_audio and "speech" not in observations.streams),
        ("unobserved_video", observations.video, "picture", media.has_video and "faces" not in observations.streams),
    )
    for kind, observed, what, skipped in streams:
        holes = Spans(observed).gaps(timeline.span)
        for hole in holes.lasting(_SHORTEST_HOLE) if observed else holes:
            text = f"The {what} was not analyzed." if skipped else f"There is no {what} for {hole.duration:.1f} s."
            yield measured(kind, "", hole, text)
    # What a forgotten person said must not read as silence.
    for erased in Spans(span for gone in timeline.edits.forgotten for span in gone.speech):
        yield measured("unobserved_audio", "", erased, f"{erased.duration:.1f} s of sound are left out.")
    for person in timeline.people:
        holes = Spans(span for voice in person.voices for span in observations.voice_holes.get(voice, ()))
        for hole in holes.lasting(_SHORTEST_HOLE):
            text = f"{person.name}'s microphone has no sound for {hole.duration:.1f} s."
            yield measured("unobserved_audio", person.name, hole, text)
