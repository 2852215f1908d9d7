"""The conversation that a reply continues, from a timeline or from typed text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from socialsig import script
from socialsig.errors import UsageError
from socialsig.reasoning.replying.documents import tidied
from socialsig.timeline import Timeline

_TIME = r"[\[(]?\d+:\d\d[\d:.,]*[\])]?\s*"
_TYPED = re.compile(
    rf"(?P<time>{_TIME})?\**(?P<name>[^\W\d][\w'-]*(?: [\w'-]+){{0,2}})"
    r"\s*(?:\([^)]*\))?\**\s*:\**\s+(?P<words>.+)"
)
_UNNAMED = "Speaker"


@dataclass(frozen=True, kw_only=True)
class Turn:
    person: str
    words: str
    script: str
    """The same with its cues, as a model reads it."""


def recorded(timeline: Timeline, until: float | None = None) -> list[Turn]:
    """The turns that began before `until`, without backchannels."""
    turns: list[Turn] = []
    for line in script.lines(timeline):
        if until is not None and line.start >= until:
            break
        cues = [cue for cue in map(timeline.cue, line.cue_ids) if cue]
        said = [cue for cue in cues if cue.kind == "sentence"]
        if said and timeline.spans("backchannel", line.person).coverage(said[0].span) < 0.5:
            words = " ".join(" ".join(cue.text for cue in said).split())
            turns.append(Turn(person=line.person or _UNNAMED, words=words, script=line.text))
        elif turns and any(cue.is_absence for cue in cues):
            turns[-1] = replace(turns[-1], script=f"{turns[-1].script}\n{line.text}")
    if not turns:
        when = "" if until is None else f" before {until:g} s"
        raise UsageError(f"{timeline.media.path} has no transcribed words{when}, so there is nothing to reply to.")
    return _merged(turns)


def typed(text: str) -> list[Turn]:
    """Lines such as "Ana (sighs): Hello", each with or without a time. Text that names nobody is one message."""
    rows = [" ".join(row.split()) for row in tidied(text).splitlines() if row.strip()]
    matches = [_TYPED.fullmatch(row) for row in rows]
    # What stands above the first timed line is a heading, as in script.txt.
    first = next((index for index, match in enumerate(matches) if match and match["time"]), 0)
    turns: list[Turn] = []
    for row, match in zip(rows[first:], matches[first:], strict=True):
        row = re.sub(f"^{_TIME}", "", row)
        if match:
            known = (turn.person for turn in turns if turn.person.casefold() == match["name"].casefold())
            turns.append(Turn(person=next(known, match["name"]), words=match["words"], script=row))
        elif turns:
            words = turns[-1].words if re.fullmatch(r"\(.*\)", row) else f"{turns[-1].words} {row}"
            turns[-1] = replace(turns[-1], words=words, script=f"{turns[-1].script}\n{row}")
        else:
            turns.append(Turn(person=_UNNAMED, words=row, script=f"{_UNNAMED}: {row}"))
    if not turns:
        raise UsageError("The text is empty, so there is nothing to reply to.")
    return turns


def _merged(turns: Iterable[Turn]) -> list[Turn]:
    """One person's lines are one turn, unless something failed to happen between them."""
    merged: list[Turn] = []
    for turn in turns:
        if merged and merged[-1].person == turn.person and not merged[-1].script.split("\n")[-1].startswith("("):
            last = merged[-1]
            merged[-1] = replace(last, words=f"{last.words} {turn.words}", script=f"{last.script}\n{turn.script}")
        else:
            merged.append(turn)
    return merged
