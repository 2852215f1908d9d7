"""The files in an output folder that gather what is in the results below it."""

import os
from pathlib import Path

MARKER = ".socialsig-corpus.json"
"""Says that the tables beside it are ours, and lists the recordings that failed."""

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
