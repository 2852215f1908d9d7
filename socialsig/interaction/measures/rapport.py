"""The three parts of rapport (Tickle-Degnen & Rosenthal 1990), window by window and never summed."""

import math
from collections.abc import Iterator

import pandas as pd

from socialsig.interaction.measures.basics import (
    computed_once,
    ordered_pairs,
    ratio,
    share,
    table,
    typed,
)
from socialsig.interaction.pace import pace
from socialsig.interaction.people import gaze_observed
from socialsig.timeline import Span, Spans, Timeline

PARTS = ("attentiveness", "positivity", "coordination")
_TYPES = typed(("str", "person partner"), ("float64", "start end " + " ".join(PARTS)))
_RESPONSE_REACH = 2.0


@computed_once
def rapport_table(timeline: Timeline) -> pd.DataFrame:
    return table((row for pair in ordered_pairs(timeline) for row in _rows(timeline, *pair)), _TYPES)


def _rows(timeline: Timeline, person: str, partner: str) -> Iterator[dict[str, object]]:
    listening = (timeline.spans("turn", partner) - timeline.spans("turn", person)) & gaze_observed(timeline, person)
    responses = timeline.spans("nod", person) | timeline.spans("backchannel", person)
    looks = Spans(cue.span for cue in timeline.cues("gaze_toward", person) if cue.target == partner)
    attending = looks | responses.padded(_RESPONSE_REACH)
    late_ms = 1000 * pace(timeline).marked_delay
    interruptions = {cue.start for cue in timeline.cues("interruption", person)}
    length = timeline.settings.pairs.window
    for index in range(math.ceil(timeline.media.duration / length)):
        window = Span(index * length, min((index + 1) * length, timeline.media.duration))
        smooth = [
            (cue.value or 0) < late_ms and cue.start not in interruptions
            for cue in timeline.cues("floor_transfer", person, window)
            if cue.target == partner and cue.start in window
        ]
        yield {
            "person": person,
            "partner": partner,
            "start": window.start,
            "end": window.end,
            "attentiveness": share(attending, listening, window),
            "positivity": share(timeline.spans("smile", person), timeline.seen(person), window),
            "coordination": ratio(sum(smooth), len(smooth)),
        }
