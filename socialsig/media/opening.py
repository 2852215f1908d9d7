"""Opens a media file or says why that cannot be done, and reads the length that the file claims."""

import hashlib
import os
import re
from functools import lru_cache
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from socialsig.errors import MediaError
from socialsig.timeline.span import clock_seconds

MAX_SIDE = 8192
MAX_HOURS = 24
MAX_CHANNELS = 32

_VIDEO_SUFFIXES = "3g2 3gp asf avi dv f4v flv m2t m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv qt tod ts vob webm wmv"
_SOUND_SUFFIXES = "3ga aac ac3 aif aifc aiff amr au bwf caf flac m4a mka mp2 mp3 oga ogg opus sph w64 wav weba wma wv"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO_SUFFIXES} {_SOUND_SUFFIXES}".split())
"""What is taken from a folder. A file that is named itself can have any extension."""

_TEXT_FORMATS = {"tty", "bin", "xbin", "adf", "idf", "concat", "hls"}
_MP4_BOXES = (b"ftyp", b"mdat", b"wide")
_HEAD_BYTES = 2**16
# Recorders that stream a WAV, or never finish it, leave a size of about 2 or 4 GB as a placeholder.
_PLACEHOLDER_BYTES = 2**31 - 2**17


def open_container(path: Path) -> InputContainer:
    """The file, opened and within the limits, with sound or moving pictures in it."""
    head = _first_bytes(path)
    try:
        # FFmpeg reads a relative name with a colon as a protocol, and a playlist can point at the network.
        container = av.open(str(path.absolute()), options={"protocol_whitelist": "file"}, metadata_errors="replace")
    except av.FFmpegError as error:
        if head[4:8] in _MP4_BOXES:
            raise MediaError(
                f"{path} is an unfinished recording (its index, the moov atom, is missing or damaged): "
                "the recorder or the copy probably stopped early. Export or copy it again."
            ) from error
        raise MediaError(f"{path} is not a media file, or its header is damaged. Check that it plays.") from error
    try:
        _check(path, container)
    except MediaError:
        container.close()
        raise
    return container


def declared_duration(container: InputContainer) -> float | None:
    """The seconds that the header claims, which show up a cut-off copy. None where FFmpeg guesses by the bit rate."""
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
        if tag[:3] == b"ID3":  # The tag's size is in its last four bytes, at seven bits each.
            file.seek(sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1])) + 10)
        else:
            file.seek(0)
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
            is_cut = path.stat().st_size < position + 8 + size < _PLACEHOLDER_BYTES
            return size / bytes_a_second if is_cut and bytes_a_second else 0.0
        position += 8 + size + size % 2
    return 0.0


def _tagged_end(tags: dict[str, str]) -> float:
    written = next((value for key, value in tags.items() if key.startswith("DURATION")), "")
    return clock_seconds(written) if re.fullmatch(r"\d+:\d+:\d+(?:\.\d+)?", written) else 0.0


def video_stream(container: InputContainer) -> av.VideoStream | None:
    """The first stream of moving pictures. Cover art is not one."""
    moving = (stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic)
    return next(moving, None)


def check_time(path: Path, seconds: float) -> None:
    if seconds > MAX_HOURS * 3600:
        raise MediaError(f"{path} runs for {seconds / 3600:.1f} hours or more; the limit is {MAX_HOURS}. Split it.")


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise MediaError(f"{path} is {width}x{height} pixels; the limit is {MAX_SIDE} a side. Scale it down.")


def fingerprint(path: Path) -> str:
    """A hash of the whole file, so that a copy is recognised and one bleeped word is noticed."""
    status = path.stat()
    return _hashed(path.absolute(), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=256)
def _hashed(path: Path, _state: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _first_bytes(path: Path) -> bytes:
    if re.search("[\ud800-\udfff]", str(path.absolute())):
        shown = os.fsencode(path.absolute()).decode(errors="backslashreplace")
        raise MediaError(f"{shown} has a name that is not UTF-8, which a result cannot store. Rename it.")
    if not path.exists():
        raise MediaError(f"{path} does not exist. Check the name.")
    if not path.is_file():
        raise MediaError(f"{path} is not a file. Give a recording.")
    try:
        with path.open("rb") as file:
            head = file.read(16)
    except OSError as error:
        raise MediaError(f"{path} cannot be read: {error.strerror}.") from error
    if not head:
        raise MediaError(f"{path} is empty (0 bytes). Copy it again from its source.")
    return head


def _check(path: Path, container: InputContainer) -> None:
    name, video = container.format.name, video_stream(container)
    if name in _TEXT_FORMATS or not (video or container.streams.audio):
        raise MediaError(f"{path} is not a media file: it holds neither sound nor video.")
    if name == "image2" or name.endswith("_pipe"):
        raise MediaError(f"{path} is a still picture, not a recording. For photos, use face.measure in Python.")
    check_time(path, declared_duration(container) or 0)
    if video and video.codec_context:
        check_size(path, video.codec_context.width, video.codec_context.height)
    for stream in container.streams.audio:
        if stream.codec_context and stream.channels > MAX_CHANNELS:
            raise MediaError(f"{path} has {stream.channels} channels; the limit is {MAX_CHANNELS}. Mix it down.")
