"""What the script could say beside the words, and how much each remark matters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from socialsig.interaction.delivery import Deliveries
from socialsig.script.speech import Spoken, is_unsure
from socialsig.timeline import Cue, Span, Timeline

ESSENTIAL = math.inf

_LONG_HIDDEN, _RAGGED_END = 5.0, 0.5
_LOUDER_DB, _HIGHER_ST, _FASTER = 5.0, 3.5, 1.4
_SHORTEST_JUDGED = 0.6
_FACING = 4.5
"""The weight of whom a listener faces, which may be all that a profile shows."""
_ENTRY = 0.8
"""Seconds after an interruption within which the line that made it begins."""


@dataclass(frozen=True, eq=False)
class Remark:
    span: Span
    text: str
    weight: float
    cue: Cue | None = None
    line: Spoken | None = None
    """The spoken line whose manner it describes. Without one it is a stage direction."""


def is_essential(timeline: Timeline, cue: Cue) -> bool:
    hidden = cue.kind == "unobserved_video" and (not cue.person or cue.duration >= _LONG_HIDDEN)
    # A lapse that nobody ends is only the recording running on.
    ended_lapse = cue.kind == "lapse" and cue.person
    return bool(cue.is_absence or hidden or ended_lapse or timeline.kind(cue.kind).hides_talk)


def remarks(timeline: Timeline, spoken: Sequence[Spoken]) -> Iterator[Remark]:
    deliveries, looked_at = Deliveries(timeline), dict[str, str]()
    manner = [
        remark
        for line in spoken
        if line.person
        for remarks in (
            _doubt(timeline, line),
            _face(timeline, line),
            _gaze(timeline, line, looked_at),
            _voice(deliveries, line),
        )
        for remark in remarks
    ]
    triggers = {cue.trigger for cue in timeline.all_cues}
    yield from (replace(each, weight=ESSENTIAL) if each.cue and each.cue.id in triggers else each for each in manner)
    told = {remark.cue.id for remark in manner if remark.cue}
    for cue in timeline.all_cues:
        if cue.id not in told and (weight := _weight(timeline, cue)):
            yield Remark(cue.span, cue.text or _worded(timeline, cue), ESSENTIAL if cue.id in triggers else weight, cue)


def _worded(timeline: Timeline, cue: Cue) -> str:
    """The sentence for a cue that brings none."""
    kind = timeline.kind(cue.kind)
    if cue.person and kind.does and kind in timeline.observations.kinds:
        return f"{cue.person} {kind.does}."
    return f"{cue.person}: {cue.kind.replace('_', ' ')}.".removeprefix(": ")


def _weight(timeline: Timeline, cue: Cue) -> float:
    kind = timeline.kind(cue.kind)
    if cue.kind == "gaze_toward" and cue.label == "head" and cue.duration >= _LONG_HIDDEN:
        return 0.0 if timeline.spans("speech", cue.person).coverage(cue.span) > 0.3 else _FACING
    if (cue.source == "interpreted" and cue.kind not in timeline.kinds) or not kind.weight:
        return 0.0
    if cue.label == "happiness" and timeline.spans("smile", cue.person).coverage(cue.span) > 0.5:
        return 0.0  # The smile says as much.
    hidden = cue.kind == "unobserved_video" and cue.person
    if hidden and (not timeline.in_view(cue.person) or timeline.seen().coverage(cue.span) < 0.1):
        return 0.0  # The header already says so, or a cue for everyone does.
    if kind.lane == "unobserved" and not cue.person and cue.duration >= timeline.media.duration - 1e-3:
        return 0.0  # The header says so.
    at_an_end = cue.start <= 0 or cue.end >= timeline.media.duration - 1e-3
    if kind.lane == "unobserved" and at_an_end and cue.duration < _RAGGED_END:
        return 0.0  # A file's streams seldom begin and end together.
    if cue.kind in ("gap", "lapse") and timeline.spans("delayed_answer").coverage(cue.span) > 0.9:
        return 0.0  # That cue gives the same seconds.
    if is_essential(timeline, cue):
        return ESSENTIAL
    if cue.duration < kind.shortest:
        return 0.0
    if cue.kind in ("gaze_away", "hand_gesture") and timeline.spans("speech", cue.person).coverage(cue.span) > 0.3:
        return 0.0  # People look away and gesture much of the time while they speak.
    # What someone does in place of an expected response tells the most.
    instead = any(other.is_absence and other.person == cue.person for other in timeline.cues(span=cue.span))
    if cue.kind in ("gap", "pause"):
        return kind.weight + min(cue.duration, 4) - 1.5
    return kind.weight + min(cue.duration, 10) / 20 + (4 if instead else 0)


def _doubt(timeline: Timeline, line: Spoken) -> Iterator[Remark]:
    if any(is_unsure(timeline, cue) for cue in line.cues):
        yield Remark(line.span, "speaker unsure", ESSENTIAL, None, line)


def _face(timeline: Timeline, line: Spoken) -> Iterator[Remark]:
    for kind in timeline.kinds.values():
        if kind.line_share is None or not (cues := timeline.cues(kind.name, line.person, line.span)):
            continue
        if timeline.spans(kind.name, line.person).coverage(line.span) >= kind.line_share:
            longest = max(cues, key=lambda cue: cue.span.shared(line.span))
            yield Remark(line.span, kind.doing or kind.noun, kind.weight + 1, longest, line)
    for cue in timeline.cues("interruption", line.person, Span(line.span.start - 0.3, line.span.start + 0.3)):
        if cue.start >= line.span.start - _ENTRY:
            yield Remark(line.span, f"cutting in on {cue.target}", 7.0, cue, line)


def _gaze(timeline: Timeline, line: Spoken, looked_at: dict[str, str]) -> Iterator[Remark]:
    """Whom the speaker looks toward, where that has changed since their last line."""
    looks = timeline.cues("gaze_toward", line.person, line.span)
    longest = max(looks, key=lambda cue: cue.span.shared(line.span), default=None)
    target = longest.target if longest and longest.span.shared(line.span) > 0.6 * line.span.duration else ""
    if target and target != looked_at.get(line.person):
        how = "facing" if longest and longest.label == "head" else "looking toward"
        yield Remark(line.span, f"{how} {target}", 2.8, longest, line)
    looked_at[line.person] = target


def _voice(deliveries: Deliveries, line: Spoken) -> Iterator[Remark]:
    if line.span.duration < _SHORTEST_JUDGED:
        return
    said = deliveries.of(line.person, line.span)
    if said.relative_loudness_db and abs(said.relative_loudness_db) >= _LOUDER_DB:
        yield Remark(
            line.span, f"{'louder' if said.relative_loudness_db > 0 else 'quieter'} than usual", 5.5, None, line
        )
    if said.pitch_st and abs(said.pitch_st) >= _HIGHER_ST:
        yield Remark(line.span, f"{'higher' if said.pitch_st > 0 else 'lower'} than usual", 4.0, None, line)
    if said.relative_rate and line.span.duration > 1.5 and not 1 / _FASTER < said.relative_rate < _FASTER:
        yield Remark(line.span, f"{'faster' if said.relative_rate > 1 else 'slower'} than usual", 3.2, None, line)
    if said.ending == "rising":
        yield Remark(line.span, "pitch rising", 3.8 if line.text.endswith("?") else 1.8, None, line)
    for word in said.emphasised[:1]:
        yield Remark(line.span, f'stressing "{word.text.strip(".,?!;:")}"', 1.5, None, line)
