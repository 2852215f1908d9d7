"""Speech activity as a stream processor."""

import numpy as np

from socialsig import models
from socialsig.errors import UsageError
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.speech.background import Background
from socialsig.extractors.speech.frames import EVIDENCE, HOP, FrameMeter, Frames
from socialsig.extractors.speech.utterances import Cutter
from socialsig.media.chunks import AudioBlock, Samples
from socialsig.timeline import Findings

_LONGEST = 27.5
"""Whisper hears 30 s at a time."""
_STEP = 6
"""Frames between decisions. A fixed step gives a file and a live stream the same result."""


class SpeechProcessor(StreamProcessor):
    """Finds the speech on each channel, and returns each `Utterance` about 0.4 s after it ends.

    Where there are several channels, a voice that leaks into another person's channel is not speech there.
    An utterance of `longest` seconds is split at its weakest moment. `hasty` is for captions: from half that
    length any breath ends an utterance, and a split is made within the last 0.7 s.
    """

    needs = (AudioBlock,)

    def __init__(self, longest: float = _LONGEST, *, hasty: bool = False) -> None:
        if not 2 <= longest <= _LONGEST:
            raise UsageError(f"longest must be from 2 to {_LONGEST} seconds, not {longest}.")
        self._longest, self._hasty = longest, hasty
        self._meters: list[FrameMeter] = []
        self._cutters: list[Cutter] = []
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
        utterances = self._advance(np.zeros((len(self._meters), (_STEP + 2) * HOP), np.float32))
        return utterances + [utterance for cutter in self._cutters for utterance in cutter.close()]

    def snapshot(self) -> Findings:
        return Findings(models=tuple(models.used("speech", key) for key in ("speech", "speech-2", "segmentation")))

    def _prepare(self, channels: int) -> None:
        self._meters = [FrameMeter() for _ in range(channels)]
        self._cutters = [Cutter(channel, self._longest, self._hasty) for channel in range(channels)]
        self._background = Background(channels)
        self._waiting: Frames = np.empty((channels, 0), EVIDENCE)

    def _advance(self, samples: Samples) -> list[Utterance]:
        measured = np.stack([meter.measure(row) for meter, row in zip(self._meters, samples, strict=True)])
        self._waiting = np.hstack([self._waiting, measured])
        utterances = []
        while self._waiting.shape[1] >= _STEP:
            step, self._waiting = self._waiting[:, :_STEP], self._waiting[:, _STEP:]
            self._background.mark(step)
            for cutter, frames in zip(self._cutters, step, strict=True):
                utterances += cutter.advance(frames)
        return utterances
