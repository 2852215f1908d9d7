"""Draws the frames of one cue side by side, so that it can be judged without the video."""

from collections.abc import Callable

import cv2
import numpy as np

from socialsig.extractors.face.crops import Image, Region
from socialsig.timeline import Cue, Span, Timeline

_TILE, _COLUMNS, _MOST_TILES = 220, 6, 18
_OF_THE_HEAD = ("nod", "head_beat", "head_shake")
_GREEN, _GREY, _BLUE, _WHITE = (0, 255, 0), (90, 90, 90), (0, 160, 255), (255, 255, 255)


def moments(timeline: Timeline, cue: Cue, times: np.ndarray) -> list[float]:
    """Of the frame `times`, three before the cue, up to twelve during it, and three after."""
    inside = times[(times >= cue.start - 1e-3) & (times <= cue.end + 1e-3)]
    inside = inside[np.unique(np.linspace(0, len(inside) - 1, _MOST_TILES - 6).round().astype(int))[: len(inside)]]
    reach = np.array([0.1, 0.25, 0.5] if cue.kind in _OF_THE_HEAD else [0.3, 0.7, 1.5])
    around = [at for at in (*(cue.start - reach), *(cue.end + reach)) if at in timeline.span]
    return sorted({*inside.tolist(), *(float(times[np.abs(times - at).argmin()]) for at in around)})


def strip(timeline: Timeline, cue: Cue, times: list[float], frame: Callable[[float], Image]) -> Image:
    """Two whole frames with the person marked, above crops of one fixed place, or of the face for a long face cue."""
    bodily, fixed = timeline.kind(cue.kind).bodily, cue.kind in _OF_THE_HEAD
    tiles = []
    for time in times:
        face = _face(timeline, cue.person, cue.span if bodily or fixed else Span(time, time))
        place = _trunk(face, frame(time)) if bodily else Region(face.x, face.y, 1.6 * face.side)
        tile = place.crop(frame(time), _TILE)
        if fixed:
            tile[_TILE // 2, ::6] = tile[::6, _TILE // 2] = _WHITE
        during = cue.start - 1e-3 <= time <= cue.end + 1e-3
        cv2.rectangle(tile, (0, 0), (_TILE - 1, _TILE - 1), _GREEN if during else _GREY, 3)
        tile[:18, :62] = 0
        cv2.putText(tile, f"{time:.2f}", (3, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.5, _WHITE)
        tiles.append(tile)
    tiles += [np.zeros_like(tiles[0])] * (-len(tiles) % _COLUMNS)
    rows = [np.hstack(tiles[first : first + _COLUMNS]) for first in range(0, len(tiles), _COLUMNS)]
    shown = (min(times, key=lambda time: abs(time - cue.start - share * cue.duration)) for share in (0.25, 0.75))
    return np.vstack([np.hstack([_marked(timeline, cue, time, frame(time)) for time in shown]), *rows])


def _trunk(face: Region, image: Image) -> Region:
    height, width = image.shape[:2]
    side = min(7.5 * face.side, max(height, 0.75 * width))
    return Region(face.x, min(face.y + 0.27 * side, max(height - side / 2, height / 2)), side)


def _marked(timeline: Timeline, cue: Cue, time: float, image: Image) -> Image:
    width = _TILE * _COLUMNS // 2
    scale = width / image.shape[1]
    small = np.asarray(cv2.resize(image, (width, round(scale * len(image))), interpolation=cv2.INTER_AREA))
    for person, colour in ((cue.target, _BLUE), (cue.person, _GREEN)):
        if person and timeline.in_view(person).coverage(Span(time, time)):
            face = _face(timeline, person, Span(time, time))
            cv2.circle(small, (round(scale * face.x), round(scale * face.y)), round(0.8 * scale * face.side), colour, 2)
    return small


def _face(timeline: Timeline, person: str, span: Span) -> Region:
    """Where the face usually is during `span`, or when it was last or next seen."""
    face = timeline.face_signal(person)
    distance = np.maximum(0, np.maximum(span.start - face.times, face.times - span.end))
    x, y, width, height = (np.median(face[key][distance == distance.min()]) for key in ("x", "y", "width", "height"))
    return Region(float(x + width / 2), float(y + height / 2), float(height))
