"""How often a face is found, by perceived group, gender and age, in good and in poor pictures."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from lab.fitting.faces import picture as read_picture
from lab.validation import Row
from socialsig.extractors import face
from socialsig.extractors.face.crops import Image

CONDITIONS = {"full size": (None, 1.0), "small": (32, 1.0), "dark": (None, 0.12), "small and dark": (32, 0.12)}
"""The side of the crop in pixels, and the share of each grey level that is left."""
_SCENE, _NOISE = 256, 2.0
_AGES = {"18 to 29": 17, "30 to 44": 29, "45 to 59": 44, "60 and over": 59}


def rows(data: Path) -> Iterator[Row]:
    labels = people(data)
    pictures = [read_picture(data / "groups" / name) for name in labels["file"]]
    for condition in CONDITIONS:
        found = pd.Series([bool(face.measure(degraded(each, condition, seed))) for seed, each in enumerate(pictures)])
        yield from rates(f"Faces found, {condition}", found, labels)


def people(data: Path) -> pd.DataFrame:
    labels = pd.read_csv(data / "groups/labels.csv")
    return labels.assign(age=pd.cut(labels["age"], [*_AGES.values(), np.inf], labels=list(_AGES)))


def rates(measure: str, happened: pd.Series, labels: pd.DataFrame) -> Iterator[Row]:
    for key in ("group", "gender", "age"):
        own = happened.groupby(labels[key], observed=True)
        shares = ", ".join(f"{name} {100 * values.mean():.0f} % of {len(values)}" for name, values in own)
        yield Row(f"{measure}, by {key}", "groups", "", f"{shares}; gap {100 * np.ptp(own.mean()):.1f} points")


def degraded(picture: Image, condition: str, seed: int) -> Image:
    """A small crop stands in a grey scene, and a dark picture has a camera's noise."""
    side, light = CONDITIONS[condition]
    if side:
        small, margin = cv2.resize(picture, (side, side), interpolation=cv2.INTER_AREA), (_SCENE - side) // 2
        picture = np.pad(small, ((margin, margin), (margin, margin), (0, 0)), constant_values=110)
    if light < 1:
        noise = np.random.default_rng(seed).normal(0, _NOISE, picture.shape)
        picture = (light * picture + noise).round().clip(0, 255).astype(np.uint8)
    return picture
