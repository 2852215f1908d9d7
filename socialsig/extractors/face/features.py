"""What a frontal mesh says about the face itself. Lengths are in eye spans."""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.gaze import eye_opening
from socialsig.extractors.head import Landmarks

# Mirror pairs on the lips, nose, cheeks and lids, then points on the midline.
_LEFT = [61, 78, 40, 37, 81, 91, 84, 178, 98, 205, 159, 145]
_RIGHT = [291, 308, 270, 267, 311, 321, 314, 402, 327, 425, 386, 374]
_MIDLINE = [0, 13, 14, 17, 152]
_NOSE_BASE, _CHIN = 2, 152
_EYE_CORNERS, _BROWS = [33, 133, 362, 263], [105, 66, 107, 52, 65, 55, 334, 296, 336, 282, 295, 285]
_OUTER_UPPER, _INNER_UPPER = [37, 0, 267], [82, 13, 312]
_OUTER_LOWER, _INNER_LOWER = [84, 17, 314], [87, 14, 317]


def geometry(shape: Landmarks) -> dict[str, float]:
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
