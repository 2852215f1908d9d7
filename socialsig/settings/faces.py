"""Thresholds that turn face signals into people and cues. All are our own choices; docs/faces.md explains them."""

from dataclasses import dataclass

from socialsig.errors import UsageError

LAYOUTS = ("auto", "room", "call")


@dataclass(frozen=True, kw_only=True)
class FaceRules:
    """Thresholds of participants, voice links and the cues of docs/faces.md. All are our own choices."""

    least_presence: float = 1.5
    """Seconds that a face must be in view to be a participant."""
    bystander_size: float = 0.45
    """A silent face under this share of the size of the faces beside it is a bystander."""
    least_link: float = 0.75
    """Confidence from which a face and a voice are one person without a note."""
    talking_lips: float = 0.075
    """The `lip_movement`, in eye spans a second, from which lips count as talking."""
    lost_face: float = 0.5
    """Seconds without a measurement from which a face counts as unobserved."""
    smile: float = 0.5
    """The value of `smile` from which a face is smiling."""
    shortest_smile: float = 0.5
    """Seconds."""
    action: float = 0.5
    """Strength, from 0 to 1, from which a brow or lip action becomes a cue."""
    shortest_action: float = 0.4
    """Seconds."""
    expression: float = 0.6
    """Probability from which an expression that is not the person's usual one becomes a cue."""
    shortest_expression: float = 1.0
    """Seconds."""
    longest_blink: float = 0.5
    """Seconds. A longer closure is `eyes_closed`."""
    nod_degrees: float = 3.0
    """Least swing of the head, down and up."""
    shake_degrees: float = 4.0
    """Least swing of the head, from side to side."""
    toward_degrees: float = 15.0
    """Gaze this near a partner's direction is toward them."""
    away_degrees: float = 18.0
    """Gaze this far from every partner's direction is away."""
    facing_degrees: float = 20.0
    """Where the eyes cannot be read, a head that is turned this far to a partner's side faces them."""
    shortest_look: float = 0.6
    """Seconds."""
    layout: str = "auto"
    """Whether faces in one picture share a "room" or are the tiles of a "call". "auto" looks for a seam."""

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise UsageError(f"layout is one of {', '.join(LAYOUTS)}, not {self.layout!r}.")
        for name, value in vars(self).items():
            if name != "layout" and not value > 0:
                raise UsageError(f"{name} must be above 0, not {value}.")
        for name in ("bystander_size", "least_link", "smile", "action", "expression"):
            if getattr(self, name) > 1:
                raise UsageError(f"{name} is a share from 0 to 1, not {getattr(self, name)}.")
        if self.toward_degrees > self.away_degrees:
            raise UsageError(f"toward_degrees must be at most away_degrees ({self.away_degrees}).")
