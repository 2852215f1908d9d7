"""Precision, recall and kappa from judged moments, weighted for how they were drawn."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from socialsig.agreement.figures import Agreement, Figure, KindAgreement, kappa
from socialsig.agreement.judged import Judged, Stratum, stratified
from socialsig.agreement.moments import has_cue
from socialsig.errors import UsageError
from socialsig.textfiles import folded

Cells = NDArray[np.float64]
"""On the last axis: yes from both, from the first only, from the second only, and from neither."""
Pair = Callable[[Judged], tuple[bool | None, bool | None]]

_DRAWS, _PRIOR = 4000, 0.5
_METHOD = (
    "Each of the n moments is weighted by how many of its sort, with or without a cue, it stands for.",
    "In brackets are 95 % intervals for the accuracy on moments like those that were judged.",
)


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
        notes=tuple(note for kind, own in by_kind.items() for note in _notes(kind, own)),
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
    for kind, own in by_kind.items():
        said = {each: both for each in own if None not in (both := pair(each))}
        if strata := stratified([*said]):
            places = [[2 * (not said[each][0]) + (not said[each][1]) for each in one.judged] for one in strata]
            figures[kind] = estimated(strata, np.array([np.bincount(own, minlength=4) for own in places], dtype=float))
    return figures


def estimated(strata: Sequence[Stratum], counts: Cells) -> KindAgreement:
    """`counts` has a row for each stratum."""
    sizes, judged = np.array([[each.size] for each in strata]), counts.sum(axis=1, keepdims=True)
    cells = counts * sizes / judged
    # Jeffreys's prior, shared among the strata of a sort, and only for what the first side said in each.
    alike = np.array(
        [[sum(other.judged[0].with_cue == each.judged[0].with_cue for other in strata)] for each in strata]
    )
    possible = np.repeat(counts.reshape(-1, 2, 2).any(axis=2), 2, axis=1)
    # A Bayesian bootstrap of the judged moments, in which each sort keeps its total weight.
    drawn = np.random.default_rng(0).gamma(counts + possible * _PRIOR / alike, size=(_DRAWS, *counts.shape))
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
