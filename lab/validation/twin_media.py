"""Twin recordings: real calls and portraits, put together so that two recordings differ in one cue alone.

What is true of a twin follows from how it is built here. Nothing that socialsig detects is consulted.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import pandas as pd
import soundfile
from PIL import Image
from scipy.ndimage import binary_dilation

from lab.validation.absences_cuts import RATE, Samples, decoded, room_noise

KINDS = ("reply", "delay", "voice", "smile")

PLAIN_GAP_SECONDS = 0.6
LATE_GAP_SECONDS = 4.0
MIN_UNANSWERED_SECONDS = 4.0
LEVEL_DBFS = -34.0
RAISED_DB = 12.0

_CHANNELS = ("caller", "agent")
_EDGE_SECONDS = 1.0
_FRAME_SECONDS = 0.01
_MARGIN_SECONDS = 0.15
"""The quiet that is kept on each side of speech. A pause within a line shrinks to twice this."""
_SPEECH_RANGE_DB = 30.0
_DIGITAL_SILENCE = 2**-15

_SIDES = ("person on the left", "person on the right")
_FRAME_RATE = 10
_PORTRAIT_PIXELS = 360
_VIDEO_SECONDS = 14
_SMILE_START_SECONDS = 5.0
_SMILE_SECONDS = 3.0
_SMILE_LAG_SECONDS = 0.6


@dataclass(frozen=True)
class Twins:
    """The names of two recordings. In the marked one, `responder` does the marked thing in response to `prompter`."""

    kind: str
    plain: str
    marked: str
    prompter: str
    responder: str


@dataclass(frozen=True)
class Call:
    """An excerpt in which every question is answered. Numbers are rows of the call's transcript, from 0."""

    name: str
    lines: tuple[int, ...]
    reply: int
    """The answer that line noise replaces."""
    delay: int
    """The answer that comes late."""
    voice: int
    """The line that is louder."""

    def twins(self, data: Path) -> Iterator[Twins]:
        speakers = self._transcript(data)["speaker"]
        for kind, line in (("reply", self.reply), ("delay", self.delay), ("voice", self.voice)):
            responder = speakers[line]
            prompter = _CHANNELS[1 - _CHANNELS.index(responder)]
            yield Twins(kind, f"{self.name}-plain", f"{self.name}-{kind}", f"the {prompter}", f"the {responder}")

    def write(self, data: Path, name: str, folder: Path) -> Path:
        path = folder / "call.flac"
        soundfile.write(path, self.sound(data, name.rpartition("-")[2]), RATE)
        return path

    def sound(self, data: Path, variant: str) -> Samples:
        """One channel: the lines at one level and one distance, over the call's own line noise."""
        channels = decoded(data / "service_calls" / f"{self.name}.flac")
        rows = self._transcript(data).loc[list(self.lines)]
        parts = [_silence(_EDGE_SECONDS)]
        for line, start, end, speaker in rows[["start", "end", "speaker"]].itertuples():
            span = slice(round((start - _MARGIN_SECONDS) * RATE), round((end + _MARGIN_SECONDS) * RATE))
            speech, gap = _level_and_tight(channels[span, _CHANNELS.index(speaker)]), PLAIN_GAP_SECONDS
            if variant == "reply" and line == self.reply:
                speech = _silence(max(len(speech) / RATE, MIN_UNANSWERED_SECONDS))
            elif variant == "delay" and line == self.delay:
                gap = LATE_GAP_SECONDS
            elif variant == "voice" and line == self.voice:
                speech = speech * 10 ** (RAISED_DB / 20)
            parts += [_silence(gap - 2 * _MARGIN_SECONDS), speech]
        talk = np.concatenate([*parts, _silence(_EDGE_SECONDS)])
        connected = channels[np.abs(channels).max(axis=1) > _DIGITAL_SILENCE]
        mixed = talk + room_noise(connected, len(talk)).mean(axis=1)
        if np.abs(mixed).max() >= 1:
            raise ValueError(f"The {variant} twin of {self.name} clips. Lower LEVEL_DBFS.")
        return mixed

    def _transcript(self, data: Path) -> pd.DataFrame:
        return pd.read_csv(data / "service_calls" / f"{self.name}.transcript.csv")


@dataclass(frozen=True)
class Portraits:
    """Two people side by side, without sound. One smiles, and the other smiles back or stays neutral and in view."""

    left: str
    right: str
    first: int
    """Who smiles first: 0 for the left, 1 for the right."""

    def twins(self, data: Path) -> Iterator[Twins]:
        name, prompter, responder = f"{self.left}-{self.right}", _SIDES[self.first], _SIDES[1 - self.first]
        yield Twins("smile", f"{name}-plain", f"{name}-smile", f"the {prompter}", f"the {responder}")

    def write(self, data: Path, name: str, folder: Path) -> Path:
        path = folder / "video.mp4"
        starts = {self.first: _SMILE_START_SECONDS}
        if name.endswith("-plain"):
            starts[1 - self.first] = _SMILE_START_SECONDS + _SMILE_LAG_SECONDS
        faces = [
            {look: _portrait(data / "portraits" / f"{person}_{look}.jpg") for look in ("neutral", "smiling")}
            for person in (self.left, self.right)
        ]
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate=_FRAME_RATE, width=2 * _PORTRAIT_PIXELS)
            stream.height = _PORTRAIT_PIXELS
            for time in np.arange(_VIDEO_SECONDS * _FRAME_RATE) / _FRAME_RATE:
                smiling = [side in starts and 0 <= time - starts[side] < _SMILE_SECONDS for side in (0, 1)]
                picture = np.hstack([faces[side]["smiling" if smiling[side] else "neutral"] for side in (0, 1)])
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            container.mux(stream.encode())
        return path


# Nobody is in both sets, as a caller, an agent or a portrait. The portraits are among those whose smile shows the
# teeth (model-labelled), since many of the others are too faint for a viewer to call a smile.
SETS: dict[str, tuple[Call | Portraits, ...]] = {
    "open": (
        Call("4c0ad06f41f04921", (0, 1, 2, 3, 4, 5, 6, 7), reply=3, delay=7, voice=3),
        Call("262998bbb58c4aa4", (0, 1, 2, 3, 4, 5, 6), reply=4, delay=6, voice=5),
        Portraits("009", "022", first=0),
        Portraits("099", "013", first=1),
    ),
    "sealed": (
        Call("22c518725f8c44ad", (0, 1, 2, 3, 4, 5, 6, 7, 8, 10), reply=5, delay=3, voice=5),
        Call("23b593b0a64c4c4d", (0, 1, 2, 3, 4, 5), reply=3, delay=5, voice=4),
        Call("3c2099b952d749d3", (0, 1, 2, 3, 4, 5, 6, 7), reply=5, delay=3, voice=5),
        Call("7566f84c17404dba", (1, 2, 3, 4, 5), reply=5, delay=4, voice=5),
        Call("4f0acc4b464b4c36", (0, 1, 2, 3, 4, 6, 7), reply=4, delay=7, voice=6),
        Portraits("030", "063", first=0),
        Portraits("103", "025", first=1),
        Portraits("120", "096", first=0),
        Portraits("037", "032", first=1),
        Portraits("126", "020", first=0),
    ),
}


def _level_and_tight(line: Samples) -> Samples:
    """The line without its silences, with its speech at `LEVEL_DBFS`."""
    size = round(_FRAME_SECONDS * RATE)
    frames = line[: len(line) // size * size].reshape(-1, size)
    power = (frames**2).mean(axis=1)
    speech = power > np.percentile(power, 95) * 10 ** (-_SPEECH_RANGE_DB / 10)
    kept = binary_dilation(speech, iterations=round(_MARGIN_SECONDS / _FRAME_SECONDS))
    gain = 10 ** (LEVEL_DBFS / 20) / np.sqrt(power[speech].mean())
    return np.asarray(frames[kept].ravel() * gain, np.float32)


def _silence(seconds: float) -> Samples:
    return np.zeros(round(seconds * RATE), np.float32)


def _portrait(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB").resize((_PORTRAIT_PIXELS, _PORTRAIT_PIXELS)))
