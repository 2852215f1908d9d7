"""Finds the lines that are like those which the user has given to someone else.

No voice embedding is stored, so lines are compared by pitch, loudness, voice quality and whose lips move.
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from socialsig.interaction.faces.series import column
from socialsig.interaction.matching import owners_of, voice_spans
from socialsig.timeline import Cue, Signal, Timeline
from socialsig.timeline.edits import Give

FEWEST_CORRECTIONS = 3
_ODDS = 1.0
"""The log-odds of being the taker's from which a line is offered."""
_LEAST_SPREAD = np.array([1.0, 2.0, 1.5, 0.02, 0.02])
"""Semitones, two levels in dB, and the lip movement of each of the two."""
_ROUNDS, _MOST_WEIGHT = 5, 6.0

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Offer:
    giver: str
    taker: str
    corrections: int
    cues: list[str]
    """The ids of the giver's sentences that are like those, in time order."""


def offers(timeline: Timeline) -> Iterator[Offer]:
    if not any(isinstance(each, Give) for each in timeline.edits.corrections):
        return
    heard = _heard_as(timeline)
    moved = Counter((was, cue.person) for cue, was in heard.items() if was and cue.person and was != cue.person)
    for (giver, taker), count in moved.items():
        if count >= FEWEST_CORRECTIONS:
            given = [cue for cue, was in heard.items() if (was, cue.person) == (giver, taker)]
            left = [cue for cue, was in heard.items() if was == cue.person == giver]
            odds = _odds(*(_features(timeline, own, giver, taker) for own in (given, left))) if left else np.empty(0)
            if like := [cue.id for cue, own in zip(left, odds, strict=True) if own >= _ODDS]:
                yield Offer(timeline.person(giver).id, timeline.person(taker).id, count, like)


def _heard_as(timeline: Timeline) -> dict[Cue, str]:
    """For each sentence, whose voice the analysis heard in it. Its own person wins a tie, as in overlap."""
    owners, names = owners_of(timeline.people), {person.id: person.name for person in timeline.people}
    voices = {voice: own for voice, own in voice_spans(timeline.observations).items() if voice in owners}
    heard = {}
    for cue in timeline.cues("sentence"):
        shares = [(own.coverage(cue.span), names[owners[voice]]) for voice, own in voices.items()]
        share, name = max(shares, key=lambda item: (round(item[0], 1), item[1] == cue.person), default=(0.0, ""))
        heard[cue] = name if share > 0 else ""
    return heard


def _features(timeline: Timeline, sentences: list[Cue], giver: str, taker: str) -> Values:
    # The frames of a voice stay with the person whom it was heard as.
    voice, faces = timeline.voice_signal(giver), [timeline.face_signal(name) for name in (giver, taker)]

    def middle(signal: Signal, name: str) -> float:
        values = column(signal, name)
        return float(np.median(known)) if len(known := values[np.isfinite(values)]) >= 3 else np.nan

    rows = []
    for cue in sentences:
        said = voice.within(cue.span)
        lips = [middle(face.within(cue.span), "lip_movement") for face in faces]
        rows.append([12 * np.log2(middle(said, "f0_hz")), middle(said, "loudness_db"), middle(said, "hnr_db"), *lips])
    return np.array(rows)


def _odds(given: Values, left: Values) -> Values:
    """Two groups with a common spread. The lines that are left hold both, so they are sorted in a few rounds."""
    everything, theirs = np.vstack([given, left]), np.zeros(len(left))
    known, values = np.isfinite(everything), np.nan_to_num(everything)
    with warnings.catch_warnings(action="ignore"):  # A feature that was never measured has no mean.
        for _ in range(_ROUNDS):
            share = np.concatenate([np.ones(len(given)), theirs])[:, None]
            weights = (share * known, (1 - share) * known)
            squares = [(values - (own * values).sum(axis=0) / own.sum(axis=0)) ** 2 for own in weights]
            variance = sum((own * square).sum(axis=0) for own, square in zip(weights, squares, strict=True))
            variance = np.maximum(variance / known.sum(axis=0), _LEAST_SPREAD**2)
            evidence = np.clip((squares[1] - squares[0]) / (2 * variance), -_MOST_WEIGHT, _MOST_WEIGHT)
            odds = np.nansum(evidence * known, axis=1)[len(given) :]
            theirs = 1 / (1 + np.exp(_ODDS - odds))
    return np.asarray(odds)
