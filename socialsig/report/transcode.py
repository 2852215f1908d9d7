"""Writes a recording's files as one MP4 that any browser plays.

It is made from the frames and samples that the analysis read, so its clock, rotation and proportions are the
timeline's by construction.
"""

import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer

from socialsig.errors import ResultError
from socialsig.extractors.channels import arrange
from socialsig.media import SAMPLE_RATE, Frame, Recording
from socialsig.media.chunks import Samples, to_samples
from socialsig.results.atomic import touch
from socialsig.timeline import MediaFacts, MediaPart

_FRAMES_PER_SECOND = 24.0
_SHORTEST_STEP_SECONDS = 0.033
_LONGEST_FREEZE_SECONDS = 1.5

_LONGEST_SIDE_PIXELS = 1280
_TICK_SECONDS = Fraction(1, 1000)
_FRAME_SECONDS = 0.04


def write_copy(parts: Sequence[MediaPart], target: Path, facts: MediaFacts, on_time: Callable[[float], object]) -> None:
    """Write `target` whole or not at all. It lasts `facts.duration`, with silence where there is no sound."""
    partial = target.with_suffix(".partial")
    try:
        with ExitStack() as stack:
            recordings = {part: stack.enter_context(Recording(part.path)) for part in parts}
            cameras = {
                part: source for part, source in recordings.items() if part.left is not None and source.has_video
            }
            mixer = Mixer({part: source for part, source in recordings.items() if part.heard})
            touch(partial)
            output = av.open(str(partial.absolute()), "w", format="mp4", options={"movflags": "+faststart"})
            stack.enter_context(output)
            size = (facts.width, facts.height) if cameras and facts.width and facts.height else None
            picture, sound = size and _Picture(output, *size), _Sound(output, mixer)
            if picture:
                for frame in _side_by_side(cameras, *picture.size):
                    picture.add(frame)
                    sound.advance(frame.time)
                    on_time(frame.time)
                picture.finish(facts.duration)
            sound.advance(facts.duration, on_time)
            sound.finish()
        partial.replace(target)
    except (av.FFmpegError, OSError) as error:
        raise ResultError(
            f"{target} could not be written: {error.strerror}. Check the disk space, or use --no-media."
        ) from error
    finally:
        partial.unlink(missing_ok=True)


def _side_by_side(cameras: Mapping[MediaPart, Recording], width: int, height: int) -> Iterator[Frame]:
    """The cameras side by side, where the analysis put them. Of two in one place, the first is shown."""
    streams = [_placed(part, recording) for part, recording in cameras.items()]
    if len(streams) == 1:
        yield from (frame for _, frame in streams[0])
        return
    latest: dict[MediaPart, Frame] = {}
    shown = -np.inf
    for part, frame in heapq.merge(*streams, key=lambda placed: placed[1].time):
        latest[part] = frame
        if frame.time - shown >= _SHORTEST_STEP_SECONDS:
            shown, canvas = frame.time, np.zeros((height, width, 3), np.uint8)
            for camera in reversed(list(cameras)):
                if camera in latest and shown - latest[camera].time < _LONGEST_FREEZE_SECONDS:
                    left = camera.left or 0
                    image = latest[camera].image[:height, : width - left]
                    canvas[: image.shape[0], left : left + image.shape[1]] = image
            yield Frame(shown, canvas)


def _placed(part: MediaPart, recording: Recording) -> Iterator[tuple[MediaPart, Frame]]:
    for frame in recording.decode(_FRAMES_PER_SECOND):
        if frame.time + part.offset >= 0:
            yield part, Frame(frame.time + part.offset, frame.image)


class Mixer:
    """The channels that the analysis heard, at its gain, as one."""

    def __init__(self, microphones: Mapping[MediaPart, Recording]) -> None:
        self._tracks = []
        for part, recording in microphones.items():
            recording.spool_sound()
            if recording.sound:
                samples = recording.sound.samples()
                self._tracks.append((to_samples(part.offset), samples, arrange(samples).matrix.sum(axis=0)))

    def samples(self, first: int, end: int) -> Samples:
        """The mixed samples, of shape (1, end - first), with zeros where there is no sound."""
        mixed = np.zeros((1, end - first), np.float32)
        for shift, samples, weights in self._tracks:
            start, stop = max(first, shift), min(end, shift + samples.shape[1])
            if start < stop:
                mixed[0, start - first : stop - first] += weights @ samples[:, start - shift : stop - shift]
        return np.clip(mixed, -1, 1)


class _Picture:
    def __init__(self, output: OutputContainer, width: int, height: int) -> None:
        self.size = (width, height)
        scale = min(1.0, _LONGEST_SIDE_PIXELS / max(width, height))
        # A key frame every two seconds or so makes seeking instant.
        options = {"preset": "superfast", "crf": "25", "g": "48", "bf": "0"}
        self._output, self._stream = output, output.add_stream("libx264", rate=25, options=options)
        self._stream.width, self._stream.height = (max(2, 2 * round(side * scale / 2)) for side in self.size)
        self._stream.pix_fmt = "yuv420p"
        self._stream.time_base = self._stream.codec_context.time_base = _TICK_SECONDS
        self._latest = np.zeros((height, width, 3), np.uint8)
        self._tick = -1

    def add(self, frame: Frame) -> None:
        # Browsers disagree about a stream that starts late, so this one never does.
        if self._tick < 0 and frame.time > _FRAME_SECONDS:
            self._write(0.0)
        self._latest = frame.image
        self._write(frame.time if self._tick >= 0 else 0.0)

    def finish(self, duration: float) -> None:
        if self._tick * _TICK_SECONDS < duration - 1.5 * _FRAME_SECONDS:
            self._write(duration - _FRAME_SECONDS)
        self._encode(None)

    def _write(self, time: float) -> None:
        frame = av.VideoFrame.from_numpy_buffer(self._latest, format="rgb24")
        self._tick = max(round(time / _TICK_SECONDS), self._tick + 1)
        frame.pts, frame.time_base = self._tick, _TICK_SECONDS
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = round(_FRAME_SECONDS / (packet.time_base or _TICK_SECONDS))
            self._output.mux(packet)


class _Sound:
    def __init__(self, output: OutputContainer, mixer: Mixer) -> None:
        self._output, self._mixer, self._written = output, mixer, 0
        self._stream = output.add_stream("aac", rate=SAMPLE_RATE, layout="mono")
        self._stream.bit_rate = 64_000

    def advance(self, time: float, on_time: Callable[[float], object] = lambda seconds: None) -> None:
        while self._written < to_samples(time):
            end = min(self._written + SAMPLE_RATE, to_samples(time))
            frame = av.AudioFrame.from_ndarray(self._mixer.samples(self._written, end), format="fltp", layout="mono")
            frame.sample_rate, frame.pts, frame.time_base = SAMPLE_RATE, self._written, Fraction(1, SAMPLE_RATE)
            self._output.mux(self._stream.encode(frame))
            self._written = end
            on_time(end / SAMPLE_RATE)

    def finish(self) -> None:
        self._output.mux(self._stream.encode(None))
