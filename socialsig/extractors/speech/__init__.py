"""Speech activity: when someone is speaking. docs/methods/voices.md gives the method."""

from collections.abc import Iterator
from math import ceil

import numpy as np
from numpy.typing import ArrayLike, NDArray

from socialsig import models
from socialsig.errors import UsageError
from socialsig.extractors import vad
from socialsig.extractors.channels import arrange
from socialsig.extractors.echoes import remove_echoes
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.speech.frames import EVIDENCE, FRAME, HOP, Background, FrameMeter, Frames, to_frames
from socialsig.extractors.speech.stretches import find_stretches, stirring
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, Samples, mixed_blocks
from socialsig.timeline import Findings, Span, Spans

__all__ = ["SpeechProcessor", "detect"]


_CLOSING_SILENCE_FRAMES = to_frames(0.35)
_PADDING_FRAMES = to_frames(0.2)
_BREATH_FRAMES = to_frames(0.2)
_HASTY_REACH_FRAMES = to_frames(0.7)
_CONTEXT_FRAMES = to_frames(3.0)
"""What the segmentation model hears before the frames that it judges."""
_REVISED_FRAMES = to_frames(0.5)
"""Frames at the end of what it heard are judged again, once it can hear what follows them."""
_MOST_JUDGED_FRAMES = to_frames(vad.LONGEST_SECONDS) - _CONTEXT_FRAMES - _REVISED_FRAMES

_LONGEST_SECONDS = 27.5
"""Whisper hears 30 s at a time."""
_STEP_FRAMES = 6
"""A fixed step between decisions gives a file and a live stream the same result."""
_BLOCK_SECONDS = 10.0
_MOST_CHANNELS = 64


class _Cutter:
    """Cuts one channel into utterances as each ends. It holds the one in progress, and a few seconds before it."""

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
            self._drop(max(0, len(self._frames) - 2 * _PADDING_FRAMES))
            return []
        if self._hasty and self._takes_breath():
            return self.close()
        if len(self._frames) - self._last_stir > _CLOSING_SILENCE_FRAMES and not self._goes_on():
            return self.close()
        return self._split() if len(self._frames) >= self._longest else []

    def close(self) -> list[Utterance]:
        stretches = self._stretches()
        utterances = self._utterances(stretches, len(self._frames))
        self._last_stir = None
        self._drop(max(stretches[-1][1] if stretches else 0, len(self._frames) - 2 * _PADDING_FRAMES))
        return utterances

    def _goes_on(self) -> bool:
        """Whether speech that Silero does not hear, such as creak, lasts until now. It then counts as a stir."""
        stretches = self._stretches()
        if not stretches or len(self._frames) - stretches[-1][1] >= _PADDING_FRAMES:
            return False
        self._last_stir = stretches[-1][1]
        return True

    def _stretches(self) -> list[tuple[int, int]]:
        """The speech in the frames held, once the segmentation model has heard them all."""
        count = len(self._frames)
        if self._judged < count:
            sound, offset = np.concatenate([self._earlier, self._sound[: count * HOP]]), len(self._earlier)
            for part in _parts(max(0, self._judged - _REVISED_FRAMES), count):
                first = max(0, offset + (part[0] - _CONTEXT_FRAMES) * HOP)
                heard = sound[first : offset + (part[-1] + 1 + _REVISED_FRAMES) * HOP]
                self._frames["pyannote"][part] = vad.speech_probability(heard, offset + part * HOP + HOP // 2 - first)
            self._judged = count
        return find_stretches(self._frames)

    def _takes_breath(self) -> bool:
        """Whether an utterance of half the longest has paused, even amid sounds that might still become speech."""
        stretches = find_stretches(self._frames) if 2 * len(self._frames) >= self._longest else []
        return bool(stretches) and len(self._frames) - stretches[-1][1] > _BREATH_FRAMES

    def _split(self) -> list[Utterance]:
        """End an overlong utterance where its second half, or in haste its very end, is least like speech."""
        stretches = self._stretches()
        first = len(self._frames) - _HASTY_REACH_FRAMES if self._hasty else len(self._frames) // 2
        strength = self._frames["level"] + 30 * self._frames["silero"]
        for start, end in stretches:
            strength[start:end] += 100
        cut = first + 4 + int(np.convolve(strength[first:-_PADDING_FRAMES], np.ones(9), "valid").argmin())
        utterances = self._utterances([(start, min(end, cut)) for start, end in stretches if start < cut], cut)
        self._drop(cut)
        return utterances

    def _utterances(self, stretches: list[tuple[int, int]], limit: int) -> list[Utterance]:
        spans = self._spans(stretches)
        if not spans:
            return []
        start, end = max(0, stretches[0][0] - _PADDING_FRAMES), min(limit, stretches[-1][1] + _PADDING_FRAMES)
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
        self._earlier = np.concatenate([self._earlier, self._sound[: count * HOP]])[-_CONTEXT_FRAMES * HOP :]
        self._frames, self._sound = self._frames[count:], self._sound[count * HOP :]
        if self._last_stir is not None:
            self._last_stir -= count


def _parts(first: int, last: int) -> list[NDArray[np.integer]]:
    """The frames from `first` up to `last`, in equal parts that the segmentation model can judge at once."""
    return np.array_split(np.arange(first, last), ceil((last - first) / _MOST_JUDGED_FRAMES))


class SpeechProcessor(StreamProcessor):
    """Finds the speech on each channel, and returns each `Utterance` about 0.4 s after it ends.

    Where there are several channels, a voice that leaks into another person's channel is not speech there.
    An utterance of `longest` seconds is split at its weakest moment. `hasty` is for captions: from half that
    length any breath ends an utterance, and a split is made within the last 0.7 s.
    """

    needs = (AudioBlock,)

    def __init__(self, longest: float = _LONGEST_SECONDS, *, hasty: bool = False) -> None:
        if not 2 <= longest <= _LONGEST_SECONDS:
            raise UsageError(f"longest must be from 2 to {_LONGEST_SECONDS} seconds, not {longest}.")
        self._longest, self._hasty = longest, hasty
        self._meters: list[FrameMeter] = []
        self._cutters: list[_Cutter] = []
        self._prepare(0)

    @property
    def speaking_since(self) -> float | None:
        """When the earliest sound began that may still turn out to be speech; None while every channel is quiet."""
        return min((since for cutter in self._cutters if (since := cutter.speaking_since) is not None), default=None)

    def process(self, chunk: AudioBlock) -> list[Utterance]:
        if not self._meters:
            self._prepare(len(chunk.samples))
        for cutter, samples in zip(self._cutters, chunk.samples, strict=True):
            cutter.hear(samples)
        return self._advance(chunk.samples)

    def flush(self) -> list[Utterance]:
        if not self._meters:
            return []
        # Silence pushes the last samples through the meters and the last step.
        utterances = self._advance(np.zeros((len(self._meters), (_STEP_FRAMES + 2) * HOP), np.float32))
        return utterances + [utterance for cutter in self._cutters for utterance in cutter.close()]

    def snapshot(self) -> Findings:
        return Findings(models=tuple(models.used("speech", key) for key in ("speech", "speech-2", "segmentation")))

    def _prepare(self, channels: int) -> None:
        self._meters = [FrameMeter() for _ in range(channels)]
        self._cutters = [_Cutter(channel, self._longest, self._hasty) for channel in range(channels)]
        self._background = Background(channels)
        self._waiting: Frames = np.empty((channels, 0), EVIDENCE)

    def _advance(self, samples: Samples) -> list[Utterance]:
        measured = np.stack([meter.measure(row) for meter, row in zip(self._meters, samples, strict=True)])
        self._waiting = np.hstack([self._waiting, measured])
        utterances = []
        while self._waiting.shape[1] >= _STEP_FRAMES:
            step, self._waiting = self._waiting[:, :_STEP_FRAMES], self._waiting[:, _STEP_FRAMES:]
            self._background.mark(step)
            for cutter, frames in zip(self._cutters, step, strict=True):
                utterances += cutter.advance(frames)
        return utterances


def detect(samples: ArrayLike, sample_rate: int) -> Spans:
    """Where anyone speaks, in seconds from the first sample. `samples` has shape (n,) or (channels, n).

    >>> detect(sound, 16_000).coverage(socialsig.Span(17, 20))  # Ben does not answer.
    0.0
    """
    processor = SpeechProcessor()
    blocks = arranged_blocks(samples, sample_rate)
    spans = [span for block in blocks for utterance in processor.process(block) for span in utterance.speech]
    return Spans(spans + [span for utterance in processor.flush() for span in utterance.speech])


def arranged_blocks(samples: ArrayLike, sample_rate: int, speakers: int | None = None) -> Iterator[AudioBlock]:
    """An array as the blocks that a file with the same sound would give."""
    audio = _checked(samples, sample_rate)
    if len(audio) > 1:
        audio = audio.copy()
        remove_echoes(audio)
    yield from mixed_blocks(audio, arrange(audio, speakers=speakers).matrix, _BLOCK_SECONDS)


def _checked(samples: ArrayLike, sample_rate: int) -> Samples:
    given = np.atleast_2d(samples)
    if given.ndim > 2 or not 1 <= len(given) <= _MOST_CHANNELS:
        raise UsageError(f"samples must have shape (n,) or (channels, n), not {given.shape}. Try transposing them.")
    if given.dtype.kind not in "fi" or not np.isfinite(given).all():
        raise UsageError("samples must be finite floats or signed integers. Replace any NaN with 0.")
    if not sample_rate >= 4000:
        raise UsageError(f"sample_rate is in hertz and must be 4000 or more to hold speech, not {sample_rate}.")
    audio = given.astype(np.float32, copy=False)
    if given.dtype.kind == "i":
        audio = audio / np.float32(2**15 if np.abs(audio).max(initial=0) <= 2**15 else 2**31)
    if sample_rate == SAMPLE_RATE or not audio.size:
        return audio
    import soxr

    return np.asarray(soxr.resample(audio.T, sample_rate, SAMPLE_RATE).T, np.float32)
