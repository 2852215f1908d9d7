"""Agglomerative clustering of pieces of speech into voices."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from socialsig.extractors.hmm import Floats, smoothed
from socialsig.extractors.speakers.evidence import Evidence, Groups, Labels, leading, log_odds, members_of, signs
from socialsig.extractors.speakers.segmentation import OVERLAPPED

_SHARPNESS = 0.7
"""The pieces' evidence is not independent, since they share windows, so each counts for less."""
_STRANGER_LOG_ODDS = -3.0
"""A piece with lower log-odds than this for every voice is more likely someone else's."""
_BRIEF_WORDS_LOG_ODDS = 10.0
"""Log-odds for each unit of likeness between a brief word and those of a voice's brief words that are most like it."""
_NEAREST_WORDS = 3
_KEPT_CHANCE = 0.8
_GAP_SECONDS = (0.0, 0.15, 1.0)
_CHANCES_OF_CHANGE = (0.1, 0.25, 0.5)
"""After a silence of so many seconds, the chance that the next piece is someone else's."""

# docs/methods/accuracy.md says what these were tuned on.
_SHORTEST_SEED_SECONDS = 0.2
"""Shorter pieces are given a voice, but do not define one."""
# A voice with fewer seconds, or a smaller share of the talk, needs more evidence: an hour has many odd pieces.
_LEAST_TALK_SECONDS = 1.5
_LEAST_SHARE = 0.02
_ENOUGH_TALK_SECONDS = 10.0
_SCARCITY_LOG_ODDS = 2.0
"""Log-odds against such a voice, for each factor of e by which its talk falls short."""
_FURTHER_VOICE_LOG_ODDS = 3.0
"""The log-odds against a third or further voice grow with all the talk beyond `_CLIP_SECONDS`, since each minute is
another chance for someone to sound unlike themselves. This is their most for a voice that has whole phrases, and one
of `_MINOR_SECONDS` has none against it."""
_MINOR_SECONDS = 30.0
_CLIP_SECONDS = 20.0
_LEAST_SHARE_IN_PHRASES = 0.3
"""A group with less of its talk in long pieces consists of brief words."""
_BRIEF_WEIGHT = 0.6
"""The most that such a group's embeddings weigh: as much as two words. "Okay" sounds like "Okay" from everyone, and
unlike its speaker's other talk, so more such words are no more proof of a new voice."""
_IN_TURN_LOG_ODDS = 3.0
"""Against having fewer voices than people whose lips move in turn."""
_UNSEEN_LOG_ODDS = 2.0
"""Against having more voices than people who are in view."""
_BESIDE_TALKERS_LOG_ODDS = 4.0
"""Against a further voice of under `_ENOUGH_TALK_SECONDS`, where two or more people are seen to talk in turn. It is
more often one of them shouting or laughing."""
_AT_ONCE_LOG_ODDS = 3.0
"""Against having one voice, for each second in which two are heard at once."""
_MOST_AT_ONCE_LOG_ODDS = 12.0
_BABBLE_DB = 10.0
"""A piece that stands fewer decibels than this over the background may be someone at the next table."""
MOST_VOICES = 12
"""Unless more are asked for. Among many small groups, those that share only their words would pass for voices."""
_REPEAT_SIMILARITY = 0.75
"""Pieces this alike are one sound played twice, as in a jingle or a replay, and count once."""
_MOST_SEEDS = 1500
_MOST_GROUPS = 60
_ROUNDS = 2


def assign(evidence: Evidence, labels: Labels) -> Floats:
    """Each piece's chance of being each voice, shape (pieces, voices). `labels` has the pieces that define each.

    What a row lacks of 1 is the chance of someone who says too little to be a voice of their own.
    """
    by_words = _BRIEF_WORDS_LOG_ODDS * _brief_word_shortfall(evidence, labels)
    odds = _SHARPNESS * (_log_odds_by_voice(evidence, labels) + by_words - _STRANGER_LOG_ODDS)
    known = 1 - 1 / (1 + np.exp(odds).sum(axis=1, keepdims=True))
    chances = known * smoothed(odds, _changes(evidence)) if labels.max() else known
    # How many voices there are is settled, so one that would lose all its pieces keeps those that defined it.
    while len(lost := np.setdiff1d(labels[labels >= 0], chances[labels >= 0].argmax(axis=1))):
        defining = labels == lost[0]
        chances[defining] = 0.0
        chances[defining, lost[0]] = _KEPT_CHANCE
    return chances


def _changes(evidence: Evidence) -> Floats:
    after_silence = np.interp(evidence.starts[1:] - evidence.ends[:-1], _GAP_SECONDS, _CHANCES_OF_CHANGE)
    # Where two people speak, either may go on.
    in_overlap = np.maximum(evidence.overlapped[1:], evidence.overlapped[:-1])
    rise = np.diff(leading(evidence.talking), axis=0)
    by_lips = np.minimum(rise.max(axis=1, initial=0), -rise.min(axis=1, initial=0))
    return np.asarray(np.clip(np.maximum(in_overlap, by_lips), after_silence, _CHANCES_OF_CHANGE[-1]))


def _log_odds_by_voice(evidence: Evidence, labels: Labels) -> Floats:
    """The log-odds that each piece is each voice. A piece is no evidence for itself, unless it is all of its voice."""
    members, pieces = members_of(labels), Groups.of_pieces(evidence)
    voices = pieces.summed(members)
    agreed, linked = (matrix @ members.T.toarray() for matrix in evidence.links)
    fits = []
    for voice, size in enumerate(members.sum(axis=1)):
        left_out = (labels == voice).astype(float) if size > 1 else np.zeros(len(labels))
        others = voices.rows(np.s_[voice : voice + 1,]).without(pieces, left_out)
        fits.append(log_odds(pieces, others, agreed[:, voice], linked[:, voice], evidence))
    return np.column_stack(fits)


def _brief_word_shortfall(evidence: Evidence, labels: Labels) -> Floats:
    """For each brief piece, how far each voice's own brief words fall short of the voice with the likest ones.

    Two people's "No" differ more clearly from each other than either does from the other person's sentences.
    """
    brief, shortfall = np.flatnonzero(evidence.brief), np.zeros((len(evidence), labels.max() + 1))
    examples = [brief[labels[brief] == voice] for voice in range(labels.max() + 1)]
    if min(map(len, examples)) > _NEAREST_WORDS:
        for voice, words in enumerate(examples):
            alike = np.where(brief[:, None] == words, -1, evidence.embeddings[brief] @ evidence.embeddings[words].T)
            shortfall[brief, voice] = np.sort(alike, axis=1)[:, -_NEAREST_WORDS:].mean(axis=1)
    return np.asarray(shortfall - shortfall.max(axis=1, keepdims=True))


def find_voices(evidence: Evidence, speakers: int | None) -> Labels:
    """A voice number for each piece that helped to define a voice, and -1 for the others."""
    labels = first_groups(evidence, speakers)
    for _ in range(_ROUNDS):
        if labels.max() < 1:
            break
        labels = _merged(evidence, labels, speakers)
        labels = np.where(labels >= 0, assign(evidence, labels).argmax(axis=1), -1)
    return _merged(evidence, labels, speakers)


def first_groups(evidence: Evidence, speakers: int | None = None) -> Labels:
    """The groups to start from: a piece each or, among many pieces, those that sound most alike."""
    audible = evidence.reliability > 0
    clean = audible & (evidence.durations >= _SHORTEST_SEED_SECONDS) & (evidence.overlapped < OVERLAPPED)
    clear = clean & (evidence.loudness >= _BABBLE_DB)
    # A breath, a rustle or an audience has no pitch.
    choices = (clear & np.isfinite(evidence.semitones), clear, clean, audible, np.ones(len(evidence), bool))
    seeds = np.flatnonzero(next((mask for mask in choices if mask.sum() >= (speakers or 2)), choices[-1]))
    seeds = seeds[:: len(seeds) // _MOST_SEEDS + 1]
    vectors = evidence.embeddings[seeds]
    fresh = ~np.tril(vectors @ vectors.T > _REPEAT_SIMILARITY, -1).any(axis=1)
    seeds = seeds[fresh] if fresh.sum() >= (speakers or 1) else seeds
    labels, most = np.full(len(evidence), -1), max(_MOST_GROUPS, speakers or 0)
    labels[seeds] = np.arange(len(seeds))
    if len(seeds) > most:
        from scipy.cluster.hierarchy import fcluster, linkage  # It takes half a second, which a short clip is spared.

        weighted = evidence.embeddings[seeds] * np.sqrt(evidence.reliability[seeds])[:, None]
        labels[seeds] = fcluster(linkage(weighted, "ward"), most, "maxclust")
    return _renumbered(labels)


def same_voice(evidence: Evidence, labels: Labels) -> Floats:
    """For each two groups, the log-odds that they are one person, by the evidence alone."""
    return Table(evidence, labels).odds()


def mergers(evidence: Evidence, labels: Labels) -> Iterator[tuple[Labels, float]]:
    """Ever fewer groups, down to one: each with the log-odds that it still has too many."""
    table = Table(evidence, labels)
    while (count := len(table.talk)) > 1:
        odds = table.odds()
        first, second = np.unravel_index(odds.argmax(), odds.shape)
        if odds[first, second] < 0:
            # Only now, or the small groups would be swallowed before they had found each other.
            odds = table.sceptical_odds()
            first, second = np.unravel_index(odds.argmax(), odds.shape)
        yield labels, float(odds[first, second] + _too_many(evidence, count))
        renamed = _renumbered(np.where(np.arange(count) == second, first, np.arange(count)))
        table.join(members_of(renamed))
        labels = np.where(labels >= 0, renamed[labels], -1)
    yield labels, -np.inf


class Table:
    """The groups' sums, which are all that joining them needs."""

    def __init__(self, evidence: Evidence, labels: Labels) -> None:
        self._evidence, self.groups, self.talk = evidence, Groups.of_pieces(evidence), evidence.durations
        self.in_phrases = np.where(evidence.brief, 0.0, evidence.durations)
        self.links: tuple[Floats, ...] = evidence.links
        self.join(members_of(labels))

    def join(self, members: sparse.csr_array) -> None:
        self.groups, self.talk = self.groups.summed(members), members @ self.talk
        self.in_phrases = members @ self.in_phrases
        self.links = tuple(members @ (matrix @ members.T.toarray()) for matrix in self.links)

    def signs(self) -> dict[str, Floats]:
        return signs(*self._pairs(self.groups), self._evidence)

    def odds(self) -> Floats:
        return self._odds(self.groups)

    def sceptical_odds(self) -> Floats:
        """The `odds` of being one person, raised where a group has little talk or only brief words."""
        talk, smaller = self._evidence.durations.sum(), np.minimum.outer(self.talk, self.talk)
        needed = np.clip(_LEAST_SHARE * talk, _LEAST_TALK_SECONDS, _ENOUGH_TALK_SECONDS)
        scarce = _SCARCITY_LOG_ODDS * np.log(needed / smaller).clip(0)
        if len(self.talk) > self._evidence.talkers >= 2:
            scarce += np.where(smaller < _ENOUGH_TALK_SECONDS, _BESIDE_TALKERS_LOG_ODDS, 0.0)
        if talk <= _CLIP_SECONDS:
            return np.asarray(self.odds() + scarce)
        brief = self.in_phrases < _LEAST_SHARE_IN_PHRASES * self.talk
        odds = self._odds(self.groups.weighing_at_most(np.where(brief, _BRIEF_WEIGHT, np.inf))) + scarce
        if len(self.talk) > 2:
            further = _SCARCITY_LOG_ODDS * np.log(talk / _CLIP_SECONDS)
            minor = np.where(smaller < _MINOR_SECONDS, min(further, _FURTHER_VOICE_LOG_ODDS), 0.0)
            odds += np.where(np.logical_or.outer(brief, brief), further, minor)
        return odds

    def _odds(self, groups: Groups) -> Floats:
        odds = log_odds(*self._pairs(groups), self._evidence)
        np.fill_diagonal(odds, -np.inf)
        return odds

    def _pairs(self, groups: Groups) -> tuple[Groups, Groups, Floats, Floats]:
        return groups.rows(np.s_[:, None]), groups.rows(np.s_[None, :]), self.links[0], self.links[1]


def _merged(evidence: Evidence, labels: Labels, speakers: int | None) -> Labels:
    for merged, too_many in mergers(evidence, labels):
        count = merged.max() + 1
        few_enough = count <= speakers if speakers else (count <= MOST_VOICES and too_many < 0)
        if few_enough:
            break
    return merged


def _too_many(evidence: Evidence, count: int) -> float:
    """What the faces and the overlap add to the log-odds that `count` voices are one too many."""
    unseen = _UNSEEN_LOG_ODDS if 0 < evidence.in_view < count else 0.0
    in_turn = _IN_TURN_LOG_ODDS if count <= evidence.talkers else 0.0
    # Beside one face, a second voice that is never heard alone is a dub or a radio.
    both = count == 2 and evidence.in_view != 1
    at_once = min(_AT_ONCE_LOG_ODDS * evidence.at_once, _MOST_AT_ONCE_LOG_ODDS) if both else 0.0
    return unseen - in_turn - at_once


def _renumbered(labels: Labels) -> Labels:
    return np.where(labels >= 0, np.unique(labels, return_inverse=True)[1] - (labels.min() < 0), -1)
