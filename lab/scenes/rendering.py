"""Write a scene as a media file, with its truth beside it."""

import heapq
import json
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np

from lab.scenes.script import Hole, Scene
from lab.scenes.staging import Staged, stage
from lab.scenes.voices import RATE
from socialsig.models import threads
from socialsig.timeline import Span, Spans

AUDIO_CODECS = {".mp4": "aac", ".mkv": "pcm_s16le", ".flac": "flac", ".wav": "pcm_s16le"}
LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "quad"}
BLOCK = 1024


def truth_path(media: Path) -> Path:
    return media.with_suffix(".truth.json")


def render(scene: Scene, path: str | Path) -> dict[str, Any]:
    """Write `scene` to `path` (.mp4, .mkv, .flac or .wav) and its truth to `truth_path(path)`. Returns the truth."""
    path = Path(path).absolute()
    _check_container(scene, path)
    staged = stage(scene)
    path.parent.mkdir(parents=True, exist_ok=True)
    # The truth is written last, so that a file with truth beside it is whole.
    truth_path(path).unlink(missing_ok=True)
    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    with av.open(str(path), "w", options=options) as container:
        container.metadata["comment"] = "Synthetic scene: drawn faces and text-to-speech voices"
        sources = []
        if scene.video:
            sources.append(_video_packets(staged, container))
        if scene.audio:
            sources.append(_audio_packets(staged, container, AUDIO_CODECS[path.suffix]))
        for packet in heapq.merge(*sources, key=lambda packet: (packet.dts or 0) * packet.time_base):
            container.mux(packet)
    truth = staged.truth()
    truth_path(path).write_text(json.dumps(truth, indent=1) + "\n", encoding="utf-8")
    return truth


def _check_container(scene: Scene, path: Path) -> None:
    if path.suffix not in AUDIO_CODECS:
        raise ValueError(f"Cannot write {path.name}. Use one of {', '.join(AUDIO_CODECS)}.")
    if scene.video and path.suffix not in (".mp4", ".mkv"):
        raise ValueError(f"{path.name} cannot hold pictures. Use .mp4 or .mkv, or set video=False.")
    if any(isinstance(step, Hole) for step in scene.steps) and path.suffix != ".mkv":
        raise ValueError(f"{path.name} cannot hold a hole in the audio. Use .mkv.")
    if scene.audio == "channels" and len(scene.people) not in LAYOUTS:
        raise ValueError(f"A channel for each person takes at most {max(LAYOUTS)} people. Use audio='mono'.")


def _video_packets(staged: Staged, container: Any) -> Iterator[Any]:
    from lab.scenes.picture import frames  # Scenes without pictures need no OpenCV.

    stream = container.add_stream("libx264", staged.scene.frame_rate, {"crf": "20", "preset": "veryfast"})
    stream.codec_context.thread_count = threads()
    for index, picture in enumerate(frames(staged)):
        if index == 0:
            stream.height, stream.width = picture.shape[:2]
        frame = av.VideoFrame.from_ndarray(picture, format="rgb24")
        frame.pts, frame.time_base = index, Fraction(1, staged.scene.frame_rate)
        yield from stream.encode(frame)
    yield from stream.encode()


def _audio_packets(staged: Staged, container: Any, codec: str) -> Iterator[Any]:
    sound = staged.sound()
    layout = LAYOUTS[len(sound)]
    stream = container.add_stream(codec, RATE, layout=layout)
    if codec == "aac":
        stream.bit_rate = 64_000 * len(sound)
    for span in Spans(staged.holes).gaps(Span(0, staged.duration)):
        first, last = round(span.start * RATE), round(span.end * RATE)
        for start in range(first, last, BLOCK):
            block = np.round(sound[:, start : min(start + BLOCK, last)].T * 32767).astype(np.int16)
            frame = av.AudioFrame.from_ndarray(block.reshape(1, -1), format="s16", layout=layout)
            frame.sample_rate, frame.pts, frame.time_base = RATE, start, Fraction(1, RATE)
            yield from stream.encode(frame)
    yield from stream.encode()
