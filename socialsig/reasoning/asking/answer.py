"""An answer, and the choice of the cues that it rests on."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from socialsig.reasoning.asking.briefing import Briefing
from socialsig.reasoning.asking.grammar.query import Query
from socialsig.reasoning.asking.grammar.times import CLOCK, seconds
from socialsig.reasoning.asking.index import Index
from socialsig.timeline import Cue, Timeline

Basis = Literal["model", "retry", "replaced", "computed"]

_MOST_CUES = 10
_NEAREST = 3


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What `ask` returns: the text, whether the recording can tell, and the cues that it rests on."""

    answer: str
    answerable: bool
    """False where the recording cannot tell. `answer` then says why."""
    evidence: tuple[Cue, ...]
    """Cues of the timeline, in time order."""
    model: str
    basis: Basis
    """The model's first answer, its second, computed facts that replaced a wrong one, or those without the model."""
    probabilities: Mapping[str, float] | None = None
    """For multiple choice."""
    notes: tuple[str, ...] = ()
    """What was assumed, left out or corrected."""

    def __str__(self) -> str:
        return self.answer

    def to_dict(self) -> dict[str, Any]:
        """What `socialsig ask --json` prints."""
        evidence = [
            {"id": cue.id, "kind": cue.kind, "start": cue.start, "end": cue.end, "text": cue.text}
            for cue in self.evidence
        ]
        chosen = {"probabilities": dict(self.probabilities)} if self.probabilities else {}
        return {
            "answer": self.answer,
            "answerable": self.answerable,
            "evidence": evidence,
            "model": self.model,
        } | chosen


def on_timeline(timeline: Timeline, cues: Iterable[Cue]) -> tuple[Cue, ...]:
    """The first few different cues as the timeline holds them, in time order."""
    ids = list(dict.fromkeys(cue.id for cue in cues))[:_MOST_CUES]
    return tuple(sorted(filter(None, map(timeline.cue, ids)), key=lambda cue: cue.start))


def at_cited_times(index: Index, briefing: Briefing, text: str) -> Iterator[Cue]:
    stated = [cue for fact in briefing.facts for cue in fact.cues]
    for time in map(seconds, CLOCK.findall(text)):
        ids = [cue_id for line in briefing.lines if abs(line.start - time) < 0.06 for cue_id in line.cue_ids]
        yield from filter(None, map(index.timeline.cue, ids))
        yield from (cue for cue in stated if not ids and abs(cue.start - time) < 0.06)


def grounds(index: Index, query: Query, briefing: Briefing, text: str) -> list[Cue]:
    """Evidence for a text that cites none: the moment that was asked about or the nearest lines, and the facts."""
    stated = [cue for fact in briefing.facts for cue in fact.cues] if query.nature == "interpretation" else []
    return stated if stated and query.scope else _nearest(index, briefing, text) + stated


def _nearest(index: Index, briefing: Briefing, text: str) -> list[Cue]:
    """Of the cues that the model was shown, those nearest in meaning to `text`."""
    ids = [cue_id for line in briefing.lines for cue_id in line.cue_ids]
    cues = [cue for cue in map(index.timeline.cue, dict.fromkeys(ids)) if cue and cue.text]
    scores = index.relevance(index.names.pattern.sub("", text), [cue.text for cue in cues])
    return [cues[n] for n in (-scores).argsort()[:_NEAREST] if scores[n] >= 0.6 * scores.max()]
