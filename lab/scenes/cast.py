"""Fictional people: how each one looks and sounds."""

from dataclasses import dataclass
from typing import Literal

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Voice:
    model: str
    """A voice in rhasspy/piper-voices."""
    pace: float = 1.0
    """Above 1 is faster."""
    semitones: float = 0.0
    """Shifts pitch and formants together, as for a smaller or larger speaker."""


@dataclass(frozen=True, kw_only=True)
class Appearance:
    skin: Colour
    lips: Colour
    hair: Colour
    eyes: Colour
    shirt: Colour
    hairstyle: Literal["long", "short", "bun", "curly"]
    jaw: float = 5.4
    """Half the width of the jaw, in centimetres."""
    brow: float = 0.3
    """Half the thickness of a brow, in centimetres."""


@dataclass(frozen=True)
class Actor:
    name: str
    voice: Voice
    appearance: Appearance


ANA = Actor(
    "Ana",
    Voice("en_US-ljspeech-medium"),
    Appearance(
        skin=(226, 172, 136),
        lips=(190, 98, 96),
        hair=(62, 38, 30),
        eyes=(96, 60, 36),
        shirt=(196, 84, 68),
        hairstyle="long",
        jaw=5.1,
        brow=0.24,
    ),
)
BEN = Actor(
    "Ben",
    Voice("en_US-john-medium"),
    Appearance(
        skin=(243, 200, 174),
        lips=(204, 128, 118),
        hair=(150, 98, 52),
        eyes=(66, 108, 138),
        shirt=(52, 96, 140),
        hairstyle="short",
        jaw=5.8,
        brow=0.34,
    ),
)
CLEO = Actor(
    "Cleo",
    Voice("en_GB-cori-high"),
    Appearance(
        skin=(246, 210, 190),
        lips=(204, 108, 112),
        hair=(186, 150, 88),
        eyes=(72, 112, 80),
        shirt=(70, 128, 104),
        hairstyle="bun",
        jaw=5.2,
        brow=0.24,
    ),
)
DEV = Actor(
    "Dev",
    Voice("en_US-john-medium", pace=1.08),
    Appearance(
        skin=(164, 112, 80),
        lips=(130, 72, 66),
        hair=(30, 26, 28),
        eyes=(58, 38, 28),
        shirt=(222, 176, 70),
        hairstyle="curly",
        jaw=5.7,
        brow=0.34,
    ),
)
CAST = (ANA, BEN, CLEO, DEV)
