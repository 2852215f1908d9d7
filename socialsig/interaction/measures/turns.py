"""One row for each turn."""

from dataclasses import asdict, replace

import pandas as pd

from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.measures.basics import computed_once, least_observed, share
from socialsig.interaction.measures.codebook import table
from socialsig.interaction.timing import ESTIMATED
from socialsig.timeline import Timeline


@computed_once
def turn_table(timeline: Timeline) -> pd.DataFrame:
    """A row for each turn, as in `turns.csv`."""
    deliveries = Deliveries(timeline)
    transfers = {
        (cue.person, cue.end if (cue.value or 0) >= 0 else cue.start): cue for cue in timeline.cues("floor_transfer")
    }
    rows = []
    for turn in timeline.cues("turn"):
        delivery, transfer = deliveries.of(turn.person, turn.span), transfers.get((turn.person, turn.start))
        smiles, seen = timeline.spans("smile", turn.person), timeline.seen(turn.person)
        smiling = share(smiles, seen, turn.span, least=min(least_observed(turn.span), 0.8 * turn.duration))
        rows.append(
            asdict(turn)
            | asdict(replace(delivery, emphasised=()))
            | {
                "duration": turn.duration,
                "words": len(turn.text.split()) if timeline.transcribed else None,
                "previous": transfer.target if transfer else None,
                "offset_ms": transfer.value if transfer else None,
                "offset_estimated": transfer.label == ESTIMATED if transfer else None,
                "emphasised": " ".join(word.text for word in delivery.emphasised),
                "smile_share": smiling.value,
                "seen_s": smiling.observed_s,
            }
        )
    turns = table("turns", rows)
    return turns.assign(offset_percentile=(100 * measured_offsets(turns).rank(pct=True)).round(1))


def measured_offsets(turns: pd.DataFrame) -> pd.Series:
    """The offsets of those rows of the turn table where it was measured."""
    return turns.loc[~turns["offset_estimated"].fillna(True), "offset_ms"]
