"""What each face does in each frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from lab.scenes.script import Hide, Look, Nod, Shake, Smile
from lab.scenes.staging import Staged
from lab.scenes.voices import RATE, Samples
from socialsig.timeline import Span

Curve = NDArray[np.float64]

TURN_TO_PARTNER = 11.0
# Head yaw and pitch in degrees, then the irises sideways and down. Sideways is positive toward the partner.
LOOKS = {"down": (-8.0, 15.0, -0.5, 0.9), "aside": (-28.0, 2.0, -1.2, 0.1), "up": (-10.0, -13.0, -0.7, -0.8)}


@dataclass(frozen=True)
class Expression:
    smile: float = 0.0
    mouth_open: float = 0.0
    blink: float = 0.0
    brows: float = 0.0
    iris_x: float = 0.0
    """-1 to 1, toward the right of the picture."""
    iris_y: float = 0.0
    """-1 to 1, downward."""


@dataclass(frozen=True)
class Pose:
    """Degrees: yaw toward the right of the picture, pitch downward, roll clockwise."""

    expression: Expression
    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    cover: float = 0.0
    """How far the folder is raised, 0 to 1."""


def poses(staged: Staged, seat: int, times: Curve) -> list[Pose]:
    """The pose at each of `times` of the person in `seat`, counted from the left."""
    scene = staged.scene
    name = scene.people[seat].name
    random = np.random.default_rng([scene.seed, seat])
    inward = float(np.sign((len(scene.people) - 1) / 2 - seat))
    side = inward or 1.0

    yaw = inward * TURN_TO_PARTNER + _sway(times, 1.2, random)
    pitch, roll = _sway(times, 0.7, random), _sway(times, 1.4, random)
    iris_x = np.full_like(times, 0.4 * inward)
    smile, brows, iris_y, cover = np.zeros((4, len(times)))
    for act, span in staged.acts:
        if act.person != name:
            continue
        if isinstance(act, Smile):
            smile = np.maximum(smile, _held(times, span, 0.3))
        elif isinstance(act, Nod):
            pitch += 11 * np.sin(np.pi * _beats(times, span)) ** 2
        elif isinstance(act, Shake):
            yaw += 11 * np.sin(2 * np.pi * _beats(times, span))
        elif isinstance(act, Hide):
            cover = np.maximum(cover, _held(times, span.padded(0.08), 0.16))
        elif isinstance(act, Look):
            turn, tilt, sideways, down = LOOKS[act.direction]
            head, eyes = _held(times, span, 0.4), _held(times, span, 0.15)
            yaw += side * turn * head
            pitch += tilt * head
            iris_x += side * sideways * eyes
            iris_y += down * eyes
    for line, span in staged.lines:
        if line.person == name and line.text.endswith("?"):
            brows = np.maximum(brows, _held(times, Span(span.middle, span.end + 0.5), 0.3))

    mouth = _mouth(staged.tracks[seat], times)
    # Steps of 0.05 are finer than a pixel, and let a face that holds still be drawn once.
    expressions = np.round(np.stack([smile, mouth, _blinks(times, random), brows, iris_x, iris_y], axis=1) * 20) / 20
    heads = np.stack([yaw, pitch, roll, cover], axis=1)
    return [Pose(Expression(*face), *head) for face, head in zip(expressions.tolist(), heads.tolist(), strict=True)]


def _held(times: Curve, span: Span, ramp: float) -> Curve:
    """1 inside `span` and 0 outside, easing through one half at its edges."""
    inside = np.clip(np.minimum(times - span.start, span.end - times) / ramp + 0.5, 0, 1)
    return inside**2 * (3 - 2 * inside)


def _beats(times: Curve, span: Span) -> Curve:
    """Counts up through `span` to a whole number, at about two a second."""
    return np.clip((times - span.start) / span.duration, 0, 1) * max(1, round(2 * span.duration))


def _sway(times: Curve, degrees: float, random: np.random.Generator) -> Curve:
    hertz, phase = random.uniform(0.06, 0.25, (3, 1)), random.uniform(0, 2 * np.pi, (3, 1))
    return degrees / 2 * np.sin(2 * np.pi * hertz * times + phase).sum(axis=0)


def _blinks(times: Curve, random: np.random.Generator) -> Curve:
    moments = np.cumsum(random.uniform(2.5, 5.5, int(times[-1] / 2.5) + 1)) - 1
    return np.clip(1.3 - np.abs(times[:, None] - moments).min(axis=1) / 0.08, 0, 1)


def _mouth(speech: Samples, times: Curve) -> Curve:
    """The jaw follows the amplitude of the 60 ms around each frame."""
    energy = np.append(0, np.cumsum(speech.astype(float) ** 2))
    before, after = (np.clip(np.round((times + shift) * RATE).astype(int), 0, len(speech)) for shift in (-0.03, 0.03))
    amplitude = np.sqrt((energy[after] - energy[before]) / (0.06 * RATE))
    return np.tanh(amplitude / 0.13)
