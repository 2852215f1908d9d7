"""Gathers the computed facts that bear on a question."""

import re
from collections import Counter
from collections.abc import Iterator

from socialsig.interaction.measures import summary_table
from socialsig.reasoning.asking.english import listed, stem, stems, times
from socialsig.reasoning.asking.facts.counts import counts
from socialsig.reasoning.asking.facts.finding import (
    MOST_LISTED,
    Fact,
    Finding,
    missing,
    picked,
    unanswerable,
    values_of,
    within,
)
from socialsig.reasoning.asking.facts.observability import observed
from socialsig.reasoning.asking.facts.responses import responses
from socialsig.reasoning.asking.grammar.claims import Claim
from socialsig.reasoning.asking.grammar.query import Query
from socialsig.reasoning.asking.grammar.topics import CHANNELS, TOPICS, VOICE, WORDS
from socialsig.reasoning.asking.index import Index
from socialsig.timeline import Cue, Span, Spans, Timeline, clock

_LEAD_UP = 30.0
_OVERVIEW = ("smile", "laugh", "nod", "interruption")


def find(index: Index, query: Query) -> Finding:
    timeline, claim = index.timeline, query.claim
    if query.scope and query.scope[0].start >= timeline.span.end:
        return unanswerable(f"the recording ends at {clock(timeline.span.end)}")
    if stranger := _stranger(index, query):
        return unanswerable(f"nobody in it is known as {stranger}. It has {listed(index.names.all or ['nobody'])}")
    if query.nature == "detail" and not timeline.words:
        seen = observed(timeline, "words", "")
        return unanswerable(f"only speech could tell it, and {seen.limit if seen.share == 0 else 'nothing is said'}")
    if not index.cues:
        return Finding()
    for channel, words in CHANNELS.items():
        if stems(" ".join(words.findall(query.text))) - index.spoken_stems:
            sight = [observed(timeline, channel, person, query.scope) for person in query.people or index.names.all]
            if sight and all(seen.share == 0 for seen in sight):
                return unanswerable(sight[0].limit, sight[0].holes)
    finding = behaviour(timeline, query) if claim else Finding()
    supposed = query.nature == "interpretation" and WORDS["supposing"].search(query.text)
    if query.nature == "behaviour" or not (finding.answerable or supposed):
        return finding
    relevant = finding.facts if claim and claim.topic.name != "talk" else []
    return Finding(relevant or list(_voices(timeline, query)) or list(_salient(index, query)))


def behaviour(timeline: Timeline, query: Query) -> Finding:
    assert query.claim
    if not query.claim.topic.kinds:
        return _omissions(timeline, query, query.claim)
    return (responses if query.claim.responding else counts)(timeline, query, query.claim)


def overview(timeline: Timeline) -> Iterator[Fact]:
    """Totals over the whole recording, for a model that cannot count or sees only a part."""
    for person in timeline.people:
        name, totals = person.name, []
        if person.voices:
            talk, questions = timeline.spans("speech", name).duration, len(timeline.cues("question", name))
            totals += [f"talk {talk:.1f} s", f"turns {len(timeline.cues('turn', name))}"]
            totals += [f"questions {questions}"] if timeline.transcribed else []
        totals += [f"{kind}s {count}" for kind in _OVERVIEW if (count := len(timeline.cues(kind, name)))]
        if totals:
            yield Fact(f"Totals for {name}: {', '.join(totals)}.")


def _omissions(timeline: Timeline, query: Query, claim: Claim) -> Finding:
    """Absences of every kind."""
    _, cues = picked(within(claim.topic.cues(timeline, claim.actor), query.scope), query)
    if not cues:
        unseen = [what for what, spans in (("sound", timeline.heard()), ("picture", timeline.seen())) if not spans]
        limit = f", with no {' or '.join(unseen)} to go by" if unseen else ""
        return Finding(
            [Fact(f"No question, greeting or smile is found to go without a response{limit}.")], final=bool(unseen)
        )
    facts = [missing(timeline, cue) for cue in _surest(cues, MOST_LISTED)]
    if len(cues) > MOST_LISTED or query.form == "count":
        kinds = Counter(cue.kind.replace("_", " ") for cue in cues)
        facts.append(Fact(f"In all there are {len(cues)}: {', '.join(f'{kind} {n}' for kind, n in kinds.items())}."))
    return Finding(facts, None, [cue.person for cue in cues], values_of(cues, query))


def _surest(absences: list[Cue], most: int) -> list[Cue]:
    ranked = sorted(absences, key=lambda cue: (cue.kind == "delayed_answer", -cue.confidence))
    return sorted(ranked[:most], key=lambda cue: cue.start)


def _voices(timeline: Timeline, query: Query) -> Iterator[Fact]:
    for column, (words, wording) in VOICE.items():
        if words.search(query.text):
            values = summary_table(timeline).set_index("person")[column].dropna().sort_values(ascending=False)
            for rank, (person, value) in enumerate(values.items()):
                extreme = {0: ", the highest", len(values) - 1: ", the lowest"}.get(rank, "") if len(values) > 1 else ""
                yield Fact(f"{person}'s usual {wording.format(value)}{extreme}.")


def _salient(index: Index, query: Query) -> Iterator[Fact]:
    """What a model overlooks unless it is told: what did not happen, and the moment that is asked about."""
    timeline = index.timeline
    if query.scope:
        then = [line for line in index.lines if query.scope.coverage(Span(line.start, line.end)) > 0]
        if 0 < len(then) <= MOST_LISTED:
            cues = [cue for line in then for cue in map(timeline.cue, line.cue_ids) if cue]
            yield Fact(f"At that time: {' '.join(line.text for line in then)}", cues)
    if query.nature != "interpretation":
        return
    if not query.scope and (warmth := " ".join(_warmth(timeline))):
        yield Fact(warmth)
    absences = [cue for cue in timeline.all_cues if cue.is_absence and cue.kind != "delayed_answer"]
    # How someone feels at one moment depends on what was withheld just before it.
    lead_up = query.scope and Spans(Span(span.start - _LEAD_UP, span.end) for span in query.scope)
    yield from (missing(timeline, cue) for cue in _surest(within(absences, lead_up), MOST_LISTED - 1))


def _warmth(timeline: Timeline) -> Iterator[str]:
    smiles = Counter(cue.person for cue in timeline.cues("smile") if cue.person)
    if smiles:
        yield f"{listed(f'{person} smiles {times(count)}' for person, count in smiles.items())}."
    elif any(timeline.seen(person.name) for person in timeline.people):
        yield "Nobody is seen to smile."
    for kind in ("laugh", "interruption"):
        if count := len(timeline.cues(kind)):
            yield f"Someone {TOPICS[kind].does} {times(count)}."


def _stranger(index: Index, query: Query) -> str:
    """Someone whose behaviour is asked for, and who is not on the timeline."""
    text = index.names.pattern.sub("", query.text)
    if unknown_id := re.search(r"\bP\d+\b", text):
        return unknown_id[0]
    if query.nature != "behaviour" or query.people or query.text.istitle():
        return ""
    names = re.findall(r"(?<=\w )[A-Z][a-z]+", text)
    return next((n for n in names if n.lower() in query.subject and stem(n.lower()) not in index.spoken_stems), "")
