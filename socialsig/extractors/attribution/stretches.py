"""Looks up and joins stretches of speech."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from itertools import accumulate

from socialsig.timeline import Span, Speech


class Stretches:
    """Finds stretches by time. They may overlap."""

    def __init__(self, speech: Iterable[Speech]) -> None:
        self._speech = sorted(speech, key=lambda stretch: stretch.start)
        self._starts = [stretch.start for stretch in self._speech]
        self._latest_ends = list(accumulate((stretch.end for stretch in self._speech), max))

    def during(self, span: Span) -> list[Speech]:
        near = self._speech[bisect_right(self._latest_ends, span.start) : bisect_right(self._starts, span.end)]
        return [stretch for stretch in near if span.overlaps(stretch.span) or span.start in stretch.span]

    def covering(self, span: Span) -> Speech | None:
        """The stretch that holds most of `span`."""
        return max(self.during(span), key=lambda stretch: stretch.span.shared(span), default=None)

    def nearest(self, span: Span) -> Speech | None:
        after = bisect_left(self._starts, span.start)
        before = [self._speech[bisect_left(self._latest_ends, self._latest_ends[after - 1])]] if after else []
        around = before + self._speech[after : after + 1]
        return min(around, key=lambda stretch: stretch.span.distance(span), default=None)


def each_channel(speech: Iterable[Speech]) -> dict[int, list[Speech]]:
    grouped = defaultdict(list)
    for stretch in sorted(speech, key=lambda stretch: stretch.start):
        grouped[stretch.channel].append(stretch)
    return grouped


def joined(speech: Iterable[Speech], apart: Callable[[Speech], Hashable] = lambda stretch: None) -> list[Speech]:
    """Measured stretches of one voice that touch as one, with their mean confidence, unless `apart` parts them."""
    result: list[Speech] = []
    for stretch in sorted(speech, key=lambda stretch: (stretch.channel, stretch.voice, stretch.start)):
        last = result[-1] if result else None
        same = last and (last.channel, last.voice, apart(last)) == (stretch.channel, stretch.voice, apart(stretch))
        if last and same and stretch.start <= last.end and stretch.source == last.source == "measured":
            sure = (last.confidence * last.duration + stretch.confidence * stretch.duration) / max(
                last.duration + stretch.duration, 1e-9
            )
            result[-1] = replace(last, end=max(last.end, stretch.end), confidence=round(sure, 3))
        else:
            result.append(stretch)
    return sorted(result, key=lambda stretch: (stretch.start, stretch.channel, stretch.voice))
