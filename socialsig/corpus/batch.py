"""The batch run over files, folders and manifests."""

import logging
import os
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from socialsig import plugins, results
from socialsig.corpus.discovery import discover, is_manifest
from socialsig.corpus.worker import ProgressLines, failure, settled, update
from socialsig.errors import InputError, UsageError
from socialsig.media.chunks import Part
from socialsig.pipeline import planning
from socialsig.pipeline.planning import Conversation, FileName, Progress
from socialsig.results.gathered import MARKER, QUALITY, Outcome, gatherings_above
from socialsig.settings import Settings
from socialsig.settings.file import checked
from socialsig.study import renewal, tables

log = logging.getLogger(__name__)

_MOST_REPEATS = 3


def analyze(
    inputs: FileName | Iterable[FileName],
    output: FileName,
    settings: Settings | Mapping[str, Any] | None = None,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    transcript: FileName | None = None,
    force: bool = False,
    reset: bool = False,
    progress: Progress | None = None,
) -> list[Outcome]:
    """Bring the results of `inputs` (files, folders and manifests) in `output` up to date, with the corpus tables.

    A rerun keeps each result's settings and imported transcript. A dict such as `{"turns": {"lapse": 3.0}}` changes
    only the settings in it, and a `Settings` replaces them all. `reset` starts from the defaults, with no transcript.

    The work is done in this process, by `jobs` local workers, or on the Dask cluster at the address `scheduler`.
    A recording that fails does not stop the others: its `Outcome` says why. `force` extracts everything again,
    writes into folders that hold other files, and sets aside corrections that no longer fit. Without a `progress`
    callback, the progress of long recordings is logged at the level INFO.

    >>> quick = socialsig.Settings(extraction=socialsig.settings.Extraction(only=("speech",), speakers=1))
    >>> [(outcome.name, outcome.status) for outcome in analyze("sample_media", "study", quick)]
    [('conversation', 'analyzed')]
    """
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    output = Path(output)
    given = settings if isinstance(settings, Settings) else checked(settings or {})
    plugins.completed(planning.applied(Settings(), given).extraction)
    _check_usage(output, jobs, scheduler)
    unreadable: list[Outcome] = []

    def note_unreadable(path: Path, error: InputError) -> None:
        log.error("%s", error)
        unreadable.append(failure(Conversation(name=f"({path})", parts=(Part(path),)), error))

    conversations = discover(paths, output, Path(transcript) if transcript else None, on_failure=note_unreadable)
    conversations = planning.as_asked(conversations, output, given, reset)
    planning.check_kinds(conversations, output)
    is_corpus = len(paths) > 1 or paths[0].is_dir() or is_manifest(paths[0]) or (output / MARKER).is_file()
    if is_corpus:
        tables.claim(output, force=force)

    outcomes: dict[str, Outcome] = {}
    told: Counter[str] = Counter()
    with closing(_run(conversations, output, jobs, scheduler, force, progress)) as running:
        for outcome in running:
            outcomes[outcome.name] = outcome
            _tell(outcome, output, len(outcomes), len(conversations), told)
            if progress and len(conversations) > 1:
                progress("recordings", len(outcomes), len(conversations))
    in_order = [outcomes[conversation.name] for conversation in conversations] + unreadable
    repaced = renewal.renew(output, in_order) if is_corpus else set()
    above = gatherings_above(output if is_corpus else output / conversations[0].name)
    renewal.renew_all(folder for folder in above if not is_corpus or folder != output.resolve())
    return [
        replace(outcome, status="updated") if outcome.status == "current" and outcome.name in repaced else outcome
        for outcome in in_order
    ]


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
    jobs: int | None,
    scheduler: str | None,
    force: bool,
    progress: Progress | None,
) -> Generator[Outcome, None, None]:
    # Broken files are reported in the first seconds, while the user is still watching.
    waiting = []
    for conversation in conversations:
        if outcome := settled(conversation, output, force):
            yield outcome
        else:
            waiting.append(conversation)
    for language in filter(None, {conversation.settings.extraction.language for conversation in waiting}):
        from socialsig.extractors.words import whisper

        whisper.checked(language)
    if waiting and (scheduler is not None or (jobs and len(waiting) > 1)):
        from socialsig.corpus import cluster

        if progress:
            progress("recordings", len(conversations) - len(waiting), len(conversations))
        workers = min(jobs or 1, len(waiting))
        with cluster.local(workers) if scheduler is None else cluster.existing(scheduler) as client:
            yield from cluster.update_all(client, waiting, output, force, log_progress=progress is None)
    else:
        for conversation in waiting:
            yield update(conversation, output, force, progress or ProgressLines(conversation.name, log.info))


def _tell(outcome: Outcome, output: Path, done: int, total: int, told: Counter[str]) -> None:
    if outcome.status == "failed":
        log.error("%s", outcome.error)
    elif outcome.status != "current":
        if total > 1:
            log.info("[%d/%d] %s %s", done, total, outcome.status, output / outcome.name)
        for note in outcome.notes:
            told[note] += 1
            if told[note] <= _MOST_REPEATS:
                last = f" (For further recordings, this is said in {QUALITY} only.)"
                log.warning("%s: %s%s", outcome.name, note, last if told[note] == _MOST_REPEATS else "")
