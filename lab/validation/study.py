"""Whether a comparison's intervals hold the true value as often as they say, on synthetic studies."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lab.validation import Row
from socialsig.study.resampling import interval

_STUDIES, _RESPONSES, _TYPICAL_MS = 1000, 5, 1000.0
_BETWEEN, _WITHIN = 0.3, 0.4
"""The spread of the log of a latency between recordings, and within one."""
_SIZES = (3, 6, 12, 30)


def rows(data: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)

    def latencies(paces: NDArray[np.float64]) -> NDArray[np.float64]:
        return _TYPICAL_MS * np.exp(paces[:, None] + random.normal(0, _WITHIN, (len(paces), _RESPONSES)))

    def paces(recordings: int) -> NDArray[np.float64]:
        return random.normal(0, _BETWEEN, recordings)

    def points(own: NDArray[np.float64], prefix: str = "") -> dict[str, float]:
        return {f"{prefix}{number}": value for number, value in enumerate(np.median(latencies(own), axis=1))}

    def as_if_independent(recordings: int) -> tuple[float, float]:
        pooled = latencies(paces(recordings)).ravel()
        low, high = np.quantile(np.median(random.choice(pooled, (200, len(pooled))), axis=1), [0.025, 0.975])
        return low, high

    def paired(recordings: int, missing: int = 0) -> tuple[float, float]:
        shared = paces(recordings + missing)
        return interval(points(shared[:recordings]), points(shared))

    true_mean = float(np.median(latencies(paces(1_000_000)), axis=1).mean())
    data_told = f"{_STUDIES} synthetic studies each of {', '.join(map(str, _SIZES))} recordings a group"
    baseline = f"resampling responses: {_held(as_if_independent, _TYPICAL_MS)}"
    yield Row("Interval holds the mean", data_told, baseline, _held(lambda n: interval(points(paces(n))), true_mean))
    designs: dict[str, Callable[[int], tuple[float, float]]] = {
        "between recordings": lambda n: interval(points(paces(n)), points(paces(n), "other")),
        "within recordings": paired,
        "with a group missing in half of them": lambda n: paired(n, n),
    }
    for name, design in designs.items():
        yield Row(f"Interval holds a difference of 0, {name}", "The same", "", _held(design, 0.0))


def _held(draw: Callable[[int], tuple[float, float]], truth: float) -> str:
    shares = (np.mean([low <= truth <= high for low, high in map(draw, [size] * _STUDIES)]) for size in _SIZES)
    return f"{', '.join(f'{100 * share:.0f}' for share in shares)} %"
