"""Every choice and threshold. Only a change to `Extraction` needs the media again."""

from dataclasses import asdict, dataclass, field

from socialsig.settings.extraction import STREAMS as STREAMS, Extraction
from socialsig.settings.rules import (
    PRESETS as PRESETS,
    AbsenceRules,
    BodyRules,
    Expectation,
    FaceRules,
    PairRules,
    TurnRules,
)

__all__ = ["AbsenceRules", "BodyRules", "Expectation", "Extraction", "FaceRules", "PairRules", "TurnRules"]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Every choice and threshold, in groups. Those that you leave out keep their defaults."""

    extraction: Extraction = field(default_factory=Extraction)
    turns: TurnRules = field(default_factory=TurnRules)
    faces: FaceRules = field(default_factory=FaceRules)
    bodies: BodyRules = field(default_factory=BodyRules)
    absences: AbsenceRules = field(default_factory=AbsenceRules)
    pairs: PairRules = field(default_factory=PairRules)
    expectations: tuple[Expectation, ...] = ()
    """The user's own absences, beside the built-in ones."""


def flat(settings: Settings) -> dict[str, object]:
    """Each setting by its name in a settings file, such as turns.lapse."""
    found: dict[str, object] = {}
    for group, values in asdict(settings).items():
        if isinstance(values, dict):
            found |= {f"{group}.{key}": value for key, value in values.items()}
        else:
            found[group] = values
    return found
