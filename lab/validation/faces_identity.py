"""Whether each person has one face track, and each track one person."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lab.fitting.faces import picture
from lab.validation import Row
from socialsig.extractors import face
from socialsig.extractors.face.crops import Image
from socialsig.extractors.processor import Graph
from socialsig.interaction.faces import participants
from socialsig.media.chunks import Frame
from socialsig.pipeline.extraction import extract
from socialsig.settings import Extraction, FaceRules
from socialsig.timeline import Observations


class Seat(NamedTuple):
    """Where a person's face is, in pixels, and when."""

    person: str
    x: float
    y: float
    start: float = 0.0
    end: float = np.inf


# Model-labelled from frames. The counts of the first six are those that come with the data.
SEATS = {
    "news_panel_4up.mp4": [Seat("a", 380, 115), Seat("b", 880, 120), Seat("c", 410, 410), Seat("d", 880, 420)],
    "debate_split_2016.mp4": [Seat("a", 520, 330), Seat("b", 1440, 320)],
    "debate_split_canada_1.avi": [Seat("a", 360, 220), Seat("b", 900, 220)],
    "statement_speaker_and_listener.mp4": [Seat("a", 85, 75), Seat("b", 200, 55)],
    "tears_of_steel_bridge.mp4": [Seat("a", 370, 90), Seat("b", 600, 100)],
    "debate_wide_2020.mp4": [Seat("a", 230, 330), Seat("b", 1660, 320)],
    "blackjournal_interview.mp4": [
        Seat("a", 230, 160, 0, 0.38),
        Seat("b", 230, 150, 0.38, 11.38),
        Seat("a", 340, 130, 11.38),
        Seat("b", 115, 145, 11.38),
    ],
    "film_shot_reverse_shot.mp4": [
        *(Seat("a", 640, 360, start, end) for start, end in ((0, 1.55), (8.95, np.inf))),
        Seat("a", 430, 350, 5.18, 6.94),
        Seat("b", 950, 350, 5.18, 6.94),
        *(Seat("b", 640, 360, start, end) for start, end in ((1.55, 5.18), (6.94, 8.95))),
    ],
}
LIGHTS = [(0.8, 0.45, 0.15), (0.55, 0.75, 1.1), (0.35, 0.35, 0.35), (0.7, 1.0, 0.7)]
"""Gains of red, green and blue: orange, blue, dim and green light."""


def observed(video: Path) -> Observations:
    return extract(video, Extraction(only=("faces",)))


def people_rows(data: Path) -> Iterator[Row]:
    wrong_counts, swapped, rows = [], 0, 0
    for name, seats in SEATS.items():
        found = observed(data / "video" / name)
        tracks = participants(found, FaceRules())
        table = found.faces[found.faces["track"].isin(tracks)]
        counts = pd.crosstab(table["track"].to_numpy(), sitters(table, seats))
        swapped, rows = swapped + len(table) - counts.max(axis=1).sum(), rows + len(table)
        if sorted(counts.idxmax(axis=1)) != sorted({seat.person for seat in seats}):
            wrong_counts.append(f"{name}: {len(tracks)}")
    result = f"{len(SEATS) - len(wrong_counts)} of {len(SEATS)} videos right {', '.join(wrong_counts)}".strip()
    yield Row("People with a face", "multi-person videos", "", result)
    yield Row("Identity swaps", "multi-person videos", "", f"{swapped} of {rows} face samples")


def sitters(table: pd.DataFrame, seats: Sequence[Seat]) -> list[str]:
    x, y = table["x"] + table["width"] / 2, table["y"] + table["height"] / 2
    distances = [np.where(table["time"].between(s.start, s.end), np.hypot(x - s.x, y - s.y), np.inf) for s in seats]
    return [seats[index].person for index in np.argmin(distances, axis=0)]


def returning_rows(data: Path) -> Iterator[Row]:
    """The hard case: one backdrop, one T-shirt, one seat. A face leaves; it returns smiling, or another comes."""
    neutral, smiling = (sorted(data.glob(f"portraits/*_{kind}.jpg")) for kind in ("neutral", "smiling"))
    firsts = range(0, len(neutral) - 1, 2)
    for measure, lights in (("Same seat after an absence", [(1, 1, 1)]), ("The same in other light", LIGHTS)):
        rejoined = parted = 0
        for first, light in zip(firsts, cycle(lights)):
            before = picture(neutral[first])
            rejoined += tracks_in(before, relit(picture(smiling[first]), light)) == 1
            parted += tracks_in(before, relit(picture(neutral[first + 1]), light)) == 2
        result = f"same person rejoined {rejoined} of {len(firsts)}; another kept apart {parted} of {len(firsts)}"
        yield Row(measure, "portraits, joined into clips", "", result)


def relit(image: Image, gains: Sequence[float]) -> Image:
    return np.asarray((image * np.array(gains)).clip(0, 255), np.uint8)


def tracks_in(before: Image, after: Image) -> int:
    with Graph(face.processors(Extraction())) as graph:
        for start, image in ((0, before), (10, after)):
            for step in range(3):
                graph.process(Frame(start + step / 5, image))
        return int(graph.finish().faces["track"].nunique())
