"""One run over files, folders and manifests."""

import logging
import os
from collections import Counter
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from socialsig import plugins, results
from socialsig.corpus import pacing, tables
from socialsig.corpus.discovery import discover, is_manifest
from socialsig.corpus.progress import ProgressLines
from socialsig.corpus.recordings import Conversation, Outcome, failure
from socialsig.corpus.updating import Progress, settled, update
from socialsig.errors import InputError, UsageError
from socialsig.media.parts import Part
from socialsig.results.gathered import MARKER, QUALITY, corpora_above
from socialsig.settings import Settings

log = logging.getLogger(__name__)

FileName = str | os.PathLike[str]
_MOST_REPEATS = 3


def analyze(
    inputs: FileName | Iterable[FileName],
    output: FileName,
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    transcript: FileName | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Bring the results of `inputs` (files, folders and manifests) in `output` up to date, with the corpus tables.

    The work is done in this process, by `jobs` local workers, or on the Dask cluster at the address `scheduler`.
    A recording that fails does not stop the others: its `Outcome` says why. `force` extracts everything again,
    writes into folders that hold other files, and sets aside corrections that no longer fit. Without a `progress`
    callback, the progress of long recordings is logged at the level INFO.

    >>> quick = socialsig.Settings(extraction=socialsig.settings.Extraction(only=("speech",), speakers=1))
    >>> [(outcome.name, outcome.status) for outcome in analyze("sample_media", "study", quick)]
    [('conversation', 'analyzed')]
    """
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    output, settings = Path(output), settings or Settings()
    settings = replace(settings, extraction=plugins.completed(settings.extraction))
    _check_usage(output, jobs, scheduler)
    unreadable: list[Outcome] = []

    def note_unreadable(path: Path, error: InputError) -> None:
        log.error("%s", error)
        unreadable.append(failure(Conversation(name=f"({path})", parts=(Part(path),)), error))

    conversations = discover(paths, output, Path(transcript) if transcript else None, on_failure=note_unreadable)
    is_corpus = len(paths) > 1 or paths[0].is_dir() or is_manifest(paths[0]) or (output / MARKER).is_file()
    if is_corpus:
        tables.claim(output, force=force)

    folders = [output / conversation.name for conversation in conversations]
    settings = pacing.paced(settings, folders)
    outcomes: dict[str, Outcome] = {}
    told: Counter[str] = Counter()
    with closing(_run(conversations, output, settings, jobs, scheduler, force, progress)) as running:
        for outcome in running:
            outcomes[outcome.name] = outcome
            _tell(outcome, output, len(outcomes), len(conversations), told)
            if progress and len(conversations) > 1:
                progress("recordings", len(outcomes), len(conversations))
    # The pace of the corpus is known only now. Following it needs no media.
    if (repaced := pacing.paced(settings, folders)) != settings:
        for conversation in (each for each in conversations if outcomes[each.name].status != "failed"):
            again = update(conversation, output, repaced, force=False)
            if again.status == "failed":
                log.error("%s", again.error)
            if again.status == "failed" or outcomes[again.name].status == "current":
                outcomes[again.name] = again
    if settings.turns.corpus_pace:
        log.info("The usual gap in these recordings is taken as %.3f s.", repaced.turns.usual_gap)
    in_order = [outcomes[conversation.name] for conversation in conversations] + unreadable
    if is_corpus:
        tables.write_tables(output, in_order)
    for corpus in corpora_above(output):
        log.info("The tables in %s take in these results when it is next analyzed.", corpus)
    return in_order


def _check_usage(output: Path, jobs: int | None, scheduler: str | None) -> None:
    if jobs is not None and jobs < 1:
        raise UsageError(f"jobs must be 1 or more, not {jobs}.")
    if jobs is not None and scheduler is not None:
        raise UsageError("Give jobs or a scheduler, not both: an existing cluster has its own number of workers.")
    if output.exists() and not output.is_dir():
        raise UsageError(f"{output} is a file. The output is a folder, which gets one result for each recording.")
    if results.is_result(output):
        raise UsageError(f"{output} is itself a result. Give the folder that holds the results, {output.parent}.")


def _run(
    conversations: Sequence[Conversation],
    output: Path,
    settings: Settings,
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    progress: Progress | None,
) -> Generator[Outcome, None, None]:
    # Broken files are reported in the first seconds, while the user is still watching.
    waiting = []
    for conversation in conversations:
        if outcome := settled(conversation, output, settings, force):
            yield outcome
        else:
            waiting.append(conversation)
    if waiting and settings.extraction.language:
        from socialsig.extractors.words import languages

        languages.checked(settings.extraction.language)
    if waiting and (scheduler is not None or (jobs and len(waiting) > 1)):
        from socialsig.corpus import cluster

        if progress:
            progress("recordings", len(conversations) - len(waiting), len(conversations))
        workers = min(jobs or 1, len(waiting))
        with cluster.local(workers) if scheduler is None else cluster.existing(scheduler) as client:
            yield from cluster.update_all(client, waiting, output, settings, force, log_progress=progress is None)
    else:
        for conversation in waiting:
            yield update(conversation, output, settings, force, progress or ProgressLines(conversation.name, log.info))


def _tell(outcome: Outcome, output: Path, done: int, total: int, told: Counter[str]) -> None:
    if outcome.status == "failed":
        log.error("%s", outcome.error)
    elif outcome.status != "current":
        if total > 1:
            log.info("[%d/%d] %s %s", done, total, outcome.status, output / outcome.name)
        for note in outcome.notes:
            told[note] += 1
            if told[note] <= _MOST_REPEATS:
                last = f" (For further recordings, this is said in {QUALITY} only.)" * (told[note] == _MOST_REPEATS)
                log.warning("%s: %s%s", outcome.name, note, last)
