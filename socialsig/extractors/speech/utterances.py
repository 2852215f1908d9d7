"""Cuts one channel into utterances as soon as each has ended."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors import pyannote
from socialsig.extractors.processor import Utterance
from socialsig.extractors.speech.frames import EVIDENCE, FRAME, HOP, Frames, to_frames
from socialsig.extractors.speech.stretches import find_stretches, stirring
from socialsig.media.chunks import SAMPLE_RATE, Samples
from socialsig.timeline import Span

CLOSING_SILENCE = to_frames(0.35)
PADDING = to_frames(0.2)
_BREATH, _HASTY_REACH = to_frames(0.2), to_frames(0.7)
_CONTEXT = to_frames(3.0)
"""What the segmentation model hears before the frames that it judges."""
_REVISED = to_frames(0.5)
"""Frames at the end of what it heard are judged again, once it can hear what follows them."""
_MOST_JUDGED = to_frames(pyannote.LONGEST_SECONDS) - _CONTEXT - _REVISED


class Cutter:
    """Holds the sound and the frames of the utterance in progress, and the few seconds of sound before it."""

    def __init__(self, channel: int, longest: float, hasty: bool = False) -> None:
        self._channel, self._hasty = channel, hasty
        self._longest = to_frames(longest)
        self._first = 0
        self._frames: Frames = np.empty(0, EVIDENCE)
        self._sound: Samples = np.empty(0, np.float32)
        self._earlier: Samples = np.empty(0, np.float32)
        self._judged = 0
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
        if self._hasty and self._takes_breath():
            return self.close()
        if len(self._frames) - self._last_stir > CLOSING_SILENCE and not self._goes_on():
            return self.close()
        return self._split() if len(self._frames) >= self._longest else []

    def close(self) -> list[Utterance]:
        stretches = self._stretches()
        utterances = self._utterances(stretches, len(self._frames))
        self._last_stir = None
        self._drop(max(stretches[-1][1] if stretches else 0, len(self._frames) - 2 * PADDING))
        return utterances

    def _goes_on(self) -> bool:
        """Whether speech that Silero does not hear, such as creak, lasts until now. It then counts as a stir."""
        stretches = self._stretches()
        if not stretches or len(self._frames) - stretches[-1][1] >= PADDING:
            return False
        self._last_stir = stretches[-1][1]
        return True

    def _stretches(self) -> list[tuple[int, int]]:
        """The speech in the frames held, once the segmentation model has heard them all."""
        count = len(self._frames)
        if self._judged < count:
            sound, offset = np.concatenate([self._earlier, self._sound[: count * HOP]]), len(self._earlier)
            for part in _parts(max(0, self._judged - _REVISED), count):
                first = max(0, offset + (part[0] - _CONTEXT) * HOP)
                heard = sound[first : offset + (part[-1] + 1 + _REVISED) * HOP]
                self._frames["pyannote"][part] = pyannote.speech_probability(
                    heard, offset + part * HOP + HOP // 2 - first
                )
            self._judged = count
        return find_stretches(self._frames)

    def _takes_breath(self) -> bool:
        """Whether an utterance of half the longest has paused, even amid sounds that might still become speech."""
        stretches = find_stretches(self._frames) if 2 * len(self._frames) >= self._longest else []
        return bool(stretches) and len(self._frames) - stretches[-1][1] > _BREATH

    def _split(self) -> list[Utterance]:
        """End an overlong utterance where its second half, or in haste its very end, is least like speech."""
        stretches = self._stretches()
        first = len(self._frames) - _HASTY_REACH if self._hasty else len(self._frames) // 2
        strength = self._frames["level"] + 30 * self._frames["silero"]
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
        self._judged = max(0, self._judged - count)
        self._earlier = np.concatenate([self._earlier, self._sound[: count * HOP]])[-_CONTEXT * HOP :]
        self._frames, self._sound = self._frames[count:], self._sound[count * HOP :]
        if self._last_stir is not None:
            self._last_stir -= count


def _parts(first: int, last: int) -> list[NDArray[np.integer]]:
    """The frames from `first` up to `last`, in equal parts that the segmentation model can judge at once."""
    return np.array_split(np.arange(first, last), ceil((last - first) / _MOST_JUDGED))
