"""Frames of a room in which the people sit side by side."""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

from lab.scenes import face, figure
from lab.scenes.canvas import Canvas, curve, ellipse, rectangle, stroke
from lab.scenes.cast import Appearance
from lab.scenes.motion import Expression, Pose, poses
from lab.scenes.staging import Staged

Image = NDArray[np.uint8]

# Centimetres from the eyes: one person's share of the picture, and the part of it in which the head moves.
SEAT = (-20.0, -17.5, 20.0, 27.5)
HEAD = (-12.0, -16.0, 12.0, 15.0)
NECK_Y = 9.0
WARP_GRID = (60, 78)


def frames(staged: Staged) -> Iterator[Image]:
    """RGB frames, each of shape (height, width, 3)."""
    scene = staged.scene
    times = np.arange(round(staged.duration * scene.frame_rate)) / scene.frame_rate
    seats = [Seat(person.appearance, index, scene.height) for index, person in enumerate(scene.people)]
    for moment in zip(*(poses(staged, index, times) for index in range(len(seats))), strict=True):
        yield np.hstack([seat.draw(pose) for seat, pose in zip(seats, moment, strict=True)])


class Seat:
    """One person's share of the picture. The face is painted from the front and then turned by its depth."""

    def __init__(self, look: Appearance, index: int, height: int) -> None:
        self._look = look
        self._scale = height / (SEAT[3] - SEAT[1])
        room = Canvas.blank(*SEAT, self._scale)
        _paint_room(room, index)
        figure.paint_body(room, look)
        self._room = _bytes(room)[:, : room.pixels.shape[1] // 2 * 2, :3].copy()

        self._head = Canvas.blank(*HEAD, self._scale)
        face.paint_skin(self._head, look)
        figure.paint_hair(self._head, look)
        self._x, self._y = (cv2.resize(axis, WARP_GRID) for axis in self._head.grid())
        self._front = lru_cache(maxsize=64)(self._paint_front)

    def draw(self, pose: Pose) -> Image:
        head = cv2.remap(self._front(pose.expression), *self._warp(pose), cv2.INTER_LINEAR)
        picture = self._room.copy()
        left, top = self._pixel(HEAD[0], HEAD[1])
        behind = picture[top : top + head.shape[0], left : left + head.shape[1]]
        clear = cv2.cvtColor(255 - head[..., 3], cv2.COLOR_GRAY2RGB)
        behind[:] = cv2.add(cv2.multiply(behind, clear, scale=1 / 255), cv2.cvtColor(head, cv2.COLOR_RGBA2RGB))
        if pose.cover:
            drop = 44 * (1 - pose.cover)
            cv2.rectangle(picture, self._pixel(-13, drop - 15), self._pixel(13, drop + 18), (88, 104, 124), cv2.FILLED)
            cv2.rectangle(picture, self._pixel(-6, drop - 9), self._pixel(6, drop - 5), (232, 232, 226), cv2.FILLED)
        return picture

    def _paint_front(self, expression: Expression) -> Image:
        canvas = self._head.copy()
        face.paint_expression(canvas, self._look, expression)
        return _bytes(canvas)

    def _warp(self, pose: Pose) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """For each pixel of the turned head, the column and row of the front view that it shows."""
        yaw, pitch, roll = np.radians([pose.yaw, pose.pitch, pose.roll]).astype(np.float32)
        # The head turns on the neck, so it also shifts a little the way it turns.
        across, down = self._x - 1.5 * np.sin(yaw), self._y - NECK_Y - 2.5 * np.sin(pitch)
        seen_x = across * np.cos(roll) + down * np.sin(roll)
        seen_y = down * np.cos(roll) - across * np.sin(roll) + NECK_Y
        x, y = seen_x, seen_y
        for _ in range(5):
            z = face.depth(x, y)
            x = (x + 2 * (seen_x - z * np.sin(yaw)) / np.cos(yaw / 2)) / 3
            y = (y + 2 * (seen_y - z * np.sin(pitch)) / np.cos(pitch)) / 3
        size = self._head.pixels.shape[1::-1]
        return cv2.resize((x - HEAD[0]) * self._scale, size), cv2.resize((y - HEAD[1]) * self._scale, size)

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        return round((x - SEAT[0]) * self._scale), round((y - SEAT[1]) * self._scale)


def _paint_room(canvas: Canvas, index: int) -> None:
    """A wall, with a window or a plant by turns, out of focus."""
    fall = np.linspace(0, 1, canvas.pixels.shape[0])[:, None, None]
    canvas.pixels[:] = (1 - fall) * (236, 231, 220, 255) + fall * (206, 200, 190, 255)
    if index % 2 == 0:
        canvas.fill(rectangle(-24, -22, -11.5, 9), (250, 249, 245), blur=0.25)
        for top, bottom in ((-22, -6.5), (-5.6, 8)):
            canvas.fill(rectangle(-24, top, -12.5, bottom), (196, 220, 234), blur=0.25)
        return
    for x, y in ((12.5, -4), (14.5, -8), (17, -9), (19, -5.5), (19.5, -1), (12.4, 0.5)):
        leaf = curve((16, 4), ((16 + x) / 2 - (x - 16) / 6, (4 + y) / 2), (x, y))
        canvas.fill(stroke(leaf, 0.85), (116 + 2 * y, 156 + 2 * y, 112 + 2 * y), blur=0.2)
    canvas.fill(np.array([(13.6, 3), (18.4, 3), (17.7, 8), (14.3, 8)]), (198, 140, 108), blur=0.2)
    canvas.fill(rectangle(11, 8, 24, 8.9), (168, 142, 116), blur=0.2)
    canvas.fill(ellipse(17, 9.8, 6, 0.4), (150, 144, 136), blur=0.5, opacity=0.4)


def _bytes(canvas: Canvas) -> Image:
    return cv2.convertScaleAbs(canvas.pixels)
