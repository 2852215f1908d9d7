"""The files in an output folder that gather what is in the results below it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from socialsig.results.atomic import explained, locked, write_atomic
from socialsig.results.contents import checksums, matches

MARKER = ".socialsig-corpus.json"
"""Says that the tables beside it are ours, and lists the recordings' order and those that failed."""

CORPUS_TABLES = {
    "corpus_cues.csv": "cues",
    "corpus_words.csv": "words",
    "corpus_turns.csv": "turns",
    "corpus_responses.csv": "responses",
    "corpus_people.csv": "summary",
    "corpus_pairs.csv": "pairs",
    "corpus_rapport.csv": "rapport",
}
"""Each joins one table of every result."""

QUALITY = "quality.csv"
CODEBOOK = "codebook.csv"
OF_PERSON, OF_RECORDING = "design of a person", "design of a recording"
"""The units by which the codebook marks the manifest's own columns."""
GATHERED = (*CORPUS_TABLES, QUALITY, CODEBOOK)
_MADE = ".socialsig-made.json"
"""The checksums of the comparisons that were saved in a folder, by which `forget` tells them from the user's files."""


@dataclass(frozen=True)
class _Failure:
    name: str


@dataclass(frozen=True)
class Runs:
    failed: list[_Failure] = field(default_factory=list)
    order: list[str] = field(default_factory=list)
    """The recordings as they were listed."""


def runs_in(output: Path) -> Runs:
    """What the marker says of the runs so far. `corpus.write_tables` reports a damaged one."""
    try:
        return msgspec.json.decode((output / MARKER).read_bytes(), type=Runs)
    except (OSError, ValueError):
        return Runs()


def write_beside(folder: Path, files: Mapping[str, bytes]) -> list[Path]:
    """Write files that were made from many results, and list them as ours."""
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with locked(folder):
        write_atomic(folder / _MADE, msgspec.json.encode(made_in(folder) | checksums(files)))
        for name, content in files.items():
            write_atomic(folder / name, content)
    return [folder / name for name in files]


def made_above(folder: Path) -> dict[Path, bool]:
    """What `write_beside` put in the result `folder` or above it, and whether each file is unchanged."""
    return {
        parent / name: matches(parent, name, expected)
        for parent in (folder, *_parents(folder))
        for name, expected in made_in(parent).items()
        if name == Path(name).name and os.path.isfile(parent / name)  # noqa: PTH113 (never raises)
    }


def made_in(folder: Path) -> dict[str, str]:
    try:
        return msgspec.json.decode((folder / _MADE).read_bytes(), type=dict[str, str])
    except (OSError, ValueError):
        return {}


def corpora_above(folder: Path) -> list[Path]:
    """The output folders whose tables take in the result `folder`."""
    return [parent for parent in _parents(folder) if os.path.isfile(parent / MARKER)]  # noqa: PTH113 (never raises)


def indexes_above(folder: Path) -> list[Path]:
    """The index pages that `socialsig report` wrote in folders above the result `folder`."""
    return [parent / "index.html" for parent in _parents(folder) if _is_our_page(parent / "index.html")]


def _parents(folder: Path) -> list[Path]:
    linked = (parent.resolve() for parent in folder.absolute().parents)
    return list(dict.fromkeys((*folder.resolve().parents, *linked)))


def _is_our_page(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return b'name="generator" content="socialsig' in file.read(4096)
    except OSError:
        return False
