"""The timed pieces that media is cut into."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
Samples = NDArray[np.float32]
RUMBLE_HERTZ = 40.0
"""Sound under this is no part of a voice."""
_RUMBLE_ORDER = 4


def to_samples(seconds: float) -> int:
    """The one rule from seconds to a sample index."""
    return round(seconds * SAMPLE_RATE)


@dataclass(frozen=True, eq=False)
class Frame:
    """One picture, and the second at which a player shows it."""

    time: float
    image: NDArray[np.uint8]
    """RGB, shape (height, width, 3), upright and in proportion. One recording keeps one size."""


@dataclass(frozen=True, eq=False)
class AudioBlock:
    """Sound at 16 kHz. Blocks follow each other without a break from time 0; holes are filled with zeros."""

    start: float
    samples: Samples
    """Shape (channels, n), from -1 to 1. More than one channel means that each person has their own."""

    @property
    def end(self) -> float:
        return self.start + float(self.samples.shape[1]) / SAMPLE_RATE


def mixed_blocks(audio: Samples, matrix: Samples, seconds: float) -> Iterator[AudioBlock]:
    """`audio` in order, through a `matrix` of shape (channels out, channels in)."""
    size = to_samples(seconds)
    return mix_pieces((np.asarray(audio[:, first : first + size]) for first in range(0, audio.shape[1], size)), matrix)


def mix_pieces(pieces: Iterable[Samples], matrix: Samples) -> Iterator[AudioBlock]:
    """Consecutive pieces of sound through `matrix`, without their rumble, and limited to full scale.

    A thump, wind or a DC offset can be far stronger than the talk. The gain in `matrix` would drive it past full scale,
    and the talk that rides on it would be clipped away.
    """
    from scipy import signal

    high_pass = signal.butter(_RUMBLE_ORDER, RUMBLE_HERTZ, "highpass", fs=SAMPLE_RATE, output="sos")
    state, first = np.zeros((len(high_pass), len(matrix), 2)), 0
    for piece in pieces:
        block, state = signal.sosfilt(high_pass, matrix @ piece, zi=state)
        yield AudioBlock(first / SAMPLE_RATE, np.clip(block, -1, 1).astype(np.float32))
        first += piece.shape[1]
