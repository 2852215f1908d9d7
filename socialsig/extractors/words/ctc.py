"""Forced alignment of words to letter probabilities, for a transcript that may be wrong or incomplete."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.words.aligner import BLANK, FRAME, SEPARATOR
from socialsig.extractors.words.engine import Piece
from socialsig.timeline import Span, Spans

# Costs in nats for each frame.
_MISHEARD = 10.0
_UNWRITTEN = 3.0
_IN_SILENCE = 2.0
_EACH_SECOND_ASTRAY = 3.0
_FREE_SECONDS = 0.25
_LETTER_HEARD = 0.1
_SHARE_HEARD = 0.3


@dataclass(frozen=True)
class Aligned:
    span: Span
    """From the first letter to the separator after the last."""
    heard: bool
    """Whether the sound supports enough of the word's letters for the span to be a measurement."""


def align(
    words: Sequence[Piece], log_probabilities: NDArray[np.float32], letters: dict[str, int], speech: Spans
) -> list[Aligned] | None:
    """Each word's place in the sound, or None where there are more letters than frames to hold them.

    Words are drawn toward `speech` and toward Whisper's own times, which decide where the letters cannot be heard.
    Between words, any letter may pass at a cost: that is speech which Whisper left out.
    """
    scores = np.maximum(log_probabilities, -_MISHEARD)
    blank, separator = letters[BLANK], letters[SEPARATOR]
    any_letter = np.delete(scores, [blank, separator], axis=1).max(axis=1)
    between = np.maximum(scores[:, [blank, separator]].max(axis=1), any_letter - _UNWRITTEN)
    wildcard, anything, gap = range(scores.shape[1], scores.shape[1] + 3)
    scores = np.column_stack([scores, any_letter, scores.max(axis=1), between])

    states, firsts = [gap], []
    for word in words:
        firsts.append(len(states))
        spelling = _spelling(word.text, letters)
        for letter in spelling or (wildcard, wildcard):
            states += [letter, blank if spelling else anything]
        states += [separator, gap]
    lasts = [*firsts[1:], len(states)]

    costs = scores[:, states]
    times = (np.arange(len(scores)) + 0.5) * FRAME
    silent = _IN_SILENCE * ~speech.padded(2 * FRAME).mask(times)
    for word, first, last in zip(words, firsts, lasts, strict=True):
        astray = np.maximum(0.0, np.maximum(word.start - times, times - word.end) - _FREE_SECONDS)
        # A number is many spoken words, with pauses among them.
        pauses = 0.0 if states[first] == wildcard else silent
        costs[:, first : last - 3] -= (pauses + _EACH_SECOND_ASTRAY * astray)[:, None]
    path = _best_path(costs, np.array(states))
    if path is None:
        return None

    aligned = []
    for first, last in zip(firsts, lasts, strict=True):
        edges = np.searchsorted(path, np.arange(first, last - 1))
        support = [
            scores[start:end, states[state]].max()
            for state, start, end in zip(range(first, last - 2, 2), edges[:-1:2], edges[1::2], strict=True)
        ]
        heard = np.mean(np.exp(support) > _LETTER_HEARD) >= _SHARE_HEARD
        aligned.append(Aligned(Span(float(edges[0]) * FRAME, float(edges[-1]) * FRAME), bool(heard)))
    return aligned


def _spelling(text: str, letters: dict[str, int]) -> list[int]:
    """Empty where the writing does not show the sounds, as with digits."""
    if any(character.isdigit() for character in text):
        return []
    plain = unicodedata.normalize("NFKD", text.upper().replace("\u2019", "'")).strip("'")
    return [letters[character] for character in plain if character in letters and character != SEPARATOR]


def _best_path(scores: NDArray[np.float32], states: NDArray[np.int64]) -> NDArray[np.int64] | None:
    """Viterbi over CTC states, where the odd ones are letters and the even ones between them are optional."""
    frames, count = scores.shape
    skip = np.full(count, -np.inf)
    skip[3::2] = np.where(states[3::2] != states[1:-2:2], 0.0, -np.inf)
    best = np.full(count + 2, -np.inf)
    best[2:4] = scores[0, :2]
    steps = np.zeros((frames, count), dtype=np.int8)
    for frame in range(1, frames):
        options = np.stack([best[2:], best[1:-1], best[:-2] + skip])
        steps[frame] = options.argmax(axis=0)
        best[2:] = options.max(axis=0) + scores[frame]
    if not np.isfinite(best[-2:]).any():
        return None
    path = np.empty(frames, dtype=np.int64)
    path[-1] = count - 2 + best[-2:].argmax()
    for frame in range(frames - 1, 0, -1):
        path[frame - 1] = path[frame] - steps[frame, path[frame]]
    return path
