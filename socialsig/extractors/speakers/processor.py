"""Who spoke when, as a stream processor."""

from collections import deque
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from socialsig import models
from socialsig.errors import UsageError
from socialsig.extractors.attribution import attribute
from socialsig.extractors.graph import Graph
from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.extractors.speakers import segmentation
from socialsig.extractors.speakers.activity import stretches
from socialsig.extractors.speakers.assignment import assign
from socialsig.extractors.speakers.clustering import find_voices
from socialsig.extractors.speakers.doubts import doubts
from socialsig.extractors.speakers.embedder import shared_embedder
from socialsig.extractors.speakers.evidence import Evidence
from socialsig.extractors.speakers.lips import Lips
from socialsig.extractors.speakers.pieces import Piece, cut
from socialsig.extractors.speakers.provisional import Provisional
from socialsig.extractors.speakers.worker import DIMENSIONS
from socialsig.extractors.speech import SpeechProcessor
from socialsig.extractors.speech.arrays import arranged_blocks
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, Samples
from socialsig.timeline import Findings, Speech

_MOST_WAITING = 200
"""Pieces that may wait for the model. It bounds memory when a file is read faster than it is embedded."""


class SpeakerProcessor(StreamProcessor):
    """Gives each stretch of speech a voice: its channel where there are several, otherwise by its sound and the `Lips`.

    `speakers` is the number of people who speak, where known.
    """

    needs = (AudioBlock, Utterance, Lips)

    def __init__(self, speakers: int | None = None) -> None:
        if speakers is not None and speakers < 1:
            raise UsageError(f"speakers must be 1 or more, not {speakers}. Leave it out to have them counted.")
        self._speakers = speakers
        self._channels = 0
        self._utterances: deque[Utterance] = deque()
        self._by_channel: list[Speech] = []
        self._segmenter = segmentation.Segmenter()
        self._windows: list[segmentation.Window] = []
        self._pieces: list[Piece] = []
        self._embeddings: list[Samples] = []
        self._waiting: deque[Future[Samples]] = deque()
        self._lips = Lips()
        self._provisional = Provisional(speakers)
        self._latest: tuple[tuple[int, int], tuple[Speech, ...]] = ((0, 0), ())

    def __getstate__(self) -> dict[str, Any]:
        self._collect(leave=0)
        return vars(self)

    def process(self, chunk: AudioBlock | Utterance | Lips) -> None:
        if isinstance(chunk, Lips):
            self._lips = chunk
        elif isinstance(chunk, Utterance):
            self._utterances.append(chunk)
        else:
            self._channels = len(chunk.samples)
            if self._listens and not self._pieces and chunk.samples.any():
                shared_embedder()  # It loads while the first utterance is still being spoken.
            if self._listens:
                self._segmenter.hear(chunk.samples[0])
        # An utterance arrives before the block in which it ends, and only a block tells the channels.
        while self._channels and self._utterances and not (self._listens and self._is_ahead(self._utterances[0])):
            self._take(self._utterances.popleft())

    def flush(self) -> tuple[()]:
        while self._utterances:
            self._take(self._utterances.popleft())
        return ()

    def snapshot(self) -> Findings:
        self._collect(leave=len(self._waiting))
        progress = (len(self._pieces), len(self._embeddings))
        if progress != self._latest[0]:
            self._latest = (progress, self._provisional.speech(self.evidence, len(self._embeddings)))
        return self._findings(self._latest[1])

    def finish(self) -> Findings:
        self._collect(leave=0)
        found = self._findings(())
        if self._pieces:
            evidence = self.evidence
            labels = find_voices(evidence, self._speakers)
            notes = () if self._speakers else tuple(doubts(evidence, labels))
            found = replace(self._findings(stretches(evidence, assign(evidence, labels))), notes=notes)
        voices = len({stretch.voice for stretch in found.speech})
        if self._speakers and 0 < voices < self._speakers:
            return replace(
                found, notes=(f"speakers is {self._speakers}, but there is speech enough for only {voices}.",)
            )
        return found

    def close(self) -> None:
        while self._waiting:
            self._waiting.pop().cancel()

    @property
    def evidence(self) -> Evidence:
        """What the voices on one channel are told apart by."""
        embeddings = np.vstack([*self._embeddings, np.zeros((len(self._waiting), DIMENSIONS), np.float32)])
        return Evidence(tuple(self._pieces), embeddings, tuple(self._windows), self._lips)

    @property
    def _listens(self) -> bool:
        return self._channels == 1 and self._speakers != 1

    def _is_ahead(self, utterance: Utterance) -> bool:
        return not self._segmenter.has_heard(utterance)

    def _take(self, utterance: Utterance) -> None:
        if self._listens:
            windows = self._segmenter.windows(utterance)
            self._windows += windows
            for piece, sound in cut(utterance, windows):
                self._pieces.append(piece)
                self._waiting.append(shared_embedder().submit(sound))
            self._collect(leave=_MOST_WAITING)
        else:
            channel = utterance.channel
            self._by_channel += [
                Speech(start=span.start, end=span.end, voice=f"voice{channel + 1}", channel=channel)
                for span in utterance.speech
            ]

    def _collect(self, *, leave: int) -> None:
        """Take the finished embeddings, and wait until at most `leave` are unfinished."""
        while self._waiting and (len(self._waiting) > leave or self._waiting[0].done()):
            self._embeddings.append(self._waiting.popleft().result())

    def _findings(self, by_sound: tuple[Speech, ...]) -> Findings:
        used = (("speakers", "speakers"), ("overlap", "segmentation"), ("pitch", "pitch")) if by_sound else ()
        return Findings(
            speech=by_sound or tuple(sorted(self._by_channel, key=lambda speech: (speech.start, speech.channel))),
            overlap_heard=self._channels > 1,
            models=tuple(models.used(*model) for model in used),
        )


def warm_up(*, wait: bool = False) -> None:
    """Start loading the speaker model in the background, so that it is ready when the first speech is."""
    embedder = shared_embedder()
    if wait:
        segmentation.load()
        embedder.submit(np.ones(SAMPLE_RATE, np.float32)).result()


def diarize(samples: ArrayLike, sample_rate: int, speakers: int | None = None) -> tuple[Speech, ...]:
    """Who speaks when, in seconds from the first sample. `samples` has shape (n,) or (channels, n).

    Stretches overlap where two people speak at once. `speakers` is their number, where known.

    >>> len({stretch.voice for stretch in diarize(sound[: 6 * 16_000], 16_000, speakers=2)})
    2
    """
    with Graph([SpeechProcessor(), SpeakerProcessor(speakers)]) as graph:
        for block in arranged_blocks(samples, sample_rate, speakers):
            graph.process(block)
        return attribute(graph.finish()).speech
