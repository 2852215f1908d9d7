"""Upper-body points against COCO's labels."""

import math
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from lab.fitting.faces import picture
from lab.validation import Row
from socialsig.extractors import body

_NEAR = 0.5
"""Shoulder widths."""


def rows(data: Path) -> Iterator[Row]:
    scored = []
    for name, people in pd.read_csv(data / "bodies/labels.csv").groupby("file"):
        found = body.measure(picture(data / "bodies" / str(name)))
        for _, person in people.iterrows():
            true = {p: (person[f"{p}_x"], person[f"{p}_y"]) for p in body.POINTS if person.get(f"{p}_v") == 2}
            width = math.dist(*(person[[f"{side}_shoulder_x", f"{side}_shoulder_y"]] for side in ("left", "right")))
            near = ({p for p in true if math.dist(each.points[p], true[p]) <= _NEAR * width} for each in found)
            # Each body that was found stands for one person at most.
            right, own = max(zip(near, found, strict=True), key=lambda pair: len(pair[0]), default=(set(), None))
            if own and right:
                found.remove(own)
            scored += [
                (person.name, point, point in right, bool(own and point in right and own.visible(point)))
                for point in true
            ]
    points = pd.DataFrame(scored, columns=["person", "point", "near", "shown"])
    wrists, missed = points[points["point"].str.endswith("wrist")], ~points.groupby("person")["near"].any()
    yield Row(
        "Visible points within half a shoulder width",
        f"bodies ({len(missed)} people, {len(points)} points)",
        "",
        f"{100 * points['near'].mean():.1f} %; wrists {100 * wrists['near'].mean():.0f} %; "
        f"{100 * points['shown'].mean():.1f} % also called visible; {missed.sum()} people not found count as wrong",
    )
