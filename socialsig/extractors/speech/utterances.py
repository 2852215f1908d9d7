"""Cuts one channel into utterances as soon as each has ended."""

import numpy as np

from socialsig.extractors.processor import Utterance
from socialsig.extractors.speech.frames import EVIDENCE, FRAME, HOP, Frames, to_frames
from socialsig.extractors.speech.stretches import find_stretches, stirring
from socialsig.media.chunks import SAMPLE_RATE, Samples
from socialsig.timeline import Span

CLOSING_SILENCE = to_frames(0.35)
PADDING = to_frames(0.2)
_BREATH, _HASTY_REACH = to_frames(0.2), to_frames(0.7)


class Cutter:
    """Holds the sound and the frames of the utterance in progress, and nothing older."""

    def __init__(self, channel: int, longest: float, hasty: bool = False) -> None:
        self._channel, self._hasty = channel, hasty
        self._longest = to_frames(longest)
        self._first = 0
        self._frames: Frames = np.empty(0, EVIDENCE)
        self._sound: Samples = np.empty(0, np.float32)
        self._last_stir: int | None = None

    @property
    def speaking_since(self) -> float | None:
        stirs = np.flatnonzero(stirring(self._frames))
        return self._time(int(stirs[0])) if len(stirs) and self._last_stir is not None else None

    def hear(self, samples: Samples) -> None:
        self._sound = np.concatenate([self._sound, samples])

    def advance(self, frames: Frames) -> list[Utterance]:
        """Take the next few frames of the sound heard, and return an utterance if they end one."""
        stirs = np.flatnonzero(stirring(frames))
        if len(stirs):
            self._last_stir = len(self._frames) + int(stirs[-1])
        self._frames = np.concatenate([self._frames, frames])
        if self._last_stir is None:
            self._drop(max(0, len(self._frames) - 2 * PADDING))
            return []
        if len(self._frames) - self._last_stir > CLOSING_SILENCE or (self._hasty and self._takes_breath()):
            return self.close()
        return self._split() if len(self._frames) >= self._longest else []

    def close(self) -> list[Utterance]:
        stretches = find_stretches(self._frames)
        utterances = self._utterances(stretches, len(self._frames))
        self._last_stir = None
        self._drop(max(stretches[-1][1] if stretches else 0, len(self._frames) - 2 * PADDING))
        return utterances

    def _takes_breath(self) -> bool:
        """Whether an utterance of half the longest has paused, even amid sounds that might still become speech."""
        stretches = find_stretches(self._frames) if 2 * len(self._frames) >= self._longest else []
        return bool(stretches) and len(self._frames) - stretches[-1][1] > _BREATH

    def _split(self) -> list[Utterance]:
        """End an overlong utterance where its second half, or in haste its very end, is least like speech."""
        stretches = find_stretches(self._frames)
        first = len(self._frames) - _HASTY_REACH if self._hasty else len(self._frames) // 2
        strength = self._frames["level"] + 30 * self._frames["probability"]
        for start, end in stretches:
            strength[start:end] += 100
        cut = first + 4 + int(np.convolve(strength[first:-PADDING], np.ones(9), "valid").argmin())
        utterances = self._utterances([(start, min(end, cut)) for start, end in stretches if start < cut], cut)
        self._drop(cut)
        return utterances

    def _utterances(self, stretches: list[tuple[int, int]], limit: int) -> list[Utterance]:
        spans = self._spans(stretches)
        if not spans:
            return []
        start, end = max(0, stretches[0][0] - PADDING), min(limit, stretches[-1][1] + PADDING)
        samples = self._sound[start * HOP : end * HOP].copy()
        return [Utterance(self._channel, self._time(start), samples, tuple(spans))]

    def _spans(self, stretches: list[tuple[int, int]]) -> list[Span]:
        heard = (self._first * HOP + len(self._sound)) / SAMPLE_RATE
        times = ((self._time(start), min(self._time(end), heard)) for start, end in stretches)
        return [Span(start, end) for start, end in times if start < end]

    def _time(self, frame: int) -> float:
        return round((self._first + frame) * FRAME, 3)

    def _drop(self, count: int) -> None:
        self._first += count
        self._frames, self._sound = self._frames[count:], self._sound[count * HOP :]
        if self._last_stir is not None:
            self._last_stir -= count
