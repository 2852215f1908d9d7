"""Brings one recording's result up to date. This is what a worker runs."""

import logging
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from socialsig import plugins, privacy, results
from socialsig.corpus import staleness
from socialsig.corpus.corrections import Misfit, carry_over
from socialsig.corpus.planning import Plan, plan_for
from socialsig.corpus.recordings import Conversation, Outcome, Status, failure
from socialsig.errors import InputError, ResultError, SocialsigError
from socialsig.interaction import derive
from socialsig.media.opening import fingerprint, open_container
from socialsig.results import checkpoints, streams, writing
from socialsig.results.atomic import explained, locked, recover
from socialsig.results.folder import load_history
from socialsig.results.history import History
from socialsig.results.permissions import make_folder
from socialsig.results.salvage import shows_everyone
from socialsig.timeline import Edits, Observations, Timeline

log = logging.getLogger(__name__)

Progress = Callable[[str, float, float | None], object]


def settled(conversation: Conversation, output: Path, force: bool) -> Outcome | None:
    """The outcome of a recording that needs no work, or that is sure to fail. It takes milliseconds."""
    folder = output / conversation.name
    try:
        if not force and staleness.is_current(conversation, folder):
            checkpoints.discard(folder)
            return Outcome(name=conversation.name, file=str(conversation.files[0].absolute()), status="current")
        for part in conversation.parts:
            open_container(part.file).close()
        if not force and not results.is_result(folder):
            results.check_writable(folder, Edits())
    except (SocialsigError, OSError) as error:
        return failure(conversation, _message(error, folder))
    return None


def update(conversation: Conversation, output: Path, force: bool, progress: Progress | None = None) -> Outcome:
    """Extract or derive again, as needed. A failure is returned, and leaves any earlier result as it was."""
    try:
        return _update(conversation, output, force, progress)
    except (SocialsigError, OSError) as error:
        return failure(conversation, _message(error, output / conversation.name))
    except MemoryError:
        return failure(conversation, f"{conversation.files[0]} needs more memory than is free. Use fewer jobs.")
    except Exception as error:  # One recording must not end a night's run.
        log.debug("%s failed", conversation.name, exc_info=True)
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        return failure(conversation, f"{conversation.files[0]} met a fault in socialsig ({cause}). Please report it.")


def _update(conversation: Conversation, output: Path, force: bool, progress: Progress | None) -> Outcome:
    folder = output / conversation.name
    _check_room(folder)
    if conversation.former_name and not folder.exists():
        _move(output / conversation.former_name, folder)
    inputs = staleness.inputs_of(conversation)
    source = staleness.source_of(conversation, folder)
    extracted, new, resumable = None, None, None
    # The result is not locked while the media is read, so the plan is made again afterwards: the user may have
    # corrected it in the meantime, or another run saved it.
    while True:
        exists = folder.is_dir()
        if exists and not force and not results.is_result(folder):
            results.check_writable(folder, Edits())
        with locked(folder) if exists else nullcontext():
            if exists:
                recover(folder)
            origin = output / conversation.twin if conversation.twin and not results.is_result(folder) else folder
            plan = plan_for(conversation, origin, source, force)
            if not plan.needed or (extracted and not streams.missing(plan.needed, extracted)):
                timeline, of_edits = _timeline(conversation, origin, plan, new, source, force)
                stamp = staleness.stamp_file(conversation, inputs, source, plan.settings)
                if exists:
                    writing.commit(timeline, folder, stamp | of_edits)
                elif not writing.create(timeline, folder, stamp | of_edits):
                    continue
                checkpoints.discard(folder, [resumable.fingerprint] if resumable else [])
                status: Status = "analyzed" if new else "updated"
                notes = (*timeline.notes, *_unplaced(timeline))
                return Outcome(name=conversation.name, file=timeline.media.path, status=status, notes=notes)
        if plan.damage:
            log.warning("%s It is being analyzed again now.", plan.damage)
        if not (plan.stored and plan.stored.edits.forgotten):
            made_from = [source, plan.needed, plugins.versions(plan.needed)]
            resumable = checkpoints.Checkpoints(folder, fingerprint(conversation.files[0]), made_from)
        # A run with nothing to extract should not wait for this import.
        from socialsig import pipeline

        extracted = plan.needed
        new = pipeline.extract(
            conversation.files[0] if conversation.is_plain else conversation.parts,
            extracted,
            transcript=conversation.transcript,
            progress=progress,
            checkpoints=resumable,
            known_faces=plan.stored.observations.faces if plan.stored and "faces" in plan.kept else None,
        )
        if staleness.inputs_of(conversation) != inputs:
            raise InputError(f"{conversation.files[0]} changed while it was read. Let the copy finish, and run again.")


def _timeline(
    conversation: Conversation, folder: Path, plan: Plan, new: Observations | None, source: str, force: bool
) -> tuple[Timeline, dict[str, bytes]]:
    """The result that `plan` leads to, and the files that change with its edits."""
    stored, of_edits = plan.stored, {}
    if stored and not plan.needed:
        observations, edits = stored.observations, stored.edits
    elif stored and new:
        try:
            if plan.damage and not shows_everyone(stored):
                raise Misfit("too little is left of the damaged result to tell who is who")
            observations, edits = carry_over(stored, new, plan.settings, plan.kept)
        except Misfit as misfit:
            observations, edits = _uncorrected(stored, new, plan, folder, misfit, force)
            of_edits = writing.set_aside(folder, str(misfit))
        of_edits |= _history_left(folder, stored.edits, edits)
    else:
        assert new
        observations, edits = new, Edits()
    observations = replace(_relocated(observations, conversation), source=source)
    if stored:
        observations = replace(
            observations, memory=stored.observations.memory, corpus_gap=stored.observations.corpus_gap
        )
    timeline = derive(observations, edits, plan.settings)
    design = conversation.design or (stored.observations if stored else observations).design
    return privacy.with_design(timeline, design), of_edits


def _history_left(folder: Path, before: Edits, after: Edits) -> dict[str, bytes]:
    """The page's steps name voices and faces by numbers, which a new extraction can change."""
    history = load_history(folder)
    return History(history.done if after == before else []).files() if history != History() else {}


def _unplaced(timeline: Timeline) -> Iterator[str]:
    placed = {timeline.listed_name(person.name) for person in timeline.people}
    for name, own in timeline.observations.design.people.items():
        if own and name not in placed:
            yield (
                f"Nobody in the result is the manifest's {name}, so nobody has their {', '.join(own)}. "
                "Use the transcript's names in the manifest, or name them with `socialsig people`."
            )


def _uncorrected(
    stored: results.Record, new: Observations, plan: Plan, folder: Path, misfit: Misfit, force: bool
) -> tuple[Observations, Edits]:
    """What `force` makes of corrections that do not fit: only the forgotten people are carried over."""
    if misfit.only_corrections and not force:
        raise ResultError(
            f"{folder} was left as it was, because its corrections do not fit the new analysis: {misfit}. "
            "Analyze into another folder, or set them aside with --force."
        ) from misfit
    try:
        return carry_over(replace(stored, edits=Edits(forgotten=stored.edits.forgotten)), new, plan.settings, plan.kept)
    except Misfit as worse:
        way_out = "Analyze into another folder, and forget them again there."
        raise ResultError(f"{folder} was left as it was, because {worse}. {way_out}") from worse


def _move(former: Path, folder: Path) -> None:
    with results.changing(former), explained(folder):
        make_folder(folder.parent)
        former.rename(folder)
    log.info("%s is the same recording, so it is now %s.", former, folder)


def _relocated(observations: Observations, conversation: Conversation) -> Observations:
    """The observations, pointing at where their unchanged media and transcript are now."""
    media, files = observations.media, [part.file.absolute() for part in conversation.parts]
    if conversation.transcript:
        media = replace(media, transcript=str(conversation.transcript.absolute()))
    if conversation.is_plain:
        return replace(observations, media=replace(media, path=str(files[0])))
    if {part.path for part in media.parts} <= set(map(str, files)):
        return replace(observations, media=media)
    paths = {fingerprint(file): str(file) for file in files}
    parts = tuple(replace(part, path=paths[part.fingerprint]) for part in media.parts)
    return replace(observations, media=replace(media, path=parts[0].path, parts=parts))


def _check_room(folder: Path) -> None:
    """Fail before the analysis, not after it, on a disk that is full or read-only."""
    nearest = next(filter(os.path.isdir, (folder, *folder.absolute().parents)))
    with explained(folder), tempfile.TemporaryFile(dir=nearest, prefix=".") as probe:
        probe.write(bytes(2**16))


def _message(error: SocialsigError | OSError, folder: Path) -> str:
    if isinstance(error, SocialsigError):
        return str(error)
    return (
        f"{error.filename or folder}: {error.strerror or error}. Check the permissions, "
        f"and the free space there and in {tempfile.gettempdir()}."
    )
