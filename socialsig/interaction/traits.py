"""The measures of a person that can be set against their other recordings.

Loudness is not one: each recording's gain is evened, and microphones stand at other distances.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True)
class Trait:
    column: str
    noun: str
    form: str
    lower: str
    higher: str
    marked: float
    """The least difference that is put into words: a share of the usual value if `relative`. It is our choice."""
    evidence: tuple[str, float]
    """Another column, and how much it must hold for this one to count."""
    relative: bool = False

    def departure(self, value: float, reference: float) -> str:
        """Empty where the two are alike."""
        least = self.marked * (min(value, reference) if self.relative else 1)
        return "" if abs(value - reference) < least else self.higher if value > reference else self.lower


TRAITS = (
    Trait("talk_share", "share of talk", "{:.0%}", "quieter, talks less", "more talkative", 0.1, ("heard_s", 5)),
    Trait("pitch_hz", "pitch", "{:.0f} Hz", "lower voice", "higher voice", 0.1, ("talk_s", 2), relative=True),
    Trait(
        "articulation_rate", "pace", "{:.1f} syllables/s", "speaks slower", "speaks faster", 0.15, ("words", 10), True
    ),
    Trait("median_offset_ms", "gap", "{:.0f} ms", "quicker to respond", "slower to respond", 300, ("turns", 2)),
    Trait("smile_share", "time smiling", "{:.0%}", "smiles less", "smiles more", 0.1, ("seen_s", 5)),
)


def traits(summary: Mapping[Any, Any]) -> dict[str, float]:
    """The traits that a person's row of the summary has evidence for. Its cells are numbers, their text, or empty."""

    def number(column: str) -> float:
        cell = summary[column]
        return math.nan if pd.isna(cell) or cell == "" else float(cell)

    found = {each.column: number(each.column) for each in TRAITS if number(each.evidence[0]) >= each.evidence[1]}
    return {name: value for name, value in found.items() if math.isfinite(value)}
