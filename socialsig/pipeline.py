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
from socialsig.media import AudioBlock
from socialsig.media.opening import fingerprint
from socialsig.media.parts import Part
from socialsig.results import streams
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
) -> Timeline:
    """Analyze one recording, and save the result in the folder `output` if that is given.

    `processors` are your own stream processors, run after the built-in ones. `transcript` is a transcript or
    diarization of your own, which takes the place of ours. Streams that `output` already has of this recording,
    and that were not asked for now, are kept. With `output`, a long recording that was interrupted goes on.

    >>> quick = socialsig.Settings(extraction=socialsig.settings.Extraction(only=("speech",), speakers=1))
    >>> len(analyze("sample_media/conversation.mp4", quick, output="out/quick").people)
    1
    """
    settings = settings or Settings()
    if not isinstance(settings, Settings):
        raise UsageError(f"settings takes a Settings, not {settings!r}. Name a result folder with output=.")
    stored = checkpoints = None
    if output is not None:
        results.check_writable(Path(output), Edits())
        stored = _result_of(Path(path), Path(output))
    asked = plugins.completed(settings.extraction)
    wanted = streams.widened(asked, stored.settings.extraction) if stored else asked
    needed = streams.with_dependants(wanted.streams if processors else asked.streams, wanted)
    extraction = wanted.limited(needed)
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
        observations = replace(observations, design=stored.observations.design, memory=stored.observations.memory)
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
    return several_files(assembly, path, progress) if isinstance(path, tuple) else one_file(assembly, path, progress)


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
