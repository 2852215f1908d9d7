"""The compact script that a small model reads: a line for each turn, with no times and only the marked cues."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from socialsig.script import Line, one_line, with_parts
from socialsig.script.remarks import Remark
from socialsig.script.spoken import SILENCES, Spoken
from socialsig.timeline import Timeline

_SHORTEST_SILENCE_SECONDS = 2.5
_LEAST_VOICE_WEIGHT = 5.0
"""Of the remarks on a voice, this keeps those on loudness and on an unsure speaker."""
_BACKCHANNEL_SHARE = 0.8
_FILLER = re.compile(r"\b(?:u+[mh]+|erm)\b(?!-)[,.]? ?", re.IGNORECASE)


def compact_lines(timeline: Timeline, labels: Mapping[str, str], cues: bool = True) -> list[Line]:
    """The compact script. `labels` gives what to call a person in place of their name."""
    lines: list[Line] = []
    for line, is_plain in _shortened(timeline, labels, cues):
        previous = lines[-1] if lines else None
        if previous and is_plain and line.person and previous.person == line.person and _is_plain(previous, labels):
            text = f"{previous.text} {line.text.partition(': ')[2]}"
            lines[-1] = replace(previous, end=line.end, text=text, cue_ids=previous.cue_ids + line.cue_ids)
        else:
            lines.append(line)
    return lines


def without_fillers(text: str) -> str:
    """English speech without "um" and "uh"."""
    return _FILLER.sub("", text).strip()


def relabelled(text: str, labels: Mapping[str, str]) -> str:
    """`text` with each name replaced by its label, except inside quotation marks."""
    if not labels:
        return text
    names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
    return re.sub(rf'"[^"]*"|(?<!\w)({names})(?!\w)', lambda found: labels.get(found[1], found[0]), text)


def _is_plain(line: Line, labels: Mapping[str, str]) -> bool:
    return line.text.startswith(f"{labels.get(line.person, line.person)}: ")


def _shortened(timeline: Timeline, labels: Mapping[str, str], cues: bool) -> Iterator[tuple[Line, bool]]:
    """Each line that is kept, and whether it has no remark."""
    for line, spoken, remarks in with_parts(timeline, cues):
        marked = _marked(remarks)
        told = relabelled((", " if spoken else " ").join(remark.text for remark in marked), labels)
        ids = tuple(remark.cue.id for remark in marked if remark.cue)
        if not spoken:
            if marked:
                yield replace(line, text=one_line(f"({told})"), cue_ids=ids), False
        elif (words := _words(timeline, spoken)) and (marked or not _is_backchannel(timeline, spoken)):
            speaker = labels.get(spoken.person, spoken.person) or "Someone"
            text = one_line(f"{speaker} ({told}): {words}" if marked else f"{speaker}: {words}")
            yield replace(line, text=text, cue_ids=(*(cue.id for cue in spoken.cues), *ids)), not marked


def _words(timeline: Timeline, spoken: Spoken) -> str:
    # "Um" is a word in German and Portuguese.
    return without_fillers(spoken.text) if timeline.observations.language in ("en", None) else spoken.text


def _is_backchannel(timeline: Timeline, spoken: Spoken) -> bool:
    return timeline.spans("backchannel", spoken.person).coverage(spoken.span) > _BACKCHANNEL_SHARE


def _marked(remarks: Sequence[Remark]) -> list[Remark]:
    def is_marked(remark: Remark) -> bool:
        if not remark.cue:
            return remark.weight >= _LEAST_VOICE_WEIGHT
        return remark.cue.kind not in SILENCES or remark.cue.duration >= _SHORTEST_SILENCE_SECONDS

    return list(filter(is_marked, remarks))
