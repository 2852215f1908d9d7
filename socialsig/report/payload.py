"""The timeline in the compact form that the page's script reads."""

import base64
import os
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from socialsig.interaction.faces.interpreted import looks_like
from socialsig.interaction.faces.series import column
from socialsig.report import palette
from socialsig.report.answers import read_answers, with_marks
from socialsig.report.lanes import TITLES, lanes, row_of
from socialsig.results.contents import checksum
from socialsig.results.drafts import digest_of
from socialsig.script.screenplay import with_parts
from socialsig.script.speech import Spoken, is_unsure
from socialsig.timeline import Cue, CueKind, Signal, Timeline

_MISSING = -32768
_PITCH_STEP = 0.03
# A face's label has room only for what matters as much as a nod.
_WEIGHT_ON_VIDEO = 6.0
# Column: what it is multiplied by to be stored as a 16-bit whole number.
_FACE_SCALES = {"x": 1, "y": 1, "width": 1, "height": 1, "gaze_yaw": 10, "gaze_pitch": 10, "smile": 100}


def payload(timeline: Timeline, folder: Path | None = None) -> dict[str, Any]:
    """Cues are referred to by their place in `cues`, and people by theirs in `people`. `folder` has the answers.

    `identity` tells one result from another, so that a page's unsaved changes are never made in the wrong one.
    """
    cue_places = {cue.id: place for place, cue in enumerate(timeline.all_cues)}
    places = {person.name: place for place, person in enumerate(timeline.people)}
    answers, warnings = read_answers(folder) if folder else ([], [])
    digest = digest_of(timeline) if answers else ""
    return {
        "identity": checksum(os.fsencode(folder.resolve()) + timeline.media.fingerprint.encode()) if folder else "",
        "answers": [with_marks(answer, timeline, digest) for answer in answers],
        "warnings": warnings,
        "transcribed": timeline.transcribed,
        "heard": bool(timeline.heard()),
        "duration": timeline.media.duration,
        "size": [timeline.media.width, timeline.media.height] if timeline.media.has_video else None,
        "colours": {"absence": palette.ABSENCE, "ink": palette.INK, "muted": palette.MUTED, "hatch": palette.HATCH},
        "titles": TITLES,
        "people": [
            {
                "id": timeline.person(name).id,
                "name": name,
                "colour": colour,
                "face": _packed(timeline.face_signal(name), _FACE_SCALES),
                "pitch": _packed(_voiced(timeline.voice_signal(name)), {"f0_st": 100}),
            }
            for name, colour in palette.colours(timeline).items()
        ],
        "kinds": [_kind(timeline.kind(name)) for name in sorted({cue.kind for cue in timeline.all_cues})],
        "cues": [_cue(cue, row_of(timeline, cue), places) for cue in timeline.all_cues],
        "lanes": [
            {
                "person": places.get(lane.person),
                "rows": [
                    {
                        "name": row.name,
                        "title": row.title,
                        "cues": [cue_places[cue.id] for cue in row.cues],
                        "unobserved": [(span.start, span.end) for span in row.unobserved],
                    }
                    for row in lane.rows
                ],
            }
            for lane in lanes(timeline)
        ],
        "unsure": [cue_places[cue.id] for cue in timeline.cues("sentence") if is_unsure(timeline, Spoken((cue,)))],
        "lines": [*_lines(timeline, places, cue_places)],
    }


def face_boxes(face: Signal) -> dict[str, Any]:
    return _packed(face, dict.fromkeys(("x", "y", "width", "height"), 1))


def _lines(timeline: Timeline, places: dict[str, int], cue_places: dict[str, int]) -> Iterator[dict[str, Any]]:
    words = _by_sentence(timeline)
    for line, spoken, remarks in with_parts(timeline):
        talk = spoken.cues if spoken else ()
        yield {
            "start": line.start,
            "end": line.end,
            "person": places.get(line.person),
            "talk": [(cue_places[cue.id], words.get(cue.id, [])) for cue in talk],
            "remarks": [(remark.text, cue_places[remark.cue.id] if remark.cue else None) for remark in remarks],
        }


def _by_sentence(timeline: Timeline) -> dict[str, list[tuple[float, float, str]]]:
    """A look-up by time would miss the words that take none."""
    found = defaultdict(list)
    sentences = {name: timeline.cues("sentence", name) for name in {word.person for word in timeline.words}}
    for word in timeline.words:
        own = sentences[word.person]
        place = bisect_right(own, word.start, key=lambda cue: cue.start) - 1
        if place >= 0 and word.start <= own[place].end:
            found[own[place].id].append((word.start, word.end, word.text))
    return found


def _kind(kind: CueKind) -> dict[str, Any]:
    drawn = {name: getattr(kind, name) for name in ("name", "mutual", "outlined", "routine")}
    return drawn | {"doing": kind.doing if kind.weight >= _WEIGHT_ON_VIDEO else ""}


def _cue(cue: Cue, row: str, places: dict[str, int]) -> dict[str, Any]:
    fields = {
        "id": cue.id,
        "kind": cue.kind,
        "row": row,
        "start": cue.start,
        "end": cue.end,
        "person": places.get(cue.person),
        "target": places.get(cue.target),
        "confidence": cue.confidence,
        "source": cue.source,
        "trigger": cue.trigger,
        "heard": cue.heard,
        "seen": cue.seen,
        "text": cue.text,
        "label": cue.label,
        "doing": looks_like(cue.label) if row == "expression" else "",
    }
    return {name: value for name, value in fields.items() if value not in (None, "")}


def _voiced(voice: Signal) -> Signal:
    pitch = column(voice, "f0_st")
    voiced = np.flatnonzero(np.isfinite(pitch))
    kept = voiced[np.unique(voice.times[voiced] // _PITCH_STEP, return_index=True)[1]]
    return Signal({"time": voice.times[kept], "f0_st": pitch[kept]})


def _packed(signal: Signal, scales: dict[str, int]) -> dict[str, Any]:
    """As JSON numbers, an hour of signals would be three times as large."""
    columns = {}
    for name, scale in scales.items():
        scaled = np.clip(column(signal, name) * scale, _MISSING + 1, -_MISSING - 1).round()
        columns[name] = (scale, _base64(np.nan_to_num(scaled, nan=_MISSING), "<i2"))
    return {"step": signal.step, "milliseconds": _base64((signal.times * 1000).round(), "<i4"), "columns": columns}


def _base64(values: ArrayLike, kind: str) -> str:
    return base64.b64encode(np.asarray(values).astype(kind).tobytes()).decode()
