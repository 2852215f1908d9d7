"""One row for each person toward each partner."""

import math
from functools import cache

import numpy as np
import pandas as pd

from socialsig.interaction.measures import basics
from socialsig.interaction.measures.codebook import table
from socialsig.interaction.measures.rapport import OBSERVED, PARTS, rapport_table
from socialsig.interaction.measures.synchrony import Synchrony, body_speed, head_speed, smile_strength, synchrony
from socialsig.interaction.measures.turns import measured_offsets, turn_table
from socialsig.timeline import Span, Spans, Timeline

_ENTRAINED = {"pitch": "pitch_st", "loudness": "relative_loudness_db", "rate": "articulation_rate"}
_FEWEST_TRANSFERS = 5
_SIGNALS = {"movement": head_speed, "smile": smile_strength, "mirroring": body_speed}


@basics.computed_once
def pair_table(timeline: Timeline) -> pd.DataFrame:
    """A row for each person toward each partner, as in `pairs.csv`."""
    turns = turn_table(timeline)
    takeovers = dict(iter(turns.groupby(["person", "previous"])))
    talk = {person.name: timeline.spans("speech", person.name).duration for person in timeline.people}
    pooling = dict.fromkeys(PARTS, "mean") | dict.fromkeys(OBSERVED, "sum")
    rapport = rapport_table(timeline).groupby(["person", "partner"]).agg(pooling).to_dict("index")

    @cache
    def in_step(signal: str, *pair: str) -> Synchrony:
        one, other = (_SIGNALS[signal](timeline, person) for person in pair)
        return synchrony(one, other, timeline.settings.pairs)

    rows = []
    for person, partner in basics.ordered_pairs(timeline):
        row: dict[str, object] = {"person": person, "partner": partner}
        if timeline.person(person).voices and timeline.person(partner).voices:
            row |= {"talk_share": basics.ratio(talk[person], talk[person] + talk[partner]), "transfers": 0}
            if (person, partner) in takeovers:
                row |= _transfers(takeovers[person, partner], turns[turns["person"] == partner])
        row["mutual_gaze_share"], row["mutual_gaze_observed_s"] = _mutual_gaze(timeline, person, partner)
        if timeline.seen(person) & timeline.seen(partner):
            row |= _faces(timeline, person, partner)
        for signal in _SIGNALS if timeline.in_view(person) & timeline.in_view(partner) else ():
            found = in_step(signal, *sorted((person, partner)))
            row[signal if signal == "mirroring" else f"{signal}_synchrony"], row[f"{signal}_surrogate"] = (
                found.observed,
                found.surrogate,
            )
            row[f"{signal}_p"] = found.p
        rows.append(row | {str(part): mean for part, mean in rapport.get((person, partner), {}).items()})
    return table("pairs", rows)


def _transfers(takeovers: pd.DataFrame, partners: pd.DataFrame) -> dict[str, object]:
    before = partners.iloc[np.searchsorted(partners["start"], takeovers["start"], side="right") - 1]
    return {
        "transfers": len(takeovers),
        "median_offset_ms": basics.middle(measured_offsets(takeovers).tolist()),
        **{f"{name}_entrainment": _correlation(before[key], takeovers[key]) for name, key in _ENTRAINED.items()},
    }


def _faces(timeline: Timeline, person: str, partner: str) -> dict[str, object]:
    rules = timeline.settings.absences
    lags: list[float | None] = []
    for smile in timeline.cues("smile", partner):
        window = Span(smile.start, smile.start + rules.smile_window)
        own = timeline.cues("smile", person, window)
        # The same watching is asked of returned and unreturned smiles, or hiding a face would raise the share.
        if timeline.seen(person).coverage(window) >= rules.least_seen and not (own and own[0].start < smile.start):
            lags.append(own[0].start - smile.start if own else None)
    return {
        "smiles_offered": len(lags),
        "smile_reciprocity": basics.ratio(sum(lag is not None for lag in lags), len(lags)),
        "smile_lag_s": basics.middle(lags),
    }


def _mutual_gaze(timeline: Timeline, person: str, partner: str) -> basics.Share:
    mutual = Spans(cue.span for cue in timeline.cues("mutual_gaze") if {cue.person, cue.target} == {person, partner})
    return basics.share(mutual, timeline.observed("gaze", person) & timeline.observed("gaze", partner), timeline.span)


def _correlation(one: pd.Series, other: pd.Series) -> float:
    values = np.stack([one.to_numpy(float), other.to_numpy(float)])
    values = values[:, np.isfinite(values).all(axis=0)]
    if values.shape[1] < _FEWEST_TRANSFERS or values.std(axis=1).min() < 1e-9:
        return math.nan
    return float(np.corrcoef(values)[0, 1])
