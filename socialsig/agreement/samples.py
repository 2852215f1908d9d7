"""The stored samples of a study.

The study's folder lists the samples and their links. Each result holds its own part of a sample, so that the part
moves with the result, and `forget` finds it there.
"""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from socialsig.agreement.moments import Moment
from socialsig.errors import ResultError, UsageError
from socialsig.interaction.matching import Sighting
from socialsig.results.atomic import locked, write_atomic
from socialsig.results.gathered import SAMPLES
from socialsig.results.logs import read_lines

PARTS = "samples.jsonl"
_TOKEN_BYTES = 24


@dataclass(frozen=True, kw_only=True)
class Sample:
    id: str
    date: str
    kinds: tuple[str, ...]
    token: str = ""
    """Opens the check of this sample, and nothing else. Empty while the link is closed."""
    port: int = 0
    """The port in the link. The server takes it again after a restart, if it is free."""


@dataclass(frozen=True, kw_only=True)
class Drawn:
    """A moment of a sample. `face` and `voice` find its person again after a rerun, which may number people anew."""

    place: int
    """Its number in the order in which coders get the whole sample."""
    moment: Moment
    with_cue: bool
    face: Sighting | None = None
    voice: float | None = None


@dataclass(frozen=True, kw_only=True)
class Part:
    """What one recording contributes to one kind in a sample. A recording counts even if no moment fell in it."""

    sample: str
    kind: str
    draw: str
    """A checksum of the analysis that the moments were drawn from."""
    sizes: tuple[float, float]
    """How many moments the recording had without a cue, and with one."""
    drawn: tuple[Drawn, ...]


@dataclass(frozen=True)
class Item:
    """A drawn moment with the result that holds it."""

    folder: Path
    part: Part
    drawn: Drawn


def read_samples(study: Path) -> list[Sample]:
    """The samples that were drawn in the folder `study`, oldest first."""
    try:
        return msgspec.json.decode((study / SAMPLES).read_bytes(), type=list[Sample])
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        raise ResultError(
            f"{study / SAMPLES} cannot be read ({error}). Restore it, or delete it and draw a new sample. "
            "The judgments are kept in the results."
        ) from error


def add_sample(study: Path, sample: Sample) -> None:
    with locked(study):
        write_atomic(study / SAMPLES, msgspec.json.encode([*read_samples(study), sample]))


def open_link(study: Path, sample_id: str, port: int) -> None:
    """Give a sample a new link. Any earlier one stops working."""
    _set_link(study, sample_id, secrets.token_urlsafe(_TOKEN_BYTES), port)


def close_link(study: Path, sample_id: str) -> None:
    _set_link(study, sample_id, "", 0)


def read_parts(folder: Path) -> list[Part]:
    return read_lines(folder / PARTS, Part)


def items_of(sample: Sample, folders: Iterable[Path]) -> dict[int, Item]:
    """The moments of a sample that these results still hold, by their place and in its order."""
    items: dict[int, Item] = {}
    for folder in folders:
        for part in (part for part in read_parts(folder) if part.sample == sample.id):
            for drawn in part.drawn:
                items.setdefault(drawn.place, Item(folder, part, drawn))
    return dict(sorted(items.items()))


def _set_link(study: Path, sample_id: str, token: str, port: int) -> None:
    with locked(study):
        stored = read_samples(study)
        if sample_id not in (sample.id for sample in stored):
            raise UsageError(f"{study} no longer has this sample. Load the page again.")
        changed = [replace(each, token=token, port=port) if each.id == sample_id else each for each in stored]
        write_atomic(study / SAMPLES, msgspec.json.encode(changed))
