"""One person's body points, in a unit that does not depend on the camera."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from socialsig.interaction.faces.series import Mask, Values, changes, column, quantile, rolling, smoothed
from socialsig.timeline import Signal, Timeline

SIDES = ("left", "right")
_CHECKED = 2.5


class Figure:
    """Lengths are in heights of the person's face, about 18 cm: unlike the shoulders' width, it holds in profile."""

    def __init__(self, timeline: Timeline, name: str) -> None:
        self.timeline, self.name, self.rules = timeline, name, timeline.settings.bodies
        self._points, self._face = timeline.signal("body", name), timeline.face_signal(name)
        times = self._points.times if len(self._face) else np.empty(0)
        self._rows = np.searchsorted(self._face.times, times).clip(max=len(self._face) - 1)
        self.body = Signal({"time": times, "shot": self.of_face("shot")})
        x, y, width, height = (self.of_face(key) for key in ("x", "y", "width", "height"))
        self.head = np.column_stack([x + width / 2, y + height / 2])
        self.size = np.maximum(height, 1)
        for shot in np.unique(np.nan_to_num(self.body["shot"])):
            own = np.nan_to_num(self.body["shot"]) == shot
            self.size[own] = smoothed(Signal({"time": times[own]}), self.size[own], 3.0)

    def of_face(self, name: str) -> Values:
        """A column of the faces table, at the times of the body."""
        return column(self._face, name)[self._rows]

    def values(self, name: str) -> Values:
        return column(self._points, name)[: len(self.body)]

    def point(self, name: str) -> Values:
        """Shape (samples, 2), in pixels. NaN where it is not visible."""
        places = np.column_stack([self.values(f"{name}_x"), self.values(f"{name}_y")])
        if name.endswith("hand"):
            # Of a hand that was checked in these seconds and never found, the pose model has only guessed.
            guessed = rolling(self.body, self.values(f"{name}_found"), _CHECKED).max().to_numpy() == 0
            places[guessed | self._in_another_tile(places)] = np.nan
        return places

    def _in_another_tile(self, places: Values) -> Mask:
        """The pose model does not know that arms end at the edge of a call's tile, and takes a neighbour's hand."""
        own, elsewhere = _from_chest(self._face, self._rows, places), np.zeros(len(places), bool)
        for person in self.timeline.people:
            if person.name != self.name and len(other := self.timeline.face_signal(person.name)):
                rows = np.searchsorted(other.times, self.body.times).clip(max=len(other) - 1)
                elsewhere |= (other.times[rows] == self.body.times) & (_from_chest(other, rows, places) < own)
        return elsewhere & (quantile(self.of_face("tiled")) >= 0.5)

    def between(self, part: str) -> Values:
        """The point halfway between the left and the right one."""
        return (self.point(f"left_{part}") + self.point(f"right_{part}")) / 2

    def from_shoulder(self, side: str, part: str) -> Values:
        """Neither a step nor a moving camera changes it. In a close-up the face stands in for the shoulder."""
        shoulder = self.point(f"{side}_shoulder")
        anchor = shoulder if 2 * np.isfinite(shoulder).sum() > shoulder.size else self.head
        return np.asarray((self.point(f"{side}_{part}") - anchor) / self.size[:, None])

    def speed(self, places: Values) -> Values:
        """The distance from the sample before, for each second."""
        seconds = np.diff(self.body.times, prepend=np.nan)
        return np.asarray(np.hypot(*(changes(self.body, along) for along in places.T)) / seconds)

    def views(self) -> Iterator[Mask]:
        """The samples of each stretch in which the camera stands still."""
        framing = np.nan_to_num(self.body["shot"]) + np.nan_to_num(self.values("view"))
        numbers = np.cumsum(np.diff(framing, prepend=np.nan) != 0)
        return (numbers == number for number in np.flatnonzero(np.bincount(numbers) >= 12))


def _from_chest(face: Signal, rows: NDArray[np.intp], places: Values) -> Values:
    x, y, width, height = (column(face, key)[rows] for key in ("x", "y", "width", "height"))
    return np.asarray(np.hypot(places[:, 0] - x - width / 2, places[:, 1] - y - 1.5 * height))
