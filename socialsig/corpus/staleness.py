"""Tells what a stored result still needs: nothing, deriving again, or the media again."""

from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from socialsig import plugins, results
from socialsig._version import __version__
from socialsig.corpus.recordings import Conversation
from socialsig.errors import InputError, ResultError
from socialsig.media.opening import fingerprint
from socialsig.results import streams
from socialsig.results.contents import checksum
from socialsig.results.folder import is_as_saved
from socialsig.results.record import STAMP, json_bytes
from socialsig.settings import Settings
from socialsig.timeline.observations import TRANSCRIPT_READER


@dataclass(frozen=True)
class Inputs:
    """How a recording's files looked, told without reading them."""

    files: tuple[tuple[str, int, int], ...]
    """Path, size and modification time."""
    roles: str
    """A hash of the people, offsets and channels."""


@dataclass(frozen=True)
class _Stamp:
    """Spares an unchanged result the hashing of its media. Losing it costs only that."""

    inputs: Inputs
    source: str
    version: str
    design: str = ""
    """A hash of it. It is no part of `source`, so that a changed cell needs no media."""


def inputs_of(conversation: Conversation) -> Inputs:
    # Whole files are hashed without a channel, as they are in the results that users already have.
    roles = [(part.person, part.offset, *filter(None, [part.channel])) for part in conversation.parts]
    return Inputs(tuple(map(look_of, conversation.files)), _digest(roles))


def look_of(file: Path) -> tuple[str, int, int]:
    try:
        status = file.stat()
    except OSError as error:
        cause = "does not exist" if isinstance(error, FileNotFoundError) else f"cannot be read ({error.strerror})"
        raise InputError(f"{file} {cause}. Check the name.") from error
    return (str(file.absolute()), status.st_size, status.st_mtime_ns)


def last_look(folder: Path) -> tuple[str, int, int] | None:
    """How the result's first file looked when it was analyzed, where that is known."""
    stamp = _read_stamp(folder)
    return next(iter(stamp.inputs.files), None) if stamp else None


def source_of(conversation: Conversation, folder: Path) -> str:
    """A key for the content of the inputs. Copying, moving or touching them leaves it the same."""
    inputs, stamp = inputs_of(conversation), _read_stamp(folder)
    if stamp and stamp.inputs == inputs:
        return stamp.source
    return _digest([inputs.roles, [fingerprint(file) for file in conversation.files]])


def is_current(conversation: Conversation, folder: Path) -> bool:
    """Whether the result is up to date and intact, as far as can be told without the media."""
    try:
        header = results.read_header(folder)
        unchanged = _read_stamp(folder) == _stamp(conversation, inputs_of(conversation), header.source, header.settings)
    except (InputError, ResultError):
        return False
    settings = conversation.settings
    if not (conversation.transcript or conversation.keeps_transcript):
        return False  # Only the observations tell for certain whether there is a transcript to drop.
    same_rules = replace(header.settings, extraction=settings.extraction) == settings
    extracted = not streams.missing(settings.extraction, header.settings.extraction)
    return unchanged and same_rules and extracted and is_as_saved(folder)


def stamp_file(conversation: Conversation, inputs: Inputs, source: str, settings: Settings) -> dict[str, bytes]:
    return {STAMP: json_bytes(_stamp(conversation, inputs, source, settings))}


def _stamp(conversation: Conversation, inputs: Inputs, source: str, settings: Settings) -> _Stamp:
    return _Stamp(inputs, source, _version(settings), _digest(conversation.design) if conversation.design else "")


def _version(settings: Settings) -> str:
    return " ".join([__version__, TRANSCRIPT_READER.version, *plugins.versions(settings.extraction)])


def _read_stamp(folder: Path) -> _Stamp | None:
    try:
        return msgspec.json.decode((folder / STAMP).read_bytes(), type=_Stamp)
    except (OSError, ValueError):
        return None


def _digest(value: object) -> str:
    return checksum(msgspec.json.encode(value))
