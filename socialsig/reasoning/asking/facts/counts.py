"""Facts about one kind of behaviour: counts, totals, firsts, what never happened and what was not observed."""

import re
from dataclasses import replace

from socialsig.reasoning.asking.english import listed, quoted, times
from socialsig.reasoning.asking.facts.finding import (
    MOST_LISTED,
    PICKS,
    Fact,
    Finding,
    picked,
    unanswerable,
    values_of,
    within,
)
from socialsig.reasoning.asking.facts.observability import THROUGHOUT, Observed, observed
from socialsig.reasoning.asking.grammar.claims import Claim
from socialsig.reasoning.asking.grammar.query import Query
from socialsig.reasoning.asking.grammar.topics import Topic
from socialsig.timeline import Cue, Timeline, clock

_COMPARISONS = {"most", "least", "first", "last"}
_ENOUGH_TO_SAY = 0.5


def counts(timeline: Timeline, query: Query, claim: Claim) -> Finding:
    topic, everyone = claim.topic, [person.name for person in timeline.people]
    compared = bool(topic.does and query.aspects & _COMPARISONS) and query.form in ("who", "whether")
    # "Ana and Ben" names two who act, not one who acts on the other.
    if claim.target and re.search(rf"(?:\band|\bor|\bthan|,) {re.escape(claim.target)}\b", query.text):
        claim = replace(claim, actor=claim.actor if compared and query.form == "whether" else "", target="")
    people = [claim.actor] if claim.actor and not compared else everyone
    people = people if topic.does and people else [""]
    sight = {person: observed(timeline, topic.needs, person, query.scope) for person in people}
    own = {person: within(topic.cues(timeline, person), query.scope) for person in people}
    if claim.target and topic.does and not (compared or topic.shared):
        own = {p: [cue for cue in own[p] if cue.target in ("", claim.target) and p != claim.target] for p in people}
    cues = sorted(dict.fromkeys(cue for person in people for cue in own[person]), key=lambda cue: cue.start)
    if not cues or (claim.actor in sight and sight[claim.actor].share == 0 and not own[claim.actor]):
        return _none(timeline, query, claim, {claim.actor: sight[claim.actor]} if claim.actor in sight else sight)
    if compared and query.aspects & {"most", "least"}:
        return _ranking(query, claim, own, sight)

    aspect, chosen = picked(cues, query)
    if aspect:
        facts, doers = [_one(topic, aspect, chosen[0], compared=len(people) > 1)], [chosen[0].person]
        holds = claim.actor in ("", chosen[0].person) or not topic.does
    else:
        doers, idle = [p for p in people if own[p]], [p for p in people if not own[p]]
        contrasted = claim.negated or "every" in query.aspects
        done = [_all(topic, person, own[person], query) for person in doers]
        not_done = [_never(topic, p, sight[p], query) for p in idle if contrasted or sight[p].share < THROUGHOUT]
        facts, doers = (not_done + done, idle) if claim.negated else (done + not_done, doers)
        holds = not (idle and contrasted)
        if not holds and any(sight[person].share < THROUGHOUT for person in idle):
            return Finding(facts, final=True)
    if query.form == "who" and claim.seeks_target:
        doers = [cue.target for cue in chosen if cue.target]
    return Finding(facts, _verdict(query, holds != claim.negated), doers, values_of(chosen, query))


def _verdict(query: Query, holds: bool) -> bool | None:
    return holds if query.form == "whether" and query.literal else None


def _none(timeline: Timeline, query: Query, claim: Claim, sight: dict[str, Observed]) -> Finding:
    topic, least = claim.topic, min(sight.values(), key=lambda seen: seen.share)
    most = max(seen.share for seen in sight.values())
    if most == 0:
        return unanswerable(least.limit, least.holes)
    facts = [
        _never(topic, person, seen, query) for person, seen in sorted(sight.items(), key=lambda pair: -pair[1].share)
    ]
    if topic.shortest and (brief := within([c for kind in topic.kinds for c in timeline.cues(kind)], query.scope)):
        facts.append(_one(topic, "longest", max(brief, key=PICKS["longest"])))
    if least.share < THROUGHOUT:
        return Finding(facts, final=True, answerable=most >= _ENOUGH_TO_SAY)
    # What never happened did not happen in any particular way either.
    verdict = claim.negated if query.form == "whether" and (query.literal or claim.rest) else None
    return Finding(facts, verdict, final=query.form not in ("whether", "other"))


def _never(topic: Topic, person: str, seen: Observed, query: Query) -> Fact:
    then = " then" if query.scope else ""
    if seen.share == 0:
        return Fact(f"It cannot be told whether {person} {topic.does}: {seen.limit}.", seen.holes[:1])
    least = f" of {topic.shortest:g} s or more" if topic.shortest else ""
    denial = f"{person} does not {topic.do}{then}" if person else f"There is no {topic.noun}{least}{then}"
    if seen.share >= THROUGHOUT:
        return Fact(f"{denial}." if then or not person else f"{denial} at any time.")
    return Fact(f"{denial} as far as could be observed, but {seen.limit}.", seen.holes[:MOST_LISTED])


def _ranking(query: Query, claim: Claim, own: dict[str, list[Cue]], sight: dict[str, Observed]) -> Finding:
    topic, word = claim.topic, "most" if "most" in query.aspects else "least"
    by_time = topic.name in ("talk", "smile", "gaze_away", "gaze_toward") and "often" not in query.text
    totals = {person: sum(cue.duration for cue in cues) if by_time else len(cues) for person, cues in own.items()}
    rivals = [p for p in (query.people if len(query.people) > 1 else own) if p in own and sight[p].share > 0]
    ranked = sorted(rivals, key=totals.__getitem__, reverse=word == "most")
    best = [person for person in ranked if totals[person] == totals[ranked[0]]]
    amounts = [f"{p} {f'for {totals[p]:.1f} s' if by_time else times(len(own[p]))}" for p in ranked]
    lead = f"{best[0]} {topic.does} the {word}" if len(best) == 1 else f"{listed(best)} are level"
    facts = [Fact(f"{lead}: {', '.join(amounts)}.", sorted(own[best[0]], key=PICKS["shortest"])[:MOST_LISTED])]
    facts += [Fact(f"But {seen.limit}.") for seen in sight.values() if seen.share < THROUGHOUT][:MOST_LISTED]
    return Finding(facts, _verdict(query, best == [claim.actor]) if claim.actor else None, best, final=len(facts) > 1)


def _one(topic: Topic, aspect: str, cue: Cue, *, compared: bool = False) -> Fact:
    when = f"at {clock(cue.start)}{_detail(topic, cue)}"
    if topic.does and aspect in ("first", "last"):
        how = f"is the {aspect} to {topic.do}," if compared else f"{aspect} {topic.does}"
        return Fact(f"{cue.person} {how} {when}.", [cue])
    owner = f"{cue.person}'s, " if topic.does else ""
    return Fact(f"The {aspect} {topic.noun} is {owner}{when}.", [cue])


def _all(topic: Topic, person: str, cues: list[Cue], query: Query) -> Fact:
    shown = cues[:MOST_LISTED]
    moments = listed(f"at {clock(cue.start)}{_detail(topic, cue)}" for cue in shown)
    total = (
        f", for {sum(cue.duration for cue in cues):.1f} s in all" if len(cues) > 1 and query.form == "duration" else ""
    )
    more = f" Those are the first {MOST_LISTED}." if len(cues) > MOST_LISTED else ""
    what = f"{person} {topic.does}" if person else f"There is a {topic.noun} of {topic.shortest:g} s or more"
    return Fact(f"{what} {times(len(cues))}{total}, {moments}.{more}", shown)


def _detail(topic: Topic, cue: Cue) -> str:
    if topic.needs == "words" and not cue.is_absence:
        return f" ({quoted(cue.text)})"
    toward = f"to {cue.target}, " if cue.target and topic.does and not topic.shared else ""
    direction = f"{cue.label}, " if cue.kind == "gaze_away" and cue.label else ""
    return f" ({toward}{direction}for {cue.duration:.1f} s)"
