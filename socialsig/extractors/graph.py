"""Runs stream processors together, handing each chunk to those that need it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd

from socialsig.extractors.processor import StreamProcessor
from socialsig.timeline import Findings
from socialsig.timeline.signal import OWNERS


@dataclass(frozen=True, kw_only=True, eq=False)
class Tracked(Findings):
    """The findings of a processor that handed provisional keys to later ones."""

    tracks: dict[str, str]
    """The face track that each key has turned out to belong to. Empty for one that was nobody's."""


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
    tracks = {key: track for part in parts if isinstance(part, Tracked) for key, track in part.tracks.items()}
    tables = defaultdict(list)
    for part in (Findings(), *parts):
        for name, table in part.tables.items():
            tables[name].append(table if isinstance(part, Tracked) else _retracked(table, tracks))
    events = (event for part in parts for event in part.events if tracks.get(event.track) != "")
    return Findings(
        speech=tuple(item for part in parts for item in part.speech),
        words=tuple(item for part in parts for item in part.words),
        events=tuple(replace(each, track=tracks[each.track]) if each.track in tracks else each for each in events),
        kinds=tuple(dict.fromkeys(kind for part in parts for kind in part.kinds)),
        language=next((part.language for part in parts if part.language), None),
        overlap_heard=next((part.overlap_heard for part in parts if part.overlap_heard is not None), None),
        models=tuple(dict.fromkeys(model for part in parts for model in part.models)),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    ).with_tables({name: _joined(own) for name, own in tables.items()})


def _retracked(table: pd.DataFrame, tracks: dict[str, str]) -> pd.DataFrame:
    if not tracks or "track" not in table or not len(table):
        return table
    named = table.assign(track=table["track"].map(tracks).fillna(table["track"]).astype("str"))
    return named[named["track"] != ""].drop_duplicates(["time", "track"], ignore_index=True)


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    joined, *others = [table for table in tables if len(table)] or tables[:1]
    for table in others:
        keys = [key for key in ("time", *OWNERS) if key in table and key in joined]
        joined = joined.merge(table, on=keys, how="outer")
    return joined
