"""The moments that were judged in a result or a corpus, each with the number of moments that it stands for."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from socialsig.agreement import judgments
from socialsig.agreement.analysis import Analysis
from socialsig.agreement.judgments import JUDGMENTS, Judgment, Verdict
from socialsig.agreement.moments import Moment
from socialsig.agreement.samples import read_parts
from socialsig.textfiles import folded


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
    """Samples of one analysis are pooled. Those of different analyses each stand for all of it, so share its weight."""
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
