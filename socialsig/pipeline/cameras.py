"""Joins the pictures of several files on one clock: one camera's chapters, and cameras side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import av
import pandas as pd

from socialsig.extractors.processor import combine
from socialsig.media import Frame, Recording, opening
from socialsig.media.chunks import Part
from socialsig.timeline import Findings, Spans

_MOST_OVERLAP_SECONDS = 10.0
"""Some cameras repeat the end of a file, and offsets are rounded. Files that overlap more are two cameras'."""

_MIN_OWNER_SIZE_RATIO = 0.5
"""A face this much smaller than the owner's is someone else's, though it is alone in view for a while."""


@dataclass(frozen=True)
class Chapter:
    recording: Recording
    start: float
    """Seconds from the start of the camera's first file."""

    def frames(self, after: float, rate: float | None, on_time: Callable[[float], object]) -> Iterator[Frame]:
        # Earlier frames are decoded too, though not measured: only that picks the same ones as an unbroken run.
        decoded = self.recording.decode(
            rate, on_time=lambda at: on_time(self.start + at), wanted=lambda at: self.start + at > after
        )
        return (Frame(self.start + frame.time, frame.image) for frame in decoded)


def frames_after(
    time: float, chapters: Sequence[Chapter], rate: float | None, on_time: Callable[[float], object]
) -> Iterator[Frame]:
    """The frames later than `time`, on the first chapter's clock. Where two chapters overlap, the earlier is used."""
    for chapter in chapters:
        for frame in chapter.frames(time, rate, on_time):
            time = frame.time
            yield frame


def by_camera(recordings: Mapping[Part, Recording]) -> list[list[Part]]:
    """Groups the files that follow each other with one owner and one picture format. Any other file stands alone.

    The groups are in the order of `recordings`, and the files of each in the order of time.
    """
    formats = {
        part: _picture_format(part.file) if recording.has_video else None for part, recording in recordings.items()
    }

    def follows(before: Part, part: Part) -> bool:
        length = recordings[before].declared_duration or 0.0
        is_later = part.offset > before.offset + max(length / 2, length - _MOST_OVERLAP_SECONDS)
        return (
            is_later and part.person == before.person and formats[part] is not None and formats[part] == formats[before]
        )

    cameras: list[list[Part]] = []
    for part in sorted(recordings, key=lambda part: part.offset):
        if earlier := next((files for files in cameras if follows(files[-1], part)), None):
            earlier.append(part)
        else:
            cameras.append([part])
    listed = list(recordings)
    return sorted(cameras, key=lambda files: min(map(listed.index, files)))


def _picture_format(path: Path) -> tuple[object, ...] | None:
    """All that decides the size of a file's picture as displayed. None where its first frame cannot be decoded."""
    with opening.open_container(path) as container:
        stream = opening.video_stream(container)
        try:
            frame = next(container.decode(stream), None) if stream else None
        except av.FFmpegError:
            return None
        return (
            (frame.width, frame.height, frame.rotation, stream.sample_aspect_ratio or 1) if stream and frame else None
        )


@dataclass(frozen=True)
class Camera:
    parts: tuple[Part, ...]
    """The camera's files, in the order of time."""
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
    """The left edge, in pixels, of each picture that was used."""


def see_all(cameras: Sequence[Camera], people: Sequence[str]) -> Seen:
    """The findings of all cameras on one clock, with the pictures side by side as in a video call.

    Where one person has two cameras running, or two are shared, the first in `cameras` is used.
    """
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
            is_owners = faces["track"].isin(_owners_tracks(faces))
            if not is_owners.all():
                notes.append(f"{part.file.name} shows other faces too. The largest was taken to be {person}'s.")
            faces = faces[is_owners]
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
    filled = {name: pd.concat(pieces) for name, pieces in tables.items() if pieces}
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
    return list(tracks.index[(tracks["largest"] >= 0.5) & (tracks["height"] >= _MIN_OWNER_SIZE_RATIO * usual)])
