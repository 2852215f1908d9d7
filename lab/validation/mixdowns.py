"""The service calls, which have a channel for each person, as one microphone would have heard them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from lab.validation.voices import Talk, read_sound, read_truth
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples
from socialsig.timeline import Span, Spans

PEOPLE = ("caller", "agent")
"""In the order of their channels."""
EXCERPT = 15.0
HANGING = 2.0
"""Seconds for which the asker must wait, once the reply is gone, for the question to be left hanging."""
_BRIEF, _MARGIN = 0.65, 0.2
# The transcripts have no punctuation. This finds a turn that ends in a question.
_QUESTION = re.compile(
    r"\b(how (can|may) i (help|assist)|what('s| is| are| day| time| would)|which \w+ would|(is|was) there any\w*"
    r"|anything else|(can|could|would) you|would that be)\b(?!.*\b(thank|okay|bye))( [\w']+){0,10}$"
)


@dataclass(frozen=True)
class Mixdown:
    """A part of a call, with some of one person's sound muted."""

    path: Path
    part: Span
    person: str = ""
    muted: Spans = Spans()  # noqa: RUF009 (immutable)

    @cached_property
    def truth(self) -> Talk:
        talk = {name: Spans(spans) for name, spans in read_truth(self.path.with_suffix(".rttm")).items()}
        kept = {
            name: (spans - self.muted if name == self.person else spans).within(self.part)
            for name, spans in talk.items()
        }
        start = self.part.start
        return {name: [Span(s.start - start, s.end - start) for s in spans] for name, spans in kept.items() if spans}

    def sound(self) -> Samples:
        """Shape (1, n)."""
        stereo = read_sound(self.path)
        if self.person:
            stereo[PEOPLE.index(self.person)] *= ~self.muted.mask(np.arange(stereo.shape[1]) / SAMPLE_RATE)
        return stereo.mean(axis=0, keepdims=True)[:, to_samples(self.part.start) : to_samples(self.part.end)]

    def excerpts(self) -> Iterator[Self]:
        for start in np.arange(0, self.part.end - EXCERPT, EXCERPT).tolist():
            yield replace(self, part=Span(start, start + EXCERPT))

    def alone(self, person: str) -> Self:
        return replace(self, person=PEOPLE[1 - PEOPLE.index(person)], muted=Spans([self.part]))

    def with_a_brief_caller(self) -> Self:
        """All that is left of the caller is a "yes" or "okay" here and there."""
        brief = Spans(span for span in Spans(self.truth["caller"]) if span.duration <= _BRIEF)
        return replace(self, person="caller", muted=brief.padded(_MARGIN / 2).gaps(self.part))

    def hanging_questions(self) -> Iterator[tuple[Self, float]]:
        """The call without one reply, and when the question before it ends."""
        lines = pd.read_csv(self.path.with_suffix(".transcript.csv"), keep_default_na=False).sort_values("start")
        lines["text"] = lines["text"].str.replace(r"\[.*?\]|<.*?>", "", regex=True).str.strip()
        rows = lines[lines["text"] != ""].to_dict("records")
        turns = [list(turn) for _, turn in groupby(rows, key=lambda row: row["speaker"])]
        for asking, reply, following in zip(turns, turns[1:], turns[2:], strict=False):
            asked, resumed = asking[-1]["end"], following[0]["start"]
            said = " ".join(" ".join(row["text"] for row in asking).split())
            if _QUESTION.search(said) and resumed - asked >= HANGING:
                silent = Span(min(asked, reply[0]["start"]), max(resumed, reply[-1]["end"])).padded(_MARGIN)
                yield replace(self, person=reply[0]["speaker"], muted=Spans([silent])), asked


def in_a_row(parts: Sequence[Mixdown]) -> tuple[Samples, Talk]:
    """Calls played one after another, as a recording of many people. Some of them act in several calls."""
    actors = pd.read_csv(parts[0].path.with_name("calls.csv"), index_col="call")
    talk: Talk = defaultdict(list)
    start = 0.0
    for call in parts:
        for role, spans in call.truth.items():
            talk[str(actors[f"{role}_id"][call.path.stem])] += [Span(s.start + start, s.end + start) for s in spans]
        start += call.part.duration
    return np.hstack([call.sound() for call in parts]), talk


def calls(data: Path) -> list[Mixdown]:
    paths = sorted((data / "service_calls").glob("*.flac"))
    return [Mixdown(path, Span(0.0, read_sound(path).shape[1] / SAMPLE_RATE)) for path in paths]
