"""Keeps the script readable: minute by minute, cues may add less than half to the tokens of the bare transcript."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from socialsig.script.remarks import ESSENTIAL, Remark
from socialsig.script.speech import Spoken
from socialsig.timeline import Span, Timeline

SAME_MOMENT = 1.0
_STRETCH = 60.0
_CUE_SHARE = 0.45
# Where nobody's words are known, the cues are all there is to read.
_TOKENS_PER_WORDLESS_SECOND = 5.0
_TIME_TOKENS = 9
_LEAST_ROOM = 30.0
"""A wordless clip of a second or two still has room for what happens in it."""
_TOKEN = re.compile(r"[A-Za-z\u00c0-\u052f]+|\S")


def tokens(text: str) -> int:
    """Close to a language model's count, without loading one: digits, marks and ideographs are a token each."""
    return len(_TOKEN.findall(text))


def affordable(timeline: Timeline, spoken: Sequence[Spoken], remarks: Iterable[Remark]) -> Iterator[Remark]:
    """The essential remarks, and then the weightiest of the rest that fit."""
    count = max(1, round(timeline.media.duration / _STRETCH))
    length = max(timeline.media.duration / count, 1e-3)
    wordless = timeline.heard().gaps(timeline.span) | timeline.spans("lapse").lasting(10)
    if not timeline.words:
        wordless = wordless | timeline.heard()
    room: dict[int, float] = defaultdict(float)
    for index in range(count):
        room[index] = _TOKENS_PER_WORDLESS_SECOND * wordless.within(Span(index * length, (index + 1) * length)).duration
    if not spoken:
        room[0] = max(room[0], _LEAST_ROOM)
    for line in spoken:
        room[int(line.span.start // length)] += _CUE_SHARE * (_TIME_TOKENS + tokens(f"{line.person}: {line.text}"))
    starts: dict[int, list[float]] = defaultdict(list)
    for remark in sorted(remarks, key=lambda remark: -remark.weight):
        index = int(remark.span.start // length)
        # A stage direction that joins another's line needs no time of its own.
        own_line = not remark.line and not any(abs(start - remark.span.start) <= SAME_MOMENT for start in starts[index])
        cost = tokens(remark.text) + (_TIME_TOKENS if own_line else 1)
        if remark.cue and timeline.kind(remark.cue.kind).hides_talk:
            cost = 0  # It stands in for words.
        if remark.weight == ESSENTIAL or cost <= room[index]:
            room[index] -= cost
            starts[index] += [remark.span.start] if own_line else []
            yield remark
