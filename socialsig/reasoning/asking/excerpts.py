"""For a script too long to read: an outline, and the passages that bear on a question."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from socialsig.reasoning.asking.index import Index, said
from socialsig.reasoning.english import content, listed
from socialsig.script import Line
from socialsig.timeline import Span, Spans, clock

_SECTIONS, _KEYWORDS = 8, 6
_PASSAGE_WORDS = 45
_OWN_LINE, _IN_SCOPE = 0.06, 0.15


def outline(index: Index) -> str:
    """For each part of the recording, who talks most and the words that set it apart."""
    timeline = index.timeline
    length = timeline.span.end / _SECTIONS
    spans = [Span(number * length, (number + 1) * length) for number in range(_SECTIONS)]
    counts = [Counter(content(" ".join(word.text for word in timeline.words_in(span)))) for span in spans]
    spread = Counter(word for count in counts for word in count)
    rows = []
    for span, count in zip(spans, counts, strict=True):
        weights = {w: n * math.log(1.5 * _SECTIONS / spread[w]) for w, n in count.items() if len(w) > 2}
        talk = {name: timeline.spans("speech", name).coverage(span) for name in index.people.names}
        leading = [name for name in talk if talk[name] > 0.5 * max(talk.values())]
        keywords = sorted(weights, key=lambda word: -weights[word])[:_KEYWORDS]
        if leading:
            rows.append(f"From {clock(span.start)[:-2]}, mostly {listed(leading)}: {', '.join(keywords)}")
    return "\n".join(["Outline:", *rows])


def excerpts(
    index: Index, about: str, people: Sequence[str], scope: Spans | None, cost: Callable[[Line], int], room: int
) -> list[Line]:
    """The passages nearest to `about` that fit in `room`, in time order."""
    passages = list(_passages(index))
    # A passage that shares the subject, and within it one line that says the very thing.
    scores = index.relevance(about, [" ".join(map(said, passage)) for passage in passages])
    lines = [line for passage in passages for line in passage]
    by_line = dict(zip(lines, index.relevance(about, [said(line) for line in lines]), strict=True))
    for number, passage in enumerate(passages):
        best = max(by_line[line] + _OWN_LINE * (line.person in people) for line in passage)
        scores[number] = (scores[number] + best) / 2
        scores[number] += _IN_SCOPE * bool(scope and scope.coverage(Span(passage[0].start, passage[-1].end)))
    # The best passages are understood with the reply that they draw.
    ranked = np.argsort(-scores, kind="stable").tolist()
    chosen: set[Line] = set()
    for place, number in enumerate(ranked):
        reply = passages[number + 1][: 2 if place < 2 else 0] if number + 1 < len(passages) else []
        for line in (*passages[number], *reply):
            if line not in chosen:
                if (room := room - cost(line)) < 0:
                    return [line for line in lines if line in chosen]
                chosen.add(line)
    return lines


def _passages(index: Index) -> Iterator[list[Line]]:
    passage: list[Line] = []
    for line in index.lines:
        if _is_minor(index, line):
            continue
        passage.append(line)
        if sum(len(each.text.split()) for each in passage) >= _PASSAGE_WORDS:
            yield passage
            passage = []
    yield from [passage] if passage else ()


def _is_minor(index: Index, line: Line) -> bool:
    if line.person:
        return index.timeline.spans("backchannel", line.person).coverage(Span(line.start, line.end)) > 0.8
    return all(cue.kind in ("pause", "gap", "overlap", "prolonged_silence") for cue in index.told_in(line))
