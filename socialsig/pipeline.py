"""From a media file to its timeline."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from socialsig import plugins, results
from socialsig.assembly.files import Progress, one_file, several_files
from socialsig.assembly.passes import Assembly
from socialsig.errors import ResultError, UsageError
from socialsig.extractors import StreamProcessor
from socialsig.formats import Transcript, read_transcript
from socialsig.interaction import derive
from socialsig.interaction.expectations import check_expectations, kinds_in
from socialsig.media import AudioBlock
from socialsig.media.opening import fingerprint
from socialsig.media.parts import Part
from socialsig.results import inheritance, streams
from socialsig.results.checkpoints import Checkpoints
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Edits, Findings, Observations, Timeline

__all__ = ["Progress", "analyze", "extract", "hear"]

FileName = str | os.PathLike[str]


def analyze(
    path: FileName,
    settings: Settings | None = None,
    *,
    output: FileName | None = None,
    processors: Sequence[StreamProcessor] = (),
    transcript: FileName | None = None,
    progress: Progress | None = None,
    reset: bool = False,
) -> Timeline:
    """Analyze one recording, and save the result in the folder `output` if that is given.

    `processors` are your own stream processors, run after the built-in ones. `transcript` is a transcript or
    diarization of your own, which takes the place of ours. Streams that `output` already has of this recording,
    and that were not asked for now, are kept. So are its settings and its transcript, unless you give others or
    `reset`. With `output`, a long recording that was interrupted goes on.

    >>> quick = socialsig.Settings(extraction=socialsig.settings.Extraction(only=("speech",), speakers=1))
    >>> len(analyze("sample_media/conversation.mp4", quick, output="out/quick").people)
    1
    """
    if settings is not None and not isinstance(settings, Settings):
        raise UsageError(f"settings takes a Settings, not {settings!r}. Name a result folder with output=.")
    stored = checkpoints = None
    if output is not None:
        results.check_writable(Path(output), Edits())
        stored = _result_of(Path(path), Path(output))
    settings = settings or (inheritance.for_rerun(stored.settings, {}) if stored and not reset else Settings())
    asked = plugins.completed(settings.extraction)
    wanted = streams.widened(asked, stored.settings.extraction) if stored else asked
    if settings.expectations and not processors:  # The kinds of the caller's processors are known only afterwards.
        own_kinds = kinds_in(derive(stored.observations, stored.edits, stored.settings)) if stored else ()
        check_expectations(replace(settings, extraction=wanted), own_kinds)
    needed = streams.with_dependants(wanted.streams if processors else asked.streams, wanted)
    extraction = wanted.limited(needed)
    if output is not None and stored and stored.observations.imported and transcript is None and not reset:
        if os.path.isfile(stored.observations.media.transcript):  # noqa: PTH113 (never raises)
            transcript = stored.observations.media.transcript
        elif "speech" in needed or "speech" not in stored.observations.streams:
            raise inheritance.transcript_lost(Path(output), stored.observations.media.transcript)
    if output is not None and os.path.isfile(path):  # noqa: PTH113 (never raises)
        imported = read_transcript(transcript).segments if transcript is not None else None
        checkpoints = Checkpoints(
            Path(output), fingerprint(Path(path)), [extraction, plugins.versions(extraction), imported]
        )
    observations = extract(
        path,
        extraction,
        processors=processors,
        transcript=transcript,
        progress=progress,
        checkpoints=checkpoints,
        known_faces=stored.observations.faces if stored else None,
    )
    if stored:
        observations = streams.joined(stored.observations, observations, {*wanted.streams} - needed)
        before = stored.observations
        observations = replace(observations, design=before.design, memory=before.memory, corpus_gap=before.corpus_gap)
    timeline = derive(observations, Edits(), replace(settings, extraction=wanted))
    if output is not None:
        results.save(timeline, output)
    if checkpoints:
        checkpoints.discard()
    return timeline


def extract(
    path: FileName | tuple[Part, ...],
    extraction: Extraction,
    *,
    processors: Sequence[StreamProcessor] = (),
    transcript: FileName | None = None,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
    known_faces: pd.DataFrame | None = None,
) -> Observations:
    """Measure one recording: a file, or the parts that a manifest lists.

    `known_faces` is the table of an earlier run, whose lips serve where the faces are not measured again.
    """
    imported = read_transcript(transcript) if transcript is not None else None
    assembly = Assembly(plugins.completed(extraction), processors, imported, checkpoints, known_faces)
    found = several_files(assembly, path, progress) if isinstance(path, tuple) else one_file(assembly, path, progress)
    if transcript is None:
        return found
    return replace(found, media=replace(found.media, transcript=str(Path(transcript).absolute())))


def hear(
    blocks: Iterable[AudioBlock],
    extraction: Extraction,
    *,
    processors: Sequence[StreamProcessor] = (),
    transcript: Transcript | None = None,
    on_time: Callable[[float], object] = lambda seconds: None,
) -> Findings:
    """Speech, voices, prosody and words in a stream of sound. Several channels must each be one person."""
    return Assembly(plugins.completed(extraction), processors, transcript).hear(blocks, on_time)


def _result_of(path: Path, folder: Path) -> results.Record | None:
    """What `folder` holds, if that is an intact result of this very recording."""
    with suppress(ResultError, OSError):
        stored = results.load_record(folder)
        return stored if stored.observations.media.fingerprint == fingerprint(path) else None
    return None
