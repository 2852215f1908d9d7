"""Groups voices and face tracks into people, and says who else is present."""

from collections import defaultdict
from weakref import WeakKeyDictionary

from socialsig.interaction import faces
from socialsig.settings import FaceRules, Settings
from socialsig.timeline import NOBODY, Edits, Observations, Person, Span, Timeline

# Someone neither seen nor heard for this long on either side of a moment may not be there.
_PRESENCE = 300.0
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
        own_voices, own_tracks = tuple(k for k in keys if k in voices), tuple(k for k in keys if k in tracks)
        measured = [link.confidence for link in links if link.voice in own_voices and link.track in own_tracks]
        people.append(
            Person(
                id=person_id,
                name=edits.names.get(person_id, given),
                voices=own_voices,
                tracks=own_tracks,
                link_confidence=round(float(max(measured, default=1.0)), 3) if own_voices and own_tracks else None,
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
    speaker, around = timeline.person(name), span.padded(_PRESENCE)
    return [
        person.name
        for person in timeline.people
        if distinct(speaker, person)
        and any(own.touches(around) for own in (timeline.spans("speech", person.name), timeline.in_view(person.name)))
    ]


def addressee(timeline: Timeline, name: str, span: Span) -> str | None:
    """The only other person there or, in a group, the one whom `name` looks toward for most of `span`."""
    others = listeners(timeline, name, span)
    if len(others) == 1:
        return others[0]
    looks = timeline.cues("gaze_toward", name, span)
    looked_at = (o for o in others if 2 * sum(c.span.shared(span) for c in looks if c.target == o) > span.duration)
    return next(looked_at, None)
