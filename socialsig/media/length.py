"""The length that a file claims for itself, against which a cut-off copy is noticed."""

import re
from pathlib import Path

import av
from av.container import InputContainer

from socialsig.timeline.clock import clock_seconds

_HEAD_BYTES = 2**16
# Recorders that stream a WAV, or never finish it, leave a size of about 2 or 4 GB as a placeholder.
_UNKNOWN_SIZE = 2**31 - 2**17


def declared_duration(container: InputContainer) -> float | None:
    """Seconds, by the file's header. None where FFmpeg only guesses them from the bit rate."""
    name, path = container.format.name, Path(container.name)
    if container.duration is None or name in ("aac", "amr") or (name == "mp3" and not _counts_its_frames(path)):
        return None
    seconds = container.duration / av.time_base
    # For these two, FFmpeg scales the length down to what is left of the file.
    if name == "wav":
        return max(seconds, _wav_seconds(path))
    if name == "avi":
        return max([seconds, *(float(video.frames * (video.time_base or 0)) for video in container.streams.video)])
    if "matroska" in name:
        # Matroska gives the time of its end, which may be that of a subtitle.
        ends = [_tagged_end(stream.metadata) for stream in (*container.streams.video, *container.streams.audio)]
        end = min(seconds, max(ends)) if container.streams.subtitles and all(ends) else seconds
        return end - max(0.0, (container.start_time or 0) / av.time_base)
    return seconds


def _counts_its_frames(mp3: Path) -> bool:
    with mp3.open("rb") as file:
        tag = file.read(10)
        file.seek(10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) if tag[:3] == b"ID3" else 0)
        return re.search(b"Xing|Info|VBRI", file.read(2048)) is not None


def _wav_seconds(path: Path) -> float:
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    position, bytes_a_second = 12, 0
    while head.startswith(b"RIFF") and position + 8 <= len(head):
        kind, size = head[position : position + 4], int.from_bytes(head[position + 4 : position + 8], "little")
        if kind == b"fmt ":
            bytes_a_second = int.from_bytes(head[position + 16 : position + 20], "little")
        elif kind == b"data":
            is_cut = path.stat().st_size < position + 8 + size < _UNKNOWN_SIZE
            return size / bytes_a_second if is_cut and bytes_a_second else 0.0
        position += 8 + size + size % 2
    return 0.0


def _tagged_end(tags: dict[str, str]) -> float:
    written = next((value for key, value in tags.items() if key.startswith("DURATION")), "")
    return clock_seconds(written) if re.fullmatch(r"\d+:\d+:\d+(?:\.\d+)?", written) else 0.0
