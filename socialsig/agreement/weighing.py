"""Precision, recall and kappa from judged moments, weighted for how the moments were sampled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from socialsig.agreement import judgments
from socialsig.agreement.coding import Analysis
from socialsig.agreement.figures import Agreement, Figure, KindAgreement, kappa
from socialsig.agreement.judgments import Judgment, Verdict
from socialsig.agreement.samples import Moment, has_cue, read_parts
from socialsig.errors import UsageError
from socialsig.results.files import JUDGMENTS
from socialsig.textfiles import folded

Cells = NDArray[np.float64]
"""On the last axis: yes from both, from the first only, from the second only, and from neither."""
_CELL_OF_VERDICTS: dict[object, int] = {(True, True): 0, (True, False): 1, (False, True): 2, (False, False): 3}

_BOOTSTRAP_DRAWS = 4000
_PRIOR_COUNT = 0.5
_METHOD = (
    "Each of the n moments is weighted by how many of its sort, with or without a cue, it stands for.",
    "In brackets are 95 % intervals for the accuracy on moments like those that were judged.",
)


class Population(NamedTuple):
    """A recording's moments of one kind, as they were when a sample was drawn."""

    draw: str
    sizes: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Frame:
    """The sampling frame of one kind in one sample: the recordings that it was drawn from."""

    recordings: dict[Path, Population] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Judged:
    """A moment with its coders' verdicts, and the frame that it was drawn from."""

    analysis: Analysis
    moment: Moment
    draw: str
    with_cue: bool
    frame: Frame
    verdicts: Mapping[str, Verdict]
    """By coder."""
    blind: frozenset[str]
    """The coders who gave their verdict through a coder's link."""

    @property
    def truth(self) -> bool | None:
        """What most coders who could tell said. None for a tie."""
        votes = Counter(self.verdicts.values())
        return None if votes["yes"] == votes["no"] else votes["yes"] > votes["no"]


@dataclass(frozen=True)
class Stratum:
    judged: list[Judged]
    size: float
    """The moments that these stand for."""
    has_other_half: bool
    """Whether moments of the other sort were judged too in the same recordings, or those have none."""
    recordings: frozenset[Path] = frozenset()
    """The results that these stand for."""


def judged_in(folders: Iterable[Path]) -> dict[str, list[Judged]]:
    """The judged moments of these results, by kind."""
    found: dict[str, list[Judged]] = defaultdict(list)
    frames: dict[tuple[object, str], Frame] = defaultdict(Frame)
    spellings: dict[str, str] = {}
    for folder in folders:
        for part in read_parts(folder):
            frames[part.sample, part.kind].recordings[folder] = Population(part.draw, part.sizes)
        if not (folder / JUDGMENTS).is_file():
            continue
        analysis = Analysis(folder)
        by_moment: dict[tuple[Moment, str], list[Judgment]] = defaultdict(list)
        for judgment in judgments.placed(analysis):
            by_moment[judgment.moment, judgment.draw].append(judgment)
        for (moment, draw), given in by_moment.items():
            first = given[0]
            # A judgment without a sample was drawn from its own recording alone.
            frame = frames[first.sample or (folder, draw), moment.kind]
            frame.recordings.setdefault(folder, Population(draw, first.sizes))
            latest = {spellings.setdefault(folded(each.coder), each.coder): each for each in given}
            found[moment.kind].append(
                Judged(
                    analysis=analysis,
                    moment=moment,
                    draw=draw,
                    with_cue=first.with_cue,
                    frame=frame,
                    verdicts={coder: each.verdict for coder, each in latest.items()},
                    blind=frozenset(coder for coder, each in latest.items() if each.sample),
                )
            )
    return dict(sorted(found.items()))


def stratified(judged: Sequence[Judged]) -> list[Stratum]:
    """Groups of judged moments, within each of which every moment had the same chance to be drawn.

    One sample gives two groups for each kind. Where samples overlap, the recordings are first divided by which
    samples cover them.
    """
    covering: dict[tuple[str, Path], list[Frame]] = defaultdict(list)
    for kind, frame in dict.fromkeys((each.moment.kind, each.frame) for each in judged):
        for folder in frame.recordings:
            covering[kind, folder].append(frame)
    recordings: dict[tuple[Frame, ...], list[Path]] = defaultdict(list)
    for (_, folder), frames in covering.items():
        recordings[(*frames,)].append(folder)
    moments: dict[tuple[Frame, ...], list[Judged]] = defaultdict(list)
    for each in judged:
        moments[(*covering[each.moment.kind, each.analysis.folder],)].append(each)
    return [stratum for frames, inside in moments.items() for stratum in _strata(inside, recordings[frames])]


def _strata(judged: Sequence[Judged], folders: Sequence[Path]) -> Iterator[Stratum]:
    """The strata of moments that were judged in `folders`.

    Samples of one analysis are pooled. Those of different analyses each stand for all of it, so share its weight.
    """
    by_analysis: dict[tuple[str, ...], list[Judged]] = defaultdict(list)
    for each in judged:
        by_analysis[tuple(each.frame.recordings[folder].draw for folder in folders)].append(each)
    for pooled in by_analysis.values():
        populations = [pooled[0].frame.recordings[folder] for folder in folders]
        sizes = {with_cue: sum(each.sizes[with_cue] for each in populations) for with_cue in (False, True)}
        sorts = {with_cue: [each for each in pooled if each.with_cue == with_cue] for with_cue in (False, True)}
        for with_cue, moments in sorts.items():
            if moments:
                has_other_half = bool(sorts[not with_cue]) or not sizes[not with_cue]
                # A sample never stands for fewer moments than it has, as it could once someone is forgotten.
                size = max(sizes[with_cue], len(moments)) / len(by_analysis)
                yield Stratum(moments, size, has_other_half, frozenset(folders))


Pair = Callable[[Judged], tuple[bool | None, bool | None]]


def with_judgments(by_kind: Mapping[str, Sequence[Judged]]) -> Agreement:
    coders = _coders(by_kind)
    return Agreement(
        kinds=_figures(by_kind, lambda each: (has_cue(each.analysis.timeline, each.moment), each.truth)),
        coders={
            f"{one} and {other}": Agreement(kinds=kinds)
            for one, other in combinations(coders, 2)
            if (kinds := _figures(by_kind, _between(one, other)))
        },
        method=(*_METHOD, "Where coders differ, the majority stands.") if len(coders) > 1 else _METHOD,
        notes=tuple(note for kind, judged in by_kind.items() for note in _notes(kind, judged)),
    )


def by_coder(by_kind: Mapping[str, Sequence[Judged]], name: str) -> dict[str, list[Judged]]:
    """The moments that one coder judged, with their verdicts alone."""
    coders = _coders(by_kind)
    coder = next((each for each in coders if folded(each) == folded(name.strip())), None)
    if coder is None:
        raise UsageError(f"Nobody called {name!r} has judged anything here. The coders are: {', '.join(coders)}.")
    theirs: dict[str, list[Judged]] = {}
    for each in (each for judged in by_kind.values() for each in judged if coder in each.verdicts):
        alone = replace(each, verdicts={coder: each.verdicts[coder]}, blind=each.blind & {coder})
        theirs.setdefault(each.moment.kind, []).append(alone)
    return theirs


def _coders(by_kind: Mapping[str, Sequence[Judged]]) -> list[str]:
    return sorted({name for judged in by_kind.values() for each in judged for name in each.verdicts})


def _between(*coders: str) -> Pair:
    def pair(judged: Judged) -> tuple[bool | None, bool | None]:
        first, second = ({"yes": True, "no": False}.get(judged.verdicts.get(coder, "")) for coder in coders)
        return first, second

    return pair


def _figures(by_kind: Mapping[str, Sequence[Judged]], pair: Pair) -> dict[str, KindAgreement]:
    figures = {}
    for kind, judged in by_kind.items():
        said = {each: both for each in judged if None not in (both := pair(each))}
        if strata := stratified([*said]):
            places = [[_CELL_OF_VERDICTS[said[each]] for each in stratum.judged] for stratum in strata]
            figures[kind] = estimated(strata, np.array([np.bincount(row, minlength=4) for row in places], dtype=float))
    return figures


def estimated(strata: Sequence[Stratum], counts: Cells) -> KindAgreement:
    """Precision, recall and kappa, weighted by the strata's sizes. `counts` has a row for each stratum."""
    sizes, judged = np.array([[each.size] for each in strata]), counts.sum(axis=1, keepdims=True)
    cells = counts * sizes / judged
    # Jeffreys's prior, shared among the strata of a sort, and only for what the first side said in each.
    alike = np.array(
        [[sum(other.judged[0].with_cue == each.judged[0].with_cue for other in strata)] for each in strata]
    )
    possible = np.repeat(counts.reshape(-1, 2, 2).any(axis=2), 2, axis=1)
    # A Bayesian bootstrap of the judged moments, in which each sort keeps its total weight.
    drawn = np.random.default_rng(0).gamma(
        counts + possible * _PRIOR_COUNT / alike, size=(_BOOTSTRAP_DRAWS, *counts.shape)
    )
    drawn *= sizes / judged
    with_cue = np.array([each.judged[0].with_cue for each in strata])
    for sort in (sort for sort in (with_cue, ~with_cue) if sort.any()):
        drawn[:, sort] *= sizes[sort].sum() / drawn[:, sort].sum(axis=(1, 2), keepdims=True)
    whole = np.array([each.has_other_half for each in strata])

    def figure(statistic: Callable[[Cells], Cells], rows: NDArray[np.bool_]) -> Figure | None:
        with np.errstate(divide="ignore", invalid="ignore"):
            value, others = float(statistic(cells[rows].sum(axis=0))), statistic(drawn[:, rows].sum(axis=1))
        if np.isnan(value):
            return None
        low, high = np.nanpercentile(others, [2.5, 97.5]).tolist()
        return Figure(value, min(low, value), max(high, value))

    return KindAgreement(
        n=round(counts.sum()),
        cues=round(counts[:, :2].sum()),
        precision=figure(lambda sums: sums[..., 0] / (sums[..., 0] + sums[..., 1]), np.ones_like(whole)),
        recall=figure(lambda sums: sums[..., 0] / (sums[..., 0] + sums[..., 2]), whole),
        kappa=figure(kappa, whole),
    )


def _notes(kind: str, judged: Sequence[Judged]) -> Iterator[str]:
    if open_ := sum(each.truth is None for each in judged):
        yield f"{kind}: {open_} of {len(judged)} moments are left out, as nobody could tell or the coders are tied."
    if not all(each.has_other_half for each in stratified([each for each in judged if each.truth is not None])):
        yield f"{kind}: recall and kappa leave out recordings in which only one sort of moment was judged. Judge more."
    if any(each.moment.prompt is not None for each in judged):
        yield f"{kind}: recall is among the prompts that the analysis found. One that it missed was never shown."
    if any(draw != analysis.digest(kind) for analysis, draw in {(each.analysis, each.draw) for each in judged}):
        yield (
            f"{kind}: the analysis has changed since the sample was drawn, and today's was scored. If its thresholds "
            "were chosen on these judgments, the figures flatter it."
        )


@dataclass(frozen=True, kw_only=True)
class Coverage:
    """What the figures from judgments rest on: how many moments, recordings and coders, and how many were blind."""

    moments: int
    recordings: int
    """The recordings in which a moment was judged."""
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
