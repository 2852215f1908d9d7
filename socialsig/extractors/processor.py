"""What a stream processor is, how several run together, and the checks of a user's arrays."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from socialsig.errors import UsageError
from socialsig.media.chunks import SAMPLE_RATE, Samples
from socialsig.timeline import Findings, Span
from socialsig.timeline.signal import OWNERS

_LOWEST_RATE_HERTZ = 4_000


class StreamProcessor(ABC):
    """Takes timed chunks in order and keeps only bounded state, apart from what it has found.

    Chunks are frames, audio blocks, or whatever an earlier processor returned.
    """

    needs: tuple[type, ...] = ()
    """The chunk types that `process` is given."""

    @abstractmethod
    def process(self, chunk: Any) -> Iterable[object] | None:
        """Take one chunk, and return any chunks for later processors."""

    @abstractmethod
    def snapshot(self) -> Findings:
        """The provisional observations so far."""

    def flush(self) -> Iterable[object]:
        """The stream has ended: return any chunks still held back for later processors."""
        return ()

    def finish(self) -> Findings:
        """The final observations. Called once, after `flush`."""
        return self.snapshot()

    def close(self) -> None:  # noqa: B027 (optional to override)
        """Release files, threads and child processes. Called last, after a failure too."""


@dataclass(frozen=True, eq=False)
class Utterance:
    """Speech on one channel between two clear silences, of 28 s at most. On mixed audio it can hold several voices."""

    channel: int
    start: float
    """Time of the first sample."""
    samples: Samples
    """Mono at 16 kHz, with about 0.2 s of the surrounding sound on each side."""
    speech: tuple[Span, ...]
    """The stretches of speech inside it, on the player's clock."""

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / SAMPLE_RATE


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
    ).with_tables({name: _joined(several) for name, several in tables.items()})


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


def mono_16k(samples: ArrayLike, sample_rate: float) -> Samples:
    """One channel as floats at 16 kHz. Floats are read as -1 to 1, and 8, 16 or 32 bit integers as PCM."""
    array = np.asarray(samples)
    if array.ndim == 2 and 1 in array.shape:
        array = array.reshape(-1)
    if array.ndim != 1:
        raise UsageError(f"samples must be one channel, shape (n,), not {array.shape}. Pick a channel or average them.")
    if not _LOWEST_RATE_HERTZ <= sample_rate < np.inf:
        raise UsageError(
            f"sample_rate is in hertz and at least {_LOWEST_RATE_HERTZ}, such as 16000, not {sample_rate}."
        )
    if array.dtype.kind in "iu" and array.itemsize <= 4:
        full_scale = 2.0 ** (8 * array.itemsize - 1)
        array = array / full_scale - (1 if array.dtype.kind == "u" else 0)
    elif array.dtype.kind != "f":
        raise UsageError(f"samples must be floats from -1 to 1, or 8, 16 or 32 bit integers, not {array.dtype}.")
    if not np.isfinite(array).all():
        raise UsageError("samples holds NaN or infinity. Replace them, for example with numpy.nan_to_num.")
    array = np.ascontiguousarray(array, dtype=np.float32)
    if sample_rate == SAMPLE_RATE or not len(array):
        return array
    import soxr

    return soxr.resample(array, sample_rate, SAMPLE_RATE)
