"""What the figures from judgments rest on: how many moments, recordings and coders, and how many were blind."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from socialsig.agreement.judged import Judged, stratified
from socialsig.agreement.samples import read_parts


@dataclass(frozen=True, kw_only=True)
class Coverage:
    moments: int
    recordings: int
    """Those in which a moment was judged."""
    stands_for: int
    """The recordings from which the moments with a clear verdict were drawn."""
    coders: int
    judgments: int
    blind: int
    """The judgments that were made through a coder's link."""


def coverage(judged: Sequence[Judged]) -> Coverage:
    strata = stratified([each for each in judged if each.truth is not None])
    return Coverage(
        moments=len(judged),
        recordings=len({each.analysis for each in judged}),
        stands_for=len({folder for stratum in strata for folder in stratum.recordings}),
        coders=len({coder for each in judged for coder in each.verdicts}),
        judgments=sum(len(each.verdicts) for each in judged),
        blind=sum(len(each.blind) for each in judged),
    )


def unjudged_kinds(folders: Iterable[Path], by_kind: Mapping[str, Sequence[Judged]]) -> list[str]:
    """The kinds that are in a sample of these results, and have no judgment yet."""
    return sorted({part.kind for folder in folders for part in read_parts(folder) if part.drawn} - by_kind.keys())
