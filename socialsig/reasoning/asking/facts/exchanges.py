"""Facts about responses: which questions, smiles and greetings drew one, and how soon."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mean, median
from typing import Literal

import msgspec

from socialsig.interaction.corrections.cues import denial_of
from socialsig.interaction.responses import Response, responses
from socialsig.interaction.turns import measured_transfers
from socialsig.reasoning.asking.facts.scope import (
    MOST_LISTED,
    PICKS,
    REFUSAL,
    THROUGHOUT,
    Fact,
    Finding,
    Scope,
    observed,
    ranking,
    seconds,
)
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.english import counted, listed, quoted
from socialsig.timeline import Cue, Span, Spans, Timeline, clock

EXCHANGES = {  # The prompt, the channel that shows the response, and the word for having drawn one.
    "answer": ("question", "words", "answered"),
    "smile_back": ("smile", "face", "returned"),
    "greeting_back": ("greeting", "words", "returned"),
}
_EARLY_SECONDS = 0.5
_SPOKEN = ("sentence", "untranscribed", "speech")

_NEAR_SECONDS = 0.5
_HORIZON_SECONDS = 60.0


@dataclass(frozen=True)
class Outcome:
    prompt: Cue
    state: Literal["met", "unmet", "unobserved", "unclear"]
    responder: str
    text: str
    cues: tuple[Cue, ...] = ()

    @property
    def fact(self) -> Fact:
        return Fact(self.text, [self.prompt, *self.cues])


def exchanges(timeline: Timeline, query: Query, scope: Scope) -> Finding:
    noun, _, met_word = EXCHANGES[query.kind]
    every = list(_answers(timeline) if noun == "question" else _returns(timeline, noun))
    every = [outcome for outcome in every if scope.of([outcome.prompt])]
    found = [outcome for outcome in every if _concerns(query, outcome)]
    if not found:
        if not every and query.at and scope.moments:
            return Finding()
        whose = f" from {query.to}" if query.to else ""
        to = f" to {listed(query.who)}" if query.who else ""
        none = [] if every and query.at else [Fact(f"There is no {noun}{whose}{to}.")]
        # A query can have the two people the wrong way round, so the model is told of the other direction too.
        others = exchanges(timeline, msgspec.structs.replace(query, who=(), to=""), scope) if every else Finding()
        return Finding([*none, *others.facts], others.caveats) if others.answerable else others
    met, unmet, hidden = ([o for o in found if o.state == state] for state in ("met", "unmet", "unobserved"))
    if hidden and not met and not unmet:
        return Finding([Fact(f"{REFUSAL}."), *(each.fact for each in hidden[:MOST_LISTED])], answerable=False)
    if query.op in ("first", "last"):
        return Finding([max(found, key=lambda outcome: PICKS[query.op](outcome.prompt)).fact])
    shown = [*unmet[:MOST_LISTED], *met[: 0 if unmet and not query.at else 2]] or found[:2]
    facts = [outcome.fact for outcome in shown]
    if len(found) > 1 and not query.at:
        tally = f"{len(met)} {'is' if len(met) == 1 else 'are'} {met_word}, and {len(unmet) or 'none'} un{met_word}"
        askers = {outcome.prompt.person for outcome in found}
        whose = f"{min(askers)}'s " if len(askers) == 1 else ""
        facts.insert(0, Fact(f"Of {whose}{counted(len(found), noun)}, {tally}."))
    caveats = [f"For {counted(len(hidden), noun)} the response could not be observed."] if hidden else []
    return Finding([*facts, *_evasions(timeline, found)], caveats)


def _concerns(query: Query, outcome: Outcome) -> bool:
    asker = outcome.prompt.person
    responds = outcome.responder in query.who or (not outcome.responder and query.who != (asker,))
    return query.to in ("", asker) and (not query.who or responds)


def _evasions(timeline: Timeline, found: list[Outcome]) -> list[Fact]:
    prompts = {outcome.prompt.id for outcome in found}
    evaded = [cue for cue in timeline.cues("evaded_question") if cue.trigger in prompts][:MOST_LISTED]
    return [Fact(f"At {clock(cue.start)}: {cue.text}", [cue]) for cue in evaded]


def _answers(timeline: Timeline) -> Iterator[Outcome]:
    absences = {cue.trigger: cue for kind in ("unanswered_question", "delayed_answer") for cue in timeline.cues(kind)}
    for found in responses(timeline):
        yield _answer(timeline, found, absences.get(found.question.id))


def _answer(timeline: Timeline, found: Response, absence: Cue | None) -> Outcome:
    question, cues = found.question, tuple(filter(None, (absence, found.response)))
    what = f"{question.person}'s question {quoted(question.text)} at {clock(question.start)}"
    if found.outcome == "unanswered":
        return Outcome(
            question, "unmet", found.responder, f"{found.responder or 'The group'} does not answer {what}.", cues
        )
    if found.outcome == "answered" and not found.response:
        return Outcome(question, "met", found.responder, f"{found.responder or 'Someone'} answers {what}.")
    if not found.response:
        due = Span(question.end, question.end + timeline.settings.absences.answer_window)
        if (heard := observed(timeline, "audio", "", Spans([due]))).share < THROUGHOUT:
            text = f"It is not known whether {what} is answered: {heard.limit}."
            return Outcome(question, "unobserved", "", text, tuple(heard.holes[:1]))
        return Outcome(question, "unclear", "", f"No reply is heard to {what}. {found.note}")
    wait = f" after {seconds(found.latency_ms / 1000)}" if found.latency_ms and found.latency_ms >= 50 else ""
    how = quoted(found.response.text) if found.response.kind == "sentence" else timeline.kind(found.response.kind).noun
    return Outcome(question, "met", found.responder, f"{found.responder} answers {what}{wait}: {how}", cues)


def _returns(timeline: Timeline, kind: str) -> Iterator[Outcome]:
    unmet = {cue.trigger: cue for cue in timeline.cues(f"unreturned_{kind}")}
    returns: dict[str, Cue] = {}
    for prompt in timeline.cues(kind):
        words = f" {quoted(prompt.text)}" if kind == "greeting" else ""
        what = f"{prompt.person}'s {kind}{words} at {clock(prompt.start)}"
        if absence := unmet.get(prompt.id):
            text = f"{absence.person or 'The group'} does not return {what}."
            yield Outcome(prompt, "unmet", absence.person, text, (absence,))
        # A smile or greeting that itself returns another calls for nothing.
        elif not ((given := returns.get(prompt.person)) and given.span.overlaps(prompt.span)):
            yield (outcome := _return(timeline, prompt, what))
            if outcome.state == "met" and outcome.cues:
                returns[outcome.responder] = outcome.cues[0]


def _return(timeline: Timeline, prompt: Cue, what: str) -> Outcome:
    rules, spoken = timeline.settings.absences, prompt.kind == "greeting"
    if spoken:
        window = Span(prompt.end - _EARLY_SECONDS, prompt.end + rules.answer_window)
    else:
        window = Span(prompt.start, prompt.start + rules.smile_window)
    # A like response comes first, and one that is too unsure for the script is not named.
    wordless = sorted(timeline.responses_to(prompt.kind), key=lambda kind: kind != prompt.kind)
    for kind in (*(_SPOKEN if spoken else ()), *(kind for kind in wordless if timeline.kind(kind).weight)):
        for reply in timeline.cues(kind, span=window):
            if reply.person not in ("", prompt.person):
                if kind == "sentence":
                    how = quoted(reply.text)
                else:
                    how = "words" if kind in _SPOKEN else f"a {timeline.kind(kind).noun}"
                text = f"{reply.person} returns {what} with {how} at {clock(max(reply.start, prompt.start))}."
                return Outcome(prompt, "met", reply.person, text, (reply,))
    if (denied := denial_of(timeline, f"unreturned_{prompt.kind}", prompt)) is not None:
        return Outcome(prompt, "met", denied, f"{denied or 'Someone'} returns {what}.")
    for person in timeline.people:
        seen = observed(timeline, "words" if spoken else "face", person.name, Spans([window]))
        if person.name != prompt.person and (seen.share < THROUGHOUT or window.end > timeline.span.end):
            reason = seen.limit if seen.share < THROUGHOUT else "the recording ends too soon"
            text = f"It is not known whether {person.name} returns {what}: {reason}."
            return Outcome(prompt, "unobserved", "", text, tuple(seen.holes[:1]))
    return Outcome(prompt, "unclear", "", f"No clear response follows {what}, though none may have been expected.")


def waits(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    if scope.is_moment and (facts := [f for each in scope.moments for f in _after(timeline, each.span, people)]):
        return facts
    measured = measured_transfers(timeline)
    changes = [cue for cue in scope.of(measured or timeline.cues("floor_transfer")) if cue.person in people]
    changes = [cue for cue in changes if query.to in ("", cue.target)]
    if not changes:
        return [Fact("No response could be timed.")]
    if query.op in ("first", "last"):
        return [_wait_fact(timeline, changes[0 if query.op == "first" else -1], f"The {query.op} response: ")]
    if query.op in ("longest", "shortest"):
        change = max(changes, key=_wait) if query.op == "longest" else min(changes, key=_wait)
        return [_wait_fact(timeline, change, f"The {query.op} wait: ")]
    by_name = {name: timed for name in people if (timed := [cue for cue in changes if cue.person == name])}
    usual = {name: median(map(_wait, cues)) for name, cues in by_name.items()}
    facts = ranking({name: round(wait, 1) for name, wait in usual.items()}, "is slower to respond", "quicker")
    for name, cues in by_name.items():
        average = f", {seconds(mean(map(_wait, cues)))} on average" if query.op == "average" else ""
        text = f"{name} typically responds after {seconds(usual[name])}{average} ({counted(len(cues), 'response')})."
        facts.append(Fact(text, [max(cues, key=_wait)]))
    if not measured:
        facts.append(Fact("These are estimates from the transcript's times."))
    if query.op == "list":
        facts.append(_wait_fact(timeline, max(changes, key=_wait), "The longest wait: "))
    return facts


def _wait(change: Cue) -> float:
    return (change.value or 0) / 1000


def _wait_fact(timeline: Timeline, change: Cue, lead: str = "") -> Fact:
    before = timeline.cues("sentence", change.target, Span(change.start - 2 * _NEAR_SECONDS, change.start))[-1:]
    what = f"{change.target} says {quoted(before[0].text)}" if before else f"{change.target} stops"
    how = f"{seconds(_wait(change))} later" if _wait(change) >= 0.05 else "at once"
    if change.label == "estimated":
        how += " (an estimate)"
    return Fact(f"{lead}{what} at {clock(change.start)}, and {change.person} responds {how}.", [*before, change])


def _after(timeline: Timeline, moment: Span, people: Sequence[str]) -> Iterator[Fact]:
    """The response to what is said at a moment. If that is itself the response that is meant, the wait before it."""
    for each in responses(timeline):
        if each.outcome == "unanswered" and each.question.span.overlaps(moment.padded(_NEAR_SECONDS / 5)):
            yield Fact(f"{each.question.person}'s {quoted(each.question.text)} gets no answer.", [each.question])
    changes = timeline.cues("floor_transfer", span=Span(moment.start - _NEAR_SECONDS, moment.end + _HORIZON_SECONDS))
    into = [cue for cue in changes if cue.start < moment.start < cue.end + _NEAR_SECONDS and cue.person in people]
    out = [cue for cue in changes if cue.start > moment.start][:1]
    for change in (*out, *(into if not out or out[0].person not in people else ())):
        yield _wait_fact(timeline, change)
