"""The list of what socialsig wrote in a result, by which it tells its own files from damaged ones and the user's."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from socialsig.results.atomic import read_committed

CONTENTS = "observations/contents.json"


@dataclass(frozen=True)
class Contents:
    """Checksums, by path below the result."""

    saved: dict[str, str] = field(default_factory=dict)
    """The record and all that is derived from it, as last saved."""
    added: dict[str, str] = field(default_factory=dict)
    """What was made from the result and put in it: exports, and tables of ratings and answers."""


def read_contents(folder: Path) -> Contents:
    """Empty where the list is lost, or the result is of version 1. Then nothing counts as intact, or as ours."""
    try:
        return msgspec.json.decode(read_committed(folder, CONTENTS), type=Contents)
    except (OSError, ValueError, RecursionError):
        return Contents()


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def checksums(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: checksum(content) for name, content in files.items()}


def matches(folder: Path, name: str, expected: str) -> bool:
    try:
        return checksum(read_committed(folder, name)) == expected
    except OSError:
        return False
