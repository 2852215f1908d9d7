"""Files of a result that only grow, with one JSON object on each line."""

import logging
import os
from codecs import BOM_UTF8
from pathlib import Path
from typing import TypeVar

import msgspec

from socialsig.results.atomic import explained
from socialsig.results.permissions import opener

log = logging.getLogger(__name__)

Entry = TypeVar("Entry")


def append_line(path: Path, entry: object) -> None:
    """Add to a file of a locked result. Bytes are taken as JSON already."""
    line = entry if isinstance(entry, bytes) else msgspec.json.encode(entry)
    with explained(path), open(path, "a+b", opener=opener) as file:
        # A line that a crash left unfinished must not swallow this one.
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        file.write(line + b"\n" if file.read(1) in (b"", b"\n") else b"\n" + line + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_lines(path: Path, kind: type[Entry]) -> list[Entry]:
    """Oldest first. A damaged line costs a warning."""
    entries = []
    for number, line in enumerate(path.read_bytes().removeprefix(BOM_UTF8).splitlines() if path.is_file() else (), 1):
        try:
            if line.strip():
                entries.append(msgspec.json.decode(line, type=kind))
        except ValueError as error:
            log.warning("Line %d of %s is damaged and was left out (%s).", number, path, error)
    return entries
