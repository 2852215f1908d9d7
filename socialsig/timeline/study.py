"""What a result knows of the study that it belongs to. People are given by the user's names."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Design:
    """The manifest's own columns for one recording. Empty cells are left out."""

    recording: dict[str, str] = field(default_factory=dict)
    people: dict[str, dict[str, str]] = field(default_factory=dict)
    """Everyone whom the manifest names, with the columns that are their own."""


@dataclass(frozen=True, kw_only=True)
class Usual:
    """One measure of a person over their other `recordings`: the median, and the range without the outer tenths."""

    median: float
    low: float
    high: float
    recordings: int


@dataclass(frozen=True, kw_only=True)
class Memory:
    """How someone behaved in the other recordings that bear their name. Measures are columns of `summary.csv`."""

    recordings: int
    usual: dict[str, Usual]
    previous: str = ""
    """The occasion before this one, such as "visit 1". Empty for their first, or where no order is known."""
    then: dict[str, float] = field(default_factory=dict)
    """The measures on that occasion."""
