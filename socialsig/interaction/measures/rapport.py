"""The three parts of rapport (Tickle-Degnen & Rosenthal 1990), window by window and never summed."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pandas as pd

from socialsig.interaction.measures.basics import computed_once, ordered_pairs, ratio, share
from socialsig.interaction.measures.codebook import table
from socialsig.interaction.pace import pace
from socialsig.interaction.timing import ESTIMATED
from socialsig.timeline import Span, Spans, Timeline

PARTS = ("attentiveness", "positivity", "coordination")
OBSERVED = ("attentiveness_observed_s", "positivity_observed_s")
_RESPONSE_REACH = 2.0


@computed_once
def rapport_table(timeline: Timeline) -> pd.DataFrame:
    """A row for each person toward each partner in each window, as in `rapport.csv`."""
    length, duration = timeline.settings.pairs.window, timeline.media.duration
    windows = [Span(n * length, min((n + 1) * length, duration)) for n in range(math.ceil(duration / length))]
    rows: list[dict[str, object]] = []
    for person, pairs in groupby(ordered_pairs(timeline), key=itemgetter(0)):
        rows += _rows(timeline, person, [partner for _, partner in pairs], windows)
    return table("rapport", rows)


def _rows(timeline: Timeline, person: str, partners: list[str], windows: list[Span]) -> Iterator[dict[str, object]]:
    """What does not depend on the partner is found once, since pairs grow by the square of the people."""
    watched = timeline.observed("gaze", person) - timeline.spans("turn", person)
    responses = (timeline.spans("nod", person) | timeline.spans("backchannel", person)).padded(_RESPONSE_REACH)
    looks = timeline.cues("gaze_toward", person)
    positivity = [share(timeline.spans("smile", person), timeline.seen(person), window) for window in windows]
    late_ms = 1000 * pace(timeline).marked_delay
    interruptions = {cue.start for cue in timeline.cues("interruption", person)}
    smooth: dict[tuple[str, Span], list[bool]] = {}
    for window in windows:
        for cue in (cue for cue in timeline.cues("floor_transfer", person, window) if cue.start in window):
            if cue.label != ESTIMATED:
                in_time = (cue.value or 0) < late_ms and cue.start not in interruptions
                smooth.setdefault((cue.target, window), []).append(in_time)
    for partner in partners:
        listening = timeline.spans("turn", partner) & watched
        attending = Spans(cue.span for cue in looks if cue.target == partner) | responses
        for window, smiling in zip(windows, positivity, strict=True):
            transfers = smooth.get((partner, window), [])
            attentiveness = share(attending, listening, window)
            yield {
                "person": person,
                "partner": partner,
                "start": window.start,
                "end": window.end,
                "attentiveness": attentiveness.value,
                "attentiveness_observed_s": attentiveness.observed_s,
                "positivity": smiling.value,
                "positivity_observed_s": smiling.observed_s,
                "coordination": ratio(sum(transfers), len(transfers)),
            }
