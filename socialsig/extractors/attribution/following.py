"""Makes the stretches of speech follow their words, where those went to another voice than was heard."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from statistics import fmean

from socialsig.extractors.attribution.stretches import Stretches
from socialsig.timeline import ObservedWord, Span, Speech

_REACH = 0.4
"""Seconds of wordless sound that go with the word beside them."""


def following(speech: Sequence[Speech], words: Sequence[ObservedWord]) -> list[Speech]:
    """`words` are in spoken order, and have their voices."""
    index, inside = Stretches(speech), defaultdict(list)
    for word in words:
        heard = index.during(Span(word.span.middle, word.span.middle))
        own = next((stretch for stretch in heard if stretch.voice == word.voice), None)
        if home := own or min(heard, key=lambda stretch: stretch.confidence, default=None):
            inside[home].append(word)
    return [part for stretch in speech for part in _divided(stretch, inside[stretch])]


def _divided(stretch: Speech, words: Sequence[ObservedWord]) -> Iterator[Speech]:
    kept = stretch.start
    edges = [stretch.start, *((before.end + after.start) / 2 for before, after in pairwise(words)), stretch.end]
    for voice, group in groupby(enumerate(words), key=lambda item: item[1].voice):
        numbers, run = zip(*group, strict=True)
        start, end = edges[numbers[0]], edges[numbers[-1] + 1]
        start = max(kept, round(start if run[0].start - start <= _REACH else run[0].start, 3))
        end = min(stretch.end, round(end if end - run[-1].end <= _REACH else run[-1].end, 3))
        if voice != stretch.voice and start < end:
            if kept < start:
                yield replace(stretch, start=kept, end=start)
            sure = round(fmean(word.speaker_confidence for word in run), 3)
            yield replace(stretch, start=start, end=end, voice=voice, confidence=sure)
            kept = end
    if kept < stretch.end:
        yield replace(stretch, start=kept)
