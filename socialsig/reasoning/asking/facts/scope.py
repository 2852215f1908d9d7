"""The part of a recording that a query names, by a time or by what is said or done then."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from socialsig.reasoning.asking.index import Index, said
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.english import listed, quoted
from socialsig.script import Line
from socialsig.timeline import Cue, Span, Spans, Word, clock
from socialsig.timeline.clock import clock_seconds

_Timed = TypeVar("_Timed", Cue, Word)

_TIME = re.compile(
    r"(?:[a-z]+ )?(?P<back>-?)(?P<amount>\d{1,4}(?::\d{1,2}){0,2}(?:\.\d+)?) ?(?P<unit>%|s|sec\w*|min\w*)?"
)
_AROUND = 2.5
_REACTION = 2.0
_EDGE = 0.05
_MATCHES, _AS_GOOD = 0.28, 0.06


@dataclass(frozen=True)
class Moment:
    span: Span
    worded: str
    line: Line | None = None


@dataclass(frozen=True)
class Scope:
    spans: Spans | None = None
    """None for the whole recording."""
    worded: str = ""
    """As in "after 0:12.0"."""
    moments: Sequence[Moment] = ()
    """What `at` names, or else `after` or `before`. There are two where two lines fit about as well."""
    is_moment: bool = False
    """Whether it points at one place in the talk, and not at a stretch of time."""

    def of(self, cues: Sequence[_Timed]) -> list[_Timed]:
        return [cue for cue in cues if self.spans is None or self.spans.coverage(cue.span) > 0]


def scope_of(index: Index, query: Query) -> Scope:
    timeline = index.timeline
    at, after, before = (list(_moments(index, text)) for text in (query.at, query.after, query.before))
    parts: list[tuple[Spans, str]] = []
    if at:
        spans = (Span(m.span.start, m.span.end + _REACTION) if m.line else m.span.padded(_AROUND) for m in at)
        parts.append((Spans(spans), f"around {listed(moment.worded for moment in at)}"))
        after, before = [], []  # A moment needs no bounds, and a small model's may contradict it.
    if after:
        start = after[0].span.end - _EDGE
        parts.append((Spans([Span(start, max(start, timeline.span.end))]), f"after {after[0].worded}"))
    if before:
        parts.append((Spans([Span(0, before[0].span.start)]), f"before {before[0].worded}"))
    if speaker := query.while_speaking:
        parts.append((timeline.spans("turn", speaker), f"while {speaker} speaks"))
    if not parts:
        return Scope(worded="in the whole recording" * bool(query.at or query.after or query.before))
    common = Spans([timeline.span])
    for part, _ in parts:
        common &= part
    is_moment = bool(at or (after and after[0].line))
    return Scope(common, " and ".join(worded for _, worded in parts), at or after or before, is_moment)


def _moments(index: Index, text: str) -> Iterator[Moment]:
    """Nothing, for a phrase that fits no line."""
    length = index.timeline.span.end
    if time := _TIME.fullmatch(text.strip()):
        unit = {"%": length / 100, "m": 60}.get((time["unit"] or "s")[0], 1)
        amount = unit * clock_seconds(time["amount"])
        moment = max(0.0, length - amount) if time["back"] else amount
        yield Moment(Span(moment, moment), clock(moment))
    elif text and index.lines:
        scores = index.relevance(text, [said(line) for line in index.lines])
        for number in (-scores).argsort()[:2]:
            if scores[number] >= max(_MATCHES, scores.max() - _AS_GOOD):
                line = index.lines[number]
                what = f"{line.person}'s {quoted(said(line))}" if line.person else line.text
                yield Moment(Span(line.start, line.end), f"{what} ({clock(line.start)})", line)
