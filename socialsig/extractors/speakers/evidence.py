"""All that is known about the pieces of speech, as arrays with a row for each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from socialsig.extractors.chains import Floats
from socialsig.extractors.speakers.lips import Lips, leading
from socialsig.extractors.speakers.pieces import Piece
from socialsig.extractors.speakers.segmentation import FRAME, LOCAL_VOICES, Window, averaged, to_frame

Labels = NDArray[np.intp]

HALF_RELIABLE = 0.6
"""Seconds of speech at which an embedding is half the voice and half the words."""
BRIEF_SECONDS = 0.8
"""A shorter piece is a word or two, whose embedding tells as much of the word as of the voice."""
_MOSTLY = 0.75
_SURELY, _ERROR_SHARE = 0.6, 0.01
_CLEARLY = 0.5


def members_of(labels: Labels) -> sparse.csr_array:
    """Shape (groups, labels): 1 where one is in the other. A label of -1 is in no group."""
    inside = np.flatnonzero(labels >= 0)
    return sparse.csr_array((np.ones(len(inside)), (labels[inside], inside)), shape=(labels.max() + 1, len(labels)))


@dataclass(frozen=True, eq=False)
class Evidence:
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
        return self.durations < BRIEF_SECONDS

    @cached_property
    def semitones(self) -> Floats:
        return np.array([piece.semitones for piece in self.pieces])

    @cached_property
    def narrowband(self) -> bool:
        return sum(piece.narrowband for piece in self.pieces) > _MOSTLY * len(self)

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
        return max(0.0, float((self.overlap > _SURELY).sum() * FRAME - _ERROR_SHARE * self.durations.sum()))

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
        return np.asarray(self.durations / (self.durations + HALF_RELIABLE))

    @cached_property
    def reliability(self) -> Floats:
        """The share of each embedding that is the voice rather than the words."""
        return np.asarray(self.fullness * self.embeddings.any(axis=1))

    @cached_property
    def talking(self) -> Floats:
        """Shape (pieces, faces), as `Lips.during` gives it."""
        return self.lips.during(self.starts, self.ends)

    @cached_property
    def talkers(self) -> int:
        """How many people are seen to talk in turn."""
        return self.lips.people(self.durations @ (leading(self.talking) > _CLEARLY))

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
            lengths = np.diff(self.frames[first:last]) + to_frame(HALF_RELIABLE)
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
