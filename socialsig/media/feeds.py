"""Pictures and sound that arrive in real time, from a file or from devices."""

import time
from collections.abc import Iterator
from dataclasses import replace
from threading import Event
from typing import Protocol

from socialsig.media.chunks import AudioBlock, Frame, Samples
from socialsig.media.recording import Recording
from socialsig.timeline import MediaFacts, Span, Spans

_LATE = 0.5
BLOCK_SECONDS = 0.1
FRAME_RATE = 15.0
"""The least frames a second that are offered, where the source has that many."""


class Clock:
    """Seconds since the feed began, and the signal to stop."""

    def __init__(self) -> None:
        self.stopped = Event()
        self.start()

    def start(self) -> None:
        self._zero = time.monotonic()

    @property
    def now(self) -> float:
        return time.monotonic() - self._zero

    def wait_until(self, moment: float) -> bool:
        """False if the feed was stopped first."""
        return not self.stopped.wait(max(0.0, moment - self.now))


class Feed(Protocol):
    """`frames` and `blocks` are each read by a thread of their own, until they end or the clock is stopped."""

    has_video: bool
    has_audio: bool

    @property
    def notes(self) -> list[str]: ...

    def frames(self, clock: Clock) -> Iterator[Frame]: ...

    def blocks(self, clock: Clock) -> Iterator[AudioBlock]: ...

    def heard(self, until: float) -> Spans:
        """Where the blocks so far held real sound."""

    def facts(self, duration: float) -> MediaFacts: ...


class FileFeed:
    """Plays a recording at its own speed."""

    def __init__(self, recording: Recording, mix: Samples | None) -> None:
        self._recording, self._mix = recording, mix
        self.has_video, self.has_audio = recording.has_video, mix is not None
        self._heard = recording.sound.observed if recording.sound else Spans()
        self._decoded = False

    @property
    def notes(self) -> list[str]:
        return self._recording.notes if self._decoded else []

    def frames(self, clock: Clock) -> Iterator[Frame]:
        # Late frames are not converted, so that a slow machine catches up.
        for frame in self._recording.decode(
            FRAME_RATE, wanted=lambda due: clock.now - due < _LATE or clock.stopped.is_set()
        ):
            if not clock.wait_until(frame.time):
                return
            yield frame
        self._decoded = True

    def blocks(self, clock: Clock) -> Iterator[AudioBlock]:
        if self._recording.sound and self._mix is not None:
            for block in self._recording.sound.blocks(self._mix, BLOCK_SECONDS):
                if not clock.wait_until(block.end):
                    return
                yield block

    def heard(self, until: float) -> Spans:
        return self._heard.within(Span(0.0, until))

    def facts(self, duration: float) -> MediaFacts:
        facts = self._recording.facts
        # A file that was stopped early is not a truncated one.
        return replace(facts, duration=duration, complete=facts.complete or not self._decoded)
