"""Measures one face at one moment, from its mesh."""

import json
import math
import threading
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialsig.errors import UsageError
from socialsig.extractors import gaze, head
from socialsig.extractors.face import mesh
from socialsig.extractors.face.crops import Image, other_scales, whole
from socialsig.extractors.face.mesh import Networks
from socialsig.extractors.gaze import eye_opening
from socialsig.extractors.head import Landmarks

# Mirror pairs on the lips, nose, cheeks and lids, then points on the midline.
_LEFT = [61, 78, 40, 37, 81, 91, 84, 178, 98, 205, 159, 145]
_RIGHT = [291, 308, 270, 267, 311, 321, 314, 402, 327, 425, 386, 374]
_MIDLINE = [0, 13, 14, 17, 152]
_NOSE_BASE = 2
_CHIN = 152
_EYE_CORNERS = [33, 133, 362, 263]
_BROWS = [105, 66, 107, 52, 65, 55, 334, 296, 336, 282, 295, 285]
_OUTER_UPPER = [37, 0, 267]
_INNER_UPPER = [82, 13, 312]
_OUTER_LOWER = [84, 17, 314]
_INNER_LOWER = [87, 14, 317]

# Beyond these angles, too much of the face is hidden to measure an expression.
_FURTHEST_YAW_DEGREES = 65
_FURTHEST_PITCH_DEGREES = 50
_one_at_a_time = threading.Lock()

_networks = cache(Networks)


def _geometry(shape: Landmarks) -> dict[str, float]:
    """The lengths of a frontal mesh, in eye spans."""
    x, y = shape[:, 0], shape[:, 1]
    upper, lower = y[_INNER_UPPER].mean(), y[_INNER_LOWER].mean()
    lengths = {
        "brow_height": y[_EYE_CORNERS].mean() - y[_BROWS].mean(),
        "brow_gap": x[[336, 285]].mean() - x[[107, 55]].mean(),
        "eye_opening": eye_opening(shape),
        "mouth_opening": max(0.0, lower - upper),
        "mouth_width": x[291] - x[61],
        "jaw_length": y[_CHIN] - y[_NOSE_BASE],
        "lip_thickness": upper - y[_OUTER_UPPER].mean() + y[_OUTER_LOWER].mean() - lower,
        "lip_corner_height": upper - y[[61, 291]].mean(),
    }
    return {name: float(length) for name, length in lengths.items()}


def smile(shape: Landmarks) -> float:
    """The probability that a person would call this a smile."""
    weights, bias = _smile_model()
    return float(0.5 + 0.5 * np.tanh((smile_features(shape) @ weights + bias) / 2))


def smile_features(shape: Landmarks) -> NDArray[np.float64]:
    """Widths, and heights from the base of the nose. A face and its mirror image give the same."""
    x, y = shape[:, 0], shape[:, 1] - shape[_NOSE_BASE, 1]
    return np.concatenate([x[_RIGHT] - x[_LEFT], (y[_LEFT] + y[_RIGHT]) / 2, y[_MIDLINE]])


@cache
def _smile_model() -> tuple[NDArray[np.float64], float]:
    stored = json.loads(files(__package__).joinpath("smile.json").read_text(encoding="utf-8"))
    return np.array(stored["weights"]), stored["bias"]


class Box(NamedTuple):
    """Pixels; x and y are the top-left corner."""

    x: float
    y: float
    width: float
    height: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Face:
    """Angles are in degrees, and lengths in eye spans on the face turned to the camera. NaN is unobserved."""

    box: Box
    landmarks: head.Landmarks = field(repr=False)
    """Shape (478, 3), in pixels."""
    yaw: float
    """Positive when turned to the right of the picture."""
    pitch: float
    """Positive when tilted up."""
    roll: float
    """Positive when leaning clockwise."""
    gaze_yaw: float
    gaze_pitch: float
    smile: float
    """From 0 to 1; a smile from 0.5."""
    brow_height: float
    brow_gap: float
    eye_opening: float
    mouth_opening: float
    mouth_width: float
    jaw_length: float
    lip_thickness: float
    lip_corner_height: float


def measure(image: ArrayLike) -> list[Face]:
    """The faces in an RGB picture of shape (height, width, 3) and type uint8, the largest first.

    >>> [found.landmarks.shape for found in measure(picture)]
    [(478, 3), (478, 3)]
    """
    pixels = rgb(image)
    with _one_at_a_time:
        networks = _networks()
        detected = mesh.detect(networks, pixels, [whole(pixels), *other_scales(pixels)])
        fits = mesh.new_faces(networks, pixels, detected)
    return [describe(found.landmarks) for found in sorted(fits, key=lambda found: -found.region.side)]


def rgb(image: ArrayLike) -> Image:
    pixels = np.asarray(image)
    if pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.dtype != np.uint8 or not pixels.size:
        raise UsageError(
            f"A picture must be RGB, of shape (height, width, 3) and type uint8, not {pixels.shape} and {pixels.dtype}."
        )
    return np.ascontiguousarray(pixels)


def describe(landmarks: head.Landmarks) -> Face:
    aligned = head.align(landmarks)
    pose, looking = aligned.pose, gaze.from_alignment(aligned)
    (left, top), (right, bottom) = landmarks[:, :2].min(axis=0).tolist(), landmarks[:, :2].max(axis=0).tolist()
    values = {"smile": smile(aligned.shape), **_geometry(aligned.shape)}
    if abs(pose.yaw) > _FURTHEST_YAW_DEGREES or abs(pose.pitch) > _FURTHEST_PITCH_DEGREES:
        values = dict.fromkeys(values, math.nan)
    return Face(
        box=Box(left, top, right - left, bottom - top),
        landmarks=landmarks,
        gaze_yaw=looking.yaw,
        gaze_pitch=looking.pitch,
        **pose._asdict(),
        **values,
    )
