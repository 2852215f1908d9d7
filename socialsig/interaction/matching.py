"""Finds the same voices and faces in two extractions of one recording, by when and where they were."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from socialsig.interaction.people import find_people
from socialsig.settings import Settings
from socialsig.timeline import Edits, Observations, Person, Span, Spans

Sighting = tuple[float, float, float]
"""Time, x and y of a face's centre."""

_NEAREST_FRAME = 0.6


def voice_spans(observations: Observations) -> dict[str, Spans]:
    """When each voice speaks."""
    spans: dict[str, list[Span]] = defaultdict(list)
    for speech in observations.speech:
        spans[speech.voice].append(speech.span)
    for word in observations.words:
        spans[word.voice].append(word.span)
    return {voice: Spans(own) for voice, own in spans.items() if voice}


def by_likeness(voices: Mapping[str, Spans], speech: Spans) -> list[str]:
    """The voices, from the one whose times are most like `speech` to the one whose are least."""
    likeness = {voice: (own & speech).duration / max((own | speech).duration, 1e-9) for voice, own in voices.items()}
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
    own = faces[faces["track"] == track]
    own = own.assign(second=own["time"] // 1, off_middle=(own["time"] % 1 - 0.5).abs())
    picked = own.sort_values(["second", "off_middle"]).drop_duplicates("second")
    centres = zip(picked["time"], picked["x"] + picked["width"] / 2, picked["y"] + picked["height"] / 2, strict=True)
    return [(round(float(time), 3), float(round(x)), float(round(y))) for time, x, y in centres]


def tracks_at(faces: pd.DataFrame, places: Iterable[Sighting]) -> dict[str, list[float]]:
    """For each track, the times of the `places` at which it is the face found there."""
    faces = faces.sort_values("time", kind="stable")
    times, tracks = faces["time"].to_numpy(), faces["track"].to_numpy()
    boxes = faces[["x", "y", "width", "height"]].to_numpy(float)
    found: dict[str, list[float]] = defaultdict(list)
    for time, *centre in places:
        first, last = np.searchsorted(times, [time - _NEAREST_FRAME, time + _NEAREST_FRAME])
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
    if all(found.get(key, "") == owner for key, owner in wanted.items()) and others.isdisjoint(
        {*wanted.values(), *edits.names}
    ):
        return edits
    return replace(edits, owners=edits.owners | dict(wanted))
