"""How quickly this conversation's speakers usually follow each other, and what counts as slow in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median

from socialsig.interaction.timing import measured_transfers
from socialsig.settings import PRESETS, TurnRules
from socialsig.timeline import Timeline

_LEAST_TRANSFERS = 5


@dataclass(frozen=True)
class Pace:
    """All in seconds."""

    marked_delay: float
    lapse: float
    usual_gap: float


def pace(timeline: Timeline) -> Pace:
    """That of the settings, or the recording's own where that is slower and has enough changes of speaker."""
    rules = timeline.settings.turns
    usual = rules.usual_gap
    if usual is None:
        own = rules.own_pace or rules.corpus_pace
        usual = usual_gap(rules, [cue.value or 0 for cue in measured_transfers(timeline)] if own else [])
    delay = max(0.0, rules.marked_delay + usual - PRESETS["in-person"])
    return Pace(round(delay, 4), round(max(rules.lapse, 2 * usual), 4), usual)


def usual_gap(rules: TurnRules, offsets_ms: Sequence[float]) -> float:
    """The median of measured offsets in seconds, and at least the preset's."""
    return max(PRESETS[rules.preset], round(median(offsets_ms)) / 1000 if len(offsets_ms) >= _LEAST_TRANSFERS else 0.0)


def unlike(paces: Mapping[str, Pace | None]) -> str:
    """A warning where recordings, given by name, were judged by different thresholds. Otherwise empty."""
    known = sorted(((own.marked_delay, own.lapse, name) for name, own in paces.items() if own))
    if not known or known[0][:2] == known[-1][:2]:
        return ""
    quickest, slowest = (f"{delay:.2f} s and {lapse:.2f} s in {name}" for delay, lapse, name in (known[0], known[-1]))
    return (
        f"The thresholds for a delayed answer and a lapse differ between recordings, from {quickest} to {slowest}. "
        "To compare how often these occur, analyze all the recordings with --pace corpus."
    )
