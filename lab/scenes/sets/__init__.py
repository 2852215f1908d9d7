"""Scenes in minimal sets for measuring absences. Rules may be tuned on `tuning`, and never on `final`."""

from lab.scenes.sets.final import final
from lab.scenes.sets.held_out import held_out
from lab.scenes.sets.plots import Case
from lab.scenes.sets.tuning import tuning

__all__ = ["Case", "final", "held_out", "tuning"]
