"""Groups voices and face tracks into people, and finds the same ones in two extractions."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from socialsig.interaction import faces
from socialsig.settings import FaceRules, Settings
from socialsig.timeline import NOBODY, Edits, Observations, Person, Span, Spans, Timeline

# Someone neither seen nor heard for this long on either side of a moment may not be there.
_PRESENCE_SECONDS = 300.0
_PARTICIPANTS: WeakKeyDictionary[Observations, dict[FaceRules, tuple[list[str], list[faces.Link]]]] = (
    WeakKeyDictionary()
)


def find_people(observations: Observations, edits: Edits, settings: Settings) -> tuple[Person, ...]:
    """Speakers in order of first speech, then the other faces. The user's edits overrule the automatic links."""
    voices = list(dict.fromkeys(item.voice for item in sorted(observations.speech, key=lambda item: item.start)))
    voices += sorted({word.voice for word in observations.words} - {"", NOBODY, *voices})
    # Someone whose microphone was dead is still there, and must not be taken for silent.
    named_voices = {key for key in observations.names if key.startswith("voice")}
    voices += sorted({*observations.voice_holes, *named_voices} - {*voices})
    all_tracks = list(observations.faces["track"].unique())
    tracks, links = _participants(observations, settings.faces) if all_tracks else ([], [])
    chosen = {*observations.names, *edits.owners}
    tracks = [*tracks, *(track for track in all_tracks if track in chosen and track not in tracks)]

    groups: dict[str, list[str]] = defaultdict(list)
    group_of = {key: observations.names.get(key, key) for key in (*voices, *tracks)}
    for link in links:
        if link.track not in observations.names:
            group_of[link.track] = group_of[link.voice]
    for key, group in group_of.items():
        groups[group].append(key)

    new_ids = edits.unused_ids()
    members: dict[str, list[str]] = defaultdict(list)
    for keys in groups.values():
        group_id = next((edits.owners[key] for key in keys if edits.owners.get(key)), None)
        for key in keys:
            if key not in edits.owners:
                group_id = group_id or next(new_ids)
            members[edits.owners.get(key, group_id or "")].append(key)
    # A correction can bring in someone who was neither heard nor seen.
    for person_id in edits.receivers - {gone.person for gone in edits.forgotten}:
        members.setdefault(person_id, [])
    members.pop("", None)

    people = []
    for person_id, keys in sorted(members.items(), key=lambda item: (len(item[0]), item[0])):
        given = next((observations.names[key] for key in keys if key in observations.names), person_id)
        their_voices, their_tracks = tuple(k for k in keys if k in voices), tuple(k for k in keys if k in tracks)
        measured = [link.confidence for link in links if link.voice in their_voices and link.track in their_tracks]
        people.append(
            Person(
                id=person_id,
                name=edits.names.get(person_id, given),
                voices=their_voices,
                tracks=their_tracks,
                link_confidence=round(float(max(measured, default=1.0)), 3) if their_voices and their_tracks else None,
            )
        )
    return tuple(people)


def _participants(observations: Observations, rules: FaceRules) -> tuple[list[str], list[faces.Link]]:
    """The tracks that take part and their voices. No edit changes these, so they are worked out once."""
    known = _PARTICIPANTS.setdefault(observations, {})
    if rules not in known:
        tracks = faces.participants(observations, rules)
        known[rules] = tracks, faces.link(observations, tracks, rules) if tracks else []
    return known[rules]


def distinct(one: Person, other: Person) -> bool:
    """Whether two people are surely not the same: an unlinked voice and an unlinked face may be."""
    both_heard_or_seen = (one.voices and other.voices) or (one.tracks and other.tracks)
    both_named = one.name != one.id and other.name != other.id
    brought_in = not all(person.voices or person.tracks for person in (one, other))
    return one != other and bool(both_heard_or_seen or both_named or brought_in)


def listeners(timeline: Timeline, name: str, span: Span) -> list[str]:
    """The other people who were there around `span`."""
    speaker, around = timeline.person(name), span.padded(_PRESENCE_SECONDS)
    return [
        person.name
        for person in timeline.people
        if distinct(speaker, person)
        and (timeline.spans("speech", person.name).touches(around) or timeline.in_view(person.name).touches(around))
    ]


def addressee(timeline: Timeline, name: str, span: Span) -> str | None:
    """The only other person there or, in a group, the one whom `name` looks toward for most of `span`."""
    others = listeners(timeline, name, span)
    if len(others) == 1:
        return others[0]
    looks = timeline.cues("gaze_toward", name, span)
    for other in others:
        if 2 * sum(look.span.shared(span) for look in looks if look.target == other) > span.duration:
            return other
    return None


# The same voices and faces in two extractions of one recording, found by when and where they were.

Sighting = tuple[float, float, float]
"""Time, x and y of a face's centre."""

_NEAREST_FRAME_SECONDS = 0.6


def voice_spans(observations: Observations) -> dict[str, Spans]:
    """When each voice speaks."""
    spans: dict[str, list[Span]] = defaultdict(list)
    for speech in observations.speech:
        spans[speech.voice].append(speech.span)
    for word in observations.words:
        spans[word.voice].append(word.span)
    return {voice: Spans(talk) for voice, talk in spans.items() if voice}


def by_likeness(voices: Mapping[str, Spans], speech: Spans) -> list[str]:
    """The voices, from the one whose times are most like `speech` to the one whose are least."""
    likeness = {voice: (talk & speech).duration / max((talk | speech).duration, 1e-9) for voice, talk in voices.items()}
    return sorted(voices, key=lambda voice: -likeness[voice])


def shared_speech(old: Mapping[str, Spans], new: Mapping[str, Spans]) -> dict[str, dict[str, float]]:
    """For each new voice, the seconds of each old one that it accounts for.

    Talking over someone is no sign of being them, and one extraction may hear overlap where the other did not.
    """
    likest = {earlier: by_likeness(new, spans)[0] for earlier, spans in old.items() if new}
    shared: dict[str, dict[str, float]] = {voice: {} for voice in new}
    for voice, spans in new.items():
        for earlier in by_likeness(old, spans):
            unexplained = old[earlier] if likest[earlier] == voice else old[earlier] - new[likest[earlier]]
            if seconds := (spans & unexplained).duration:
                shared[voice][earlier] = seconds
                spans -= unexplained
    return shared


def sightings(faces: pd.DataFrame, track: str) -> list[Sighting]:
    """Where a track is, once in each second that it is in view."""
    rows = faces[faces["track"] == track]
    rows = rows.assign(second=rows["time"] // 1, off_middle=(rows["time"] % 1 - 0.5).abs())
    picked = rows.sort_values(["second", "off_middle"]).drop_duplicates("second")
    centres = zip(picked["time"], picked["x"] + picked["width"] / 2, picked["y"] + picked["height"] / 2, strict=True)
    return [(round(float(time), 3), float(round(x)), float(round(y))) for time, x, y in centres]


def tracks_at(faces: pd.DataFrame, places: Iterable[Sighting]) -> dict[str, list[float]]:
    """For each track, the times of the `places` at which it is the face found there."""
    faces = faces.sort_values("time", kind="stable")
    times, tracks = faces["time"].to_numpy(), faces["track"].to_numpy()
    boxes = faces[["x", "y", "width", "height"]].to_numpy(float)
    found: dict[str, list[float]] = defaultdict(list)
    for time, *centre in places:
        first, last = np.searchsorted(times, [time - _NEAREST_FRAME_SECONDS, time + _NEAREST_FRAME_SECONDS])
        corners, sizes = boxes[first:last, :2], boxes[first:last, 2:]
        off_centre = np.abs((np.array(centre) - corners) / sizes - 0.5).max(axis=1)
        inside = np.flatnonzero(off_centre <= 0.5)
        if len(inside):
            best = inside[np.lexsort((off_centre[inside], np.abs(times[first:last][inside] - time)))[0]]
            found[tracks[first + best]].append(time)
    return found


def owners_of(people: Iterable[Person]) -> dict[str, str]:
    """The person id of each voice and track."""
    return {key: person.id for person in people for key in (*person.voices, *person.tracks)}


def with_owners(observations: Observations, edits: Edits, settings: Settings, wanted: Mapping[str, str]) -> Edits:
    """Edits under which each voice and track in `wanted` has that owner. They are pinned only if they must be."""
    found = owners_of(find_people(observations, edits, settings))
    others = {owner for key, owner in found.items() if key not in wanted}
    as_wanted = all(found.get(key, "") == owner for key, owner in wanted.items())
    if as_wanted and others.isdisjoint({*wanted.values(), *edits.names, *edits.roles}):
        return edits
    return replace(edits, owners=edits.owners | dict(wanted))
