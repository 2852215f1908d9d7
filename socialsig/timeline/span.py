"""Stretches of time in seconds, sets of them, and times as people read them."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import ArrayLike, NDArray

_START_AND_END = attrgetter("start", "end")


@dataclass(frozen=True, order=True, slots=True)
class Span:
    """The half-open stretch from `start` up to `end`, in seconds."""

    start: float
    end: float

    def __post_init__(self) -> None:
        if not (math.isfinite(self.start) and math.isfinite(self.end) and self.start <= self.end):
            raise ValueError(f"A span needs finite times with start <= end, not {self.start} to {self.end}.")

    @property
    def duration(self) -> float:
        return self.end - self.start

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    def __contains__(self, time: float) -> bool:
        return self.start <= time < self.end

    def overlaps(self, other: "Span") -> bool:
        return self.start < other.end and other.start < self.end

    def shared(self, other: "Span") -> float:
        """Seconds that lie in both spans."""
        return max(0.0, min(self.end, other.end) - max(self.start, other.start))

    def distance(self, other: "Span") -> float:
        """Seconds between the two spans; 0 when they touch."""
        return max(0.0, self.start - other.end, other.start - self.end)

    def padded(self, seconds: float) -> "Span":
        return Span(self.start - seconds, self.end + seconds)


class Spans:
    """An immutable set of moments, held as ordered spans that neither touch nor are empty.

    `|`, `&` and `-` give the union, the intersection and the difference.

    >>> (Spans([socialsig.Span(0, 4)]) - Spans([socialsig.Span(1, 2)])).duration
    3.0
    """

    __slots__ = ("_ends", "_spans")

    def __init__(self, spans: Iterable[Span] = ()) -> None:
        self._spans = _joined(sorted([span for span in spans if span.end > span.start], key=_START_AND_END), 0.0)
        self._ends = [span.end for span in self._spans]

    @classmethod
    def from_samples(cls, times: ArrayLike, active: ArrayLike, *, step: float) -> "Spans":
        """Where a signal sampled about every `step` seconds is true.

        A sample lasts until the next one, or for `step` where samples are missing after it.
        """
        starts, mask = np.asarray(times, dtype=float), np.asarray(active, dtype=bool)
        if not mask.any():
            return cls()
        following = np.append(starts[1:], np.inf)
        ends = np.where(following - starts <= 1.75 * step, following, starts + step)[mask]
        starts = starts[mask]
        breaks = np.flatnonzero(starts[1:] > ends[:-1])
        firsts, lasts = np.append(0, breaks + 1), np.append(breaks, len(ends) - 1)
        return cls(map(Span, starts[firsts].tolist(), ends[lasts].tolist()))

    def __iter__(self) -> Iterator[Span]:
        return iter(self._spans)

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, index: int) -> Span:
        return self._spans[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Spans) and self._spans == other._spans

    def __hash__(self) -> int:
        return hash(self._spans)

    def __repr__(self) -> str:
        return f"Spans({list(self._spans)})"

    def __or__(self, other: "Spans") -> "Spans":
        return Spans((*self, *other))

    def __and__(self, other: "Spans") -> "Spans":
        return Spans(piece for span in other for piece in self._clipped(span))

    def __sub__(self, other: "Spans") -> "Spans":
        return Spans(piece for span in self for piece in other._between(span))

    @property
    def duration(self) -> float:
        return sum((span.duration for span in self), 0.0)

    def within(self, span: Span) -> "Spans":
        return Spans(self._clipped(span))

    def coverage(self, span: Span) -> float:
        """The share of `span` that is in the set, from 0 to 1."""
        if span.duration == 0:
            return float(self.mask([span.start])[0])
        return min(1.0, sum([piece.end - piece.start for piece in self._clipped(span)]) / span.duration)

    def touches(self, span: Span) -> bool:
        """Whether any of `span` is in the set."""
        return next(self._clipped(span), None) is not None

    def gaps(self, within: Span | None = None) -> "Spans":
        """What lies between the spans, or all of `within` that is not in the set."""
        if within is None:
            return Spans(Span(before.end, after.start) for before, after in pairwise(self._spans))
        return Spans(self._between(within))

    def bridged(self, gap: float) -> "Spans":
        """The set with gaps of up to `gap` seconds filled."""
        return Spans(_joined(self._spans, gap))

    def lasting(self, seconds: float) -> "Spans":
        """The spans that last at least `seconds`."""
        return Spans(span for span in self if span.duration >= seconds)

    def padded(self, seconds: float) -> "Spans":
        return Spans(span.padded(seconds) for span in self)

    def mask(self, times: ArrayLike) -> NDArray[np.bool_]:
        """Whether each of `times` is in the set."""
        edges = [edge for span in self for edge in (span.start, span.end)]
        return np.asarray(np.searchsorted(edges, np.asarray(times, dtype=float), side="right") % 2 == 1)

    def _clipped(self, span: Span) -> Iterator[Span]:
        for index in range(bisect_right(self._ends, span.start), len(self._spans)):
            member = self._spans[index]
            if member.start >= span.end:
                return
            inside = member.start >= span.start and member.end <= span.end
            yield member if inside else Span(max(member.start, span.start), min(member.end, span.end))

    def _between(self, within: Span) -> Iterator[Span]:
        start = within.start
        for piece in self._clipped(within):
            yield Span(start, piece.start)
            start = piece.end
        yield Span(start, within.end)


def _joined(ordered: Iterable[Span], gap: float) -> tuple[Span, ...]:
    joined: list[Span] = []
    for span in ordered:
        if joined and span.start - joined[-1].end <= gap:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return tuple(joined)


def clock_seconds(time: str) -> float:
    """Seconds from "1:02.5" or "00:01:02,500"."""
    parts = reversed(time.replace(",", ".").split(":"))
    return round(sum(float(part) * 60**place for place, part in enumerate(parts)), 3)


def clock(seconds: float) -> str:
    """A player's time to a tenth of a second: 0:08.1, 12:03.0 or 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{tenths / 10:04.1f}" if hours else f"{minutes}:{tenths / 10:04.1f}"
