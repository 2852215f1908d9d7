"""Chooses who says each word on a shared channel, from who is heard there and from where speakers usually change."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from socialsig.extractors.attribution.sequence import CLOSING_MARKS, TITLES, chances_of_change, ends_sentence
from socialsig.extractors.attribution.stretches import Stretches, joined
from socialsig.extractors.chains import Floats, smoothed
from socialsig.timeline import ObservedWord, Span, Speech

# The chance that the next word is someone else's. docs/accuracy.md says what these were tuned on.
IN_CLAUSE, AFTER_CLAUSE, BEFORE_CAPITAL = 0.005, 0.05, 0.1
REPEATED, _FEWEST_REPEATED = 0.1, 3
"""Before the very same sentence: people say again in the clear what they said under another's talk."""
HANDOVER, SURE = 0.08, 0.9
"""At least, between two voices that are so sure: Whisper can run two people's words into one sentence."""
PAUSES, AFTER_PAUSE = (0.05, 0.2, 1.0), (0.0, 0.15, 0.5)
"""Seconds of silence, and the least chance after them within a sentence."""
LONGEST_SEQUEL = 5.0
"""Seconds. After a longer silence anyone may speak, whatever was said before it, and the voice alone decides."""

FULL_EVIDENCE = 1.0
"""Seconds. The words within so much of one stretch share its evidence between them."""
IN_OVERLAP = 0.5
"""What is left of the evidence where two speak: Whisper need not follow the clearer voice."""
LEAST_CHANCE = 0.01
NEWCOMER, ONSET = 4.4, 0.3
"""A sentence that starts within so many seconds of a voice's cutting in is so many times as likely to be theirs."""
UNDER_OVERLAP = 0.65
"""The most that a word's speaker can be trusted where two speak: Whisper passes from one to the other unmarked."""

_CLAUSE_ENDS = tuple(",;:-–—、，،")  # noqa: RUF001


def with_speakers(words: Sequence[ObservedWord], speech: Sequence[Speech]) -> list[ObservedWord]:
    """`words`, which are in spoken order and lie in `speech`, each with a voice and a `speaker_confidence`."""
    voices, index = sorted({stretch.voice for stretch in speech}), Stretches(speech)
    heard = [index.during(word.span) for word in words]
    if len(voices) == 1:
        chances = np.array([[max(stretch.confidence for stretch in own)] for own in heard])
    else:
        changes = np.maximum(_changes(words), HANDOVER * _handovers(words, heard))
        entries = Stretches(joined(speech))
        evidence = np.array([_evidence(word, own, entries, voices) for word, own in zip(words, heard, strict=True)])
        for number in np.flatnonzero(np.append(1, changes) >= BEFORE_CAPITAL).tolist():
            start = words[number].start
            around = entries.during(Span(start, start).padded(ONSET))
            for stretch in around:
                cuts_in = any(other.start + ONSET < stretch.start < other.end for other in around)
                if cuts_in and stretch.start >= start - ONSET:
                    evidence[number, voices.index(stretch.voice)] += np.log(NEWCOMER)
        chances = smoothed(evidence, changes)
    most = [UNDER_OVERLAP if _is_overlapped(word, own) else 1.0 for word, own in zip(words, heard, strict=True)]
    return [
        replace(word, voice=voices[row.argmax()], speaker_confidence=round(min(float(row.max()), limit), 3))
        for word, row, limit in zip(words, chances, most, strict=True)
    ]


def _evidence(word: ObservedWord, heard: Sequence[Speech], entries: Stretches, voices: list[str]) -> Floats:
    """The log-likelihood of each voice."""
    shared = np.array([max(stretch.span.shared(word.span), 1e-3) for stretch in heard])
    chances = np.zeros(len(voices))
    for stretch, seconds in zip(heard, shared, strict=True):
        chances[voices.index(stretch.voice)] += stretch.confidence * seconds / shared.max()
    unheard = np.isin(voices, [stretch.voice for stretch in heard], invert=True)
    chances[unheard] = (1 - chances.sum()) / max(unheard.sum(), 1)
    longest = max(stretch.duration for stretch in entries.during(word.span))
    weight = min(max(word.duration, 1e-3) / min(max(longest, 1e-3), FULL_EVIDENCE), 1.0)
    return np.asarray(weight * (IN_OVERLAP if _is_overlapped(word, heard) else 1) * np.log(chances.clip(LEAST_CHANCE)))


def _handovers(words: Sequence[ObservedWord], heard: Sequence[Sequence[Speech]]) -> Floats:
    """For each word but the last, 1 where one voice is surely heard in it and another in the next."""
    sure = [
        {stretch.voice for stretch in own if stretch.confidence >= SURE and word.span.middle in stretch.span}
        for word, own in zip(words, heard, strict=True)
    ]
    return np.array([bool(before and after and before.isdisjoint(after)) for before, after in pairwise(sure)], float)


def _is_overlapped(word: ObservedWord, heard: Sequence[Speech]) -> bool:
    return len({stretch.voice for stretch in heard if stretch.span.shared(word.span) > word.duration / 2}) > 1


def _changes(words: Sequence[ObservedWord]) -> Floats:
    """The chance of a change of speaker after each word but the last."""
    pauses = [after.start - before.end for before, after in pairwise(words)]
    within = [_within_sentence(before.text, after.text) for before, after in pairwise(words)]
    changes = np.maximum(within, np.interp(pauses, PAUSES, AFTER_PAUSE))
    ends = [number for number, word in enumerate(words[:-1]) if ends_sentence(word.text)]
    edges = [0, *(number + 1 for number in ends), len(words)]
    sentences = [[word.text for word in words[first:last]] for first, last in pairwise(edges)]
    for number, chance, (sentence, following) in zip(
        ends, chances_of_change(sentences), pairwise(sentences), strict=True
    ):
        is_repeated = sentence == following and len(sentence) >= _FEWEST_REPEATED
        changes[number] = REPEATED if is_repeated else chance
    return np.where(np.array(pauses) > LONGEST_SEQUEL, 0.5, changes)


def _within_sentence(before: str, after: str) -> float:
    # Whisper often leaves an interrupted sentence without a stop, but starts the next with a capital.
    if after[:1].isupper() and after.partition("'")[0] != "I" and before not in TITLES:
        return BEFORE_CAPITAL
    return AFTER_CLAUSE if before.rstrip(CLOSING_MARKS).endswith(_CLAUSE_ENDS) else IN_CLAUSE
