"""Who has spoken so far, asked again and again while the talk goes on."""

from dataclasses import replace

import numpy as np

from socialsig.extractors.speakers.activity import stretches
from socialsig.extractors.speakers.assignment import assign
from socialsig.extractors.speakers.clustering import find_voices
from socialsig.extractors.speakers.evidence import Evidence, Labels
from socialsig.timeline import Speech

_REGROUP_GROWTH = 1.1
_OPEN = 30.0
"""Seconds before a regrouping in which later talk can still change the speaker."""


class Provisional:
    """Groups the voices anew whenever the talk has grown by a tenth. In between, only the latest is looked at."""

    def __init__(self, speakers: int | None) -> None:
        self._speakers = speakers
        self._labels: Labels = np.empty(0, np.intp)
        self._order: list[int] = []
        self._settled: tuple[Speech, ...] = ()
        self._settled_until = 0.0

    def speech(self, evidence: Evidence, embedded: int) -> tuple[Speech, ...]:
        """`embedded` counts the pieces whose embedding has come."""
        return (
            self._regrouped(evidence) if embedded >= _REGROUP_GROWTH * len(self._labels) else self._extended(evidence)
        )

    def _regrouped(self, evidence: Evidence) -> tuple[Speech, ...]:
        self._labels = find_voices(evidence, self._speakers)
        chances = assign(evidence, self._labels)
        self._order = list(dict.fromkeys(chances.argmax(axis=1).tolist()))
        speech = stretches(evidence, chances, self._order)
        first = np.searchsorted(evidence.starts, evidence.starts[-1] - _OPEN)
        self._settled_until = until = float(evidence.starts[first]) if first else 0.0
        self._settled = tuple(replace(each, end=min(each.end, until)) for each in speech if each.start < until)
        return speech

    def _extended(self, evidence: Evidence) -> tuple[Speech, ...]:
        since, first = self._settled_until, int(np.searchsorted(evidence.starts, self._settled_until))
        windows = [window for window in evidence.windows if window.frames[-1] >= evidence.frames[first, 0]]
        evidence = replace(evidence, windows=windows or evidence.windows[-1:])
        chances = assign(evidence, np.pad(self._labels, (0, len(evidence) - len(self._labels)), constant_values=-1))
        latest = replace(evidence, pieces=evidence.pieces[first:], embeddings=evidence.embeddings[first:])
        speech = stretches(latest, chances[first:], self._order)
        return (*self._settled, *(replace(each, start=max(each.start, since)) for each in speech if each.end > since))
