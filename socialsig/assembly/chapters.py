"""Reads the files that one camera wrote in a row as one stream of frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import av

from socialsig.media import Frame, Recording, opening
from socialsig.media.parts import Part

_MOST_OVERLAP_SECONDS = 10.0
"""Some cameras repeat the end of a file, and offsets are rounded. Files that overlap more are two cameras'."""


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
    formats = {part: _format(part.file) if recording.has_video else None for part, recording in recordings.items()}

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


def _format(path: Path) -> tuple[object, ...] | None:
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
