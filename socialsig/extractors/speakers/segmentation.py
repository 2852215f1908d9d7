"""pyannote's speaker segmentation, and the pieces of speech that it gives, which hold one voice or the same two.

The model tells who of up to three people speaks in each 17 ms of a 10 s window, overlap included. The three are the
window's own: nothing says that the first of one window is the first of the next.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from socialsig import models
from socialsig.extractors.processor import Utterance
from socialsig.extractors.prosody import Pitch, pitch_of
from socialsig.extractors.speakers.embedding_process import WINDOW
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples
from socialsig.models.hardware import onnx_session
from socialsig.timeline import Span

HOP = 270
FRAME = HOP / SAMPLE_RATE
LOCAL_VOICES = 3


def to_frame(seconds: float) -> int:
    return round(seconds / FRAME)


_WINDOW_FRAMES = to_frame(10.0)
_STEP_FRAMES = to_frame(2.5)
_SHORTEST_FRAMES = to_frame(0.5)
_LONGEST_GAP_FRAMES = to_frame(1.0)
"""Longer silences are cut down to this, so that a question and its late answer share a window."""
_MEMORY_FRAMES = to_frame(35.0)
"""More than the longest utterance and the gap before it."""
_MEMBERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32)
"""Who speaks in each of the model's classes."""
_EDGE_WEIGHT = 0.3
_BATCH_WINDOWS = 4
_TAPER = np.hanning(HOP)
_BAND = slice(3, 60)
"""The level is that from about 150 to 3500 Hz."""

_POWER_HOP = 160
_DIP_HOPS = 8
_LONGEST_PIECE_SECONDS = 1.5
_SHORTEST_PIECE_SECONDS = 0.2
_NARROWBAND_POWER_SHARE = 1e-5
_LEEWAY_SECONDS = 0.09
"""How far a change of voice may move to reach a quiet moment."""
_MARGIN_SECONDS = 0.6
_MIN_TURNOVER = 0.25
"""The probability that must pass from one voice to another within `_SHORTEST_PIECE_SECONDS` on either side."""
OVERLAPPED = 0.3
"""The probability of overlap from which a piece is not one person's alone."""
_LEAST_VOICED_FRAMES = 4


@dataclass(frozen=True, eq=False)
class Window:
    frames: NDArray[np.int32]
    """The number of each frame on the recording's clock, ascending."""
    voices: NDArray[np.float16]
    """Shape (frames, 3): the probability that each speaks."""
    overlap: NDArray[np.float16]
    """The probability that two speak."""
    loudness: NDArray[np.float16]
    """Decibels over the window's quiet moments."""

    @property
    def weights(self) -> NDArray[np.float64]:
        """How far each frame can be trusted: less near an edge, and in a window that is not full."""
        arch = np.sin(np.linspace(0, np.pi, len(self.frames)))
        return np.asarray((_EDGE_WEIGHT + arch) * len(self.frames) / _WINDOW_FRAMES)

    def rows(self, first: int, last: int) -> slice:
        """Where the frames from `first` up to `last` are."""
        return slice(*np.searchsorted(self.frames, [first, last]).tolist())


class Segmenter:
    """Runs the model over one channel's utterances. A window ends with each, so none has to wait for later sound."""

    def __init__(self) -> None:
        self._first = 0
        self._heard: Samples = np.empty(0, np.float32)
        self._frames: NDArray[np.int32] = np.empty(0, np.int32)
        self._tape: Samples = np.empty((0, HOP), np.float32)

    def hear(self, samples: Samples) -> None:
        old = max(0, len(self._heard) // HOP - _MEMORY_FRAMES)
        self._first += old
        self._heard = np.concatenate([self._heard[old * HOP :], samples])

    def has_heard(self, utterance: Utterance) -> bool:
        return to_frame(utterance.end) <= self._first + len(self._heard) // HOP

    def windows(self, utterance: Utterance) -> list[Window]:
        """The windows that end in `utterance`. Together they cover it."""
        taped = int(self._frames[-1]) + 1 if len(self._frames) else 0
        first = max(taped, to_frame(utterance.start) - _LONGEST_GAP_FRAMES, self._first)
        last = max(first, to_frame(utterance.end))
        sound = self._heard[(first - self._first) * HOP : (last - self._first) * HOP]
        frames = np.concatenate([self._frames, np.arange(first, last, dtype=np.int32)])
        tape = np.vstack([self._tape, np.pad(sound, (0, (last - first) * HOP - len(sound))).reshape(-1, HOP)])
        # Early on, few windows cover each moment, and a short clip has no others.
        step = _STEP_FRAMES if first > 2 * _WINDOW_FRAMES else _STEP_FRAMES // 2
        ends = np.linspace(len(self._frames), len(frames), max(1, round((last - first) / step)) + 1)[1:].astype(int)
        self._frames, self._tape = frames[-_WINDOW_FRAMES:], tape[-_WINDOW_FRAMES:]
        sounds = [tape[:end][-_WINDOW_FRAMES:] for end in ends]
        return list(map(_window, (frames[:end][-_WINDOW_FRAMES:] for end in ends), sounds, _classes(sounds)))


def averaged(windows: Sequence[Window], values: Sequence[NDArray[Any]], first: int, last: int) -> NDArray[np.float32]:
    """For the frames from `first` up to `last`, the mean of the windows' `values`; 0 where no window reaches."""
    total = np.zeros((last - first, *(values[0].shape[1:] if values else ())), np.float32)
    weight = np.zeros(last - first, np.float32)
    for window, value in zip(windows, values, strict=True):
        rows = window.rows(first, last)
        weights, places = window.weights[rows], window.frames[rows] - first
        total[places] += (value[rows].T * weights).T
        weight[places] += weights
    return np.asarray((total.T / np.maximum(weight, 1e-6)).T)


def _classes(sounds: Sequence[Samples]) -> Iterator[NDArray[np.float32]]:
    """The probabilities in each frame. Windows of one length are run together, which is a third quicker."""
    for length, group in groupby(sounds, len):
        # The model's first frame is centred in the sound's second, and it gives three fewer.
        padded = [np.pad(sound.ravel(), (HOP, max(2, _SHORTEST_FRAMES - length) * HOP)) for sound in group]
        for first in range(0, len(padded), _BATCH_WINDOWS):
            batch = np.stack(padded[first : first + _BATCH_WINDOWS])[:, None]
            yield from np.exp(load_model().run(None, {"input_values": batch})[0][:, :length])


def _window(frames: NDArray[np.int32], sound: Samples, classes: NDArray[np.float32]) -> Window:
    power = (np.abs(np.fft.rfft(sound * _TAPER)[:, _BAND]) ** 2).sum(axis=1)
    power = np.convolve(power, np.ones(3) / 3, "full")[1:-1]
    level = 10 * np.log10(power + 1e-10)
    return Window(
        frames,
        (classes @ _MEMBERS).astype(np.float16),
        classes[:, 1 + LOCAL_VOICES :].sum(axis=1).astype(np.float16),
        (level - np.percentile(level, 5)).astype(np.float16),
    )


@cache
def load_model() -> Any:
    return onnx_session(models.fetch("segmentation") / "onnx" / "model.onnx", 1)


@dataclass(frozen=True)
class Piece:
    span: Span
    semitones: float
    """Median pitch from 100 Hz; NaN where it is not voiced."""
    narrowband: bool


def cut(utterance: Utterance, windows: Sequence[Window]) -> Iterator[tuple[Piece, Samples]]:
    """Pieces that together cover the utterance's speech, each with the sound to embed."""
    track = pitch_of(utterance)
    for stretch in utterance.speech:
        rough = _changes(stretch, windows)
        changes = [_quietest(utterance, Span(time, time).padded(_LEEWAY_SECONDS)) for time in rough]
        for start, end in pairwise([stretch.start, *changes, stretch.end]):
            for span in _shortened(utterance, Span(start, end)):
                sound = _sound(utterance, span)[:WINDOW]
                yield Piece(span, _semitones(track, span), is_narrowband(sound)), sound


def is_narrowband(sound: Samples) -> bool:
    """Whether the sound has passed through a telephone line, which leaves nothing above 4 kHz."""
    power = np.abs(np.fft.rfft(sound * np.hanning(len(sound)), WINDOW)) ** 2
    return bool(power[np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE) > 4500].sum() < _NARROWBAND_POWER_SHARE * power.sum())


def _changes(stretch: Span, windows: Sequence[Window]) -> list[float]:
    """Where the windows agree that the voice changes, or that overlap begins or ends."""
    first, last, reach = to_frame(stretch.start), to_frame(stretch.end), to_frame(_SHORTEST_PIECE_SECONDS)
    if last - first <= 2 * reach:
        return []
    strength = averaged(windows, [_turnover(window, reach) for window in windows], first, last)
    overlapped = averaged(windows, [window.overlap for window in windows], first, last) > OVERLAPPED
    strength[1:][np.diff(overlapped)] = 1
    strength[:reach] = strength[-reach:] = 0
    found = []
    while strength[best := int(strength.argmax())] >= _MIN_TURNOVER:
        found.append((first + best) * FRAME)
        strength[max(0, best - reach) : best + reach] = 0
    return sorted(found)


def _turnover(window: Window, reach: int) -> NDArray[np.floating]:
    """At each frame, how much one voice falls while another rises."""
    totals = np.pad(window.voices.astype(np.float32), ((reach + 1, reach), (0, 0)), "edge").cumsum(axis=0)
    count = len(window.frames)
    rise = (totals[2 * reach :][:count] - 2 * totals[reach:][:count] + totals[:count]) / reach
    return np.asarray(np.minimum(rise.max(axis=1), -rise.min(axis=1)))


def _semitones(track: Pitch, span: Span) -> float:
    first, last = np.searchsorted(track.times, [span.start, span.end])
    voiced = track.f0_hz[first:last][np.isfinite(track.f0_hz[first:last])]
    return float(12 * np.log2(np.median(voiced) / 100)) if len(voiced) >= _LEAST_VOICED_FRAMES else np.nan


def _sound(utterance: Utterance, span: Span) -> Samples:
    return utterance.samples[max(0, to_samples(span.start - utterance.start)) : to_samples(span.end - utterance.start)]


def _hops(sound: Samples) -> Samples:
    return np.pad(sound, (0, -len(sound) % _POWER_HOP if len(sound) else _POWER_HOP)).reshape(-1, _POWER_HOP)


def _shortened(utterance: Utterance, span: Span) -> list[Span]:
    """`span` in parts that the embedder takes, cut at the deepest dips: a change that the model missed is there."""
    if span.duration <= _LONGEST_PIECE_SECONDS:
        return [span]
    time = _quietest(utterance, span.padded(-min(_MARGIN_SECONDS, span.duration / 3)))
    return _shortened(utterance, Span(span.start, time)) + _shortened(utterance, Span(time, span.end))


def _quietest(utterance: Utterance, within: Span) -> float:
    power = _hops(_sound(utterance, within)).var(axis=1)
    quietest = int(np.convolve(power, np.ones(_DIP_HOPS), "valid").argmin()) + _DIP_HOPS / 2
    return round(within.start + quietest * _POWER_HOP / SAMPLE_RATE, 3)
