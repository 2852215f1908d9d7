"""Mouths and eyes behind a mask, a hand, a cup or dark glasses. The mesh draws them all the same."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from socialsig.extractors.face.crops import Image, Region
from socialsig.extractors.face.measurement import Face
from socialsig.extractors.face.siglip import Vectors
from socialsig.extractors.head import Landmarks
from socialsig.timeline.observations import COVERED

_HIDDEN = {
    "mouth_covered": ("smile", "mouth_opening", "mouth_width", "jaw_length", "lip_thickness", "lip_corner_height"),
    "eyes_covered": ("gaze_yaw", "gaze_pitch", "eye_opening", "brow_height", "brow_gap"),
}
"""The measures that each cover leaves unobserved."""

_BLUR_LOG_ODDS = 1.5
_BLURRED_PIXELS = (48, 72)
"""The face heights up to which a sample loses all of `_BLUR_LOG_ODDS`, and from which it loses none."""
_CROP_PIXELS = 64
_MOUTH = [61, 291, 0, 17, 40, 270, 91, 321, 164, 18, 57, 287, 165, 391, 182, 406]
_EYES = [33, 133, 362, 263, 159, 386, 230, 450, 223, 443, 117, 346, 226, 446, 245, 465]
_SKIN = [9, 151, 108, 337, 6, 197, 50, 280]


@dataclass
class Sample:
    """The covers that the model saw on one face. `end` moves on while the face stays as it was."""

    run: int
    start: float
    end: float
    mouth_covered: float
    eyes_covered: float

    @property
    def covered(self) -> bool:
        return max(self.mouth_covered, self.eyes_covered) >= COVERED


def without_hidden(face: Face, sample: Sample) -> Face:
    hidden = (name for part, names in _HIDDEN.items() if getattr(sample, part) >= COVERED for name in names)
    unknown: dict[str, Any] = dict.fromkeys(hidden, math.nan)
    return replace(face, **unknown)


def marked(faces: pd.DataFrame, samples: Sequence[Sample], track_of: Callable[[int], str]) -> pd.DataFrame:
    """The table with a column for each cover, and NaN for what it hides. Between samples the likelier cover holds."""
    by_track = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample.start):
        by_track[track_of(sample.run)].append((sample.start, sample.end, sample.mouth_covered, sample.eyes_covered))
    chance = np.full((len(faces), len(_HIDDEN)), np.nan, np.float32)
    for track, rows in faces.groupby("track").indices.items():
        if track in by_track:
            known, times = np.array(by_track[str(track)]), faces["time"].to_numpy()[rows]
            last = np.maximum(np.searchsorted(known[:, 0], times) - 1, 0)
            following = np.minimum(last + (times >= known[last, 1]), len(known) - 1)
            chance[rows] = np.maximum(known[last, 2:], known[following, 2:])
    chance[faces["smile"].isna()] = np.nan
    columns = dict(zip(_HIDDEN, chance.T, strict=True))
    hidden = {name: faces[name].mask(columns[part] >= COVERED) for part, names in _HIDDEN.items() for name in names}
    return faces.assign(**hidden, **columns)


def chances(vector: Vectors) -> tuple[float, float]:
    """The probabilities that the mouth is covered and that the eyes are."""
    weights, biases = _model()
    mouth, eyes = 0.5 + 0.5 * np.tanh((weights @ vector + biases) / 2)
    return float(mouth), float(eyes)


def unconfirmed(chance: float, face_pixels: float) -> float:
    """The chance of a covered mouth that one sample alone supports. Blur on a small face can pass for a cover."""
    odds = chance * math.exp(-float(np.interp(face_pixels, _BLURRED_PIXELS, (_BLUR_LOG_ODDS, 0))))
    return odds / (odds + 1 - chance)


def colours(image: Image, landmarks: Landmarks) -> NDArray[np.float32]:
    """The colours at points of the mouth and of the eyes, against the face's brightness. Shape (2, points, 3).

    The points move with the face, so talk and turns change them little, and a cover much.
    """
    import cv2

    region = Region.around(landmarks)
    upright = Region(region.x, region.y, region.side)
    small = cv2.blur(upright.crop(image, _CROP_PIXELS, extend=True), (3, 3)).astype(np.float32)
    in_crop = ((landmarks[:, :2] - (region.x, region.y)) / region.side + 0.5) * _CROP_PIXELS
    x, y = in_crop.astype(int).clip(0, _CROP_PIXELS - 1).T
    points = small[y, x]
    return np.asarray(points[np.array([_MOUTH, _EYES])] / (points[_SKIN].mean() + 20))


@cache
def _model() -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    stored = json.loads(files(__package__).joinpath("covers.json").read_text(encoding="utf-8"))
    return np.array([stored[name]["weights"] for name in _HIDDEN]), np.array([stored[name]["bias"] for name in _HIDDEN])
