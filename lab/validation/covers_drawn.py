"""Synthetic covers: a mask, a hand, a cup or dark glasses, drawn over a photographed face."""

import cv2
import numpy as np

from socialsig.extractors.face.crops import Image
from socialsig.extractors.head import Landmarks

COVERS = {"mask": "mouth", "hand": "mouth", "cup": "mouth", "dark glasses": "eyes"}
_CLOTHS = [(160, 200, 230), (240, 240, 240), (25, 25, 28), (70, 140, 110), (190, 60, 60), (225, 190, 165)]
_MASK = [234, 116, 195, 345, 454, 361, 397, 379, 400, 152, 176, 150, 172, 132]
_SKIN = [10, 151, 108, 337, 50, 280]


def covered(picture: Image, landmarks: Landmarks, cover: str, variant: int = 0) -> Image:
    """A copy of `picture` with one of `COVERS`, whose colour or tilt `variant` picks."""
    drawn, points = picture.copy(), landmarks[:, :2]
    across = points[263] - points[33]
    down, mouth = np.array([-across[1], across[0]]), points[[13, 14]].mean(axis=0)
    span, cloth = float(np.hypot(*across)), np.array(_CLOTHS[variant % len(_CLOTHS)], float)

    def stroke(start: np.ndarray, end: np.ndarray, colour: np.ndarray, width: float) -> None:
        ends = (tuple(point.round().astype(int).tolist()) for point in (start, end))
        cv2.line(drawn, *ends, colour.tolist(), max(1, round(width * span)), cv2.LINE_AA)

    def shape(corners: np.ndarray, colour: np.ndarray) -> None:
        cv2.fillPoly(drawn, [corners.round().astype(np.int32)], colour.tolist(), cv2.LINE_AA)

    if cover == "mask":
        shape(points[_MASK], cloth)
        for fold in (-0.2, 0.0, 0.2) if variant % 2 else ():
            stroke(mouth - 0.45 * across + fold * down, mouth + 0.45 * across + fold * down, 0.85 * cloth, 0.015)
    elif cover == "hand":
        skin = np.median([picture[round(y), round(x)] for x, y in points[_SKIN].clip(0, len(picture) - 1)], axis=0)
        along = (-1) ** variant * across + 0.2 * (variant % 3) * down
        for row, reach in ((0.42, 0.3), (0.21, 0.5), (0.0, 0.6), (-0.21, 0.5)):
            for shade, width in ((0.65, 0.24), (0.88, 0.2), (1.0, 0.13)):
                stroke(mouth + row * down - reach * along, mouth + row * down + along, shade * skin, width)
        stroke(mouth + 0.1 * down + 0.95 * along, mouth + down + 1.6 * along, 0.95 * skin, 0.9)
    elif cover == "cup":
        outline = np.array([(-0.45, -0.22), (0.45, -0.22), (0.33, 0.9), (-0.33, 0.9)])
        shape(mouth + outline @ [across, down], cloth)
        left, right = mouth + outline[:2] @ [across, down]
        stroke(left, right, 0.8 * cloth, 0.06)
    else:
        dark, turn = np.array([(12, 12, 14), (45, 30, 20), (20, 35, 30)][variant % 3]), np.linspace(0, 2 * np.pi, 40)
        for eye in ([33, 133], [362, 263]):
            shape(points[eye].mean(axis=0) + np.c_[0.3 * np.cos(turn), 0.21 * np.sin(turn)] @ [across, down], dark)
        stroke(points[33] - 0.25 * across, points[263] + 0.25 * across, dark, 0.04)
    return drawn


def worsened(crop: Image, variant: int) -> Image:
    """One crop in three as a small face in a video gives it, and one in seven dark."""
    if variant % 3 == 2:
        side = 36 + 5 * (variant % 4)
        crop = np.asarray(cv2.resize(cv2.resize(crop, (side, side), interpolation=cv2.INTER_AREA), crop.shape[:2]))
    return (0.35 * crop).astype(np.uint8) if variant % 7 == 3 else crop
