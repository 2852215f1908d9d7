"""Facts about one kind of cue and about talk: counts, totals, firsts, words and voice."""

from collections.abc import Iterator, Mapping, Sequence

from socialsig.interaction.delivery import Deliveries
from socialsig.reasoning.asking.facts.scope import MOST_LISTED, PICKS, Fact, Scope, missing, ranking, seconds
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.english import counted, listed, quoted, spaced, times, words_of
from socialsig.script.spoken import SILENCES
from socialsig.timeline import Cue, CueKind, Span, Spans, Timeline, clock

_NOTICEABLE_SECONDS = 1.0
_LONG_SECONDS = 2.0
_UNSURE = {"laugh": "possible_laugh"}


def events(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    """What each of `people` did, of the query's kind."""
    kind = timeline.kind(query.kind)
    found = [cue for name in (kind.name, _UNSURE.get(kind.name, "")) for cue in scope.of(timeline.cues(name))]
    found = [cue for cue in found if cue.duration >= query.over]
    both = kind.mutual or kind.name == "overlap"
    if not both:
        found = [cue for cue in found if not query.to or cue.target in ("", query.to)]
    if kind.lane == "absence":
        return absences(timeline, query, found, kind.noun)
    if both or (not any(cue.person for cue in timeline.cues(kind.name)) and (found or not kind.does)):
        shared = [cue for cue in found if not cue.person or len(query.who) != 1 or query.who[0] in _involved(cue)]
        return list(_shared(timeline, query, kind, shared))
    by_name = {name: [cue for cue in found if cue.person == name] for name in people if name != query.to}
    every = [cue for cues in by_name.values() for cue in cues]
    if query.op in PICKS and every:
        return [_picked(query.op, kind, max(every, key=PICKS[query.op]), compared=len(by_name) > 1)]
    facts = [
        _tally(timeline, query, kind, name, by_name[name], len(by_name))
        for name in sorted(by_name, key=lambda name: -len(by_name[name]))
    ]
    return [*_compared(query, kind, by_name), *facts]


def may_be_missed(timeline: Timeline, kind: str) -> bool:
    """Whether finding none of this kind says too little for "never". An absence that is not found is told as that."""
    hidden_by_mixing = kind in ("overlap", "backchannel") and not timeline.observations.overlap_heard
    return hidden_by_mixing or not (timeline.kind(kind).recall_measured or timeline.kind(kind).lane == "absence")


def absences(timeline: Timeline, query: Query, found: Sequence[Cue], noun: str = "absence") -> list[Fact]:
    found = [cue for cue in found if not query.who or cue.person in ("", *query.who)]
    if not found:
        return [Fact(f"No {noun} is found{f' for {listed(query.who)}' if query.who else ''}.")]
    if query.op in PICKS:
        return [missing(timeline, max(found, key=PICKS[query.op]))]
    surest = sorted(found, key=lambda cue: (cue.kind == "delayed_answer", -cue.confidence))[:MOST_LISTED]
    facts = [missing(timeline, cue) for cue in sorted(surest, key=lambda cue: cue.start)]
    if len(found) > MOST_LISTED or query.op == "count":
        kinds = [timeline.kind(cue.kind).noun for cue in found]
        facts.append(Fact(f"In all: {listed(counted(kinds.count(each), each) for each in dict.fromkeys(kinds))}."))
    return facts


def silences(timeline: Timeline, query: Query, scope: Scope) -> list[Fact]:
    # The recording's running on before the first word or after the last is no silence in the talk.
    talk = timeline.spans("speech")
    inside = Span(talk[0].start, talk[-1].end) if talk else timeline.span
    found = [cue for kind in SILENCES for cue in scope.of(timeline.cues(kind, span=inside))]
    found.sort(key=lambda cue: cue.start)
    found = [cue for cue in found if not query.who or cue.person in query.who] or found
    if not found:
        return [Fact("There is no silence.")]
    least = query.over or _NOTICEABLE_SECONDS
    marked = [cue for cue in found if cue.duration >= least]
    if query.op in PICKS:
        return [_silence(timeline, query.op, max(marked or found, key=PICKS[query.op]))]
    if scope.is_moment:
        return [_silence(timeline, "longest", max(found if query.at else found[:1], key=PICKS["longest"]))]
    longest = max(found, key=PICKS["longest"])
    facts = [Fact(f"Silences of {least:g} s or more: {len(marked) or 'none'}.", marked[:MOST_LISTED])]
    if query.op in ("duration", "average") and marked:
        total = sum(cue.duration for cue in marked)
        facts.append(Fact(f"They last {seconds(total)} in all, and {seconds(total / len(marked))} on average."))
    elif not query.over:
        long = sum(cue.duration >= _LONG_SECONDS for cue in found)
        facts.append(Fact(f"Long ones, of {_LONG_SECONDS:g} s or more: {long or 'none'}."))
    return [*facts, _silence(timeline, "longest", longest)]


def _silence(timeline: Timeline, which: str, cue: Cue) -> Fact:
    before = timeline.cues("sentence", span=Span(cue.start - 1, cue.start))[-1:]
    after = timeline.cues("sentence", span=Span(cue.end, cue.end + 1))[:1]
    text = f"The {which} silence lasts {seconds(cue.duration)}, from {clock(cue.start)} to {clock(cue.end)}."
    text += "".join(f" It follows {each.person}'s {quoted(each.text, 10)}" for each in before)
    text += "".join(f" {each.person} ends it with {quoted(each.text, 10)}" for each in after)
    return Fact(text, [cue, *before])


def _involved(cue: Cue) -> tuple[str, str]:
    return cue.person, cue.target


def _shared(timeline: Timeline, query: Query, kind: CueKind, cues: Sequence[Cue]) -> Iterator[Fact]:
    if not cues:
        unsure = may_be_missed(timeline, kind.name)
        yield Fact(f"As for any {kind.noun}, none was detected." if unsure else f"There is no {kind.noun} at any time.")
        return
    yield Fact(f"{kind.noun.capitalize()} is found {times(len(cues))}, for {_total(cues)} in all.", cues[:MOST_LISTED])
    which = query.op if query.op in PICKS else "longest"
    cue = max(cues, key=PICKS[which])
    yield Fact(f"The {which} is at {clock(cue.start)}: {cue.text or seconds(cue.duration)}", [cue])


def _picked(which: str, kind: CueKind, cue: Cue, *, compared: bool) -> Fact:
    when = f"at {clock(cue.start)}, for {seconds(cue.duration)}{_detail(kind, cue)}"
    if compared or not kind.does or which not in ("first", "last"):
        return Fact(f"The {which} {kind.noun} is {cue.person}'s, {when}.", [cue])
    return Fact(f"{cue.person} {which} {kind.does} {when}.", [cue])


def _tally(timeline: Timeline, query: Query, kind: CueKind, name: str, cues: Sequence[Cue], people: int) -> Fact:
    does = kind.does or f"has a {kind.noun}"
    if not cues:
        unsure = may_be_missed(timeline, kind.name)
        return Fact(f"As for any {kind.noun} by {name}, none was detected." if unsure else f"{name} never {does}.")
    text = f"{name} {does} {times(len(cues))}"
    if query.op in ("duration", "average") or (query.op == "compare" and not kind.audible):
        mean = sum(cue.duration for cue in cues) / len(cues)
        text += f", for {_total(cues)} in all"
        if query.op == "average":
            text += f" and {seconds(mean)} on average"
    elif query.op == "list":
        shown = cues[: max(1, MOST_LISTED // people)]
        moments = listed(f"at {clock(cue.start)}{_detail(kind, cue)}" for cue in shown)
        text += f", first {moments}" if len(shown) < len(cues) else f", {moments}"
    return Fact(f"{text}.", cues[:MOST_LISTED])


def _compared(query: Query, kind: CueKind, by_name: Mapping[str, Sequence[Cue]]) -> list[Fact]:
    if query.op == "compare":
        does = kind.does or f"has a {kind.noun}"
        return ranking({name: len(cues) for name, cues in by_name.items()}, f"{does} most often", "least often")
    if query.op == "count" and len(by_name) > 1:
        return [Fact(f"In all: {counted(sum(map(len, by_name.values())), kind.noun)}.")]
    return []


def _total(cues: Sequence[Cue]) -> str:
    return seconds(sum(cue.duration for cue in cues))


def _detail(kind: CueKind, cue: Cue) -> str:
    if cue.kind in ("question", "greeting", "turn", "backchannel"):
        return f" ({quoted(cue.text)})" if cue.text else ""
    doubt = "unsure" if cue.kind != kind.name else ""
    details = [cue.label.replace("_", " "), f"to {cue.target}" if cue.target else "", doubt]
    return f" ({', '.join(filter(None, details))})" if any(details) else ""


# Facts about talk: how much, which words, and in what voice.

_SHORTEST_JUDGED_SECONDS = 0.6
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
        theirs = sorted((cue for cue in turns if cue.person == name), key=PICKS["shortest"])
        share = f"talks for {seconds(talk[name])}{_share(timeline, talk[name], sum(talk.values()), 'all talk')}"
        facts.append(Fact(f"{name} {share if talk[name] else 'says nothing'}.", theirs[:1]))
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
        return [Fact(f"{listed(people)} never says {what}." if query.who else f"Nobody says {what}.")]
    facts = [Fact(f"{name} says {what} {times(len(cues))}.", cues[:MOST_LISTED]) for name, cues in uses.items() if cues]
    facts += [Fact(f"{name} never does.") for name, cues in uses.items() if not cues]
    if len(people) > 1:
        facts += [Fact(f"In all it is said {times(len(every))}.")]
        if query.op == "compare":
            facts += ranking({name: len(cues) for name, cues in uses.items()}, "says it most", "least")
    if query.op in ("list", "first", "last"):
        which, cue = ("last", every[-1]) if query.op == "last" else ("first", every[0])
        facts.insert(0, Fact(f"The {which} time is {cue.person}'s, at {clock(cue.start)}: {quoted(cue.text)}", [cue]))
    return facts


def _share(timeline: Timeline, part: float, whole: float, of: str) -> str:
    """A share in words. Empty once someone is forgotten, since the whole is then unknown."""
    return "" if timeline.edits.forgotten else f", {part / (whole or 1):.0%} of {of}"


def _uses(text: str, phrases: Sequence[str]) -> int:
    # With two spaces between words, neighbouring uses do not share one.
    return sum(spaced(text).replace(" ", "  ").count(f" {'  '.join(words_of(each))} ") for each in set(phrases))


def voice(timeline: Timeline, query: Query, scope: Scope, people: Sequence[str]) -> list[Fact]:
    """Facts about pitch, loudness or speed. Empty where nobody's voice was measured in this respect."""
    usual, wording, change, clear, more, less = _VOICE[query.kind]
    deliveries, facts, levels = Deliveries(timeline), list[Fact](), dict[str, float]()
    for name in people:
        if (level := getattr(deliveries.of(name, timeline.span), usual)) is None:
            continue
        levels[name] = level
        facts.append(Fact(f"{name}'s usual {query.kind} is {wording.format(level)}."))
        said = scope.of(timeline.cues("sentence" if timeline.words else "turn", name))
        changes = {cue: _change(deliveries, cue, change) for cue in said if cue.duration >= _SHORTEST_JUDGED_SECONDS}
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
