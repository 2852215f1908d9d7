"""What `forget` deletes in and around a result, and what stays of its answers and ratings."""

import csv
import io
import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from socialsig.errors import ResultError
from socialsig.results import checkpoints, record
from socialsig.results.atomic import LOCK, is_leftover, read_lines, remove_leftovers
from socialsig.results.drafts import read_drafts, read_feedback
from socialsig.results.files import (
    ANSWERS,
    CONTENTS,
    DRAFTS,
    FEEDBACK,
    RATINGS,
    STAMP,
    is_reserved,
    matches,
    read_contents,
)
from socialsig.results.gathered import BOOKKEEPING, CORPUS_TABLES, QUALITY, corpora_above, indexes_above, made_above
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)


def outputs_in(folder: Path, timeline: Timeline) -> list[str]:
    """All that socialsig made from the result `timeline` and put in it."""
    added = read_contents(folder).added
    # Version 1 kept no list, but each tier of ratings has its table.
    ratings = {RATINGS.format(cue.kind) for cue in timeline.edits.added_cues if cue.source == "interpreted"}

    def is_ours(name: str) -> bool:
        if name in added:
            return matches(folder, name, added[name])
        return is_reserved(name) or name in ratings or is_leftover(Path(name))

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
    ours = {*read_contents(folder).saved, CONTENTS, STAMP, LOCK, *BOOKKEEPING}
    return [folder / name for name in _files(folder) if name not in ours]


def files_kept(
    folder: Path, outputs: Collection[str], after: Timeline, is_about_them: Callable[[str], bool]
) -> dict[str, bytes]:
    """The `outputs` that stay when a person is forgotten, with their new content. `after` is the timeline left."""

    def is_intact(evidence: dict[str, Any]) -> bool:
        cue = after.cue(str(evidence.get("id")))
        return cue is not None and cue.text == evidence.get("text")

    answers: list[dict[str, Any]] = []
    dropped: set[tuple[str, str]] = set()
    for entry in read_lines(folder / ANSWERS, dict):
        asked, shown = str(entry.get("question")), str(entry.get("answer"))
        text = " ".join([asked, shown, str(entry.get("as", "")), *entry.get("probabilities", ())])
        if is_about_them(text) or not all(map(is_intact, entry.get("evidence", ()))):
            dropped.add((asked, shown))
        else:
            answers.append(entry | {"queries": []})
    stored = read_drafts(folder)
    # A prompt holds the script, and so the person's words.
    drafts = {
        key: replace(draft, prompt=())
        for key, draft in stored.items()
        if (draft.asked, draft.shown) not in dropped
        and not is_about_them(f"{draft.asked} {draft.shown} {draft.written}")
    }
    feedback = [
        replace(
            each,
            draft=drafts[key].id if key in drafts else key,
            rewrite="" if is_about_them(each.rewrite) else each.rewrite,
        )
        for key, each in read_feedback(folder).items()
        if key in drafts or key not in stored
    ]
    logs: dict[str, Iterable[object]] = {ANSWERS: answers, DRAFTS: drafts.values(), FEEDBACK: feedback}
    files = {name: msgspec.json.Encoder().encode_lines(entries) for name, entries in logs.items()}
    for kind in {cue.kind for cue in after.all_cues if cue.source == "interpreted"}:
        if (name := RATINGS.format(kind)) in outputs:
            files[name] = _ratings_left(folder / name, after, kind)
    return {name: content for name, content in files.items() if content}


def _files(folder: Path) -> Iterator[str]:
    """The paths of all files below a result.

    Links are not followed, a result inside this one is left to itself, and a closed folder stands for its files.
    """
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


def _ratings_left(table: Path, timeline: Timeline, kind: str) -> bytes:
    """The rows whose cues are still on the timeline."""
    left = {(cue.start, timeline.person(cue.person).id if cue.person else "") for cue in timeline.cues(kind)}
    header, *rows = csv.reader(io.StringIO(table.read_text(encoding="utf-8"), newline=""))
    if not {"start", "person_id"} <= {*header}:
        return b""
    start, person = header.index("start"), header.index("person_id")
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [header, *(row for row in rows if (float(row[start]), row[person]) in left)]
    )
    return text.getvalue().encode()
