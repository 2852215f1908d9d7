"""Spools an audio track to disk at 16 kHz, with every sample at its timestamp."""

import tempfile
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import and_

import av
import numpy as np

from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, Samples, mix_pieces, to_samples
from socialsig.timeline import Span, Spans

# Containers round timestamps and recorders' clocks drift. Below this, a frame just follows the last one.
_JITTER = 0.04
_SHORTEST_HOLE = 0.1
_FULL_SCALE = 0.999
_LEVEL_STEP = 0.25
_LOUD = 0.1
_LEAST_ADDED = 0.5


class SoundTrack:
    """One track of a recording. Holes read as zeros; `observed` tells them from silence."""

    def __init__(self) -> None:
        self.channels = 0
        self.source_rate = 0
        self.peak = 0.0
        self._file = tempfile.TemporaryFile(prefix="socialsig-")  # noqa: SIM115 (closed by `close`)
        self._resampler: av.AudioResampler | None = None
        self._input: tuple[str, str, int] | None = None
        self._layout: av.AudioLayout | None = None
        self._runs: list[Span] = []
        self._position = self._length = self._clipped = self._counted = 0

    @classmethod
    def together(cls, tracks: Sequence["SoundTrack"]) -> "SoundTrack":
        """One track with the channels of several. It counts as observed only where all of them are."""
        joined = cls()
        joined.channels = sum(track.channels for track in tracks)
        joined.source_rate = min(track.source_rate for track in tracks)
        joined._runs = list(reduce(and_, (track.observed for track in tracks)))
        sounds, length = [track.samples() for track in tracks], max(track._length for track in tracks)
        for first in range(0, length, SAMPLE_RATE):
            size = min(SAMPLE_RATE, length - first)
            pieces = [sound[:, first : first + size] for sound in sounds]
            joined._store(np.vstack([np.pad(piece, ((0, 0), (0, size - piece.shape[1]))) for piece in pieces]).T)
        joined.flush()
        return joined

    def channel(self, index: int) -> "SoundTrack":
        """A new track with one of the channels, counted from 0."""
        alone = SoundTrack()
        alone.channels, alone.source_rate, alone._runs = 1, self.source_rate, list(self._runs)
        samples = self.samples()
        for first in range(0, self._length, SAMPLE_RATE):
            alone._store(samples[index, first : first + SAMPLE_RATE, None])
        alone.flush()
        return alone

    @property
    def observed(self) -> Spans:
        return Spans(self._runs).bridged(_SHORTEST_HOLE).within(Span(0.0, self._length / SAMPLE_RATE))

    @property
    def clipping(self) -> float:
        return self._clipped / max(self._counted, 1)

    def add(self, frame: av.AudioFrame, time: float) -> None:
        if self._layout is None:
            self._layout, self.channels, self.source_rate = frame.layout, frame.layout.nb_channels, frame.sample_rate
        kind = (frame.format.name, frame.layout.name, frame.sample_rate)
        if self._resampler is None or kind != self._input or abs(time - self._runs[-1].end) > _JITTER:
            self.flush()
            # Packed samples are already in the order of the spool.
            self._resampler, self._input = av.AudioResampler("flt", self._layout, SAMPLE_RATE), kind
            self._position = to_samples(time)
            self._runs.append(Span(time, time))
        run = self._runs[-1]
        self._runs[-1] = Span(run.start, run.end + frame.samples / frame.sample_rate)
        frame.pts = None
        self._write(self._resampler.resample(frame))

    def flush(self) -> None:
        if self._resampler is not None:
            self._write(self._resampler.resample(None))
        self._resampler = None
        self._file.flush()

    def samples(self) -> Samples:
        """Everything, shape (channels, n), mapped from disk rather than loaded."""
        return np.memmap(self._file, np.float32, "r", shape=(self._length, self.channels)).T

    def blocks(self, mix: Samples, seconds: float = 1.0) -> Iterator[AudioBlock]:
        """The track in order, through the matrix `mix` of shape (channels out, channels in)."""
        return mix_pieces(self._pieces(to_samples(seconds)), mix)

    def overwrite(self, first: int, samples: Samples) -> None:
        """Replace the sound from sample `first` on with `samples`, shape (channels, n)."""
        self._file.seek(first * self.channels * 4)
        self._file.write(samples.T.astype(np.float32).tobytes())
        self._file.flush()

    def adds_to(self, other: "SoundTrack") -> bool:
        """Whether this track is at times loud while `other` is not, as a second person's microphone is."""
        own, theirs = (levels / max(levels.max(), 1e-9) for levels in (self._levels(), other._levels()))
        theirs = np.pad(theirs, (0, max(0, len(own) - len(theirs))))[: len(own)]
        return bool(np.count_nonzero((own > _LOUD) & (theirs < _LOUD * own)) * _LEVEL_STEP >= _LEAST_ADDED)

    def close(self) -> None:
        self._file.close()

    def _pieces(self, size: int) -> Iterator[Samples]:
        for first in range(0, self._length, size):
            self._file.seek(first * self.channels * 4)
            yield np.frombuffer(self._file.read(size * self.channels * 4), np.float32).reshape(-1, self.channels).T

    def _write(self, frames: list[av.AudioFrame]) -> None:
        for frame in frames:
            self._store(np.nan_to_num(frame.to_ndarray().reshape(-1, self.channels), posinf=0, neginf=0))

    def _store(self, block: Samples) -> None:
        first, self._position = self._position, self._position + len(block)
        block = block[max(0, -first) :]
        if len(block):
            self._file.seek(max(first, 0) * self.channels * 4)
            self._file.write(block.tobytes())
            self._length = max(self._length, self._position)
            level = np.abs(block)
            self.peak = max(self.peak, float(level.max()))
            self._clipped += int(np.count_nonzero(level >= _FULL_SCALE))
            self._counted += level.size

    def _levels(self) -> np.ndarray:
        samples, step = self.samples(), to_samples(_LEVEL_STEP)
        return np.array([samples[:, first : first + step].std(axis=1).max() for first in range(0, self._length, step)])
