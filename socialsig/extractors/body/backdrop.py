"""Tells when the camera has moved, which would otherwise pass for a movement of the body."""

from socialsig.extractors.face.regions import Image, change, thumbnail

_MOVED = 0.25


class Backdrop:
    """Watches the two upper corners of the picture. A person or a hand changes one of them, and the camera both."""

    def __init__(self) -> None:
        self._corners: list[Image] = []
        self._view = 0

    def view(self, image: Image) -> int:
        """A number that goes up whenever the camera has moved since it last went up."""
        height, width = (max(1, length // 4) for length in image.shape[:2])
        corners = [thumbnail(part, 16, 12) for part in (image[:height, :width], image[:height, -width:])]
        if all(change(before, now) > _MOVED for before, now in zip(self._corners, corners, strict=False)):
            self._corners, self._view = corners, self._view + 1
        return self._view
