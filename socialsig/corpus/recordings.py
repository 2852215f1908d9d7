"""What goes into a run, and what comes out of it."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from socialsig.media.parts import Part
from socialsig.settings import Settings
from socialsig.timeline.study import Design

Status = Literal["analyzed", "updated", "current", "failed"]


@dataclass(frozen=True, kw_only=True)
class Conversation:
    """The files that make one result, and the settings that are asked for."""

    name: str
    """The result's folder below the output folder, with forward slashes."""
    parts: tuple[Part, ...]
    transcript: Path | None = None
    keeps_transcript: bool = False
    """Whether no transcript was given, so that one that its result has imported stays."""
    settings: Settings = field(default_factory=Settings)
    is_listed: bool = False
    """Whether a manifest gave it its name."""
    design: Design | None = field(default=None, hash=False)
    """None where no manifest lists it. Its result then keeps the design that it has."""
    former_name: str = ""
    """Where its result still is, if the manifest has renamed it."""
    twin: str = ""
    """Another result of the same media, in which someone was forgotten. A new result starts from that."""

    @property
    def files(self) -> list[Path]:
        return [part.file for part in self.parts] + ([self.transcript] if self.transcript else [])

    @property
    def is_plain(self) -> bool:
        """Whether it is one file, taken as it is."""
        return self.parts == (Part(self.parts[0].file),)

    def absolute(self) -> "Conversation":
        parts = tuple(replace(part, file=part.file.absolute()) for part in self.parts)
        return replace(self, parts=parts, transcript=self.transcript and self.transcript.absolute())


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """What a run did with one recording."""

    name: str
    """The result's folder below the output folder."""
    file: str
    status: Status
    """`updated` means derived again from the stored observations; `current` that there was nothing to do."""
    error: str = ""
    notes: tuple[str, ...] = ()
    """Warnings and limits of a result that was written now."""


def failure(conversation: Conversation, error: object) -> Outcome:
    # A file's name can hold bytes that are not text.
    texts = (conversation.name, conversation.files[0].absolute(), error)
    name, file, message = (str(text).encode(errors="replace").decode() for text in texts)
    return Outcome(name=name, file=file, status="failed", error=message)
