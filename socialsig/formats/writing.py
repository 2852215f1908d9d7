"""Exports a timeline in any supported format."""

import os
from pathlib import Path

from socialsig.errors import ResultError, UsageError
from socialsig.formats import elan, jefferson, rttm, subtitles, textgrid
from socialsig.results import write_output
from socialsig.timeline import Timeline

_WRITERS = {
    "textgrid": textgrid.write,
    "vtt": subtitles.write_vtt,
    "srt": subtitles.write_srt,
    "rttm": rttm.write,
    "jefferson": jefferson.write,
}
FORMATS = ("eaf", *_WRITERS)


def export(timeline: Timeline, to: str, path: str | os.PathLike[str] | None = None) -> str:
    """The timeline in one of `FORMATS`, which is also written to `path` if that is given."""
    to = to.lower()
    if to not in FORMATS:
        raise UsageError(f"There is no format {to!r}. Choose from: {', '.join(FORMATS)}.")
    # An empty file would read as "nobody spoke".
    if to in ("vtt", "srt") and not timeline.transcribed:
        raise ResultError(
            f"This result has no transcript to write as {to}: words were not analyzed, or it has no sound."
        )
    if to in ("rttm", "jefferson") and not timeline.heard() and not timeline.cues("speech"):
        raise ResultError(f"This result has no speech to write as {to}: sound was not analyzed, or it has none.")
    text = (
        elan.write(timeline, Path(path).absolute().parent if path else None) if to == "eaf" else _WRITERS[to](timeline)
    )
    if path is not None:
        write_output(path, text, of=timeline)
    return text
