"""From a media file to its timeline."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from socialsig import results
from socialsig.errors import ResultError, UsageError
from socialsig.extractors import StreamProcessor
from socialsig.extractors.attribution import attribute
from socialsig.extractors.channels import arrange, remove_echoes
from socialsig.extractors.graph import Graph, combine, observations_of
from socialsig.extractors.music import reconciled
from socialsig.extractors.speakers import Lips
from socialsig.extractors.standard import hearing, seeing, split_by_sense
from socialsig.formats import Transcript, read_transcript
from socialsig.interaction import derive
from socialsig.interaction.faces import talking
from socialsig.media import AudioBlock, Frame, Recording
from socialsig.media.opening import fingerprint
from socialsig.models.hardware import leaving_a_core
from socialsig.results import streams
from socialsig.results.checkpoints import Checkpoint, Checkpoints
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Edits, Findings, Observations, Timeline

__all__ = ["Progress", "analyze", "extract", "hear"]

FileName = str | os.PathLike[str]
Progress = Callable[[str, float, float | None], object]
"""Called with a stage ("sound" or "picture"), the seconds done, and the seconds in all where known."""


class _Stopped(Exception):
    """The other half of the work failed or was interrupted."""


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
    """
    settings = settings or Settings()
    if not isinstance(settings, Settings):
        raise UsageError(f"settings takes a Settings, not {settings!r}. Name a result folder with output=.")
    stored = checkpoints = None
    if output is not None:
        results.check_writable(Path(output), Edits())
        stored = _result_of(Path(path), Path(output))
    wanted = streams.widened(settings.extraction, stored.settings.extraction) if stored else settings.extraction
    needed = set(wanted.streams) if processors else streams.with_dependants(settings.extraction.streams, wanted)
    extraction = streams.limited(wanted, needed)
    if output is not None and os.path.isfile(path):  # noqa: PTH113 (never raises)
        imported = read_transcript(transcript).segments if transcript is not None else None
        checkpoints = Checkpoints(Path(output), fingerprint(Path(path)), [extraction, imported])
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
    timeline = derive(observations, Edits(), replace(settings, extraction=wanted))
    if output is not None:
        results.save(timeline, output)
    if checkpoints:
        checkpoints.discard()
    return timeline


def extract(
    path: FileName,
    extraction: Extraction,
    *,
    processors: Sequence[StreamProcessor] = (),
    transcript: FileName | None = None,
    progress: Progress | None = None,
    checkpoints: Checkpoints | None = None,
    known_faces: pd.DataFrame | None = None,
) -> Observations:
    """Measure one recording. Pictures are analyzed in a second thread, beside the sound.

    `known_faces` is the table of an earlier run, whose lips serve where the faces are not measured again.
    """
    imported = read_transcript(transcript) if transcript is not None else None
    own_seeing, own_hearing = split_by_sense(processors)
    # The caller holds their own processors, which therefore cannot be swapped for those of an earlier run.
    seen_so_far = Checkpoint(None if own_seeing else checkpoints, "picture")
    heard_so_far = Checkpoint(None if own_hearing else checkpoints, "sound")
    stop = threading.Event()

    with Recording(path) as recording, ExitStack() as stack:
        sees = recording.has_video and "faces" in extraction.streams
        watched = stack.enter_context(leaving_a_core()) if sees else threading.Event()
        pool = stack.enter_context(ThreadPoolExecutor(1))

        def report(stage: str, seconds: float) -> None:
            if stop.is_set():
                raise _Stopped
            if progress:
                progress(stage, seconds, recording.declared_duration)

        recording.spool_sound()
        watching = pool.submit(watch, recording, extraction, own_seeing, report, seen_so_far)
        watching.add_done_callback(lambda done: stop.set() if done.exception() else watched.set())

        def faces() -> pd.DataFrame:
            return watching.result().faces if sees or known_faces is None else known_faces

        try:
            heard = _listen(recording, extraction, own_hearing, imported, report, heard_so_far, faces)
            found = combine([watching.result(), heard])
        except _Stopped as stopped:
            raise watching.exception() or stopped from None
        finally:
            stop.set()
        sound, facts = recording.sound, recording.facts
        observations = observations_of(
            found,
            media=facts,
            streams=extraction.streams,
            audio=tuple(sound.observed) if sound and "speech" in extraction.streams else (),
            video=tuple(recording.picture) if "faces" in extraction.streams else (),
            notes=(*recording.notes, *found.notes),
        )
    return imported.named(observations) if imported else observations


def hear(
    blocks: Iterable[AudioBlock],
    extraction: Extraction,
    *,
    processors: Sequence[StreamProcessor] = (),
    transcript: Transcript | None = None,
    on_time: Callable[[float], object] = lambda seconds: None,
    checkpoint: Checkpoint | None = None,
    faces: Callable[[], pd.DataFrame] | None = None,
) -> Findings:
    """Speech, voices, prosody and words in a stream of sound. Several channels must each be one person.

    `faces` is called once the sound has ended, for the table of faces whose lips help to tell the voices apart.
    """
    checkpoint = checkpoint or Checkpoint()

    def new_processors() -> list[StreamProcessor]:
        built_in = hearing(transcript.remaining(extraction) if transcript else extraction)
        timing = transcript.processors(extraction) if transcript and "speech" in extraction.streams else []
        return [*built_in, *timing, *processors]

    with Graph(checkpoint.processors(new_processors)) as graph:
        for block in blocks:
            if block.end > checkpoint.done:
                graph.process(block)
                checkpoint.advance(block.end)
                on_time(block.end)
        checkpoint.finish()
        graph.flush()
        if faces and graph.needs(Lips):
            graph.process(Lips(talking(faces())))
        found = reconciled(graph.finish())
    return attribute(transcript.merged(found, extraction) if transcript else found, speakers=extraction.speakers)


def _result_of(path: Path, folder: Path) -> results.Record | None:
    """What `folder` holds, if that is an intact result of this very recording."""
    with suppress(ResultError, OSError):
        stored = results.load_record(folder)
        return stored if stored.observations.media.fingerprint == fingerprint(path) else None
    return None


def _listen(
    recording: Recording,
    extraction: Extraction,
    own: Sequence[StreamProcessor],
    imported: Transcript | None,
    report: Callable[[str, float], None],
    checkpoint: Checkpoint,
    faces: Callable[[], pd.DataFrame],
) -> Findings:
    sound = recording.sound
    if not sound or not ("speech" in extraction.streams or own):
        with Graph(own):
            return attribute(imported.merged(Findings(), extraction)) if imported else Findings()
    echoes = remove_echoes(sound.samples(), sound.overwrite)
    mix = arrange(sound.samples(), speakers=extraction.speakers)
    blocks = sound.blocks(mix.matrix)
    found = hear(
        blocks,
        extraction,
        processors=own,
        transcript=imported,
        on_time=lambda done: report("sound", done),
        checkpoint=checkpoint,
        faces=faces,
    )
    return replace(found, notes=(*mix.notes, *echoes, *found.notes))


def watch(
    recording: Recording,
    extraction: Extraction,
    own: Sequence[StreamProcessor],
    report: Callable[[str, float], object],
    checkpoint: Checkpoint,
) -> Findings:
    with Graph(checkpoint.processors(lambda: [*(seeing(extraction) if recording.has_video else []), *own])) as graph:
        rate, resumed_at = extraction.face_rate if graph.needs(Frame) else None, checkpoint.done
        # Earlier frames are decoded too, though not measured: only that picks the same ones as an unbroken run.
        frames = recording.decode(rate, on_time=lambda done: report("picture", done), wanted=lambda at: at > resumed_at)
        # The next frame is decoded while this one is measured.
        with ThreadPoolExecutor(1, thread_name_prefix="socialsig-decoder") as decoder:
            coming = decoder.submit(next, frames, None)
            while frame := coming.result():
                coming = decoder.submit(next, frames, None)
                graph.process(frame)
                checkpoint.advance(frame.time)
        checkpoint.finish()
        return graph.finish()
