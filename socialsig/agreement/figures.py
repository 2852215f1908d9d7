"""The figures of an agreement, as data and as a table."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray


def kappa(cells: NDArray[np.float64]) -> NDArray[np.float64]:
    """Cohen's kappa from four cells: yes from both, the first only, the second only, neither. NaN if none varies."""
    both, first, second, neither = np.moveaxis(cells, -1, 0)
    chance = (both + first) * (first + neither) + (both + second) * (second + neither)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(2 * (both * neither - first * second) / chance)


@dataclass(frozen=True)
class Figure:
    """A value and its 95 % interval, which is None where there is too little to give one."""

    value: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        return self.written("{:.2f}")

    def written(self, form: str, unit: str = "", scale: float = 1.0) -> str:
        value = form.format(self.value * scale) + unit
        if self.low is None or self.high is None:
            return value
        return f"{value} ({form.format(self.low * scale)} to {form.format(self.high * scale)})"


@dataclass(frozen=True)
class ErrorRate:
    """Diarization or word error, as a share of the reference's `total` seconds or words, with its `parts`."""

    rate: Figure
    total: float
    parts: Mapping[str, float]

    def __str__(self) -> str:
        return self.rate.written("{:.1f}", " %", 100)


@dataclass(frozen=True, kw_only=True)
class KindAgreement:
    """Agreement on one kind. A figure is None where it is undefined, as precision is without any cue."""

    n: int
    """The events in the reference, or the moments that were judged."""
    cues: int
    """The cues that were scored, or the judged moments that have one."""
    precision: Figure | None
    recall: Figure | None
    kappa: Figure | None


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """What `agree` returns. What the reference does not allow is None or missing. Printed, it is a table."""

    der: ErrorRate | None = None
    wer: ErrorRate | None = None
    kinds: Mapping[str, KindAgreement] = field(default_factory=dict)
    recordings: Mapping[str, "Agreement"] = field(default_factory=dict)
    """For a corpus and its references, each recording by itself."""
    coders: Mapping[str, "Agreement"] = field(default_factory=dict)
    """For judgments, each pair of coders on the moments that both judged. The second stands as the reference."""
    method: tuple[str, ...] = ()
    """How these figures were made."""
    notes: tuple[str, ...] = ()
    """What was assumed or left out."""

    def to_dict(self, *, full: bool = False) -> dict[str, Any]:
        """What `socialsig agree --json` prints, and with `full` the intervals and all else."""
        errors = {name: error for name, error in (("der", self.der), ("wer", self.wer)) if error}
        found: dict[str, Any] = {name: error.rate.value for name, error in errors.items()}
        if self.kinds:
            found["kinds"] = {name: _bare(kind) for name, kind in self.kinds.items()}
        if not full:
            return found
        found["details"] = {name: asdict(error) for name, error in errors.items()}
        found["details"]["kinds"] = {name: asdict(kind) for name, kind in self.kinds.items()}
        for key, group in (("recordings", self.recordings), ("coders", self.coders)):
            found |= {key: {name: each.to_dict(full=True) for name, each in group.items()}} if group else {}
        return found | {key: [*lines] for key, lines in (("method", self.method), ("notes", self.notes)) if lines}

    def __str__(self) -> str:
        kinds = [[name, *_cells(figures)] for name, figures in self.kinds.items()]
        coders = [
            [pair, name, str(figures.n), str(figures.kappa or "-")]
            for pair, each in self.coders.items()
            for name, figures in each.kinds.items()
        ]
        blocks = (
            _table([], [*self._errors()]),
            _table(["kind", "n", "cues", "precision", "recall", "kappa"], kinds),
            _table(["coders", "kind", "n", "kappa"], coders),
            _table(["recording", "DER", "WER"], [*self._errors_by_recording()]),
            _table(["recording", "kind", "n", "cues", "precision", "recall", "kappa"], [*self._kinds_by_recording()]),
            "\n".join(self.method),
        )
        return "\n\n".join(filter(None, blocks))

    def _errors(self) -> Iterator[list[str]]:
        for name, error, total in (
            ("Diarization error", self.der, "{:,.1f} s"),
            ("Word error", self.wer, "{:,.0f} words"),
        ):
            if error:
                parts = ", ".join(f"{100 * share:.1f} % {part}" for part, share in error.parts.items())
                yield [name, str(error), f"of {total.format(error.total)}: {parts}"]

    def _errors_by_recording(self) -> Iterator[list[str]]:
        for name, each in self.recordings.items():
            if each.der or each.wer:
                yield [name, str(each.der or "-"), str(each.wer or "-")]

    def _kinds_by_recording(self) -> Iterator[list[str]]:
        for name, each in self.recordings.items():
            yield from ([name, kind, *_cells(figures)] for kind, figures in each.kinds.items())


def _bare(kind: KindAgreement) -> dict[str, float | None]:
    figures = {"precision": kind.precision, "recall": kind.recall, "kappa": kind.kappa}
    return {"n": kind.n, **{name: figure.value if figure else None for name, figure in figures.items()}}


def _cells(kind: KindAgreement) -> list[str]:
    return [str(kind.n), str(kind.cues), *(str(figure or "-") for figure in (kind.precision, kind.recall, kind.kappa))]


def _table(header: list[str], rows: list[list[str]]) -> str:
    rows = [header, *rows] if header and rows else rows
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
