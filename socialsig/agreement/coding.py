"""What one side of a comparison says of a recording, be it the analysis or a person."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from socialsig.timeline import CueKind, Span, Spans

DER, WER = "der", "wer"
"""With the kinds' names, these are the measures."""


class Mark(NamedTuple):
    """A stretch of speech, a word or an event. `person` is empty where it is nobody's in particular."""

    start: float
    end: float
    person: str = ""
    text: str = ""

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


@dataclass(frozen=True, kw_only=True)
class Coding:
    speech: Sequence[Mark] | None = None
    """None where it does not say who speaks when."""
    words: Sequence[Mark] | None = None
    """Words or whole lines."""
    events: Mapping[str, Sequence[Mark]] = field(default_factory=dict)
    """By kind. A kind that was not looked for is missing."""
    coded: Mapping[str, Collection[str]] = field(default_factory=dict)
    """Whom each kind was coded for, where that is not everyone."""
    covered: Spans | None = None
    """The time that was coded, where that is stated."""
    observed: Callable[[CueKind, str], Spans] | None = None
    """Where a kind could be found for a person, or with no name for anyone. None for everywhere."""
    names: Callable[[bool], Mapping[str, str]] = lambda visible: {}
    """The person behind each name that the user gave, by face if `visible` and else by voice."""
    everyone: tuple[str, ...] = ()
    """Its people, where some may have no marks."""
    notes: tuple[str, ...] = ()
    media: str = ""
    """The recording's file, where a table names that beside the observation."""

    @property
    def marks(self) -> list[Mark]:
        return [*(self.speech or ()), *(self.words or ()), *(mark for own in self.events.values() for mark in own)]

    @property
    def people(self) -> list[str]:
        named = (*(mark.person for mark in self.marks), *(person for own in self.coded.values() for person in own))
        return [*filter(None, dict.fromkeys((*self.everyone, *named)))]


def spans_of(marks: Sequence[Mark], person: str | None = None) -> Spans:
    return Spans(mark.span for mark in marks if person in (None, mark.person))


def is_personal(kind: CueKind) -> bool:
    """Whether it is one person's doing, which a silence or a mutual look is not."""
    shared = ("overlap", "floor_transfer", "music", "loud_sound", "background_music", "sound")
    return not (kind.mutual or kind.lane == "silence" or kind.name in shared)
