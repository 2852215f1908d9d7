"""Facts about talk: how much, which words, and in what voice."""

from collections.abc import Sequence

from socialsig.interaction.delivery import Deliveries
from socialsig.reasoning.asking.facts.finding import MOST_LISTED, PICKS, Fact, ranking, seconds
from socialsig.reasoning.asking.facts.scope import Scope
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.english import counted, listed, quoted, spaced, times, words_of
from socialsig.timeline import Cue, Span, Spans, Timeline, clock

_SHORTEST_JUDGED = 0.6
# The usual, its wording, the change from it, what counts as a clear change, and the words for more and less.
_VOICE = {
    "pitch": ("pitch_hz", "{:.0f} Hz", "pitch_st", 3.5, "higher", "lower"),
    "loudness": ("loudness_db", "{:.0f} dB", "relative_loudness_db", 5.0, "louder", "quieter"),
    "speed": ("articulation_rate", "{:.1f} syllables a second", "relative_rate", 1.4, "faster", "slower"),
}


def speech(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    turns = [cue for cue in scope.of(timeline.cues("turn")) if cue.person in people]
    if query.op in PICKS and turns:
        cue = max(turns, key=PICKS[query.op])
        text = f"The {query.op} turn is {cue.person}'s, at {clock(cue.start)}, for {seconds(cue.duration)}"
        return [Fact(f"{text}: {quoted(cue.text)}" if cue.text else f"{text}.", [cue])]
    within = Spans([timeline.span]) if scope.spans is None else scope.spans
    talk = {person.name: (timeline.spans("speech", person.name) & within).duration for person in timeline.people}
    facts = ranking({name: round(talk[name], 1) for name in people}, "talks the most", "the least")
    for name in sorted(people, key=lambda name: -talk[name]):
        own = sorted((cue for cue in turns if cue.person == name), key=PICKS["shortest"])
        share = f"talks for {seconds(talk[name])}{_share(timeline, talk[name], sum(talk.values()), 'all talk')}"
        facts.append(Fact(f"{name} {share if talk[name] else 'says nothing'}.", own[:1]))
    return facts


def words(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    wanted = [phrase for phrase in query.words if words_of(phrase)]
    said = {name: scope.of(timeline.cues("sentence", name)) for name in people}
    if not wanted:
        counts = {name: sum(len(cue.text.split()) for cue in cues) for name, cues in said.items()}
        whole = len(scope.of(timeline.words))
        facts = [
            Fact(f"{name} says {counted(n, 'word')}{_share(timeline, n, whole, 'all')}.") for name, n in counts.items()
        ]
        return [*ranking(counts, "says the most words", "the fewest"), *facts]
    what = " or ".join(map(quoted, wanted))
    uses = {name: [cue for cue in cues for _ in range(_uses(cue.text, wanted))] for name, cues in said.items()}
    every = sorted((cue for cues in uses.values() for cue in cues), key=lambda cue: cue.start)
    if not every:
        return [Fact(f"{listed(people) if query.who else 'Nobody'} {'never ' * bool(query.who)}says {what}.")]
    facts = [Fact(f"{name} says {what} {times(len(cues))}.", cues[:MOST_LISTED]) for name, cues in uses.items() if cues]
    facts += [Fact(f"{name} never does.") for name, cues in uses.items() if not cues]
    if len(people) > 1:
        facts += [Fact(f"In all it is said {times(len(every))}.")]
        facts += ranking({n: len(c) for n, c in uses.items()}, "says it most", "least") * (query.op == "compare")
    if query.op in ("list", "first", "last"):
        which, cue = ("last", every[-1]) if query.op == "last" else ("first", every[0])
        facts.insert(0, Fact(f"The {which} time is {cue.person}'s, at {clock(cue.start)}: {quoted(cue.text)}", [cue]))
    return facts


def _share(timeline: Timeline, part: float, whole: float, of: str) -> str:
    """Empty once someone is forgotten, since the whole is then unknown."""
    return "" if timeline.edits.forgotten else f", {part / (whole or 1):.0%} of {of}"


def _uses(text: str, phrases: Sequence[str]) -> int:
    # With two spaces between words, neighbouring uses do not share one.
    return sum(spaced(text).replace(" ", "  ").count(f" {'  '.join(words_of(each))} ") for each in set(phrases))


def voice(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    """Empty where nobody's voice was measured in this respect."""
    usual, wording, change, clear, more, less = _VOICE[query.kind]
    deliveries, facts, levels = Deliveries(timeline), list[Fact](), dict[str, float]()
    for name in people:
        if (level := getattr(deliveries.of(name, timeline.span), usual)) is None:
            continue
        levels[name] = level
        facts.append(Fact(f"{name}'s usual {query.kind} is {wording.format(level)}."))
        said = scope.of(timeline.cues("sentence" if timeline.words else "turn", name))
        changes = {cue: _change(deliveries, cue, change) for cue in said if cue.duration >= _SHORTEST_JUDGED}
        if query.op != "compare" and (known := {cue: by for cue, by in changes.items() if by is not None}):
            marked = [cue for cue in sorted(known, key=lambda cue: -known[cue]) if known[cue] >= clear]
            facts.append(_stands_out(name, more, marked))
    return [*ranking(levels, f"is {more}", less), *facts]


def _change(deliveries: Deliveries, cue: Cue, field: str) -> float | None:
    return getattr(deliveries.of(cue.person, Span(cue.start, cue.end)), field)


def _stands_out(name: str, more: str, cues: Sequence[Cue]) -> Fact:
    if not cues:
        return Fact(f"{name} is never clearly {more} than usual.")
    where = f"most at {clock(cues[0].start)}{f': {quoted(cues[0].text)}' if cues[0].text else '.'}"
    return Fact(f"{name} is clearly {more} than usual {times(len(cues))}, {where}", cues[:MOST_LISTED])
