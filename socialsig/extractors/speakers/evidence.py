"""The evidence on who speaks in each piece of speech, and the odds that two groups of pieces are one person."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from importlib.resources import files
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from socialsig.extractors.hmm import Floats
from socialsig.extractors.speakers.segmentation import FRAME, LOCAL_VOICES, Piece, Window, averaged, to_frame
from socialsig.timeline import Signal

_LEAST_FACE_SECONDS = 0.7

Labels = NDArray[np.intp]

_HALF_RELIABLE_SECONDS = 0.6
"""The length of speech at which an embedding is half the voice and half the words."""
_BRIEF_SECONDS = 0.8
"""A shorter piece is a word or two, whose embedding tells as much of the word as of the voice."""
_NARROWBAND_SHARE = 0.75
_SURE_OVERLAP_PROBABILITY = 0.6
_ERROR_SHARE = 0.01
_CLEAR_LIP_LEAD = 0.5

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("likeness.json").read_text(encoding="utf-8"))
"""A logistic regression on `signs`. `lab/fitting/voices.py` fits such weights."""
_LIPS_LOG_ODDS = 2.5
"""Log-odds for a face that talks in both groups, and against one that talks in one and rests in the other."""
_ACROSS_CUTS_WEIGHT = 0.4
"""How far two talking faces whose tracks follow each other count as two people: a cut can split one person's track."""

_USUAL_LIKENESS = 0.55
"""Expected within a voice, for pieces that are wholly reliable."""
_UNCERTAINTY_FLOOR = 0.25
"""Uncertainty that no amount of speech removes, as the inverse of a group's weight."""
_WIDEST_SEMITONES = 9.0
_UNSEEN_WEIGHT = 0.4
"""Added to the weight of what was seen of a face, so that a glimpse counts for little."""


@dataclass(frozen=True, eq=False)
class Lips:
    """A chunk for the `SpeakerProcessor`, which replaces any earlier one. `interaction.faces.talking` makes `faces`."""

    faces: dict[str, Signal] = field(default_factory=dict)
    """By track, with the column `talking`: -1 where the lips rest, 1 where they talk, NaN where that cannot be seen."""

    def during(self, starts: NDArray[np.floating], ends: NDArray[np.floating]) -> NDArray[np.floating]:
        """Shape (spans, faces): the mean of `talking`; NaN where a face was not measured."""
        means = np.full((len(starts), len(self.faces)), np.nan)
        for number, face in enumerate(self.faces.values()):
            first, last = np.searchsorted(face.times, [starts, ends])
            total, count = (np.append(0, np.nancumsum(row)) for row in (face["talking"], np.isfinite(face["talking"])))
            measured = count[last] - count[first]
            np.divide(total[last] - total[first], measured, out=means[:, number], where=measured > 0)
        return means

    def people(self, seconds: NDArray[np.floating]) -> int:
        """How many people own the faces that have enough `seconds`."""
        people: list[int] = []
        for face in np.argsort(-seconds):
            if seconds[face] >= _LEAST_FACE_SECONDS and all(self.distinct[face, other] for other in people):
                people.append(int(face))
        return len(people)

    @cached_property
    def distinct(self) -> NDArray[np.bool_]:
        """For each two faces, whether one is seen while the other's track lasts. Otherwise they may be one person."""
        firsts, lasts = np.array([face.times[[0, -1]] for face in self.faces.values()]).reshape(-1, 2).T
        return np.asarray((firsts[:, None] <= lasts) & (lasts[:, None] >= firsts) & ~np.eye(len(firsts), dtype=bool))


def leading(talking: NDArray[np.floating]) -> NDArray[np.floating]:
    """How much more each face, on the last axis, talks than any other. Where two move at once, neither tells much."""
    moving = np.nan_to_num(talking).clip(0)
    runner_up = np.sort(moving, axis=-1)[..., -2:-1].sum(axis=-1, keepdims=True)
    return np.asarray((moving - runner_up).clip(0))


def members_of(labels: Labels) -> sparse.csr_array:
    """Shape (groups, labels): 1 where one is in the other. A label of -1 is in no group."""
    inside = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(inside)), (labels[inside], inside)), shape=(labels.max() + 1, len(labels)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known about the pieces of speech, as arrays with a row for each."""

    pieces: Sequence[Piece]
    """In order of time."""
    embeddings: Floats
    """Unit vectors; zeros where the embedder heard no voice, or has not answered yet."""
    windows: Sequence[Window]
    lips: Lips = field(default_factory=Lips)

    def __len__(self) -> int:
        return len(self.pieces)

    @cached_property
    def starts(self) -> Floats:
        return np.array([piece.span.start for piece in self.pieces])

    @cached_property
    def ends(self) -> Floats:
        return np.array([piece.span.end for piece in self.pieces])

    @cached_property
    def durations(self) -> Floats:
        return self.ends - self.starts

    @cached_property
    def brief(self) -> NDArray[np.bool_]:
        return self.durations < _BRIEF_SECONDS

    @cached_property
    def semitones(self) -> Floats:
        return np.array([piece.semitones for piece in self.pieces])

    @cached_property
    def narrowband(self) -> bool:
        return sum(piece.narrowband for piece in self.pieces) > _NARROWBAND_SHARE * len(self)

    @cached_property
    def frames(self) -> NDArray[np.intp]:
        """Shape (pieces, 2): each piece's first and after-last frame."""
        edges = np.array([[to_frame(piece.span.start), to_frame(piece.span.end)] for piece in self.pieces])
        return np.column_stack([edges[:, 0], np.maximum(edges[:, 1], edges[:, 0] + 1)])

    @cached_property
    def overlap(self) -> Floats:
        """For each frame of the recording, the probability that two people speak."""
        return self.by_frame([window.overlap for window in self.windows])

    @cached_property
    def overlapped(self) -> Floats:
        """The share of each piece in which two people speak."""
        return np.array([self.overlap[first:last].mean() for first, last in self.frames])

    @cached_property
    def at_once(self) -> float:
        """Seconds in which two people surely speak, beyond the model's usual error."""
        seconds = (self.overlap > _SURE_OVERLAP_PROBABILITY).sum() * FRAME
        return max(0.0, float(seconds - _ERROR_SHARE * self.durations.sum()))

    @cached_property
    def level(self) -> Floats:
        """For each frame of the recording, its decibels over the background."""
        return self.by_frame([window.loudness for window in self.windows])

    @cached_property
    def loudness(self) -> Floats:
        return np.array([self.level[first:last].max() for first, last in self.frames])

    @cached_property
    def fullness(self) -> Floats:
        """From 0 to 1: how much a piece of this length can tell of its speaker."""
        return np.asarray(self.durations / (self.durations + _HALF_RELIABLE_SECONDS))

    @cached_property
    def reliability(self) -> Floats:
        """The share of each embedding that is the voice rather than the words."""
        return np.where(self.embeddings.any(axis=1), self.fullness, 0.0)

    @cached_property
    def talking(self) -> Floats:
        """Shape (pieces, faces), as `Lips.during` gives it."""
        return self.lips.during(self.starts, self.ends)

    @cached_property
    def talkers(self) -> int:
        """How many people are seen to talk in turn."""
        return self.lips.people(self.durations @ (leading(self.talking) > _CLEAR_LIP_LEAD))

    @cached_property
    def in_view(self) -> int:
        """How many people are seen while there is talk."""
        return self.lips.people(self.durations @ np.isfinite(self.talking))

    @cached_property
    def links(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """For each two pieces: how far the windows with both say "one voice" rather than "two", and their weight."""
        signs, counts = (sparse.csr_array(matrix) for matrix in self._local_voices())
        same, total = signs @ signs.T, counts @ counts.T
        for matrix in (same, total):
            matrix.setdiag(0)
        return 2 * same - total, total

    def by_frame(self, values: Sequence[Floats]) -> Floats:
        """The mean of the windows' `values` for each frame of the recording."""
        last = max(int(self.windows[-1].frames[-1]) + 1, int(self.frames[-1, 1]))
        return averaged(self.windows, values, 0, last)

    def _local_voices(self) -> tuple[sparse.coo_array, sparse.coo_array]:
        """How much of each piece each window gives to each of its own voices alone, and to any."""
        rows, numbers, shares = list[int](), list[int](), list[Floats]()
        for number, window in enumerate(self.windows):
            first = np.searchsorted(self.frames[:, 1], window.frames[0], "right")
            last = np.searchsorted(self.frames[:, 0], window.frames[-1], "right")
            alone = (window.voices.astype(np.float32) - window.overlap[:, None]).clip(0) * window.weights[:, None]
            totals = np.pad(alone, ((1, 0), (0, 0))).cumsum(axis=0)
            begins, stops = np.searchsorted(window.frames, self.frames[first:last].T)
            lengths = np.diff(self.frames[first:last]) + to_frame(_HALF_RELIABLE_SECONDS)
            shares.append((totals[stops] - totals[begins]) / lengths)
            rows += range(first, last)
            numbers += [number] * (last - first)
        share, count = np.vstack(shares), len(self.windows)
        columns = LOCAL_VOICES * np.array(numbers, int)[:, None] + np.arange(LOCAL_VOICES)
        places = (np.repeat(rows, LOCAL_VOICES), columns.ravel())
        return (
            sparse.coo_array((share.ravel(), places), shape=(len(self), LOCAL_VOICES * count)),
            sparse.coo_array((share.sum(axis=1), (rows, numbers)), shape=(len(self), count)),
        )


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
        voiced = np.where(np.isfinite(evidence.semitones), evidence.fullness, 0.0)
        seen = np.where(np.isfinite(lips), evidence.fullness[:, None], 0.0)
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
        return type(self)(*(whole - (removed.T * share).T for whole, removed in pairs))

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
        return np.asarray(self.talking / (self.seen + _UNSEEN_WEIGHT))


def signs(one: Groups, other: Groups, agreed: Floats, linked: Floats, evidence: Evidence) -> dict[str, Floats]:
    """The regression's features, by name. The groups' rows broadcast; `agreed` and `linked` sum `Evidence.links`."""
    certainty = _certainty(one.weight, other.weight)
    across = np.einsum("...i,...i", one.vectors, other.vectors) / np.maximum(one.weight * other.weight, 1e-6)
    interval = np.abs(one.pitch / np.maximum(one.voiced, 1e-6) - other.pitch / np.maximum(other.voiced, 1e-6))
    return {
        "constant": np.ones_like(certainty),
        "certainty": certainty,
        "across": certainty * across,
        # In a shared room or on one line everyone sounds more alike, and in noise no one does.
        "within": certainty * np.sqrt(one.within * other.within),
        "narrowband": certainty if evidence.narrowband else np.zeros_like(certainty),
        "windows": agreed / (linked + 1),
        "pitch": _certainty(one.voiced, other.voiced) * np.minimum(interval, _WIDEST_SEMITONES),
    }


def log_odds(one: Groups, other: Groups, agreed: Floats, linked: Floats, evidence: Evidence) -> Floats:
    """The log-odds that two groups are one person, from their sound, their pitch, the windows and the lips."""
    heard = signs(one, other, agreed, linked, evidence)
    odds = sum(WEIGHTS[name] * sign for name, sign in heard.items())
    return np.asarray(odds + _LIPS_LOG_ODDS * _lips(one.lips, other.lips, evidence) if evidence.lips.faces else odds)


def _certainty(one: Floats, other: Floats) -> Floats:
    product = np.maximum(one * other, 0)
    return np.asarray(np.sqrt(product / np.maximum(one + other + _UNCERTAINTY_FLOOR * product, 1e-6)))


def _lips(one: Floats, other: Floats, evidence: Evidence) -> Floats:
    leads = leading(one), leading(other)
    same = (leads[0] * leads[1]).sum(axis=-1)
    rested = (leads[0] * other.clip(max=0) + leads[1] * one.clip(max=0)).sum(axis=-1)
    apart = np.where(evidence.lips.distinct, 1.0, _ACROSS_CUTS_WEIGHT) * (1 - np.eye(one.shape[-1]))
    return np.asarray(same + rested - (leads[0] @ apart * leads[1]).sum(axis=-1))
