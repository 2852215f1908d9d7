"""Tells what socialsig made from a result, and may delete, from what the user keeps in it."""

import logging
import os
import re
from collections.abc import Iterator
from pathlib import Path

from socialsig.errors import ResultError
from socialsig.results import checkpoints, record
from socialsig.results.atomic import LOCK, is_leftover, remove_leftovers
from socialsig.results.contents import CONTENTS, matches, read_contents
from socialsig.results.gathered import BOOKKEEPING, CORPUS_TABLES, QUALITY, corpora_above, indexes_above, made_above
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)

READING = ".reading.safetensors"
"""What the language model made of the script, for the next question."""
# These very names are socialsig's in every result, of version 1 too.
_RESERVED = re.compile(
    r"(answers|drafts|feedback|checked)\.jsonl|report\.html|report-[0-9a-f]{12}\.(mp4|partial)"
    r"|edits\.(previous-\d+|history)\.json"
)


def outputs_in(folder: Path, timeline: Timeline) -> list[str]:
    """All that socialsig made from the result `timeline` and put in it."""
    added = read_contents(folder).added
    # Version 1 kept no list, but each tier of ratings has its table.
    ratings = {f"ratings/{cue.kind}.csv" for cue in timeline.edits.added_cues if cue.source == "interpreted"}

    def is_ours(name: str) -> bool:
        if name in added:
            return matches(folder, name, added[name])
        return bool(_RESERVED.fullmatch(name)) or name in (READING, *ratings) or is_leftover(Path(name))

    return [*filter(is_ours, _files(folder))]


def delete_gathered(folder: Path, timeline: Timeline) -> None:
    """Delete what holds something of the result `timeline` outside it. All of that can be made again."""
    tables = [corpus / name for corpus in corpora_above(folder) for name in (*CORPUS_TABLES, QUALITY)]
    for path in (*tables, *indexes_above(folder)):
        _delete(path)
        remove_leftovers(path)
    for path, unchanged in made_above(folder).items():
        if unchanged:
            _delete(path)
            log.info("Deleted %s.", path)
        else:
            log.warning("%s is not as socialsig wrote it and was kept. Check it.", path)
    remove_leftovers(folder.resolve())
    checkpoints.discard(folder, (each.fingerprint for each in timeline.media.parts or [timeline.media]))


def foreign_files(folder: Path) -> list[Path]:
    """Every file in the result that is not part of it, hidden ones and those in subfolders too."""
    own = {*read_contents(folder).saved, CONTENTS, record.STAMP, LOCK, *BOOKKEEPING}
    return [folder / name for name in _files(folder) if name not in own]


def _files(folder: Path) -> Iterator[str]:
    """Links are not followed, a result inside this one is left to itself, and a closed folder stands for its files."""
    closed: list[OSError] = []
    for parent, children, names in os.walk(folder, onerror=closed.append):
        links = [name for name in children if Path(parent, name).is_symlink()]
        children[:] = sorted(name for name in children if not record.is_result(Path(parent, name)))
        yield from (Path(parent, name).relative_to(folder).as_posix() for name in sorted((*names, *links)))
    yield from (Path(error.filename).relative_to(folder).as_posix() for error in closed)


def _delete(path: Path) -> None:
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise ResultError(f"{path} could not be deleted: {error.strerror}. Close it and run again.") from error
