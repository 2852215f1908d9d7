"""How often signals that have nothing to do with each other come out as synchronous."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from lab.validation import Row
from socialsig.interaction.measures.pairs import RATE, Values, synchrony
from socialsig.settings import PairRules

_PAIRS, _SAMPLES, _LEVEL = 2000, 5 * 60 * RATE, 0.05


def rows(data: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)
    for name, signal in (("drifting, like head speed", _drifting), ("in bursts, like smiles", _bursts)):
        pairs = [(signal(random), signal(random)) for _ in range(_PAIRS)]
        p = np.array([synchrony(one, other, PairRules()).p for one, other in pairs])
        # Pearson's test at the same level, which takes the samples for independent.
        naive = np.mean([abs(np.corrcoef(one, other)[0, 1]) > 1.96 / np.sqrt(_SAMPLES) for one, other in pairs])
        yield Row(
            f"Unrelated pairs significant at {_LEVEL}",
            f"{_PAIRS} synthetic pairs of 5 min, {name}",
            f"plain correlation {100 * naive:.0f} %",
            f"{100 * np.mean(p <= _LEVEL):.1f} %",
        )


def _drifting(random: np.random.Generator) -> Values:
    return lfilter([1], [1, -0.95], random.normal(size=_SAMPLES))


def _bursts(random: np.random.Generator) -> Values:
    onsets = random.random(_SAMPLES) < 1 / (15 * RATE)
    return np.convolve(onsets, np.hanning(3 * RATE), "same").clip(0, 1) + random.normal(0, 0.03, _SAMPLES)
