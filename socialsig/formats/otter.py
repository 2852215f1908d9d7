"""Otter's text export, and Teams' transcript saved as text: a name and a start time, then a paragraph."""

import re
from itertools import pairwise
from pathlib import Path

from socialsig.formats.segments import Reading, Segment, latest_end
from socialsig.timeline.clock import clock_seconds

_HEADING = re.compile(r"^(?:(\S[^\t\n]{0,60}?)(?: {2,}+|\t))?((?:\d{1,2}:)?\d{1,2}:\d\d)[ \t]*$", re.MULTILINE)
_FOOTER = re.compile(r"^Transcribed by \S+\s*\Z", re.MULTILINE)
_NOBODY = ("", "Unknown Speaker")


def fits(text: str) -> bool:
    """In a table whose rows end in a time, those rows have no paragraphs between them."""
    paragraphs = _HEADING.split(text)[3::3]
    return 2 * sum(bool(paragraph.strip()) for paragraph in paragraphs) > len(paragraphs)


def read(path: Path, text: str) -> Reading:
    _, *cells = _HEADING.split(_FOOTER.sub("", text))
    names, starts, paragraphs = cells[::3], [clock_seconds(time) for time in cells[1::3]], cells[2::3]
    # Times are cut to whole seconds, so a short turn can share its start with the next.
    ends = [max(after, start + 1) for start, after in pairwise(starts)]
    ends.append(latest_end(starts[-1], paragraphs[-1].strip()))
    segments = [
        Segment(start, end, "" if (name or "") in _NOBODY else name, " ".join(said.split()))
        for name, start, end, said in zip(names, starts, ends, paragraphs, strict=True)
        if said.strip()
    ]
    note = f"{path.name} gives only the second at which each turn starts, so changes of speaker are up to 1 s off."
    return Reading(segments, notes=(note,))
