"""Puts what several files show on one clock, with the pictures side by side as in a video call."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from socialsig.extractors.graph import combine
from socialsig.media.parts import Part
from socialsig.timeline import Findings, Spans

# A face this much smaller than the owner's is someone else's, though it is alone in view for a while.
_OWNERS_SIZE = 0.5


@dataclass(frozen=True)
class Camera:
    parts: tuple[Part, ...]
    """Its files, in the order of time."""
    width: int
    picture: Spans
    """On the conversation's clock."""
    findings: Findings
    """On the first file's clock."""

    @property
    def person(self) -> str:
        return self.parts[0].person


@dataclass(frozen=True)
class Seen:
    findings: Findings
    observed: Spans = field(default_factory=Spans)
    names: dict[str, str] = field(default_factory=dict)
    lefts: dict[Part, int] = field(default_factory=dict)
    """Where each picture that was used stands."""


def see_all(cameras: Sequence[Camera], people: Sequence[str]) -> Seen:
    """Where one person has two cameras running, or two are shared, the first in `cameras` is used."""
    all_have_their_own = len(people) > 1 and set(people) <= {camera.person for camera in cameras}
    covered: dict[str, Spans] = defaultdict(Spans)
    seats: dict[str, int] = {}
    lefts: dict[Part, int] = {}
    names: dict[str, str] = {}
    tables: dict[str, list[pd.DataFrame]] = defaultdict(list)
    events, notes = [], []
    right = tracks = 0
    for camera in cameras:
        part, person = camera.parts[0], camera.person
        wanted = camera.picture - covered[person]
        if not wanted or (all_have_their_own and not person):
            notes += [
                f"The picture of {each.file.name} was not used, as other files cover it." for each in camera.parts
            ]
            continue
        covered[person] |= wanted
        if person not in seats:
            seats[person], right = right, right + max(other.width for other in cameras if other.person == person)
        lefts |= dict.fromkeys(camera.parts, seats[person])
        placed = {name: _placed(table, part, lefts[part], wanted) for name, table in camera.findings.tables.items()}
        faces = placed["faces"]
        if person and len(faces):
            own = faces["track"].isin(_owners_tracks(faces))
            if not own.all():
                notes.append(f"{part.file.name} shows other faces too. The largest was taken to be {person}'s.")
            faces = faces[own]
        renamed = {track: f"face{number}" for number, track in enumerate(faces["track"].unique(), tracks + 1)}
        tracks += len(renamed)
        names |= dict.fromkeys(renamed.values(), person) if person else {}
        for name, table in placed.items():
            if "track" in table:
                table = table.assign(track=table["track"].map(renamed).astype("str"))[table["track"].isin(renamed)]
            tables[name] += [table] if len(table) else []
        events += [
            replace(event, start=span.start, end=span.end, track=renamed.get(event.track, ""))
            for event in camera.findings.events
            for span in part.placed([event.span]) & wanted
            if not event.track or event.track in renamed
        ]
    described = combine([camera.findings.with_tables(_emptied(camera.findings)) for camera in cameras])
    filled = {name: pd.concat(own) for name, own in tables.items() if own}
    ordered = {name: table.sort_values("time", kind="stable", ignore_index=True) for name, table in filled.items()}
    findings = replace(described.with_tables(ordered), events=tuple(events), notes=(*notes, *described.notes))
    return Seen(findings, Spans(span for spans in covered.values() for span in spans), names, lefts)


def _placed(table: pd.DataFrame, part: Part, left: int, wanted: Spans) -> pd.DataFrame:
    """The rows that are `wanted`, on the common clock. Columns named `x` or `..._x` are pixels from the left."""
    moved = {str(name): table[name] + left for name in table.columns if str(name).rpartition("_")[2] == "x"}
    table = table.assign(time=(table["time"] + part.offset).round(4), **moved)
    return table[wanted.padded(0.001).mask(table["time"]) & (table["time"] >= 0)]


def _emptied(findings: Findings) -> dict[str, pd.DataFrame]:
    return {name: table[:0] for name, table in findings.tables.items()}


def _owners_tracks(faces: pd.DataFrame) -> list[str]:
    """The tracks that are mostly the largest face in view, and of about the size that the largest usually has."""
    is_largest = faces["height"] == faces.groupby("time")["height"].transform("max")
    tracks = faces.assign(largest=is_largest).groupby("track").agg({"largest": "mean", "height": "median"})
    usual = faces.loc[is_largest, "height"].median()
    return list(tracks.index[(tracks["largest"] >= 0.5) & (tracks["height"] >= _OWNERS_SIZE * usual)])
