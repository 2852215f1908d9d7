"""The things that stand on a timeline, and their look-up by time. `person` and `target` hold a `Person.name`."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from numbers import Real
from typing import Generic, Literal, TypeVar

from socialsig.errors import UsageError
from socialsig.timeline.span import Span

Source = Literal["measured", "derived", "interpreted", "imported", "corrected"]
SURE_OF_SPEAKER = 0.7


@dataclass(frozen=True, kw_only=True)
class Timed:
    """Something with a start and an end, in seconds on the player's clock."""

    start: float
    end: float

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)

    @property
    def duration(self) -> float:
        return self.end - self.start

    def check(self) -> None:
        """Raise unless this item can be stored and read back. Items from code other than socialsig's need the check."""
        for name, value in vars(self).items():
            if name in ("value", "heard", "seen") and value is None:
                continue
            if name in ("start", "end", "confidence", "value", "heard", "seen"):
                is_number = isinstance(value, Real) and not isinstance(value, bool)
                # An unknown `value` can be NaN, and is stored as empty.
                if not is_number or not (math.isfinite(value) or (name == "value" and math.isnan(value))):
                    raise UsageError(f"the {name} of {self!r} must be a finite number")
            elif name in ("kind", "text", "label", "id", "trigger", "voice", "track") and not isinstance(value, str):
                raise UsageError(f"the {name} of {self!r} must be text")
        if self.end < self.start:
            raise UsageError(f"{self!r} ends before it starts")


@dataclass(frozen=True, kw_only=True)
class Person:
    """A participant, with the voices and face tracks that are theirs."""

    id: str
    """P1, P2, ... It outlasts renaming."""
    name: str
    """What tables and the script call them: the id until the user gives a name."""
    voices: tuple[str, ...] = ()
    tracks: tuple[str, ...] = ()
    link_confidence: float | None = None
    """How sure it is that the face and the voice belong together; None without both."""


@dataclass(frozen=True, kw_only=True)
class Word(Timed):
    """A word with its punctuation, and the name of the person who said it."""

    person: str
    text: str
    confidence: float = 1.0
    estimated: bool = False
    """True where the times were not aligned to the sound."""
    language: str = ""
    """The code of the language of its utterance, such as "en". Empty where it is unknown."""
    speaker_confidence: float = 1.0
    """How sure it is that this person said it."""

    @property
    def speaker_unsure(self) -> bool:
        return self.speaker_confidence < SURE_OF_SPEAKER


@dataclass(frozen=True, kw_only=True)
class Cue(Timed):
    """Something that happened, that was expected and did not happen, or that could not be observed."""

    kind: str
    id: str = ""
    """Given by `Timeline.with_cues`."""
    person: str = ""
    """Who did it, or for an absence who did not. Empty where it is everyone."""
    target: str = ""
    confidence: float = 1.0
    source: Source = "derived"
    trigger: str = ""
    """For an absence, the id of the cue that made a response expected."""
    heard: float | None = None
    """For an absence, the share of the window in which sound was observed."""
    seen: float | None = None
    """For an absence, the share of the window in which the face was observed."""
    text: str = ""
    """The words, for talk; otherwise a plain sentence that says what the cue claims."""
    label: str = ""
    """The variety within its kind, such as the direction of a look away."""
    value: float | None = None
    """The kind's own quantity, such as a smile's peak. docs/reference/codebook.md gives the units."""

    @property
    def is_absence(self) -> bool:
        return self.heard is not None or self.seen is not None


Item = TypeVar("Item", bound=Timed)

_LENGTH_LIMITS_SECONDS = (8.0, 128.0, 2048.0)
"""Items are kept apart by length: one that lasts the whole recording would make every other a candidate."""


class TimeIndex(Generic[Item]):
    """Look-up of timed items by span, in logarithmic time."""

    def __init__(self, items: Iterable[Item]) -> None:
        self.items = sorted(items, key=lambda item: (item.start, item.end))
        groups: dict[int, list[int]] = defaultdict(list)
        for position, item in enumerate(self.items):
            groups[bisect_left(_LENGTH_LIMITS_SECONDS, item.end - item.start)].append(position)
        self._groups: list[tuple[list[int], list[float], list[float]]] = []
        for group in groups.values():
            starts = [self.items[position].start for position in group]
            latest_ends = list(accumulate((self.items[position].end for position in group), max))
            self._groups.append((group, starts, latest_ends))

    def overlapping(self, span: Span | None) -> list[Item]:
        """The items that share time with `span`, or are an instant inside it; all of them for None."""
        if span is None:
            return list(self.items)
        positions: list[int] = []
        for group, starts, latest_ends in self._groups:
            positions += group[bisect_left(latest_ends, span.start) : bisect_left(starts, span.end)]
        candidates = map(self.items.__getitem__, sorted(positions))
        return [item for item in candidates if item.end > span.start or item.start == span.start]
