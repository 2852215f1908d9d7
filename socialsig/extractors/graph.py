"""Runs stream processors together, handing each chunk to those that need it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import fields
from typing import Any, Self

import pandas as pd

from socialsig.extractors.processor import StreamProcessor
from socialsig.timeline import Findings, Observations


class Graph:
    """Processors in order: what one returns goes to those after it. Use it in a `with` block."""

    def __init__(self, processors: Sequence[StreamProcessor]) -> None:
        self._processors = list(processors)
        self._flushed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with ExitStack() as stack:
            for processor in self._processors:
                stack.callback(processor.close)

    def needs(self, chunk_type: type) -> bool:
        return any(issubclass(chunk_type, processor.needs) for processor in self._processors)

    def process(self, chunk: object) -> None:
        self._deliver([chunk], 0)

    def snapshot(self) -> Findings:
        return combine([processor.snapshot() for processor in self._processors])

    def flush(self) -> None:
        """The stream has ended: pass on what the processors still hold. `finish` does this too."""
        if not self._flushed:
            self._flushed = True
            for position, processor in enumerate(self._processors):
                self._deliver(processor.flush(), position + 1)

    def finish(self) -> Findings:
        self.flush()
        return combine([processor.finish() for processor in self._processors])

    def _deliver(self, chunks: Iterable[object], first: int) -> None:
        for chunk in chunks:
            for position in range(first, len(self._processors)):
                processor = self._processors[position]
                if isinstance(chunk, processor.needs):
                    self._deliver(processor.process(chunk) or (), position + 1)


def combine(parts: Sequence[Findings]) -> Findings:
    """Several processors' findings as one. Their tables are joined on time and owner."""
    nothing = Findings()
    return Findings(
        faces=_joined([part.faces for part in parts], nothing.faces),
        voice=_joined([part.voice for part in parts], nothing.voice),
        speech=tuple(item for part in parts for item in part.speech),
        words=tuple(item for part in parts for item in part.words),
        events=tuple(item for part in parts for item in part.events),
        kinds=tuple(dict.fromkeys(kind for part in parts for kind in part.kinds)),
        language=next((part.language for part in parts if part.language), None),
        overlap_heard=next((part.overlap_heard for part in parts if part.overlap_heard is not None), None),
        models=tuple(dict.fromkeys(model for part in parts for model in part.models)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def observations_of(found: Findings, **rest: Any) -> Observations:
    """`found` with the other fields of `Observations`. A field in `rest` replaces that of `found`."""
    return Observations(**{field.name: getattr(found, field.name) for field in fields(found)} | rest)


def _joined(tables: list[pd.DataFrame], empty: pd.DataFrame) -> pd.DataFrame:
    joined, *others = [table for table in tables if len(table)] or [empty]
    for table in others:
        keys = [key for key in ("time", "track", "voice", "channel") if key in table and key in joined]
        joined = joined.merge(table, on=keys, how="outer")
    return joined
