"""What the pictures say about who speaks."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from socialsig.timeline import Signal

_LEAST_SECONDS = 0.7


@dataclass(frozen=True, eq=False)
class Lips:
    """A chunk for the `SpeakerProcessor`, which replaces any earlier one. `interaction.faces.talking` makes `faces`."""

    faces: dict[str, Signal] = field(default_factory=dict)
    """By track, with the column `talking`: -1 where the lips rest, 1 where they talk, NaN where that cannot be seen."""

    def during(self, starts: NDArray[np.floating], ends: NDArray[np.floating]) -> NDArray[np.floating]:
        """Shape (spans, faces): the mean of `talking`; NaN where a face was not read."""
        means = np.full((len(starts), len(self.faces)), np.nan)
        for number, face in enumerate(self.faces.values()):
            first, last = np.searchsorted(face.times, [starts, ends])
            total, count = (np.append(0, np.nancumsum(row)) for row in (face["talking"], np.isfinite(face["talking"])))
            read = count[last] - count[first]
            np.divide(total[last] - total[first], read, out=means[:, number], where=read > 0)
        return means

    def people(self, seconds: NDArray[np.floating]) -> int:
        """How many people own the faces that have enough `seconds`."""
        people: list[int] = []
        for face in np.argsort(-seconds):
            if seconds[face] >= _LEAST_SECONDS and all(self.distinct[face, other] for other in people):
                people.append(int(face))
        return len(people)

    @cached_property
    def distinct(self) -> NDArray[np.bool_]:
        """For each two faces, whether one is seen while the other's track lasts. Otherwise they may be one person."""
        firsts, lasts = np.array([face.times[[0, -1]] for face in self.faces.values()]).reshape(-1, 2).T
        return np.asarray((firsts[:, None] <= lasts) & (lasts[:, None] >= firsts) & ~np.eye(len(firsts), dtype=bool))


def leading(talking: NDArray[np.floating]) -> NDArray[np.floating]:
    """How much more each face, on the last axis, talks than any other. Where two move at once, neither tells much."""
    moving = np.nan_to_num(talking).clip(0)
    runner_up = np.sort(moving, axis=-1)[..., -2:-1].sum(axis=-1, keepdims=True)
    return np.asarray((moving - runner_up).clip(0))
