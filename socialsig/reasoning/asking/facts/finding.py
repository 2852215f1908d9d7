"""Facts that code computes from a timeline."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from socialsig.reasoning.english import listed, quoted
from socialsig.timeline import Cue, Spans, Timeline, clock

REFUSAL = "This cannot be told"
MOST_LISTED = 4
PICKS: dict[str, Callable[[Cue], float]] = {
    "first": lambda cue: -cue.start,
    "last": lambda cue: cue.start,
    "longest": lambda cue: cue.duration,
    "shortest": lambda cue: -cue.duration,
}


@dataclass(frozen=True)
class Fact:
    text: str
    cues: Sequence[Cue] = ()


@dataclass(frozen=True)
class Finding:
    """What a query found, the most telling first."""

    facts: Sequence[Fact] = ()
    caveats: Sequence[str] = ()
    """What was only partly observed. It is added to the answer, so that no model can leave it out."""
    answerable: bool = True
    """False where the channel that the query needs was not observed."""
    scope: Spans | None = field(default=None, compare=False)
    """The part of the recording that the query names."""

    @property
    def text(self) -> str:
        return " ".join(fact.text for fact in self.facts)

    @property
    def cues(self) -> list[Cue]:
        return [cue for fact in self.facts for cue in fact.cues]


def unanswerable(reason: str, cues: Sequence[Cue] = ()) -> Finding:
    return Finding([Fact(f"{REFUSAL}: {reason}.", cues[:MOST_LISTED])], answerable=False)


def missing(timeline: Timeline, absence: Cue) -> Fact:
    """An absence in its own words, with what prompted it."""
    trigger = timeline.cue(absence.trigger)
    claim = absence.text.removesuffix(".")
    if trigger and trigger.kind in ("question", "greeting", "sentence"):
        return Fact(f"{claim}: {quoted(trigger.text)} at {clock(trigger.start)}.", [trigger, absence])
    return Fact(f"{claim} at {clock(absence.start)}.", [trigger, absence] if trigger else [absence])


def ranking(amounts: Mapping[str, float], most: str, least: str) -> list[Fact]:
    """Who leads, in words such as "talks the most". A small model cannot be trusted to compare numbers."""
    if len(amounts) < 2:
        return []
    high, low = ([name for name in amounts if amounts[name] == end(amounts.values())] for end in (max, min))
    if high == low:
        return [Fact(f"{listed(high)} are level.")]
    return [Fact(f"{' or '.join(high)} {most}, and {' or '.join(low)} {least}.")]


def seconds(amount: float) -> str:
    return f"{amount:.1f} s" if amount < 100 else f"{amount:.0f} s ({amount / 60:.1f} min)"
