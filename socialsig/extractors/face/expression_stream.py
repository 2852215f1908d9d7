"""The stream `expression`, and the choice of the frames that the slow image-text model is shown."""

import math
from collections import deque
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from socialsig import models
from socialsig.extractors.face import occlusion, siglip
from socialsig.extractors.face.crops import Image, Region
from socialsig.extractors.face.measurement import Face
from socialsig.extractors.face.occlusion import Reading
from socialsig.extractors.processor import StreamProcessor
from socialsig.media.chunks import Frame
from socialsig.settings.extraction import EXPRESSIONS
from socialsig.timeline import Findings
from socialsig.timeline.observations import COVERED

# Chooses when to show a face to the image-text model, which is too slow for every frame.
# A reading holds for as long as the face stays as it was. The model's work is rationed by the recording's clock, so the
# same frames are read on any machine.

_RATE, _MOST_SAVED = 0.6, 8.0
"""Readings a second for all faces together, and how many can be saved up."""
_URGENT, _ORDINARY, _SPARE = 1.0, 3.0, _MOST_SAVED - 1
"""How many must be saved to read a face that is new or may have been covered; another; one in the background."""
_BACKGROUND = 0.45
_SMALLEST, _FURTHEST_YAW, _TIGHT = 32, 50, 1.15
"""Pixels and degrees beyond which a face is not read, and the side of a crop in faces."""
_NOTE_EVERY, _STEADY, _REMEMBERED = 0.12, 0.5, 2.5
"""Seconds between notes of a face, over which they are smoothed, and for which a reading can be dated back."""
_NEW_FOR, _SHORTEST_WAIT, _STALE = 0.3, 0.5, 10.0
_UNITS = {"smile": 0.45, "brow_height": 0.03, "brow_gap": 0.025, "eye_opening": 0.035, "lip_corner_height": 0.04}
_MOUTH_UNIT, _SKIN_UNIT = 0.08, 0.16
"""With `_UNITS`, the changes that count as 1: of the mouth's opening, and of the colours of mouth or eyes."""
_TALKING, _REACTS_FOR, _AT_A_REACTION = 0.04, 1.5, 0.5
"""Eye spans by which talking lips part and close; seconds; what a moment of reaction adds to a change."""


class FaceRead(NamedTuple):
    """The chunk that carries a reading, with the vector that it was made from."""

    reading: Reading
    vector: siglip.Vectors


class _State(NamedTuple):
    time: float
    shape: NDArray[np.float64]
    colours: NDArray[np.float32]

    def changes(self, other: "_State") -> tuple[float, float]:
        """Of the mesh and of the colours. From 1 the face is no longer as it was."""
        colours = np.abs(self.colours - other.colours).mean(axis=(1, 2)).max()
        return float(np.nan_to_num(np.abs(self.shape - other.shape)).max()), float(colours / _SKIN_UNIT)


class _Wish(NamedTuple):
    strength: float
    needs: float
    run: int


@dataclass
class _Watched:
    first: float
    notes: deque[_State] = field(default_factory=deque)
    states: deque[_State] = field(default_factory=deque)
    """The notes, smoothed."""
    read: _State | None = None
    reading: Reading | None = None
    mouth_covered: float = 0.0
    """The model's own chance at the last reading. Two readings in a row confirm each other."""
    talking: bool = False

    def note(self, time: float, image: Image, face: Face) -> None:
        shape = [face.mouth_opening / _MOUTH_UNIT, *(getattr(face, name) / unit for name, unit in _UNITS.items())]
        _keep(self.notes, _State(time, np.array(shape), occlusion.colours(image, face.landmarks)), _STEADY)
        shapes, middle = np.sort([note.shape for note in self.notes], axis=0), len(self.notes) // 2
        # Talk opens and closes the mouth, and a blink the eyes. An expression holds them.
        steady = np.array([shapes[0, 0], *shapes[middle, 1:]])
        self.talking = bool((shapes[-1, 0] - shapes[0, 0]) * _MOUTH_UNIT > _TALKING)
        colours = np.sort([note.colours for note in self.notes], axis=0)[middle]
        _keep(self.states, _State(self.notes[middle].time, steady, colours), _REMEMBERED)

    def is_typical(self) -> bool:
        """Whether the last frame shows the face as it has been for a moment, and not in a blink or a vowel."""
        return max(self.notes[-1].changes(self.states[-1])) < 0.8

    def steady_since(self) -> float:
        now = self.states[-1]
        last_other = max((state.time for state in self.states if max(state.changes(now)) >= 1), default=-math.inf)
        return max(last_other, self.states[0].time)


class Reader:
    """Reads every new face, and every change in the colours of its mouth or eyes, for covers.

    With `expressions` it also reads changes of the mesh, and listeners when another stops talking.
    """

    def __init__(self, *, expressions: bool) -> None:
        self.readings: list[Reading] = []
        self._expressions = expressions
        self._watched: dict[int, _Watched] = {}
        self._saved, self._time = _MOST_SAVED, math.nan
        self._talked: dict[int, float] = {}
        siglip.prepare()

    def uncovered(self, run: int, face: Face) -> Face:
        """`face` with NaN for what was covered when it was last read."""
        reading = self._watched[run].reading if run in self._watched else None
        return occlusion.without_hidden(face, reading) if reading and reading.covered else face

    def update(self, frame: Frame, faces: Mapping[int, Face], open_runs: Collection[int]) -> list[FaceRead]:
        step, self._time = float(np.nan_to_num(frame.time - self._time)), frame.time
        self._saved = min(_MOST_SAVED, self._saved + _RATE * step)
        self._watched = {run: watched for run, watched in self._watched.items() if run in open_runs}
        self._talked = {run: time for run, time in self._talked.items() if frame.time - time < _REACTS_FOR}
        wishes = [wish for wish in self._wishes(frame, faces, min(step, _STEADY)) if self._saved >= wish.needs]
        if not wishes:
            return []
        # One a frame, so that a live picture does not stall.
        run, self._saved = max(wishes).run, self._saved - 1
        return [self._read(run, frame, faces[run])]

    def _wishes(self, frame: Frame, faces: Mapping[int, Face], step: float) -> Iterator[_Wish]:
        largest = max((face.box.height for face in faces.values()), default=0.0)
        for run, face in faces.items():
            if face.box.height < _SMALLEST or abs(face.yaw) > _FURTHEST_YAW or math.isnan(face.smile):
                continue
            watched = self._watched.setdefault(run, _Watched(frame.time))
            if watched.notes and frame.time - watched.notes[-1].time < _NOTE_EVERY:
                continue
            watched.note(frame.time, frame.image, face)
            self._talked |= {run: frame.time} if watched.talking else {}
            behind = face.box.height < _BACKGROUND * largest
            if watched.read is None or watched.reading is None:
                if frame.time - watched.first >= _NEW_FOR:
                    yield _Wish(_STALE * face.box.height, _ORDINARY if behind else _URGENT, run)
                continue
            mesh, colours = watched.states[-1].changes(watched.read)
            waited, unread = frame.time - watched.read.time, frame.time - watched.reading.end
            if max(mesh, colours) < 1 and unread < 2 * _STEADY:
                watched.reading.end = frame.time + step
            paused = any(other != run and frame.time - time > _STEADY for other, time in self._talked.items())
            mesh += _AT_A_REACTION * (paused and not watched.talking)
            wish = max(colours, waited / _STALE, self._expressions * max(mesh, min(unread, 1.0)))
            if wish >= 1 and waited >= _SHORTEST_WAIT and (watched.is_typical() or waited > _STALE):
                needs = _SPARE if behind else _URGENT if colours >= 1 else _ORDINARY
                yield _Wish(min(wish, 2) * waited * face.box.height, needs, run)

    def _read(self, run: int, frame: Frame, face: Face) -> FaceRead:
        watched, vector = self._watched[run], siglip.of_picture(tight(frame.image, face))
        start, before = watched.steady_since(), watched.reading
        if before and watched.read:
            # Where the face suits both readings, they share the time between them.
            start = max(start, min(before.end, (watched.read.time + frame.time) / 2))
            before.end = min(before.end, start)
        watched.read = watched.states[-1]._replace(time=frame.time)
        mouth, eyes = occlusion.chances(vector)
        earlier, watched.mouth_covered = watched.mouth_covered, mouth
        if before and min(earlier, mouth) >= COVERED:
            before.mouth_covered = earlier
        else:
            mouth = occlusion.unconfirmed(mouth, face.box.height)
        watched.reading = Reading(run, start, frame.time, mouth, eyes)
        self.readings.append(watched.reading)
        return FaceRead(watched.reading, vector)


def tight(image: Image, face: Face) -> Image:
    """The face upright, from forehead to chin."""
    around = Region.around(face.landmarks)
    region = Region(around.x, around.y, around.side * _TIGHT / Region.MARGIN, around.angle)
    return region.crop(image, siglip.SIDE, extend=True)


def _keep(states: deque[_State], new: _State, seconds: float) -> None:
    states.append(new)
    while new.time - states[0].time > seconds:
        states.popleft()


# The stream `expression`: a row for each reading of a face.


class ExpressionProcessor(StreamProcessor):
    """Among a user's own phrases, "neutral" is always one, or a plain face would have to be one of theirs."""

    needs = (FaceRead,)

    def __init__(self, own: tuple[str, ...] = ()) -> None:
        plain = (phrase for phrase in own if phrase.strip().casefold() != "neutral")
        self._labels = ("neutral", *plain) if own else EXPRESSIONS
        siglip.vectors(self._labels)  # A phrase that cannot be read fails before any picture is.
        self._readings: list[Reading] = []
        self._shares: list[NDArray[np.float64]] = []
        self._model = models.used("expression", "expression")

    def process(self, chunk: FaceRead) -> None:
        shares = siglip.probabilities(chunk.vector, self._labels)
        self._readings.append(chunk.reading)
        self._shares.append(np.full_like(shares, np.nan) if chunk.reading.covered else shares)

    def snapshot(self) -> Findings:
        table = pd.DataFrame(np.array(self._shares, np.float32).reshape(-1, len(self._labels)), columns=self._labels)
        starts, ends = np.array([(each.start, each.end) for each in self._readings]).reshape(-1, 2).round(3).T
        table.insert(0, "time", starts)
        table.insert(1, "track", pd.Series([f"run{each.run}" for each in self._readings], dtype="str"))
        table.insert(2, "duration", (ends - starts).round(3))
        ordered = table.sort_values("time", kind="stable", ignore_index=True)
        return Findings(signals={"expression": ordered}, models=(self._model,) if self._readings else ())
