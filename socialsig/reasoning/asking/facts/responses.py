"""Facts about responses: which questions were answered, which smiles returned, and where that cannot be told."""

from dataclasses import dataclass
from typing import Literal

from socialsig.reasoning.asking.english import quoted
from socialsig.reasoning.asking.facts.finding import MOST_LISTED, Fact, Finding, missing, picked, unanswerable, within
from socialsig.reasoning.asking.facts.observability import THROUGHOUT, observed
from socialsig.reasoning.asking.grammar.claims import Claim
from socialsig.reasoning.asking.grammar.query import Query
from socialsig.reasoning.asking.grammar.topics import Exchange, Topic
from socialsig.timeline import Cue, Span, Spans, Timeline, clock

_EARLY = 0.5
_TALK = ("sentence", "untranscribed", "speech")


@dataclass(frozen=True)
class Outcome:
    prompt: Cue
    state: Literal["met", "unmet", "unobserved", "unclear"]
    responder: str
    fact: Fact


def outcomes(timeline: Timeline, claim: Claim) -> list[Outcome]:
    """What came of each prompt that the claim's target made to its actor."""
    topic = claim.topic
    assert topic.exchange
    unmet = {cue.trigger: cue for cue in timeline.cues(topic.exchange.unmet)}
    found: list[Outcome] = []
    replies: dict[str, Cue] = {}
    for prompt in topic.cues(timeline):
        # A smile that returns one, like a rhetorical question, calls for nothing.
        reply = replies.get(prompt.person)
        idle = prompt.label != "direct" if topic.name == "question" else reply and reply.span.overlaps(prompt.span)
        if absence := unmet.get(prompt.id):
            found.append(Outcome(prompt, "unmet", absence.person, missing(timeline, absence)))
        elif not idle:
            found.append(_outcome(timeline, topic, topic.exchange, prompt))
            if found[-1].state == "met":
                replies[found[-1].responder] = found[-1].fact.cues[-1]
    return [
        outcome
        for outcome in found
        if claim.target in ("", outcome.prompt.person)
        and claim.actor != outcome.prompt.person
        and (not claim.actor or outcome.responder in ("", claim.actor))
    ]


def responses(timeline: Timeline, query: Query, claim: Claim) -> Finding:
    topic, found = claim.topic, outcomes(timeline, claim)
    anchored = [outcome for outcome in found if outcome.prompt in query.anchors]
    found = anchored or [outcome for outcome in found if within(outcome.fact.cues, query.scope)]
    if not found:
        return _unprompted(timeline, query, claim)
    if query.aspects & {"first", "last"} and query.form == "whether":
        found = _picked(found, query)
    met, unmet, hidden = ([o for o in found if o.state == state] for state in ("met", "unmet", "unobserved"))
    if hidden and not met and not unmet:
        return Finding([outcome.fact for outcome in hidden[:MOST_LISTED]], final=True, answerable=False)
    wanted, others = (unmet, met) if claim.negated or ("every" in query.aspects and unmet) else (met, unmet)
    if query.form != "whether":
        wanted = _picked(wanted, query)
    mixed = bool(met and unmet) and query.form in ("whether", "other") and not claim.negated and not query.aspects
    shown = [*unmet[:2], *met[:2]] if mixed else (wanted or others or found)[:MOST_LISTED]
    facts = [outcome.fact for outcome in shown]
    if len(found) > len(shown) and (query.form == "count" or len(wanted) > MOST_LISTED or not wanted):
        facts.insert(0, Fact(_tally(topic, len(found), len(met), len(unmet))))
    if mixed and query.form == "whether" and query.literal:
        return Finding([Fact("Not every time."), *facts], final=True)
    if not wanted:
        facts += [outcome.fact for outcome in hidden[:1]]
        facts = [Fact(f"No {topic.noun} is found to go without a response."), *facts] if claim.negated else facts
    holds = bool(unmet) if claim.negated else bool(met) and not ("every" in query.aspects and unmet)
    settled = query.form == "whether" and query.literal and bool(met or unmet)
    return Finding(
        facts,
        holds if settled else None,
        [outcome.prompt.person if claim.seeks_target else outcome.responder for outcome in wanted],
        _values(query, wanted),
        final=not wanted and query.form not in ("whether", "other"),
    )


def _picked(found: list[Outcome], query: Query) -> list[Outcome]:
    prompts = set(picked([outcome.prompt for outcome in found], query)[1])
    return [outcome for outcome in found if outcome.prompt in prompts]


def _values(query: Query, wanted: list[Outcome]) -> list[float]:
    if query.form == "when":
        return [cue.start for outcome in wanted for cue in outcome.fact.cues]
    return [len(wanted)] if query.form == "count" else []


def _tally(topic: Topic, prompts: int, met: int, unmet: int) -> str:
    unknown = f", and for {prompts - met - unmet} it is not clear" if prompts > met + unmet else ""
    return f"Of {prompts} {topic.noun}s, {met} got a response and {unmet} got none{unknown}."


def _outcome(timeline: Timeline, topic: Topic, exchange: Exchange, prompt: Cue) -> Outcome:
    rules, spoken = timeline.settings.absences, topic.needs == "words"
    if spoken:
        window = Span(prompt.end - _EARLY, prompt.end + rules.answer_window)
    else:
        window = Span(prompt.start, prompt.start + rules.smile_window)
    what = f"{prompt.person}'s {topic.noun}{f' {quoted(prompt.text)}' if spoken else ''} at {clock(prompt.start)}"
    # A like response comes first, and one that is too unsure for the script is not named.
    wordless = sorted(timeline.responses_to(topic.kinds[0]), key=lambda kind: kind != topic.kinds[0])
    for kind in (*(_TALK if spoken else ()), *(kind for kind in wordless if timeline.kind(kind).weight)):
        for reply in timeline.cues(kind, span=window):
            if reply.person not in ("", prompt.person):
                wait = reply.start - (prompt.end if spoken else prompt.start)
                how = f" with {quoted(reply.text)}" if kind == "sentence" else ""
                how = f" with a {timeline.kind(kind).noun}" if timeline.kind(kind).is_gesture else how
                after = f" after {wait:.1f} s" if wait >= 0.05 else " at once"
                text = f"{reply.person} {exchange.does} {what}{after}{how}{'' if kind == 'sentence' else '.'}"
                return Outcome(prompt, "met", reply.person, Fact(text, [prompt, reply]))
    for person in timeline.people:
        seen = observed(timeline, topic.needs, person.name, Spans([window]))
        if person.name != prompt.person and (seen.share < THROUGHOUT or window.end > timeline.span.end):
            reason = seen.limit if seen.share < THROUGHOUT else "the recording ends too soon"
            text = f"It cannot be told whether {person.name} {exchange.does} {what}: {reason}."
            return Outcome(prompt, "unobserved", "", Fact(text, [prompt, *seen.holes[:1]]))
    text = f"No clear response follows {what}, but it is not clear that one was expected."
    return Outcome(prompt, "unclear", "", Fact(text, [prompt]))


def _unprompted(timeline: Timeline, query: Query, claim: Claim) -> Finding:
    topic = claim.topic
    askers = [claim.target] if claim.target else [p.name for p in timeline.people if p.name != claim.actor]
    sight = [observed(timeline, topic.needs, person, query.scope) for person in askers or [""]]
    if all(seen.share == 0 for seen in sight):
        return unanswerable(sight[0].limit, sight[0].holes)
    whose, to = f" by {claim.target}" if claim.target else "", f" for {claim.actor}" if claim.actor else ""
    assert topic.exchange
    text = f"No {topic.noun}{whose} was found{' then' if query.scope else ''}{to} to {topic.exchange.do}."
    return Finding([Fact(text)], False if query.form == "whether" and claim.negated else None, final=True)
