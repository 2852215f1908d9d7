"""Thresholds that turn body points into cues. All are our own choices; docs/bodies.md explains them."""

from dataclasses import dataclass

from socialsig.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class BodyRules:
    """Thresholds of the cues of docs/bodies.md. Lengths are in heights of the person's face, about 18 cm."""

    gesture: float = 0.7
    """How far a hand must range."""
    touch: float = 0.55
    """From the knuckles to the middle of the face, at most."""
    shortest_touch: float = 0.6
    """Seconds."""
    lean: float = 0.5
    """How far the shoulders must be from their usual place."""
    shortest_lean: float = 1.2
    """Seconds."""
    posture_shift: float = 0.6
    """How far the shoulders must move in a second."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value > 0:
                raise UsageError(f"{name} must be above 0, not {value}.")
