"""The one way from chunks to observations: a pass over the pictures, a pass over the sound, and their sum."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import pandas as pd

from socialsig import plugins
from socialsig._version import __version__
from socialsig.assembly.chapters import Chapter, frames_after
from socialsig.assembly.processors import following, split_by_sense
from socialsig.extractors import StreamProcessor
from socialsig.extractors.attribution import attribute
from socialsig.extractors.graph import Graph, combine
from socialsig.extractors.music import reconciled
from socialsig.extractors.speakers import Lips
from socialsig.formats import Transcript
from socialsig.interaction.faces import talking
from socialsig.media import AudioBlock, Frame, Recording
from socialsig.results.checkpoints import Checkpoint, Checkpoints
from socialsig.settings import Extraction
from socialsig.timeline import Findings, MediaFacts, Observations, Span

OnTime = Callable[[float], object]
"""Called with the seconds done."""


@dataclass(frozen=True, eq=False)
class Assembly:
    """What to measure, whatever the media."""

    extraction: Extraction
    own: Sequence[StreamProcessor] = ()
    """The caller's processors. They hold them, so these cannot be swapped for those of a checkpoint."""
    transcript: Transcript | None = None
    checkpoints: Checkpoints | None = None
    known_faces: pd.DataFrame | None = None
    """The table of an earlier run, whose lips serve where the faces are not measured again."""

    def seeing(self) -> list[StreamProcessor]:
        return following("faces", self.extraction)

    def hearing(self, *, live: bool = False) -> list[StreamProcessor]:
        if not self.transcript or "speech" not in self.extraction.streams:
            return following("speech", self.extraction, live=live)
        remaining = self.transcript.remaining(self.extraction)
        return [*following("speech", remaining, live=live), *self.transcript.processors(self.extraction)]

    @property
    def listens(self) -> bool:
        return "speech" in self.extraction.streams or bool(split_by_sense(self.own)[1])

    def watch(
        self, recording: Recording, on_time: OnTime, stage: str = "picture", later: Sequence[Chapter] = ()
    ) -> Findings:
        """One file's pictures and those of the same camera's `later` files, on the first file's clock."""
        own, _ = split_by_sense(self.own)
        checkpoint = Checkpoint(None if own else self.checkpoints, stage)
        with Graph(checkpoint.processors(lambda: [*(self.seeing() if recording.has_video else []), *own])) as graph:
            rate = self.extraction.face_rate if graph.needs(Frame) else None
            frames = frames_after(checkpoint.done, [Chapter(recording, 0.0), *later], rate, on_time)
            # The next frame is decoded while this one is measured.
            with ThreadPoolExecutor(1, thread_name_prefix="socialsig-decoder") as decoder:
                coming = decoder.submit(next, frames, None)
                while frame := coming.result():
                    coming = decoder.submit(next, frames, None)
                    graph.process(frame)
                    checkpoint.advance(frame.time)
            checkpoint.finish()
            return graph.finish()

    def hear(self, blocks: Iterable[AudioBlock], on_time: OnTime, seen: Callable[[], Findings] = Findings) -> Findings:
        """A stream of sound. `seen` is called once it has ended, for the lips that help to tell the voices apart."""
        _, own = split_by_sense(self.own)
        checkpoint = Checkpoint(None if own else self.checkpoints, "sound")
        with Graph(checkpoint.processors(lambda: [*self.hearing(), *own])) as graph:
            for block in blocks:
                if block.end > checkpoint.done:
                    graph.process(block)
                    checkpoint.advance(block.end)
                    on_time(block.end)
            checkpoint.finish()
            graph.flush()
            if graph.needs(Lips):
                known = None if "faces" in self.extraction.streams else self.known_faces
                graph.process(Lips(talking(seen().faces if known is None else known)))
            return self.attributed(graph.finish())

    def unheard(self) -> Findings:
        """What is known of the talk without sound."""
        with Graph(split_by_sense(self.own)[1]):
            return self.attributed(Findings())

    def attributed(self, heard: Findings) -> Findings:
        heard = reconciled(heard)
        merged = self.transcript.merged(heard, self.extraction) if self.transcript else heard
        return attribute(merged, speakers=self.extraction.speakers)

    def observations(
        self,
        media: MediaFacts,
        seen: Findings,
        heard: Findings,
        *,
        video: Iterable[Span],
        audio: Iterable[Span],
        notes: Iterable[str],
    ) -> Observations:
        """`video` and `audio` are where there were pictures and sound, and `notes` are those of the media."""
        # A rerun that keeps only some streams tells by this which notes to keep.
        signed = (
            note if note.partition(": ")[0] in self.extraction.streams else f"faces: {note}" for note in seen.notes
        )
        found = combine([replace(seen, notes=tuple(signed)), heard])
        for item in (*found.events, *found.speech, *found.words) if self.own else ():
            item.check()
        streams = tuple(filter(plugins.follows, self.extraction.streams))
        versions = (plugins.used(name) for name in self.extraction.plugins if name in streams)
        observations = Observations(
            **vars(replace(found, models=(*found.models, *versions), notes=(*notes, *found.notes))),
            media=media,
            extracted_by=(__version__,),
            streams=streams,
            audio=tuple(audio) if "speech" in streams else (),
            video=tuple(video) if "faces" in streams else (),
        )
        return self.transcript.named(observations) if self.transcript else observations
