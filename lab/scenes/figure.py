"""Hair, neck and shoulders, in the same centimetres as the face."""

import numpy as np

from lab.scenes.canvas import Canvas, Points, curve, ellipse, shade, stroke, symmetric
from lab.scenes.cast import Appearance
from lab.scenes.face import outline

# Each runs over the crown from the left temple to the right one, and back along the hairline.
# fmt: off
HAIR = {
    "long": (
        (-7.6, 9), (-9, 3), (-8.7, -4.5), (-5.8, -10), (0, -11.6), (5.8, -10), (8.7, -4.5), (9, 3), (7.6, 9),
        (6.9, 4), (6.3, -1.8), (3.4, -5.2), (-1.6, -7.3), (-1.6, -7.3), (-4.8, -5.2), (-6.5, -1.5), (-6.9, 4),
    ),
    "short": (
        (-7.1, 1), (-7.9, -3), (-7.5, -7.6), (-4.4, -11), (1, -12.1), (5.6, -10.8), (7.7, -7.4), (7.9, -3), (7.1, 1),
        (6.5, -2.4), (5.4, -5.6), (2, -5.7), (-2, -6.2), (-4.6, -6.9), (-4.6, -6.9), (-5.9, -4.8), (-6.5, -2.2),
    ),
    "bun": (
        (-7.1, 0.8), (-8, -3.5), (-6.4, -8.8), (0, -11.1), (6.4, -8.8), (8, -3.5), (7.1, 0.8),
        (6.3, -2.6), (3.8, -5.6), (0.6, -7.1), (0.6, -7.1), (-3.4, -5.7), (-6.3, -2.6),
    ),
    "curly": (
        (-7.1, 0.4), (-8.1, -3.5), (-7.2, -8.6), (-3.8, -11.3), (0, -11.9), (3.8, -11.3), (7.2, -8.6), (8.1, -3.5),
        (7.1, 0.4), (6.4, -2.8), (5.3, -5.8), (0, -6.5), (-5.3, -5.8), (-6.4, -2.8),
    ),
}
# fmt: on


def paint_body(canvas: Canvas, look: Appearance) -> None:
    """What stays put when the head moves."""
    if look.hairstyle == "long":
        mane = symmetric((0, -8), (7, -5), (8.9, 3), (9.7, 11), (9, 17), (0, 18))
        canvas.fill(mane, np.multiply(look.hair, 0.9))
        canvas.fill(ellipse(0, 11, 6.2, 7), np.multiply(look.hair, 0.5), blur=0.9, inside=mane)
    torso = symmetric((0, 13.3), (4.6, 13), (9, 15), (15.2, 17.3), (17.8, 23), (18.6, 36), (0, 38))
    canvas.fill(torso, shade(look.shirt, 0.78))
    canvas.fill(torso * (0.88, 1) + (-0.7, 0.5), look.shirt, blur=1.0, inside=torso)
    for side in (-1, 1):
        sleeve = curve((side * 13.2, 23), (side * 12.9, 28), (side * 13.1, 36))
        canvas.fill(stroke(sleeve, 0.2), shade(look.shirt, 0.62), blur=0.2, opacity=0.7)
    half = look.jaw - 1.5
    neck = symmetric((0, 4), (half, 5), (half, 10), (half + 0.3, 12.6), (half + 1.1, 14), (3, 16.8), (0, 17.7))
    collar = symmetric((0, 12.8), (half + 0.9, 12.9), (half + 1.9, 14.1), (3.6, 17.5), (0, 18.6))
    canvas.fill(collar, shade(look.shirt, 0.7))
    canvas.fill(neck, shade(look.skin, 0.9))
    canvas.fill(ellipse(0.4, 9.5, 5.6, 4), shade(look.skin, 0.62), blur=0.8, inside=neck)


def paint_hair(canvas: Canvas, look: Appearance) -> None:
    """The hair that moves with the head."""
    hair = curve(*HAIR[look.hairstyle], closed=True)
    canvas.fill(np.add(hair, (0, 0.4)), shade(look.skin, 0.6), blur=0.35, opacity=0.55, inside=outline(look))
    if look.hairstyle == "bun":
        canvas.fill(ellipse(0.4, -10.6, 3.8, 3), np.multiply(look.hair, 0.8))
    canvas.fill(hair, look.hair)
    sheen = np.add(np.multiply(look.hair, 1.2), 22).clip(max=255)
    canvas.fill(ellipse(-2.4, -9, 4, 1.1), sheen, blur=0.9, opacity=0.7, inside=hair)
    random = np.random.default_rng(0)
    if look.hairstyle == "curly":
        for angle in random.uniform(0.12, np.pi - 0.12, 170):
            reach = random.uniform(0.8, 1.02)
            x, y = 7.9 * reach**0.6 * np.cos(angle), -2.5 - 9.3 * reach**2 * np.sin(angle) ** 0.8
            canvas.fill(ellipse(x, y, 0.6, 0.55), np.add(look.hair, random.uniform(-4, 14)), blur=0.05)
        return
    for _ in range(70):
        colour = sheen if random.random() < 0.5 else np.multiply(look.hair, 0.6)
        canvas.fill(stroke(_strand(random), 0.07), colour, blur=0.04, opacity=0.28, inside=hair)


def _strand(random: np.random.Generator) -> Points:
    """A line that falls from the parting down one side of the head."""
    side, layer = random.choice([-1, 1]), random.uniform(0, 1)
    root = (-1.6 + layer, -6.6 - 5 * layer)
    return curve(
        root, (side * (3.6 + 2 * layer), -5.2 - 4.8 * layer), (side * (6.4 + 2.4 * layer), -2.5), (side * 8, 10)
    )
