"""Facts that code computes from a timeline, and what they make of a question."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from socialsig.reasoning.asking.english import quoted
from socialsig.reasoning.asking.grammar.query import Query
from socialsig.timeline import Cue, Spans, Timeline, clock

MOST_LISTED = 4
PICKS = {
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
    """The facts that bear on a question, the most telling first, and what they make of it."""

    facts: list[Fact] = field(default_factory=list)
    verdict: bool | None = None
    """The yes or no, where the facts settle it."""
    people: Sequence[str] = ()
    """The answer to "who"."""
    values: Sequence[float] = ()
    """The right answers to "when", "how many" or "how long"."""
    final: bool = False
    """Whether the facts are about a limit of the recording, which no model should talk around."""
    answerable: bool = True

    @property
    def text(self) -> str:
        opening = {True: ["Yes."], False: ["No."], None: []}[self.verdict]
        return " ".join([*opening, *(fact.text for fact in self.facts)])


def unanswerable(reason: str, cues: Sequence[Cue] = ()) -> Finding:
    return Finding([Fact(f"This cannot be told: {reason}.", cues[:MOST_LISTED])], final=True, answerable=False)


def within(cues: Sequence[Cue], scope: Spans | None) -> list[Cue]:
    return [cue for cue in cues if scope is None or scope.coverage(cue.span) > 0]


def picked(cues: list[Cue], query: Query) -> tuple[str, list[Cue]]:
    """The first, last, longest or shortest cue if the question wants that one, with the word for it."""
    aspect = next((aspect for aspect in PICKS if aspect in query.aspects), "")
    return (aspect, [max(cues, key=PICKS[aspect])]) if aspect and cues else ("", cues)


def values_of(cues: Sequence[Cue], query: Query) -> list[float]:
    durations = [cue.duration for cue in cues]
    by_form: dict[str, Sequence[float]] = {
        "when": [cue.start for cue in cues],
        "duration": [*durations, sum(durations)],
        "count": [len(cues)],
    }
    return list(by_form.get(query.form, []))


def missing(timeline: Timeline, absence: Cue) -> Fact:
    """An absence in its own words, with what prompted it."""
    trigger = timeline.cue(absence.trigger)
    claim = absence.text.removesuffix(".")
    if trigger and trigger.kind in ("question", "greeting", "sentence"):
        return Fact(f"{claim}: {quoted(trigger.text)} at {clock(trigger.start)}.", [trigger, absence])
    return Fact(f"{claim} at {clock(absence.start)}.", [trigger, absence] if trigger else [absence])
