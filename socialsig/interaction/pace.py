"""How quickly this conversation's speakers usually follow each other, and what counts as slow in it."""

from dataclasses import dataclass
from statistics import median

from socialsig.settings import PRESETS
from socialsig.timeline import Timeline

_LEAST_TRANSFERS = 5


@dataclass(frozen=True)
class Pace:
    """All in seconds."""

    marked_delay: float
    lapse: float


def pace(timeline: Timeline) -> Pace:
    """The preset's pace, or the recording's own where that is slower and has enough changes of speaker."""
    rules = timeline.settings.turns
    offsets = [cue.value / 1000 for cue in timeline.cues("floor_transfer") if cue.value is not None]
    own = median(offsets) if rules.own_pace and len(offsets) >= _LEAST_TRANSFERS else 0.0
    usual = max(PRESETS[rules.preset], own)
    return Pace(rules.marked_delay + usual - PRESETS["in-person"], max(rules.lapse, 2 * usual))
