"""One of several files that share a clock."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from socialsig.timeline import Span, Spans


@dataclass(frozen=True)
class Part:
    """One media file of a conversation."""

    file: Path
    person: str = ""
    """Whose own microphone or camera it is. Empty where it is shared."""
    offset: float = 0.0
    """The time on the conversation's clock at which the file starts."""
    channel: int = 0
    """The one channel that is `person`'s, from 1, or 0 for the whole file."""

    @property
    def whole(self) -> "Part":
        """All of its file. A channel says whose sound it is, and nothing of the picture, which is then shared."""
        return Part(self.file, offset=self.offset) if self.channel else self

    def placed(self, spans: Iterable[Span]) -> Spans:
        """Spans of the file, on the conversation's clock. What falls before 0 is left out."""
        return Spans(Span(max(0.0, span.start + self.offset), max(0.0, span.end + self.offset)) for span in spans)
