"""How quickly this conversation's speakers usually follow each other, and what counts as slow in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from socialsig.interaction.timing import measured_transfers
from socialsig.settings import PRESETS
from socialsig.timeline import Timeline

_LEAST_TRANSFERS = 5
_CORPUS_STEP_MS = 50
"""A corpus's gap is rounded to this, so that one correction seldom moves the thresholds of every recording."""


@dataclass(frozen=True)
class Pace:
    """All in seconds."""

    marked_delay: float
    lapse: float
    usual_gap: float


def pace(timeline: Timeline) -> Pace:
    """The thresholds in force. A measured gap counts only where it is longer than the preset's."""
    rules, corpus_gap = timeline.settings.turns, timeline.observations.corpus_gap
    usual = PRESETS[rules.preset]
    if rules.usual_gap is not None:
        usual = rules.usual_gap
    elif rules.pace == "corpus" and corpus_gap is not None:
        usual = max(usual, corpus_gap)
    elif rules.pace != "preset" and len(transfers := measured_transfers(timeline)) >= _LEAST_TRANSFERS:
        usual = max(usual, round(median(cue.value or 0 for cue in transfers)) / 1000)
    delay = max(0.0, rules.marked_delay + usual - PRESETS["in-person"])
    return Pace(round(delay, 4), round(max(rules.lapse, 2 * usual), 4), usual)


def corpus_gap(offsets_ms: Sequence[Sequence[float]]) -> float | None:
    """The usual gap of several recordings in seconds, from each one's measured offsets. None for a single recording.

    It is the lower quartile of their medians. The pooled median would be a slow group's own wherever that group is
    the larger one, and then no answer in the study would be late.
    """
    if len(offsets_ms) < 2:
        return None
    least = min(PRESETS.values())
    if sum(map(len, offsets_ms)) < _LEAST_TRANSFERS:
        return least
    quartile = np.quantile([median(offsets) for offsets in offsets_ms if offsets], 0.25, method="lower")
    return max(least, round(quartile / _CORPUS_STEP_MS) * _CORPUS_STEP_MS / 1000)


def unlike(paces: Mapping[str, Pace | None]) -> str:
    """A warning where recordings, given by name, were judged by different thresholds. Otherwise empty."""
    known = sorted(((own.marked_delay, own.lapse, name) for name, own in paces.items() if own))
    if not known or known[0][:2] == known[-1][:2]:
        return ""
    quickest, slowest = (f"{delay:.2f} s and {lapse:.2f} s in {name}" for delay, lapse, name in (known[0], known[-1]))
    return (
        f"The thresholds for a delayed answer and a lapse differ between recordings, from {quickest} to {slowest}. "
        "To compare how often these occur, analyze all the recordings with one --preset and --pace corpus."
    )
