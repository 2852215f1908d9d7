"""Evens out the light on a crop.

Without brightening, small faces in poor light are lost far more often for some people than others.
"""

import numpy as np

from socialsig.extractors.face.regions import Image

_LIT, _DARK = 96, 48
"""Grey levels of a crop's brightest part, from which it is left alone, and up to which it is wholly brightened."""
_BRIGHTEST, _MOST_GAIN, _BLACK, _BLUR = 200, 12, 0.7, 0.7
_MEAN_LEVEL = 128
_SPREAD_LEVELS = 55
_NOISE_LEVELS = 2


def brightened(crop: Image) -> tuple[Image, float]:
    """The crop, and its darkness from 0 to 1. The effect sets in gradually, so that a mesh does not flicker."""
    import cv2

    levels = np.sort(crop[::3, ::3], axis=None, kind="stable")
    low, high = (float(level) for level in levels[[len(levels) // 500, -1 - len(levels) // 500]])
    darkness = min(1.0, (_LIT - high) / (_LIT - _DARK))
    if darkness <= 0:
        return crop, 0.0
    gain = min(_MOST_GAIN, _BRIGHTEST / max(high - _BLACK * low, 1))
    # Gain lifts the camera's noise too, which the blur takes down again.
    lifted = gain * (cv2.GaussianBlur(crop.astype(np.float32), (0, 0), _BLUR) - _BLACK * low)
    return (darkness * lifted + (1 - darkness) * crop).clip(0, 255).astype(np.uint8), darkness


def balanced(crop: Image) -> Image:
    """The crop with the same mean and spread in each colour channel, which takes out a colour cast and the exposure."""
    pixels = crop.astype(np.float32)
    standard = (pixels - pixels.mean(axis=(0, 1))) / (pixels.std(axis=(0, 1)) + _NOISE_LEVELS)
    return np.asarray((_MEAN_LEVEL + _SPREAD_LEVELS * standard).clip(0, 255), np.uint8)
