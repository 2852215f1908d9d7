"""A face seen from the front, in centimetres from the point between the eyes, with adult proportions."""

import numpy as np
from numpy.typing import NDArray

from lab.scenes.canvas import Canvas, Points, between, curve, ellipse, shade, stroke, symmetric
from lab.scenes.cast import Appearance
from lab.scenes.motion import Expression

EYE_X = 3.2
MOUTH_Y = 6.75
LASHES = (38, 24, 22)


def depth(x: NDArray[np.float32], y: NDArray[np.float32]) -> NDArray[np.float32]:
    """How far the skin stands in front of the ears."""
    skull = 7.5 * np.exp(-((np.abs(x) / 7.2) ** 3) - (np.abs(y - 2) / 12.5) ** 5)
    nose = 2.0 * np.exp(-((x / 1.5) ** 2) - ((y - 3.5) / np.where(y < 3.5, 2.8, 1.4)) ** 2)
    sockets = 0.7 * np.exp(-(((np.abs(x) - EYE_X) / 2.2) ** 2) - (y / 1.6) ** 2)
    return (skull + nose - sockets).astype(np.float32)


def outline(look: Appearance) -> Points:
    jaw = look.jaw
    return symmetric(
        (0, -9.6), (5, -8), (7, -3.5), (7.15, 1.5), (jaw + 1.2, 5.4), (jaw - 0.3, 8.6), (2.3, 11), (0, 11.5)
    )


def paint_skin(canvas: Canvas, look: Appearance) -> None:
    """Everything that no expression changes: ears, shading and nose."""
    skin, head = look.skin, outline(look)
    for side in (-1, 1):
        canvas.fill(ellipse(side * 7.3, 1.7, 1.05, 2.2), shade(skin, 0.88))
        canvas.fill(ellipse(side * 7.5, 1.6, 0.45, 1.3), shade(skin, 0.68), blur=0.2)
    canvas.fill(head, shade(skin, 0.74))
    canvas.fill(head * (0.86, 0.93) - (0.25, 0.1), skin, blur=0.9, inside=head)
    canvas.fill(ellipse(-0.6, -4.2, 3.6, 1.5), shade(skin, 1.1), blur=1.0, opacity=0.7)
    canvas.fill(ellipse(-0.1, 9.9, 1.3, 0.6), shade(skin, 1.08), blur=0.45, opacity=0.7)
    for side in (-1, 1):
        canvas.fill(ellipse(side * 3.0, -0.45, 1.9, 1.0), shade(skin, 0.78), blur=0.5, opacity=0.75)
        canvas.fill(ellipse(side * 4.2, 3.7, 1.6, 1.2), look.lips, blur=0.8, opacity=0.22, inside=head)
        flank = curve((side * 1.3, -0.9), (side * 0.85, 1.0), (side * 1.25, 3.5))
        canvas.fill(stroke(flank, 0.32), shade(skin, 0.74), blur=0.3, opacity=0.55 + 0.2 * side)
    canvas.fill(ellipse(0.1, 4.5, 1.45, 0.45), shade(skin, 0.68), blur=0.24, opacity=0.85)
    canvas.fill(ellipse(-0.1, 1.8, 0.28, 1.9), shade(skin, 1.12), blur=0.22, opacity=0.8)
    canvas.fill(ellipse(-0.1, 3.5, 0.6, 0.45), shade(skin, 1.12), blur=0.22, opacity=0.9)
    for side in (-1, 1):
        wing = curve((side * 1.3, 3.2), (side * 1.65, 3.95), (side * 1.3, 4.5))
        canvas.fill(stroke(wing, 0.1), shade(skin, 0.62), blur=0.1, opacity=0.8)
        canvas.fill(ellipse(side * 0.8, 4.38, 0.36, 0.16), shade(skin, 0.36), blur=0.07, opacity=0.9)
    canvas.fill(ellipse(0, 5.5, 0.22, 0.45), shade(skin, 0.84), blur=0.14, opacity=0.6)


def paint_expression(canvas: Canvas, look: Appearance, expression: Expression) -> None:
    for side in (-1, 1):
        _paint_cheek(canvas, look, expression.smile, side)
        _paint_eye(canvas, look, expression, side)
        # The inner ends rise as the eyes drop, or a lowered head would seem to scowl.
        lift = 0.45 * expression.brows + 0.55 * max(0.0, expression.iris_y)
        brow = curve((1.2, -1.95 - lift), (2.6, -2.2 - lift), (4.1, -2.15 - lift / 2), (5.4, -1.5)) * (side, 1)
        canvas.fill(stroke(brow, look.brow), np.multiply(look.hair, 0.72), blur=0.06, opacity=0.95)
    _paint_mouth(canvas, look, expression)


def _paint_cheek(canvas: Canvas, look: Appearance, smile: float, side: int) -> None:
    if smile:
        canvas.fill(ellipse(side * 4, 2.9, 1.2, 0.7), shade(look.skin, 1.1), blur=0.45, opacity=0.55 * smile)
        fold = curve((1.8, 3.8), (3.2, 4.8), (3.9, 6.1), (3.7, 7.5)) * (side, 1)
        canvas.fill(stroke(fold, 0.17), shade(look.skin, 0.68), blur=0.18, opacity=0.65 * smile)


def _paint_eye(canvas: Canvas, look: Appearance, expression: Expression, side: int) -> None:
    # The upper lid follows the iris up and down, and a smile lifts the lower one.
    bottom = 0.48 - 0.16 * expression.smile + 0.1 * expression.iris_y
    top = -0.68 + 0.42 * expression.iris_y + 0.05 * expression.smile - 0.08 * expression.brows
    top += (bottom - top) * expression.blink

    def lid(height: float) -> Points:
        return curve((1.8, 0.14), (2.45, 0.78 * height), (3.25, height), (4.05, 0.72 * height), (4.65, 0)) * (side, 1)

    upper, lower = lid(top), lid(bottom)
    opening = between(upper, lower)
    canvas.fill(stroke(lid(-0.75) - (0, 0.32), 0.06), shade(look.skin, 0.6), blur=0.06, opacity=0.7)
    if expression.blink < 1:
        x, y = side * EYE_X + 0.62 * expression.iris_x, -0.1 + 0.45 * expression.iris_y
        canvas.fill(opening, (243, 238, 234))
        canvas.fill(ellipse(x, y, 0.64, 0.64), np.multiply(look.eyes, 0.5), inside=opening)
        canvas.fill(ellipse(x, y + 0.03, 0.52, 0.52), look.eyes, inside=opening)
        canvas.fill(ellipse(x, y, 0.27, 0.27), (14, 12, 14), inside=opening)
        canvas.fill(stroke(upper, 0.2), LASHES, blur=0.1, opacity=0.35, inside=opening)
        canvas.fill(ellipse(x - 0.2, y - 0.17, 0.1, 0.1), (255, 255, 255), opacity=0.9, inside=opening)
    canvas.fill(stroke(lower, 0.04), shade(look.skin, 0.55), opacity=0.7)
    canvas.fill(stroke(upper, 0.09), LASHES)


def _paint_mouth(canvas: Canvas, look: Appearance, expression: Expression) -> None:
    smile, opened = expression.smile, expression.mouth_open
    half_width = 2.35 + 0.9 * smile - 0.15 * opened
    corner = MOUTH_Y - 0.75 * smile + 0.2 * opened
    upper_edge = MOUTH_Y - 0.35 * smile - 0.15 * opened
    lower_edge = MOUTH_Y + 0.7 * smile + (0.95 - 0.3 * smile) * opened
    across = np.linspace(-1, 1, 41)

    def arc(middle: float, fullness: float = 1.0) -> Points:
        return np.column_stack([across * half_width, corner + (middle - corner) * (1 - across**2) ** fullness])

    inner_top, inner_bottom = arc(upper_edge), arc(lower_edge, 0.85)
    outer_top, outer_bottom = inner_top.copy(), inner_bottom.copy()
    outer_top[:, 1] -= (0.72 - 0.3 * smile) * (1 - across**2 - 0.25 * np.exp(-((across / 0.13) ** 2)))
    outer_bottom[:, 1] += (0.9 - 0.25 * smile) * (1 - across**2) ** 0.8
    chin_crease = outer_bottom[20, 1] + 0.3
    canvas.fill(ellipse(0, chin_crease, 1.3, 0.25), shade(look.skin, 0.74), blur=0.22, opacity=0.7)
    canvas.fill(between(outer_top, inner_bottom), shade(look.lips, 0.88), blur=0.05)
    canvas.fill(between(inner_bottom, outer_bottom), look.lips, blur=0.05)
    canvas.fill(ellipse(-0.1, lower_edge + 0.35, 0.8, 0.11), shade(look.lips, 1.25), blur=0.12, opacity=0.7)
    if lower_edge - upper_edge > 0.04:
        opening = between(inner_top, inner_bottom)
        canvas.fill(opening, (62, 22, 28))
        canvas.fill(ellipse(0, lower_edge + 0.1, 1.3, 0.4), (168, 78, 84), blur=0.1, opacity=opened, inside=opening)
        teeth = between(inner_top, arc(upper_edge + 0.25 + 0.62 * smile, 0.7)) * (0.88, 1)
        canvas.fill(teeth, (246, 242, 234), blur=0.04, opacity=min(1.0, 4 * smile + 2 * opened), inside=opening)
    canvas.fill(stroke(inner_top, 0.055), shade(look.lips, 0.42), blur=0.03, opacity=0.9)
    for side in (-1, 1):
        canvas.fill(ellipse(side * half_width, corner, 0.14, 0.14), shade(look.skin, 0.55), blur=0.1, opacity=0.7)
