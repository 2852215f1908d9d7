"""The numbers behind the page's summary charts."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from socialsig.interaction import measures
from socialsig.interaction.timing import measured_transfers
from socialsig.report.lanes import spelled
from socialsig.timeline import Timeline

_SHARES = {
    "talk_share": ("Talk", "Share of all speech"),
    "smile_share": ("Smiling", "Share of the time that the face was seen"),
    "gaze_toward_share": ("Looking toward a partner", "Share of the time that gaze could be measured"),
}
_FIGURES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "talk_s": ("Talk", "{:.1f} s".format),
    "turns": ("Turns", str),
    "words": ("Words", str),
    "questions": ("Questions", str),
    "backchannels": ("Backchannels", str),
    "interruptions": ("Interruptions", str),
    "median_offset_ms": ("Usual gap", "{:.0f} ms".format),
    "pitch_hz": ("Pitch", "{:.0f} Hz".format),
    "smiles": ("Smiles", str),
    "nods": ("Nods", str),
}
_OFFSET_EDGES_MS = np.arange(-1000, 3001, 250)


@dataclass(frozen=True)
class Bars:
    title: str
    caption: str
    shares: dict[str, float | None]
    """By person. None where it could not be observed."""


@dataclass(frozen=True)
class Summary:
    behaviour: list[Bars]
    coverage: list[Bars]
    offsets: list[dict[str, int]]
    """For each quarter second from -1 to 3 s, how often each person took over after a gap of that length."""
    absences: dict[str, Counter[str]]
    """By kind, then by who did not act."""
    figures: dict[str, list[str | None]]
    """By column title, one for each person."""


def summarise(timeline: Timeline) -> Summary:
    table = measures.summary_table(timeline).set_index("person")
    absences: dict[str, Counter[str]] = {}
    for cue in timeline.all_cues:
        if cue.is_absence:
            absences.setdefault(spelled(cue.kind), Counter())[cue.person] += 1
    duration = timeline.media.duration or np.nan
    return Summary(
        behaviour=[_bars(*words, table[name]) for name, words in _SHARES.items() if table[name].notna().any()],
        coverage=[
            _bars("Heard", "Share of the recording with analyzed sound", table["heard_s"] / duration),
            _bars("Seen", "Share of the recording in which the face was measured", table["seen_s"] / duration),
        ],
        offsets=_offsets(timeline),
        absences=absences,
        figures={
            title: [None if pd.isna(value) else written(value) for value in table[name]]
            for name, (title, written) in _FIGURES.items()
            if table[name].notna().any()
        },
    )


def _bars(title: str, caption: str, shares: pd.Series) -> Bars:
    return Bars(title, caption, {str(name): None if pd.isna(share) else share for name, share in shares.items()})


def _offsets(timeline: Timeline) -> list[dict[str, int]]:
    transfers = measured_transfers(timeline)
    bins: list[dict[str, int]] = [Counter() for _ in _OFFSET_EDGES_MS[1:]]
    for cue in sorted(transfers, key=lambda cue: cue.person):
        bins[int(np.searchsorted(_OFFSET_EDGES_MS[1:-1], cue.value or 0, side="right"))][cue.person] += 1
    return bins if transfers else []
