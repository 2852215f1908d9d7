"""Cuts the short clips that a coder is sent in place of the recordings.

A clip is encoded anew in memory, so it has no tags, no name and no trace of where in its recording it lies.
"""

import io
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from numpy.typing import NDArray

from socialsig.errors import MediaError
from socialsig.media import opening
from socialsig.media.picture import PictureTrack
from socialsig.timeline import Signal, Span

Image = NDArray[np.uint8]

_FRAMES_PER_SECOND = 25
_SAMPLES_PER_SECOND = 32_000
_LONGEST_SIDE_PIXELS = 1280
_SOUND_RUN_UP_SECONDS = 0.5
_BOX_REACH_SECONDS = 0.25
_BOX_MARGIN_SHARE = 0.15
_BOX_LINE_SHARE = 0.005
_BOX_COLOUR = (0, 229, 255)


def cut(file: Path, span: Span, *, duration: float, size: tuple[int, int] | None, face: Signal | None) -> bytes:
    """An MP4 of `span`, black and silent where that lies outside the recording's `duration`.

    `file` is what the review page plays, so its clock is the timeline's. `size` is that of the analyzed picture, in
    whose pixels a box is drawn around `face`.
    """
    clip = io.BytesIO()
    try:
        with av.open(clip, "w", format="mp4") as output, opening.open_container(file) as source:
            # Both streams must be declared before anything is written to either.
            sound = output.add_stream("aac", rate=_SAMPLES_PER_SECOND, layout="stereo")
            if size and (video := opening.video_stream(source)):
                _write_pictures(output, _images(source, video, span, duration, size), size, face)
            frame = av.AudioFrame.from_ndarray(_samples(source, span), format="fltp", layout="stereo")
            frame.sample_rate, frame.pts = _SAMPLES_PER_SECOND, 0
            output.mux([*sound.encode(frame), *sound.encode(None)])
    except av.FFmpegError as error:
        raise MediaError(f"No clip could be cut from {file}: {error.strerror}. Export it again.") from error
    return clip.getvalue()


def _write_pictures(
    output: OutputContainer, images: Iterator[tuple[float, Image]], size: tuple[int, int], face: Signal | None
) -> None:
    stream = output.add_stream("libx264", rate=_FRAMES_PER_SECOND, options={"preset": "ultrafast", "crf": "21"})
    stream.width, stream.height = _reduced(size)
    stream.pix_fmt = "yuv420p"
    for number, (time, image) in enumerate(images):
        boxed = _boxed(image, face, time, stream.width / size[0]) if face else image
        frame = av.VideoFrame.from_ndarray(boxed, format="rgb24")
        frame.pts, frame.time_base = number, Fraction(1, _FRAMES_PER_SECOND)
        output.mux(stream.encode(frame))
    output.mux(stream.encode(None))


def _images(
    source: InputContainer, video: av.VideoStream, span: Span, duration: float, size: tuple[int, int]
) -> Iterator[tuple[float, Image]]:
    """The upright picture that is showing at each evenly spaced time."""
    track = PictureTrack(float(video.sample_aspect_ratio or 1))
    width, height = track.size = _reduced(size)
    black = np.zeros((height, width, 3), np.uint8)
    source.seek(round(max(span.start, 0.0) * av.time_base))
    frames = (frame for frame in source.decode(video) if frame.pts is not None)
    showing, coming = None, next(frames, None)
    for time in (span.start + np.arange(round(span.duration * _FRAMES_PER_SECOND)) / _FRAMES_PER_SECOND).tolist():
        while coming and coming.time <= time + 0.5 / _FRAMES_PER_SECOND:
            showing, coming = coming, next(frames, None)
        yield time, track.image(showing) if showing and 0 <= time <= duration else black


def _samples(source: InputContainer, span: Span) -> NDArray[np.float32]:
    """The sound of `span` with shape (2, samples). Channels in opposite phase would cancel in one."""
    samples = np.zeros((2, round(span.duration * _SAMPLES_PER_SECOND)), np.float32)
    if not source.streams.audio:
        return samples
    source.seek(round(max(span.start - _SOUND_RUN_UP_SECONDS, 0.0) * av.time_base))
    resampler = av.AudioResampler(format="fltp", layout="stereo", rate=_SAMPLES_PER_SECOND)
    place = None
    for decoded in source.decode(source.streams.audio[0]):
        if place is None:
            place = round(((decoded.time or 0.0) - span.start) * _SAMPLES_PER_SECOND)
        for frame in resampler.resample(decoded):
            first, end = max(place, 0), min(place + frame.samples, samples.shape[1])
            if first < end:
                samples[:, first:end] = frame.to_ndarray()[:, first - place : end - place]
            place += frame.samples
        if place >= samples.shape[1]:
            break
    return samples


def _boxed(image: Image, face: Signal, time: float, scale: float) -> Image:
    """The image with a box a little outside the face, if the face was measured near this time."""
    row = int(abs(face.times - time).argmin())
    box = np.array([face[name][row] for name in ("x", "y", "width", "height")]) * scale
    if abs(face.times[row] - time) > max(_BOX_REACH_SECONDS, face.step) or np.isnan(box).any():
        return image
    margin, limits = _BOX_MARGIN_SHARE * box[2:], image.shape[1::-1]
    left, top = np.clip(box[:2] - margin, 0, limits).astype(int)
    right, bottom = np.clip(box[:2] + box[2:] + margin, 0, limits).astype(int)
    line = max(2, round(_BOX_LINE_SHARE * max(limits)))
    boxed = image.copy()
    inside = boxed[top:bottom, left:right]
    inside[:line] = inside[-line:] = inside[:, :line] = inside[:, -line:] = _BOX_COLOUR
    return boxed


def _reduced(size: tuple[int, int]) -> tuple[int, int]:
    """H.264 takes even sides only."""
    scale = min(1.0, _LONGEST_SIDE_PIXELS / max(size))
    width, height = (max(2, 2 * round(side * scale / 2)) for side in size)
    return width, height
