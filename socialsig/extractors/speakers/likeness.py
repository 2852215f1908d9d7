"""The log-odds that two groups of pieces are one person, from their sound, their pitch, the windows and the lips."""

import json
from dataclasses import dataclass, fields, replace
from importlib.resources import files
from typing import Self

import numpy as np

from socialsig.extractors.speakers.evidence import Evidence, Floats
from socialsig.extractors.speakers.lips import leading

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("likeness.json").read_text(encoding="utf-8"))
"""A logistic regression on `signs`. `lab/fitting/voices.py` fits such weights."""
LIPS = 2.5
"""Log-odds for a face that talks in both groups, and against one that talks in one and rests in the other."""
ACROSS_CUTS = 0.4
"""How far two talking faces whose tracks follow each other count as two people: a cut can split one person's track."""

_USUAL_LIKENESS = 0.55
"""Expected within a voice, for pieces that are wholly reliable."""
_FLOOR = 0.25
"""Uncertainty that no amount of speech removes, as the inverse of a group's weight."""
_WIDEST_INTERVAL = 9.0
_UNSEEN = 0.4
"""Added to the weight of what was seen of a face, so that a glimpse counts for little."""


@dataclass(frozen=True)
class Groups:
    """Sums over each group's pieces, a row for each group. Every piece counts by its reliability."""

    vectors: Floats
    weight: Floats
    squares: Floats
    pitch: Floats
    voiced: Floats
    talking: Floats
    seen: Floats

    @classmethod
    def of_pieces(cls, evidence: Evidence) -> Self:
        weight, lips = evidence.reliability, evidence.talking
        voiced, seen = (
            evidence.fullness * np.isfinite(evidence.semitones),
            evidence.fullness[:, None] * np.isfinite(lips),
        )
        pitch, talking = voiced * np.nan_to_num(evidence.semitones), seen * np.nan_to_num(lips)
        return cls(evidence.embeddings * np.sqrt(weight)[:, None], weight, weight**2, pitch, voiced, talking, seen)

    def summed(self, members: Floats) -> Self:
        """Larger groups. `members` has shape (new groups, groups), and is 1 where one is in the other."""
        return type(self)(*(members @ getattr(self, field.name) for field in fields(self)))

    def rows(self, index: tuple[slice | None, ...]) -> Self:
        return type(self)(*(getattr(self, field.name)[index] for field in fields(self)))

    def without(self, part: Self, share: Floats) -> Self:
        """For each row of `part`, this one group less that row where its `share` is 1."""
        pairs = ((getattr(self, field.name), getattr(part, field.name)) for field in fields(self))
        return type(self)(*(whole - (own.T * share).T for whole, own in pairs))

    def weighing_at_most(self, most: Floats) -> Self:
        """The same groups, each with no more certainty about its embedding than its value of `most` gives."""
        share = np.minimum(1, most / np.maximum(self.weight, 1e-6))
        return replace(
            self, vectors=self.vectors * share[:, None], weight=self.weight * share, squares=self.squares * share**2
        )

    @property
    def within(self) -> Floats:
        """How alike the group's own pieces are."""
        products, pairs = (self.vectors**2).sum(axis=-1) - self.weight, self.weight**2 - self.squares
        return np.asarray(np.maximum((products + _USUAL_LIKENESS) / (pairs + 1), 0.05))

    @property
    def lips(self) -> Floats:
        return np.asarray(self.talking / (self.seen + _UNSEEN))


def signs(one: Groups, other: Groups, agreed: Floats, linked: Floats, evidence: Evidence) -> dict[str, Floats]:
    """What the sound says. The groups' rows broadcast; `agreed` and `linked` are the sums of `Evidence.links`."""
    certainty = _certainty(one.weight, other.weight)
    across = np.einsum("...i,...i", one.vectors, other.vectors) / np.maximum(one.weight * other.weight, 1e-6)
    interval = np.abs(one.pitch / np.maximum(one.voiced, 1e-6) - other.pitch / np.maximum(other.voiced, 1e-6))
    return {
        "constant": np.ones_like(certainty),
        "certainty": certainty,
        "across": certainty * across,
        # In a shared room or on one line everyone sounds more alike, and in noise no one does.
        "within": certainty * np.sqrt(one.within * other.within),
        "narrowband": certainty * evidence.narrowband,
        "windows": agreed / (linked + 1),
        "pitch": _certainty(one.voiced, other.voiced) * np.minimum(interval, _WIDEST_INTERVAL),
    }


def log_odds(one: Groups, other: Groups, agreed: Floats, linked: Floats, evidence: Evidence) -> Floats:
    heard = signs(one, other, agreed, linked, evidence)
    odds = sum(WEIGHTS[name] * sign for name, sign in heard.items())
    return np.asarray(odds + LIPS * _lips(one.lips, other.lips, evidence) if evidence.lips.faces else odds)


def _certainty(one: Floats, other: Floats) -> Floats:
    product = np.maximum(one * other, 0)
    return np.asarray(np.sqrt(product / np.maximum(one + other + _FLOOR * product, 1e-6)))


def _lips(one: Floats, other: Floats, evidence: Evidence) -> Floats:
    leads = leading(one), leading(other)
    same = (leads[0] * leads[1]).sum(axis=-1)
    rested = (leads[0] * other.clip(max=0) + leads[1] * one.clip(max=0)).sum(axis=-1)
    apart = np.where(evidence.lips.distinct, 1.0, ACROSS_CUTS) * (1 - np.eye(one.shape[-1]))
    return np.asarray(same + rested - (leads[0] @ apart * leads[1]).sum(axis=-1))
