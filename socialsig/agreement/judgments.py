"""What coders said of sampled moments. It is kept in the result apart from the corrections, and changes no cue."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec

from socialsig import results
from socialsig.agreement.analysis import Analysis
from socialsig.agreement.moments import Moment, prompt_of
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


def add(folder: Path, judgment: Judgment, *, since: Timeline) -> None:
    with results.changing(folder, since=since):
        append_line(folder / JUDGMENTS, judgment)


def read(folder: Path) -> list[Judgment]:
    """Each coder's last word on each moment."""
    judged = read_lines(folder / JUDGMENTS, Judgment)
    return [*{(folded(each.coder), each.moment.key, each.draw): each for each in judged}.values()]


def placed(analysis: Analysis) -> Iterator[Judgment]:
    """The judgments with today's ids. Those of someone who is no longer found are left out, with a warning."""
    lost = 0
    for judgment in read(analysis.folder):
        if (person := _person(analysis.timeline, judgment)) is None:
            lost += 1
        else:
            yield replace(judgment, moment=replace(judgment.moment, person=person))
    if lost:
        log.warning("%s: %d judgments are left out, as the analysis no longer has their person.", analysis.folder, lost)


def without_the_forgotten(folder: Path, left: Timeline) -> dict[str, bytes]:
    """The file with only what is about one of the people `left`. An absence may be about the forgotten one."""
    if not (folder / JUDGMENTS).is_file():
        return {}
    timeline = derive(left.observations, Edits(forgotten=left.edits.forgotten), left.settings)
    kept = (each for each in read(folder) if each.moment.prompt is None and _person(timeline, each) is not None)
    return {JUDGMENTS: msgspec.json.Encoder().encode_lines(kept)}


def _person(timeline: Timeline, judgment: Judgment) -> str | None:
    if judgment.face:
        tracks = tracks_at(timeline.observations.faces, [judgment.face])
        found = [person.id for person in timeline.people if tracks.keys() & person.tracks]
    elif judgment.voice is not None:
        speech = timeline.cues("speech", span=Span(judgment.voice, judgment.voice + 0.001))
        longest_first = sorted(speech, key=lambda cue: -cue.duration)
        found = [timeline.person(cue.person).id for cue in longest_first if cue.person]
    else:
        found = [own for own in ("", *(person.id for person in timeline.people)) if own == judgment.moment.person]
    return judgment.moment.person if judgment.moment.person in found else next(iter(found), None)
