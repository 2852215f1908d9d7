"""Opens what a live session listens to and watches."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TypeVar

from socialsig.errors import MediaError, SetupError, UsageError
from socialsig.extractors.channels import arrange, remove_echoes
from socialsig.media import Recording
from socialsig.media.devices import Camera, DeviceFeed, Microphone
from socialsig.media.feeds import Feed, FileFeed
from socialsig.settings import Extraction

log = logging.getLogger(__name__)

Source = int | str | os.PathLike[str]
Device = TypeVar("Device", Camera, Microphone)


@contextmanager
def open_feed(source: Source, microphone: str | None, extraction: Extraction) -> Iterator[Feed]:
    """A file, or camera number `source` and the microphone. Either device alone is enough."""
    if not isinstance(source, int):
        if microphone:
            raise UsageError("A file brings its own sound. Leave out the microphone.")
        with Recording(source) as recording:
            recording.spool_sound()
            if recording.sound:
                remove_echoes(recording.sound.samples(), recording.sound.overwrite)
            mix = arrange(recording.sound.samples(), speakers=extraction.speakers) if recording.sound else None
            if not mix and not recording.has_video:
                raise MediaError(f"{source} has no sound or picture that can be decoded. Export it again.")
            yield FileFeed(recording, mix.matrix if mix else None)
        return
    problems: list[str] = []
    with ExitStack() as stack:
        camera = _opened(lambda: Camera(source), stack, problems) if "faces" in extraction.streams else None
        sound = _opened(lambda: Microphone(microphone), stack, problems) if "speech" in extraction.streams else None
        if not camera and not sound:
            raise MediaError(" ".join(problems))
        for problem in problems:
            log.warning("%s Going on with the %s alone.", problem, "camera" if camera else "microphone")
        yield DeviceFeed(camera, sound, problems)


def _opened(open_device: Callable[[], Device], stack: ExitStack, problems: list[str]) -> Device | None:
    try:
        return stack.enter_context(closing(open_device()))
    except (MediaError, SetupError) as error:
        problems.append(str(error))
        return None
