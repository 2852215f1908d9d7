"""The timed pieces that media is cut into."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000
Samples = NDArray[np.float32]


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
    for first in range(0, audio.shape[1], size):
        block = matrix @ np.asarray(audio[:, first : first + size])
        yield AudioBlock(first / SAMPLE_RATE, np.clip(block, -1, 1).astype(np.float32))
