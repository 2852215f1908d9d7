"""Frames in, one row for each face in each frame out."""

from array import array
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from socialsig import models
from socialsig.extractors.face.identity import Identities
from socialsig.extractors.face.measurement import Box, Face, describe
from socialsig.extractors.face.networks import Networks
from socialsig.extractors.face.tiles import tiled
from socialsig.extractors.face.tracking import MOST_FACES, Tracker
from socialsig.extractors.graph import Tracked
from socialsig.extractors.processor import StreamProcessor
from socialsig.media.chunks import Frame
from socialsig.timeline import Findings

_MEASURES = [field.name for field in fields(Face) if field.name not in ("box", "landmarks")]
_COLUMNS = [*Box._fields, *_MEASURES, "shot", "interval", "tiled"]


@dataclass(frozen=True, eq=False)
class FacesInFrame:
    """The chunk for processors that measure more of each person. Every measured frame gives one."""

    frame: Frame
    faces: dict[str, Face]
    """By a provisional key, which holds while a face is followed. Give it as the `track` of rows and events:
    it is replaced when it is known which faces are one person's."""


class FaceProcessor(StreamProcessor):
    """Tracks are named face1, face2, ... in order of appearance. Two can later be joined under the earlier name."""

    needs = (Frame,)

    def __init__(self) -> None:
        self._networks = Networks()
        self._tracker, self._identities = Tracker(self._networks), Identities()
        self._times, self._runs, self._values = array("d"), array("i"), array("f")
        self._models = [models.used("faces", "faces")]
        self._crowded, self._time = False, np.nan
        self._last_frame: dict[int, Face] = {}

    @property
    def latest(self) -> dict[str, Face]:
        """The faces in the last frame, by track."""
        return {self._track(run): face for run, face in self._last_frame.items()}

    def process(self, chunk: Frame) -> list[FacesInFrame]:
        sightings = self._tracker.update(chunk)
        self._identities.update(chunk, self._tracker.shot, sightings, self._tracker.open_runs)
        self._crowded |= len(sightings) == MOST_FACES
        interval, self._time = chunk.time - self._time, chunk.time
        seams = tiled(chunk.image, [sighting.region for sighting in sightings])
        self._last_frame = {sighting.run: describe(sighting.landmarks) for sighting in sightings}
        for (run, face), seam in zip(self._last_frame.items(), seams, strict=True):
            self._times.append(chunk.time)
            self._runs.append(run)
            self._values.extend(
                [*face.box, *(getattr(face, name) for name in _MEASURES), self._tracker.shot, interval, seam]
            )
        return [FacesInFrame(chunk, {f"run{run}": face for run, face in self._last_frame.items()})]

    def snapshot(self) -> Findings:
        runs, run_of_row = np.unique(np.array(self._runs), return_inverse=True)
        tracks = np.array([self._identities.owner(run) for run in runs.tolist()], dtype=int)
        names = pd.array([self._track(run) for run in runs.tolist()], dtype="str")
        table = pd.DataFrame(np.array(self._values).reshape(-1, len(_COLUMNS)), columns=_COLUMNS)
        table.insert(0, "time", np.array(self._times))
        table.insert(1, "track", pd.Series(names.take(run_of_row)))
        # A wipe or a dissolve shows one person twice.
        twice = pd.DataFrame({"time": table["time"], "track": tracks[run_of_row]}).duplicated()
        table = table[~twice].reset_index(drop=True) if twice.any() else table
        if self._identities.likeness.used_model and len(self._models) == 1:
            self._models.append(models.used("appearance", "appearance"))
        crowd = f"Only {MOST_FACES} faces are followed at once, and there may have been more."
        keys = {f"run{run}": self._track(run) for run in runs.tolist()}
        return Tracked(faces=table, tracks=keys, models=tuple(self._models), notes=(crowd,) if self._crowded else ())

    def finish(self) -> Findings:
        self._identities.finish()
        return self.snapshot()

    def close(self) -> None:
        self._networks.close()

    def _track(self, run: int) -> str:
        return f"face{self._identities.owner(run) + 1}"
