"""Look-up of timed items by span, in logarithmic time."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import Generic, TypeVar

from socialsig.timeline.items import Timed
from socialsig.timeline.span import Span

Item = TypeVar("Item", bound=Timed)

_LENGTHS = (8.0, 128.0, 2048.0)
"""Items are kept apart by length: one that lasts the whole recording would make every other a candidate."""


class TimeIndex(Generic[Item]):
    def __init__(self, items: Iterable[Item]) -> None:
        self.items = sorted(items, key=lambda item: (item.start, item.end))
        groups: dict[int, list[int]] = defaultdict(list)
        for position, item in enumerate(self.items):
            groups[bisect_left(_LENGTHS, item.end - item.start)].append(position)
        self._groups = [
            (own, [self.items[at].start for at in own], list(accumulate((self.items[at].end for at in own), max)))
            for own in groups.values()
        ]

    def overlapping(self, span: Span | None) -> list[Item]:
        """The items that share time with `span`, or are an instant inside it; all of them for None."""
        if span is None:
            return list(self.items)
        positions: list[int] = []
        for own, starts, latest_ends in self._groups:
            positions += own[bisect_left(latest_ends, span.start) : bisect_left(starts, span.end)]
        candidates = map(self.items.__getitem__, sorted(positions))
        return [item for item in candidates if item.end > span.start or item.start == span.start]
