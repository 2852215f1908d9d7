"""Gives each piece of speech its chances of being each voice, from its own evidence and from its neighbours."""

import numpy as np

from socialsig.extractors.chains import smoothed
from socialsig.extractors.speakers.evidence import Evidence, Floats, Labels, members_of
from socialsig.extractors.speakers.likeness import Groups, log_odds
from socialsig.extractors.speakers.lips import leading

SHARPNESS = 0.7
"""The pieces' evidence is not independent, since they share windows, so each counts for less."""
STRANGER = -3.0
"""A piece with lower log-odds than this for every voice is more likely someone else's."""
OWN_WORDS = 10.0
"""Log-odds for each unit of likeness between a brief word and those of a voice's brief words that are most like it."""
_NEAREST_WORDS = 3
_KEPT = 0.8
_GAPS, _CHANCES_OF_CHANGE = (0.0, 0.15, 1.0), (0.1, 0.25, 0.5)
"""After a silence of so many seconds, the chance that the next piece is someone else's."""


def assign(evidence: Evidence, labels: Labels) -> Floats:
    """Shape (pieces, voices). `labels` has the pieces that define each voice.

    What a row lacks of 1 is the chance of someone who says too little to be a voice of their own.
    """
    odds = SHARPNESS * (_fits(evidence, labels) + OWN_WORDS * _like_own_words(evidence, labels) - STRANGER)
    known = 1 - 1 / (1 + np.exp(odds).sum(axis=1, keepdims=True))
    chances = known * smoothed(odds, _changes(evidence)) if labels.max() else known
    # How many voices there are is settled, so one that would lose all its pieces keeps those that defined it.
    while len(lost := np.setdiff1d(labels[labels >= 0], chances[labels >= 0].argmax(axis=1))):
        own = labels == lost[0]
        chances[own] = _KEPT * (np.arange(chances.shape[1]) == lost[0])
    return chances


def _changes(evidence: Evidence) -> Floats:
    after_silence = np.interp(evidence.starts[1:] - evidence.ends[:-1], _GAPS, _CHANCES_OF_CHANGE)
    # Where two people speak, either may go on.
    in_overlap = np.maximum(evidence.overlapped[1:], evidence.overlapped[:-1])
    rise = np.diff(leading(evidence.talking), axis=0)
    by_lips = np.minimum(rise.max(axis=1, initial=0), -rise.min(axis=1, initial=0))
    return np.asarray(np.clip(np.maximum(in_overlap, by_lips), after_silence, _CHANCES_OF_CHANGE[-1]))


def _fits(evidence: Evidence, labels: Labels) -> Floats:
    """The log-odds that each piece is each voice. A piece is no evidence for itself, unless it is all of its voice."""
    members, pieces = members_of(labels), Groups.of_pieces(evidence)
    voices = pieces.summed(members)
    agreed, linked = (matrix @ members.T.toarray() for matrix in evidence.links)
    fits = []
    for voice, size in enumerate(members.sum(axis=1)):
        others = voices.rows(np.s_[voice : voice + 1,]).without(pieces, (labels == voice) * float(size > 1))
        fits.append(log_odds(pieces, others, agreed[:, voice], linked[:, voice], evidence))
    return np.column_stack(fits)


def _like_own_words(evidence: Evidence, labels: Labels) -> Floats:
    """For each brief piece, how far each voice's own brief words fall short of the voice with the likest ones.

    Two people's "No" differ more clearly from each other than either does from the other person's sentences.
    """
    brief, shortfall = np.flatnonzero(evidence.brief), np.zeros((len(evidence), labels.max() + 1))
    examples = [brief[labels[brief] == voice] for voice in range(labels.max() + 1)]
    if min(map(len, examples)) > _NEAREST_WORDS:
        for voice, own in enumerate(examples):
            alike = np.where(brief[:, None] == own, -1, evidence.embeddings[brief] @ evidence.embeddings[own].T)
            shortfall[brief, voice] = np.sort(alike, axis=1)[:, -_NEAREST_WORDS:].mean(axis=1)
    return np.asarray(shortfall - shortfall.max(axis=1, keepdims=True))
