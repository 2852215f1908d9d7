"""What coders said of sampled moments. It is kept in the result apart from the corrections, and changes no cue."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from socialsig import results
from socialsig.agreement.analysis import Analysis
from socialsig.agreement.coding import is_personal
from socialsig.agreement.moments import Moment, prompt_of, strata
from socialsig.agreement.samples import PARTS, Drawn, Item, Part, read_parts
from socialsig.errors import ResultError
from socialsig.interaction import derive
from socialsig.interaction.matching import Sighting, tracks_at
from socialsig.results.logs import append_line, read_lines
from socialsig.textfiles import folded
from socialsig.timeline import Edits, Span, Timeline

log = logging.getLogger(__name__)

JUDGMENTS = "judgments.jsonl"
Verdict = Literal["yes", "no", "unsure"]


@dataclass(frozen=True, kw_only=True)
class Judgment:
    coder: str
    moment: Moment
    verdict: Verdict
    draw: str
    """A checksum of the analysis that the moment was drawn from."""
    with_cue: bool
    """The stratum that it was drawn from."""
    sizes: tuple[float, float]
    """How many moments there were without a cue, and with one."""
    face: Sighting | None = None
    """Where the person was seen. With `voice` it finds them again after a rerun, which may number people anew."""
    voice: float | None = None
    """A time at which they spoke."""
    sample: str = ""
    """The id of the sample through whose link it was made. Without one, the coder could see the analysis."""


def landmarks(timeline: Timeline, moment: Moment) -> tuple[Sighting | None, float | None]:
    """The person's face near the moment and their longest stretch of speech, whichever the kind goes by."""
    if not moment.person:
        return None, None
    name = timeline.person(moment.person).name
    face, speech = timeline.face_signal(name), timeline.cues("speech", name)
    if speech and (timeline.kind(prompt_of(timeline, moment.kind) or moment.kind).audible or not len(face)):
        return None, round(max(speech, key=lambda cue: cue.duration).span.middle, 3)
    if not len(face):
        return None, None
    row = int(abs(face.times - moment.span.middle).argmin())
    x, y = (float(face[corner][row] + face[side][row] / 2) for corner, side in (("x", "width"), ("y", "height")))
    return (round(float(face.times[row]), 3), round(x, 1), round(y, 1)), None


def add(item: Item, coder: str, verdict: Verdict) -> None:
    """Store a verdict that a coder gave through the link of the item's sample."""
    part, drawn = item.part, item.drawn
    judgment = Judgment(
        coder=coder,
        moment=drawn.moment,
        verdict=verdict,
        draw=part.draw,
        with_cue=drawn.with_cue,
        sizes=part.sizes,
        face=drawn.face,
        voice=drawn.voice,
        sample=part.sample,
    )
    with results.changing(item.folder):
        if part not in read_parts(item.folder):
            raise ResultError(f"Someone was forgotten in {item.folder} just now, so the judgment was not stored.")
        append_line(item.folder / JUDGMENTS, judgment)


def read(folder: Path) -> list[Judgment]:
    """Each coder's last word on each moment."""
    judged = read_lines(folder / JUDGMENTS, Judgment)
    return [*{(folded(each.coder), each.moment.key, each.draw, each.sample): each for each in judged}.values()]


def progress(items: Mapping[int, Item]) -> dict[str, set[int]]:
    """The places of a sample's `items` that each coder has judged. A name is one coder in any letter case."""
    places = {(item.folder, item.part.sample, item.drawn.moment): place for place, item in items.items()}
    spellings: dict[str, str] = {}
    judged: dict[str, set[int]] = defaultdict(set)
    for folder in dict.fromkeys(item.folder for item in items.values()):
        for each in read(folder):
            if (place := places.get((folder, each.sample, each.moment))) is not None:
                judged[spellings.setdefault(folded(each.coder), each.coder)].add(place)
    return dict(sorted(judged.items()))


def placed(analysis: Analysis) -> Iterator[Judgment]:
    """The judgments with today's ids. Those of someone who is no longer found are left out, with a warning."""
    lost = 0
    for judgment in read(analysis.folder):
        if (person := person_now(analysis.timeline, judgment)) is None:
            lost += 1
        else:
            yield replace(judgment, moment=replace(judgment.moment, person=person))
    if lost:
        log.warning("%s: %d judgments are left out, as the analysis no longer has their person.", analysis.folder, lost)


def without_the_forgotten(folder: Path, left: Timeline) -> dict[str, bytes]:
    """The judgments and samples with only what is about the people `left`. An absence may be about anyone."""
    stored = [name for name in (JUDGMENTS, PARTS) if (folder / name).is_file()]
    if not stored:
        return {}
    timeline = derive(left.observations, Edits(forgotten=left.edits.forgotten), left.settings)

    def stays(sampled: Judgment | Drawn) -> bool:
        return sampled.moment.prompt is None and person_now(timeline, sampled) is not None

    kept: dict[str, Sequence[object]] = {
        JUDGMENTS: [each for each in read(folder) if stays(each)],
        PARTS: [
            replace(part, drawn=tuple(filter(stays, part.drawn)), sizes=_sizes_left(timeline, part))
            for part in read_parts(folder)
            if not prompt_of(timeline, part.kind)
        ],
    }
    return {name: msgspec.json.Encoder().encode_lines(kept[name]) for name in stored}


def _sizes_left(timeline: Timeline, part: Part) -> tuple[float, float]:
    """The moments that stay must not stand for those of the forgotten person."""
    kind = timeline.kind(part.kind)
    if not is_personal(kind):
        return part.sizes
    found = strata(timeline, kind)
    return found[False].size, found[True].size


def person_now(timeline: Timeline, sampled: Judgment | Drawn) -> str | None:
    """Today's id of the person in a moment. None where the analysis no longer has them."""
    if sampled.face:
        tracks = tracks_at(timeline.observations.faces, [sampled.face])
        found = [person.id for person in timeline.people if tracks.keys() & person.tracks]
    elif sampled.voice is not None:
        speech = timeline.cues("speech", span=Span(sampled.voice, sampled.voice + 0.001))
        longest_first = sorted(speech, key=lambda cue: -cue.duration)
        found = [timeline.person(cue.person).id for cue in longest_first if cue.person]
    else:
        found = [each for each in ("", *(person.id for person in timeline.people)) if each == sampled.moment.person]
    return sampled.moment.person if sampled.moment.person in found else next(iter(found), None)
