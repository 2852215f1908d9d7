"""Draws one sample over a whole study.

For each kind, the moments of all recordings are pooled in two strata: those with a cue and those without. A simple
random sample is taken of each, and the two are shuffled together. Whatever a coder has judged so far is therefore a
simple random sample of each stratum too.
"""

import random
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import zip_longest
from pathlib import Path

from socialsig import results
from socialsig.agreement.analysis import Analysis
from socialsig.agreement.judgments import landmarks
from socialsig.agreement.moments import Moment, strata
from socialsig.agreement.samples import PARTS, Drawn, Part, Sample, add_sample
from socialsig.errors import ResultError, UsageError
from socialsig.results.logs import append_line

FEWEST_MOMENTS = 2
MOST_MOMENTS = 1000
_ID_BYTES = 6

Candidate = tuple[Path, Moment, bool]
"""A moment with its result, and whether it has a cue."""


def draw(study: Path, folders: Sequence[Path], kinds: Sequence[str], size: int, *, seed: int | None = None) -> Sample:
    """Draw `size` moments of each kind from the results in `folders`, and store the sample in `study`."""
    if not kinds:
        raise UsageError("Choose at least one kind of cue to check.")
    if not FEWEST_MOMENTS <= size <= MOST_MOMENTS:
        raise UsageError(f"A sample takes {FEWEST_MOMENTS} to {MOST_MOMENTS} moments of each kind, not {size}.")
    sample = Sample(id=secrets.token_hex(_ID_BYTES), date=date.today().isoformat(), kinds=(*dict.fromkeys(kinds),))
    parts, candidates = _survey(sample, folders)
    chance, chosen = random.Random(seed), list[Candidate]()
    for kind, pooled in candidates.items():
        if not pooled:
            raise UsageError(
                f"No recording has a moment in which {kind.replace('_', ' ')} could be judged: the analysis did not "
                "look for it, or found nothing that prompts it. Leave it out."
            )
        chosen += _balanced(pooled, size, chance)
    for folder, empty_parts in parts.items():
        here = {place: candidate for place, candidate in enumerate(chosen) if candidate[0] == folder}
        _store(folder, empty_parts, here)
    add_sample(study, sample)
    return sample


def _survey(sample: Sample, folders: Sequence[Path]) -> tuple[dict[Path, list[Part]], dict[str, list[Candidate]]]:
    """Each result's parts, as yet without moments, and all the moments of each kind."""
    parts: dict[Path, list[Part]] = {}
    candidates: dict[str, list[Candidate]] = {kind: [] for kind in sample.kinds}
    for analysis in map(Analysis, folders):
        for kind in (kind for kind in analysis.sought if kind.name in candidates):
            found = strata(analysis.timeline, kind)
            sizes = (found[False].size, found[True].size)
            part = Part(sample=sample.id, kind=kind.name, draw=analysis.digest(kind.name), sizes=sizes, drawn=())
            parts.setdefault(analysis.folder, []).append(part)
            for with_cue, stratum in found.items():
                candidates[kind.name] += [(analysis.folder, moment, with_cue) for moment in stratum.moments]
    return parts, candidates


def _balanced(candidates: Sequence[Candidate], size: int, chance: random.Random) -> list[Candidate]:
    """As many moments with a cue as without, while both last, in random order."""
    sorts = [[candidate for candidate in candidates if candidate[2] == with_cue] for with_cue in (True, False)]
    shuffled = [chance.sample(sort, min(size, len(sort))) for sort in sorts]
    chosen = [candidate for pair in zip_longest(*shuffled) for candidate in pair if candidate][:size]
    # In pairs, one judgment would tell the next.
    return chance.sample(chosen, len(chosen))


def _store(folder: Path, parts: Sequence[Part], chosen: Mapping[int, Candidate]) -> None:
    """A large study does not fit in memory, so a result in which moments fell is derived a second time."""
    with results.changing(folder):
        analysis, drawn = Analysis(folder), []
        if chosen and any(part.draw != analysis.digest(part.kind) for part in parts):
            raise ResultError(f"{folder} changed while the sample was being drawn. Draw it again.")
        for place, (_, moment, with_cue) in chosen.items():
            face, voice = landmarks(analysis.timeline, moment)
            drawn.append(Drawn(place=place, moment=moment, with_cue=with_cue, face=face, voice=voice))
        for part in parts:
            of_kind = tuple(each for each in drawn if each.moment.kind == part.kind)
            append_line(folder / PARTS, replace(part, drawn=of_kind))
