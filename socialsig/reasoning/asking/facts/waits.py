"""Facts about how soon people respond."""

from collections.abc import Iterator, Sequence
from statistics import mean, median

from socialsig.interaction.responses import responses
from socialsig.interaction.timing import measured_transfers
from socialsig.reasoning.asking.facts.finding import Fact, ranking, seconds
from socialsig.reasoning.asking.facts.scope import Scope
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.english import counted, quoted
from socialsig.timeline import Cue, Span, Timeline, clock

_NEAR = 0.5
_HORIZON = 60.0


def waits(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    if scope.is_moment and (facts := [f for each in scope.moments for f in _after(timeline, each.span, people)]):
        return facts
    measured = measured_transfers(timeline)
    changes = [cue for cue in scope.of(measured or timeline.cues("floor_transfer")) if cue.person in people]
    changes = [cue for cue in changes if query.to in ("", cue.target)]
    if not changes:
        return [Fact("No response could be timed.")]
    if query.op in ("first", "last"):
        return [_one(timeline, changes[0 if query.op == "first" else -1], f"The {query.op} response: ")]
    if query.op in ("longest", "shortest"):
        return [_one(timeline, (max if query.op == "longest" else min)(changes, key=_wait), f"The {query.op} wait: ")]
    own = {name: timed for name in people if (timed := [cue for cue in changes if cue.person == name])}
    usual = {name: median(map(_wait, cues)) for name, cues in own.items()}
    facts = ranking({name: round(wait, 1) for name, wait in usual.items()}, "is slower to respond", "quicker")
    for name, cues in own.items():
        average = f", {seconds(mean(map(_wait, cues)))} on average" * (query.op == "average")
        text = f"{name} typically responds after {seconds(usual[name])}{average} ({counted(len(cues), 'response')})."
        facts.append(Fact(text, [max(cues, key=_wait)]))
    facts += [Fact("These are estimates from the transcript's times.")] * (not measured)
    if query.op == "list":
        facts.append(_one(timeline, max(changes, key=_wait), "The longest wait: "))
    return facts


def _wait(change: Cue) -> float:
    return (change.value or 0) / 1000


def _one(timeline: Timeline, change: Cue, lead: str = "") -> Fact:
    before = timeline.cues("sentence", change.target, Span(change.start - 2 * _NEAR, change.start))[-1:]
    what = f"{change.target}{''.join(f' says {quoted(cue.text)}' for cue in before) or ' stops'}"
    how = f"{seconds(_wait(change))} later" if _wait(change) >= 0.05 else "at once"
    how += " (an estimate)" * (change.label == "estimated")
    return Fact(f"{lead}{what} at {clock(change.start)}, and {change.person} responds {how}.", [*before, change])


def _after(timeline: Timeline, moment: Span, people: Sequence[str]) -> Iterator[Fact]:
    """The response to what is said at a moment. If that is itself the response that is meant, the wait before it."""
    for each in responses(timeline):
        if each.outcome == "unanswered" and each.question.span.overlaps(moment.padded(_NEAR / 5)):
            yield Fact(f"{each.question.person}'s {quoted(each.question.text)} gets no answer.", [each.question])
    changes = timeline.cues("floor_transfer", span=Span(moment.start - _NEAR, moment.end + _HORIZON))
    into = [cue for cue in changes if cue.start < moment.start < cue.end + _NEAR and cue.person in people]
    out = [cue for cue in changes if cue.start > moment.start][:1]
    for change in (*out, *(into if not out or out[0].person not in people else ())):
        yield _one(timeline, change)
