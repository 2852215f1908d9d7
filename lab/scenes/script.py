"""The written scene. Times are in seconds.

Steps are read in order against a cursor, because the length of a line is known only once it is spoken. `Say` and
`Wait` move the cursor. Every other step starts `after` seconds from the cursor and leaves it where it is.
"""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import ClassVar, Literal

from lab.scenes.cast import Actor


@dataclass(frozen=True)
class Say:
    person: str
    text: str
    _: KW_ONLY
    after: float = 0.3
    """Silence before the line. Below 0 it overlaps the line before."""
    aside: bool = False
    """Leave the cursor where it is, as for a backchannel."""
    rise: bool | None = None
    """Impose a final pitch rise. None does so when the text ends in a question mark."""
    gain_db: float = 0.0


@dataclass(frozen=True)
class Laugh:
    """A recording of a laugh, since Piper has none. It moves the cursor unless it is an aside."""

    person: str
    file: Path
    seconds: float = 2.0
    """The most of it that is played."""
    _: KW_ONLY
    after: float = 0.1
    aside: bool = False


@dataclass(frozen=True)
class Wait:
    seconds: float


@dataclass(frozen=True)
class Act:
    kind: ClassVar[str]
    person: str
    seconds: float = 1.0
    _: KW_ONLY
    after: float = 0.0
    lines: int = 0
    """Last through this many of the following lines (asides don't count), and then `seconds` more."""


@dataclass(frozen=True)
class Smile(Act):
    kind = "smile"


@dataclass(frozen=True)
class Nod(Act):
    kind = "nod"


@dataclass(frozen=True)
class Shake(Act):
    kind = "head_shake"


@dataclass(frozen=True)
class Look(Act):
    """Look away. At all other times people look toward the others."""

    kind = "gaze_away"
    direction: Literal["down", "aside", "up"] = "down"


@dataclass(frozen=True)
class Hide(Act):
    """A folder covers the face."""

    kind = "unobserved_video"


@dataclass(frozen=True)
class Hole:
    """The file holds no audio packets here, for anyone."""

    seconds: float
    _: KW_ONLY
    after: float = 0.0


@dataclass(frozen=True)
class Absence:
    """Write into the truth that `person` does not do what is expected from here on. It changes no media."""

    kind: str
    person: str
    """Empty where it is the whole group."""
    _: KW_ONLY
    after: float = 0.0


Step = Say | Laugh | Wait | Act | Hole | Absence


@dataclass(frozen=True)
class Scene:
    people: tuple[Actor, ...]
    """From left to right, and in channel order."""
    steps: tuple[Step, ...]
    _: KW_ONLY
    audio: Literal["mono", "channels"] | None = "mono"
    """One mixed channel, a channel for each person, or no sound."""
    video: bool = True
    noise_db: float = -60.0
    """Level of the room noise in dBFS. Speech is at -22."""
    height: int = 360
    """Pixels. Each person adds 8/9 of it to the width."""
    frame_rate: int = 25
    seed: int = 0
    """For noise, blinks and sway. Piper's timing cannot be seeded."""

    def __post_init__(self) -> None:
        names = [person.name for person in self.people]
        if not names or len(set(names)) < len(names):
            raise ValueError(f"A scene needs one or more people, each with a name of their own, not {names}.")
        if not self.audio and not self.video:
            raise ValueError("A scene needs audio, video or both.")
        for step in self.steps:
            everyone = isinstance(step, Absence) and not step.person
            if isinstance(step, Say | Laugh | Act | Absence) and step.person not in names and not everyone:
                raise ValueError(f"{step} names nobody in the scene, which has {', '.join(names)}.")
