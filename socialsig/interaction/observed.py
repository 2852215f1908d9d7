"""Puts observations and corrections on the timeline under people's names, with what was not observed."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from socialsig.interaction.delivery import with_semitones
from socialsig.interaction.faces.series import measured
from socialsig.timeline import Cue, Observations, Spans, Timeline, Word
from socialsig.timeline.signal import OWNERS

# Streams of one file rarely begin and end on the same millisecond.
_SHORTEST_HOLE = 0.1


def with_observations(timeline: Timeline) -> Timeline:
    """`timeline`, which so far has only people, with their words, signals, speech and events."""
    observations, edits = timeline.observations, timeline.edits
    owner = {key: person.name for person in timeline.people for key in (*person.voices, *person.tracks)}
    name = {person.id: person.name for person in timeline.people} | {"": ""}
    if edits.words is None:
        words = [
            Word(
                start=round(word.start, 3),
                end=round(word.end, 3),
                person=owner.get(word.voice, ""),
                text=word.text,
                confidence=round(word.confidence, 3),
                estimated=word.estimated,
                speaker_confidence=word.speaker_confidence,
                language=word.language or observations.language or "",
            )
            for word in observations.words
        ]
    else:
        words = [
            replace(word, person=name[word.person], language=word.language or _language_at(observations, word))
            for word in edits.words
            if word.person in name
        ]
    corrections = [
        replace(cue, person=name[cue.person], target=name.get(cue.target, ""))
        for cue in edits.added_cues
        if cue.person in name
    ]
    timeline = replace(timeline, words=tuple(sorted(words, key=lambda word: (word.start, word.end))))
    tables = {name: _by_person(table, owner) for name, table in observations.tables.items()}
    timeline = timeline.with_tables(tables | {"voice": with_semitones(tables["voice"])})
    return timeline.with_derived([*_speech_and_events(timeline, owner), *_unobserved(timeline), *corrections])


def _language_at(observations: Observations, typed: Word) -> str:
    """A word that the user typed is in the language of the talk that it corrects."""
    begun = bisect_right(observations.words, typed.span.middle, key=lambda word: word.start)
    near = observations.words[max(0, begun - 1) : begun + 1]
    nearest = min(near, key=lambda word: word.span.distance(typed.span), default=typed)
    return nearest.language or observations.language or ""


def _by_person(table: pd.DataFrame, owner: dict[str, str]) -> pd.DataFrame:
    if key := next((name for name in OWNERS if name in table), None):
        owned = table[table[key].isin(owner)]
        owned = owned.assign(**{key: owned[key].map(owner).astype("str")}).rename(columns={key: "person"})
    else:
        owned = table.assign(person="")
    owned = owned.drop_duplicates(["time", "person"]).sort_values(["time", "person"], ignore_index=True)
    return owned[["time", "person", *owned.columns.drop(["time", "person"])]]


def _speech_and_events(timeline: Timeline, owner: dict[str, str]) -> Iterator[Cue]:
    for speech in timeline.observations.speech:
        if speech.voice in owner:
            yield Cue(
                kind="speech",
                start=speech.start,
                end=speech.end,
                person=owner[speech.voice],
                confidence=speech.confidence,
                source=speech.source,
            )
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
