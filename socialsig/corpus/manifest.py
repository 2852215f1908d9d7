"""Reads a manifest: a table that says which files make up each recording."""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path, PureWindowsPath

from socialsig.corpus.naming import is_reserved
from socialsig.corpus.recordings import Conversation
from socialsig.errors import InputError
from socialsig.media.opening import MAX_CHANNELS, MAX_HOURS
from socialsig.media.parts import Part
from socialsig.textfiles import Row, folded, read_table

log = logging.getLogger(__name__)

_REQUIRED = ("recording", "file")
_OPTIONAL = ("person", "offset", "transcript")
_ALIASES = {
    **dict.fromkeys(("recording_id", "recording_name"), "recording"),
    **dict.fromkeys(("filename", "file_name", "path", "file_path"), "file"),
    **dict.fromkeys(("speaker", "participant"), "person"),
    **dict.fromkeys(("offset_s", "offset_sec", "offset_seconds"), "offset"),
}


def read_manifest(path: Path) -> list[Conversation]:
    """The manifest's recordings, in its order. A relative file name starts from the manifest's folder."""
    rows = read_table(path, _REQUIRED, _OPTIONAL, aliases=_ALIASES)
    if not rows:
        raise InputError(f"{path} lists no recordings. Add a row for each file.")
    if ignored := [column for column in rows[0] if column and column not in (*_REQUIRED, *_OPTIONAL)]:
        log.info("%s: these columns are not used: %s.", path, ", ".join(ignored))
    grouped: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for column in _REQUIRED:
            if not row[column]:
                raise row.error(f"{column} is empty. Fill it in on every row.")
        grouped[folded(_name(row))].append(row)
    return [_conversation(own) for own in grouped.values()]


def _conversation(rows: list[Row]) -> Conversation:
    people: dict[str, str] = {}
    parts: dict[Path, Part] = {}
    for row in rows:
        file, person = _file(row, "file"), " ".join(unicodedata.normalize("NFC", row["person"]).split())
        if file in parts:
            raise row.error(f"{row['file']} is listed twice. List a file that people share once, with no person.")
        parts[file] = Part(file, people.setdefault(folded(person), person), _offset(row))
        if len(people) > MAX_CHANNELS:
            raise row.error(f"{_name(row)} has more than the limit of {MAX_CHANNELS} people.")
    transcripts = list(dict.fromkeys(_file(row, "transcript") for row in rows if row["transcript"]))
    if len(transcripts) > 1:
        raise rows[-1].error(f"{_name(rows[0])} has {len(transcripts)} transcripts. Give one for the whole recording.")
    transcript = next(iter(transcripts), None)
    return Conversation(name=_name(rows[0]), parts=tuple(parts.values()), transcript=transcript, is_listed=True)


def _name(row: Row) -> str:
    folders = [name.strip() for name in re.split(r"[/\\]", unicodedata.normalize("NFC", row["recording"]))]
    name = "/".join(folders)
    unusable = (not part or part[0] == "." or not part.isprintable() or len(part.encode()) > 200 for part in folders)
    if any(unusable) or is_reserved(name) or (os.name == "nt" and ":" in name):
        raise row.error(
            f"{row['recording']!r} cannot name a result folder. Use a plain name, such as p07 or site1/p07."
        )
    return name


def _file(row: Row, column: str) -> Path:
    """The file that a cell means, though Windows wrote backslashes or macOS stores accents in another form."""
    written = row[column].strip('"')
    spellings = [written, written.replace("\\", "/")]
    spellings += [unicodedata.normalize(form, spellings[1]) for form in ("NFC", "NFD")]
    paths = [row.path.parent / os.path.expanduser(spelling) for spelling in spellings]  # noqa: PTH111 (never raises)
    found = next((path for path in paths if os.path.exists(path)), None)  # noqa: PTH110 (never raises)
    if found is None and os.name != "nt" and PureWindowsPath(written).drive.endswith(":") and written[2:3] in "/\\":
        raise row.error(f"{written} is a path on a Windows drive. Write it relative to the manifest's folder.")
    return found or paths[1]


def _offset(row: Row) -> float:
    offset = row.number("offset") if row["offset"] else 0.0
    if abs(offset) > MAX_HOURS * 3600:
        raise row.error(f"offset is {row['offset']}, over the limit of {MAX_HOURS} hours. Give it in seconds.")
    return offset
