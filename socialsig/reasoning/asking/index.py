"""One timeline, prepared for look-up by people, behaviour and meaning."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from socialsig import script
from socialsig.reasoning.asking.english import stems
from socialsig.reasoning.asking.grammar.claims import Claim
from socialsig.reasoning.asking.grammar.topics import topics_of
from socialsig.reasoning.asking.names import Names
from socialsig.reasoning.embedding import Vectors, embed
from socialsig.timeline import Cue, Timeline

SAME_SUBJECT = 0.4
"""The relevance from which a text is taken to be about the same thing."""
_RELATED = 0.27
_WORD_WEIGHT = 0.3


class Index:
    def __init__(self, timeline: Timeline, *, cues: bool = True) -> None:
        self.timeline, self.cues = timeline, cues
        self.names, self.topics = Names(timeline), topics_of(timeline)
        self._known: dict[str, tuple[Vectors, set[str]]] = {}

    @cached_property
    def lines(self) -> list[script.Line]:
        return script.lines(self.timeline, self.cues)

    @cached_property
    def spoken_stems(self) -> set[str]:
        return stems(" ".join(word.text for word in self.timeline.words))

    def relevance(self, query: str, texts: Sequence[str]) -> Vectors:
        """Nearness in meaning, plus a little for shared words, which embeddings blur. A text is embedded once."""
        new = [text for text in dict.fromkeys((query, *texts)) if text not in self._known]
        self._known.update(zip(new, zip(embed(new), map(stems, new), strict=True), strict=True))
        wanted, words = self._known[query]
        known = (self._known[text] for text in texts)
        return np.array(
            [vector @ wanted + _WORD_WEIGHT * len(own & words) / max(len(words), 1) for vector, own in known]
        )

    def said(self, about: str, among: Sequence[Cue] | None = None) -> list[Cue]:
        """The sentence, or the cue of `among`, whose words best match `about`, if any does."""
        cues = self.timeline.cues("sentence") if among is None else among
        scores = self.relevance(about, [cue.text for cue in cues])
        second, best = np.sort([0.0, 0.0, *scores])[-2:]
        # Among a few cues, one that stands out is the one that is meant.
        stands_out = among is not None and best >= _RELATED and best - second >= _RELATED / 2
        return [cues[int(scores.argmax())]] if best >= SAME_SUBJECT or stands_out else []

    def events(self, claim: Claim) -> list[Cue]:
        """The cues that show what a clause such as "Ana smiled" or "the unanswered question" refers to."""
        if not (claim.responding and claim.negated and claim.topic.exchange):
            return claim.topic.cues(self.timeline, claim.target if claim.responding else claim.actor)
        return self.timeline.cues(claim.topic.exchange.unmet, claim.actor or None)
