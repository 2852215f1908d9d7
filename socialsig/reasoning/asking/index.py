"""One timeline, prepared for look-up by people and by meaning."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from socialsig import script
from socialsig.reasoning.embedding import Vectors, embed
from socialsig.reasoning.english import stems
from socialsig.reasoning.people import People
from socialsig.timeline import Cue, Timeline

_WORD_WEIGHT = 0.4


class Index:
    def __init__(self, timeline: Timeline, *, cues: bool = True) -> None:
        self.timeline, self.cues, self.people = timeline, cues, People(timeline)
        self.relevance = Relevance()

    @cached_property
    def lines(self) -> list[script.Line]:
        return script.lines(self.timeline, self.cues)

    def told_in(self, line: script.Line) -> list[Cue]:
        return [cue for cue in map(self.timeline.cue, line.cue_ids) if cue]


class Relevance:
    """Nearness in meaning, plus a little for shared rare words, which embeddings blur. A text is embedded once."""

    def __init__(self) -> None:
        self._known: dict[str, tuple[Vectors, set[str]]] = {}

    def __call__(self, query: str, texts: Sequence[str]) -> Vectors:
        new = [text for text in dict.fromkeys((query, *texts)) if text not in self._known]
        self._known.update(zip(new, zip(embed(new), map(stems, new), strict=True), strict=True))
        wanted, words = self._known[query]
        known = [self._known[text] for text in texts]
        uses = Counter(word for _, own in known for word in own & words)
        rarity = {word: math.log(1 + len(texts) / max(uses[word], 1)) for word in words}
        whole = sum(rarity.values()) or 1.0
        shared = [sum(rarity[word] for word in own & words) / whole for _, own in known]
        return np.array([vector @ wanted for vector, _ in known]) + _WORD_WEIGHT * np.array(shared)


def said(line: script.Line) -> str:
    """A line without its speaker and manner."""
    return line.text.partition("): " if line.text.startswith(f"{line.person} (") else ": ")[2] or line.text
