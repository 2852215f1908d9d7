"""Which faces take part, and when each person's face could not be seen."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from socialsig.interaction.faces.active_speaker import link, lips_talking
from socialsig.interaction.faces.series import (
    by_track,
    column,
    covered,
    covered_eyes,
    head_yaw,
    measured,
    quantile,
    spread,
    step,
    where,
)
from socialsig.interaction.faces.stills import doubles, is_photo, living_faces, stills_of, without_stills
from socialsig.settings import FaceRules
from socialsig.timeline import Cue, Observations, Signal, Timeline

_PASSING_SHARE = 0.1
_PASSING_SECONDS = 10.0
_LEAST_TURNED_SECONDS = 3.0
_SMALLER_SIZE_RATIO = 0.7  # A face that is seldom seen is in the background under this relative size.
_SELDOM_SHARE = 0.5  # Of the time of the face that is seen longest.
_STILL_SECONDS = 4.0
_LIVELY_DEGREES_PER_SECOND = 0.5
_STILL_SPREADS = {"yaw": 3.0, "pitch": 3.0, "eye_opening": 0.02, "mouth_opening": 0.02, "smile": 0.2}
"""The most that the mesh of a photograph wavers before a fixed camera."""
_FLAT_DEFORMATION = 0.06  # However the camera moves, a photograph stays under this in `_FLAT_SHARE` of its views.
_FLAT_SHARE = 0.8
_FEWEST_VIEWS = 4
_BLINK_EYE_SPANS = 0.04
"""Eye spans by which the lids of even the stillest listener move."""
_GLIMPSE_SECONDS = 0.75  # A head that is lost for this long still counts as there.
_AVERTED_DEGREES = 40.0
_HIDDEN = {
    "gone": "{name}'s face is out of view for {seconds:.1f} s.",
    "frozen": "{name}'s picture is frozen or a photo for {seconds:.1f} s.",
    "covered": "{name}'s mouth is covered for {seconds:.1f} s.",
    "turned": "{name} is in view, with the face turned from the camera, for {seconds:.1f} s.",
    "unreadable": "{name} is in view, but their face cannot be read, for {seconds:.1f} s.",
}


def participants(observations: Observations, rules: FaceRules) -> list[str]:
    """Tracks in order of appearance: those that speak, and the silent ones that are not in the background."""
    candidates, background = _living(living_faces(observations), rules)
    if background:
        background -= {found.track for found in link(observations, candidates, rules)}
    return [track for track in candidates if track not in background]


def talking(table: pd.DataFrame) -> dict[str, Signal]:
    """For each face in the foreground, whether its lips rest (-1) or talk (1) at each sample.

    Voices are told apart with it during extraction, so it does not follow the user's thresholds.
    """
    table = without_stills(table)
    rules, faces = FaceRules(), by_track(table)
    tracks, background = _living(table, rules) if faces else ([], set())
    return {track: lips_talking(faces[track], rules) for track in tracks if track not in background}


def _living(table: pd.DataFrame, rules: FaceRules) -> tuple[list[str], set[str]]:
    """The tracks that are not fleeting, posters or doubles, and those of them that are in the background.

    `table` is `without_stills`.
    """
    faces = by_track(table)
    seconds = {track: _seconds(face) for track, face in faces.items()}
    least = min(rules.least_presence, max(seconds.values(), default=0.0) / 2)
    faces = {track: face for track, face in faces.items() if seconds[track] >= least}
    table = table[table["track"].isin(faces)]
    photos = {track for track, face in faces.items() if is_photo(face)}
    still = photos | {track for track, face in faces.items() if _is_still(face)}
    # A clip made of photographs alone is about them; among living faces a photograph is a poster.
    lively = [
        track for track, face in faces.items() if track not in still and _drift(face) >= _LIVELY_DEGREES_PER_SECOND
    ]
    beside_lively = table["time"].isin(table["time"][table["track"].isin(lively)]).groupby(table["track"]).mean()
    posters = {track for track in still if beside_lively[track] > 0.5}
    posters |= {track for track in still if lively and (track in photos or _is_flat(faces[track]))}
    repeated = doubles({track: face for track, face in faces.items() if track not in posters})

    table = table[~table["track"].isin(posters) & (table["frozen"] == 0)]
    size = (table["height"] / table.groupby("time")["height"].transform("max")).groupby(table["track"]).median()
    longest = max(seconds.values(), default=0.0)
    background = {
        track
        for track in size.index
        if size[track] < (_SMALLER_SIZE_RATIO if seconds[track] < _SELDOM_SHARE * longest else rules.bystander_size)
        or seconds[track] < min(_PASSING_SHARE * longest, _PASSING_SECONDS)
    }
    background -= {kept for double, kept in repeated.items() if double not in background}
    return [track for track in faces if track not in posters and track not in repeated], background


def _seconds(face: Signal) -> float:
    """The seconds that a face is in view, without a brief turned stretch such as a passer-by's."""
    turned = np.isfinite(column(face, "turned_yaw")).sum() * step(face)
    return float(len(face) * step(face) - (turned if turned < _LEAST_TURNED_SECONDS else 0))


def _is_still(face: Signal) -> bool:
    steady = all(spread(column(face, name)) < most for name, most in _STILL_SPREADS.items())
    seconds = (column(face, "frozen") == 0).sum() * step(face)
    return seconds >= _STILL_SECONDS and (steady or _is_flat(face))


def _is_flat(face: Signal) -> bool:
    views = column(face, "deformation")
    blinks = spread(column(face, "eye_opening")) >= _BLINK_EYE_SPANS
    enough = np.isfinite(views).sum() >= _FEWEST_VIEWS
    return bool(enough and quantile(views, _FLAT_SHARE) < _FLAT_DEFORMATION and not blinks)


def _drift(face: Signal) -> float:
    """Degrees by which the head usually turns in a second."""
    lag = max(1, round(1 / step(face)))
    yaw, pitch = (values[lag:] - values[:-lag] for values in (column(face, "yaw"), column(face, "pitch")))
    return quantile(np.hypot(yaw, pitch))


def visibility(timeline: Timeline) -> Iterator[Cue]:
    """Where there is a picture, but this person's face is not in it, cannot be read or has frozen."""
    picture, shortest = timeline.seen(), timeline.settings.faces.lost_face
    for person in timeline.people:
        name, face = person.name, timeline.face_signal(person.name)
        readable, frozen = np.isfinite(column(face, "smile")), stills_of(timeline, name)
        holes = picture - where(face, readable)
        present = where(face, np.ones(len(face), bool)).bridged(_GLIMPSE_SECONDS)
        averted = np.fmax(np.abs(head_yaw(face)), np.abs(column(face, "pitch"))) >= _AVERTED_DEGREES
        states = {"frozen": frozen, "covered": covered(face, "mouth")}
        states |= {"turned": where(face, averted), "unreadable": present}
        for hole in holes.lasting(shortest) if readable.any() else holes:
            gone = present.gaps(hole).lasting(min(shortest, hole.duration))
            there = gone.gaps(hole).lasting(min(shortest, hole.duration))
            gone = there.gaps(hole)
            for span in (*gone, *gone.gaps(hole)):
                state = next((state for state, spans in states.items() if spans.coverage(span) > 0.5), "gone")
                text = _HIDDEN[state].format(name=name, seconds=span.duration)
                text = text if len(face) else f"No face is known to be {name}'s."
                yield measured("unobserved_video", name, span, text, label=state)
    yield from covered_eyes(timeline)
