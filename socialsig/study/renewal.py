"""Keeps all that is gathered from many results up to date: their pace, tables, saved comparisons and index page."""

import logging
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from socialsig import results
from socialsig.errors import ResultError, UsageError
from socialsig.interaction.turns import pace
from socialsig.results import gathered
from socialsig.results.atomic import explained, locked
from socialsig.results.gathered import Outcome
from socialsig.results.writing import commit
from socialsig.study import tables
from socialsig.study.loading import Study, at_one_pace, read_results
from socialsig.study.memory import remember

log = logging.getLogger(__name__)


def write_tables(output: str | os.PathLike[str], outcomes: Iterable[Outcome] = ()) -> None:
    """Write the corpus tables, the quality table and their codebook from all the results in `output`.

    It also gives the results one pace, renews what each knows of its people's other recordings, and writes any saved
    comparisons and index page again. `outcomes` are those of a run that has just ended, in the order of its inputs.
    Its failures are listed until a later run mends them.
    """
    output = Path(output)
    if results.is_result(output) or not output.is_dir():
        raise ResultError(f"{output} is not a folder of results. Give the output folder of `socialsig analyze`.")
    tables.claim(output, force=False)
    renew(output, outcomes)


def renew_all(folders: Iterable[Path], with_index: Collection[Path] = ()) -> None:
    """Renew the folders above results that have changed. No result may be locked meanwhile."""
    for folder in folders:
        try:
            renew(folder, index=folder in with_index)
        except ResultError as error:
            raise ResultError(
                f"The change is saved, but the tables in {folder} do not show it yet. {error} "
                "Then run `socialsig analyze` again."
            ) from error


def renew(output: Path, outcomes: Iterable[Outcome] = (), *, index: bool = False) -> set[str]:
    """Bring up to date whatever `output` has. Returns the names of the results whose pace has changed."""
    repaced: set[str] = set()
    with locked(output):
        study = read_results(output, results.find(output))
        if (output / gathered.MARKER).is_file():
            failed = tables.note_run(output, list(outcomes))
            repaced = _share_pace(study)
            remember(output)
            study = read_results(output, results.find(output))
            tables.write_corpus_tables(study, failed)
        for saved in gathered.comparisons_of(output):
            _save_again(study, saved)
        if (index or gathered.is_our_page(output / gathered.INDEX)) and results.find(output):
            from socialsig.report.index import write_index

            write_index(output)
    return repaced


def _share_pace(study: Study) -> set[str]:
    """Store the corpus's usual gap in its results. A corpus inside it has its own."""
    nearest = [study.folder.resolve()]
    members = tuple(result for result in study.results if gathered.corpora_above(result.folder)[:1] == nearest)
    gap, repaced = Study(study.folder, members, {}).gap, set()
    for result in (result for result in members if result.is_behind(gap)):
        try:
            with results.changing(result.folder):
                commit(timeline := result.at_pace(gap), result.folder)
            if pace(timeline) != result.pace:
                repaced.add(result.name)
        except ResultError as error:
            log.warning("%s It keeps the pace that it had.", error)
    return repaced


def _save_again(study: Study, saved: gathered.SavedComparison) -> None:
    """Write a saved comparison's files again. A file that the user has changed or deleted is left so."""
    from socialsig.study.comparison import compared, files_of

    existing = gathered.files_of_comparison(study.folder, saved)
    for path in (path for path, unchanged in existing.items() if not unchanged):
        log.warning("%s is not as socialsig wrote it, so it was not brought up to date.", path)
    ours = [path for path, unchanged in existing.items() if unchanged]
    try:
        files = files_of(compared(at_one_pace(study), saved.measure, saved.by)) if ours and study.results else {}
    except UsageError as error:
        log.warning("The saved comparison of %s can no longer be made, and is deleted. %s", saved.measure, error)
        files = {}
    for path in (path for path in ours if path.name not in files):
        with explained(path):
            path.unlink()
    if again := {path.name: files[path.name] for path in ours if path.name in files}:
        gathered.write_made(ours[0].parent, again)
