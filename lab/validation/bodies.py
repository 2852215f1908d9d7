"""Upper-body points against COCO's labels."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from lab.fitting.faces import picture
from lab.validation import Row
from socialsig.extractors import body

_NEAR, _MARGIN = 0.5, 0.25
"""Of the width of the shoulders, and of the longer side of a person's box."""


def rows(data: Path) -> Iterator[Row]:
    whole, cropped = [], []
    for name, people in pd.read_csv(data / "bodies/labels.csv").groupby("file"):
        image = picture(data / "bodies" / str(name))
        found = body.measure(image)
        for _, person in people.iterrows():
            whole.append(scored(person, found, np.zeros(2)))
            corner, size = (person[keys].to_numpy(float) for keys in (["box_x", "box_y"], ["box_w", "box_h"]))
            margin = _MARGIN * size.max()
            (left, top), (right, bottom) = np.array([corner - margin, corner + size + margin]).clip(0).astype(int)
            cropped.append(scored(person, body.measure(image[top:bottom, left:right]), np.array([left, top])))
    for where, counts in (("in the whole photo", whole), ("on a crop around each person", cropped)):
        near, visible = np.array([each for each in counts if each[1]]).T
        yield Row(
            f"Visible points within half a shoulder width, {where}",
            f"bodies ({len(near)} people, {visible.sum()} points)",
            "",
            f"{100 * near.sum() / visible.sum():.1f} %; {100 * near.sum() / visible[near > 0].sum():.1f} % "
            f"for the {(near > 0).sum()} people with any point right",
        )


def scored(person: pd.Series, found: list[body.Body], origin: np.ndarray) -> tuple[int, int]:
    """The points that the best of `found` has right, and all the visible ones. That body is then taken."""
    true = {p: person[[f"{p}_x", f"{p}_y"]].to_numpy(float) - origin for p in body.POINTS if person.get(f"{p}_v") == 2}
    width = math.dist(*(person[[f"{side}_shoulder_x", f"{side}_shoulder_y"]] for side in ("left", "right")))
    near = [sum(math.dist(each.points[point], true[point]) <= _NEAR * width for point in true) for each in found]
    if any(near):
        del found[near.index(max(near))]
    return max(near, default=0), len(true)
