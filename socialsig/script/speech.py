"""Cuts talk into the script's spoken lines."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from socialsig.timeline import Cue, Span, Timeline

_LINE_PAUSE = 1.0
_LINE_WORDS = 45
_FAINT = 0.4
"""Wordless overlap with less confidence rules out an absence, but is not worth a line."""


@dataclass(frozen=True, eq=False)
class Spoken:
    """One person's sentences, or untranscribed stretches, that share a line."""

    cues: tuple[Cue, ...]

    @property
    def person(self) -> str:
        return self.cues[0].person

    @property
    def span(self) -> Span:
        return Span(self.cues[0].start, max(cue.end for cue in self.cues))

    @property
    def text(self) -> str:
        return " ".join(cue.text or f"[{cue.duration:.1f} s of speech, not transcribed]" for cue in self.cues)


def is_unsure(timeline: Timeline, cue: Cue) -> bool:
    """Whether half or more of a sentence's words may be someone else's."""
    words = timeline.words_in(cue.span, cue.person) if cue.kind == "sentence" else []
    return bool(words) and 2 * sum(word.speaker_unsure for word in words) >= len(words)


def spoken_lines(timeline: Timeline, breaks: Sequence[float]) -> Iterator[Spoken]:
    """A line ends at a change of speaker, a question, a clear pause, or one of the sorted times `breaks`."""
    kinds = ("sentence", "untranscribed") if timeline.transcribed else ("turn", "backchannel")
    asked = {(cue.person, cue.end) for cue in timeline.cues("question") if cue.label == "direct"}
    line: list[Cue] = []
    for cue in sorted((cue for kind in kinds for cue in timeline.cues(kind)), key=lambda cue: cue.start):
        if (
            cue.kind == "untranscribed"
            and cue.confidence < _FAINT
            and timeline.spans("overlap").coverage(cue.span) > 0.9
        ):
            continue
        if line and (
            cue.person != line[-1].person
            or is_unsure(timeline, cue) != is_unsure(timeline, line[-1])
            or cue.start - line[-1].end >= _LINE_PAUSE
            or (line[-1].person, line[-1].end) in asked
            or sum(len(part.text.split()) for part in (*line, cue)) > _LINE_WORDS
            or bisect_left(breaks, line[0].start + 1e-6) != bisect_left(breaks, cue.start)
        ):
            yield Spoken(tuple(line))
            line = []
        line.append(cue)
    if line:
        yield Spoken(tuple(line))
