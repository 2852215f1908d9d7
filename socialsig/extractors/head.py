"""Head pose from a face mesh. Angles are in degrees from the line of sight to the camera."""

import json
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialsig.errors import UsageError

__all__ = ["pose"]

Landmarks = NDArray[np.float64]
"""MediaPipe's 478 points, shape (478, 3), in pixels: x to the right, y down, z away from the camera."""

OUTER_EYE_CORNERS = [33, 263]


class Pose(NamedTuple):
    """Degrees from facing the camera."""

    yaw: float
    """Positive when turned to the right of the picture."""
    pitch: float
    """Positive when tilted up."""
    roll: float
    """Positive when leaning clockwise in the picture."""


class Alignment(NamedTuple):
    """A mesh taken apart into what the head does and what the face does."""

    rotation: NDArray[np.float64]
    """From the head's axes to the picture's, shape (3, 3)."""
    scale: float
    """Pixels in one eye span: the distance between the outer eye corners of an average face of this size."""
    shape: Landmarks
    """The mesh facing the camera, in eye spans from the midpoint of the eyes."""

    @property
    def pose(self) -> Pose:
        yaw, pitch = angles(-self.rotation[:, 2])
        return Pose(yaw, pitch, float(np.degrees(np.arctan2(self.rotation[1, 0], self.rotation[1, 1]))))


def pose(landmarks: ArrayLike) -> Pose:
    """The pose of a (478, 3) mesh in pixels, such as `face.measure(image)[0].landmarks`."""
    return align(landmarks).pose


def frontal(landmarks: ArrayLike) -> Landmarks:
    """A (478, 3) mesh turned to face the camera, in eye spans from the midpoint of the eyes."""
    return align(landmarks).shape


def align(landmarks: ArrayLike) -> Alignment:
    points = np.asarray(landmarks, dtype=float)
    if points.shape != (478, 3) or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        raise UsageError(f"A face mesh is 478 distinct, finite points of shape (478, 3); this has {points.shape}.")
    return _fit_template(points, *_template())


def _fit_template(points: Landmarks, rigid: NDArray[np.intp], template: Landmarks) -> Alignment:
    """The rotation and scale that best lay `template` on the `rigid` points (Kabsch's method)."""
    centre = points[rigid].mean(axis=0)
    observed, expected = points[rigid] - centre, template - template.mean(axis=0)
    left, _, right = np.linalg.svd(observed.T @ expected)
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    scale = float(np.linalg.norm(observed) / np.linalg.norm(expected))
    return Alignment(rotation, scale, (points - centre) @ rotation / scale + template.mean(axis=0))


def angles(direction: NDArray[np.float64]) -> tuple[float, float]:
    """Yaw and pitch of a direction in the picture's axes."""
    x, y, z = direction
    return float(np.degrees(np.arctan2(x, -z))), float(np.degrees(np.arctan2(-y, np.hypot(x, z))))


@cache
def _template() -> tuple[NDArray[np.intp], Landmarks]:
    """The points that expressions hardly move, and where they lie on an average face."""
    stored = json.loads(files(__package__).joinpath("head_template.json").read_text(encoding="utf-8"))
    return np.array(stored["landmarks"]), np.array(stored["points"])
