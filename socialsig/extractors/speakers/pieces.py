"""Cuts speech into pieces that hold one voice, or the same two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.processor import Utterance
from socialsig.extractors.prosody.measures import Pitch
from socialsig.extractors.prosody.utterances import pitch_of
from socialsig.extractors.speakers.segmentation import FRAME, Window, averaged, to_frame
from socialsig.extractors.speakers.worker import WINDOW
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples
from socialsig.timeline import Span

_HOP, _DIP = 160, 8
_LONGEST, _SHORTEST = 1.5, 0.2
_NOTHING = 1e-5
_LEEWAY = 0.09
"""Seconds that a change of voice may move to reach a quiet moment."""
_MARGIN = 0.6
_CHANGE = 0.25
"""The share of the probability that must pass from one voice to another within `_SHORTEST` on either side."""
OVERLAPPED = 0.3
"""The probability of overlap from which a piece is not one person's alone."""
_LEAST_VOICED = 4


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
        changes = [_quietest(utterance, Span(time, time).padded(_LEEWAY)) for time in _changes(stretch, windows)]
        for start, end in pairwise([stretch.start, *changes, stretch.end]):
            for span in _shortened(utterance, Span(start, end)):
                sound = _sound(utterance, span)[:WINDOW]
                yield Piece(span, _semitones(track, span), is_narrowband(sound)), sound


def is_narrowband(sound: Samples) -> bool:
    """Whether the sound has passed through a telephone line, which leaves nothing above 4 kHz."""
    power = np.abs(np.fft.rfft(sound * np.hanning(len(sound)), WINDOW)) ** 2
    return bool(power[np.fft.rfftfreq(WINDOW, 1 / SAMPLE_RATE) > 4500].sum() < _NOTHING * power.sum())


def _changes(stretch: Span, windows: Sequence[Window]) -> list[float]:
    """Where the windows agree that the voice changes, or that overlap begins or ends."""
    first, last, reach = to_frame(stretch.start), to_frame(stretch.end), to_frame(_SHORTEST)
    if last - first <= 2 * reach:
        return []
    strength = averaged(windows, [_turnover(window, reach) for window in windows], first, last)
    overlapped = averaged(windows, [window.overlap for window in windows], first, last) > OVERLAPPED
    strength[1:][np.diff(overlapped)] = 1
    strength[:reach] = strength[-reach:] = 0
    found = []
    while strength[best := int(strength.argmax())] >= _CHANGE:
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
    return float(12 * np.log2(np.median(voiced) / 100)) if len(voiced) >= _LEAST_VOICED else np.nan


def _sound(utterance: Utterance, span: Span) -> Samples:
    return utterance.samples[max(0, to_samples(span.start - utterance.start)) : to_samples(span.end - utterance.start)]


def _hops(sound: Samples) -> Samples:
    return np.pad(sound, (0, -len(sound) % _HOP if len(sound) else _HOP)).reshape(-1, _HOP)


def _shortened(utterance: Utterance, span: Span) -> list[Span]:
    """`span` in parts that the embedder takes, cut at the deepest dips: a change that the model missed is there."""
    if span.duration <= _LONGEST:
        return [span]
    time = _quietest(utterance, span.padded(-min(_MARGIN, span.duration / 3)))
    return _shortened(utterance, Span(span.start, time)) + _shortened(utterance, Span(time, span.end))


def _quietest(utterance: Utterance, within: Span) -> float:
    power = _hops(_sound(utterance, within)).var(axis=1)
    quietest = int(np.convolve(power, np.ones(_DIP), "valid").argmin()) + _DIP / 2
    return round(within.start + quietest * _HOP / SAMPLE_RATE, 3)
