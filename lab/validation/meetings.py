"""Whole meetings as people transcribed them, with the acts that people marked in them."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from lab.validation.transcripts import transcribed, unpunctuated, without_question_marks
from socialsig.timeline import Cue, Observations, Span

STYLES: dict[str, Callable[[Observations], Observations]] = {
    "as written": lambda observations: observations,
    "without question marks": without_question_marks,
    "without any marks": unpunctuated,
}


@dataclass(frozen=True)
class Act:
    sort: str
    """question, backchannel or other."""
    speaker: str
    span: Span
    addressees: tuple[str, ...]
    answered: bool
    """Whether a response is linked to it."""

    def matches(self, cue: Cue) -> bool:
        return cue.person == self.speaker and self.span.shared(cue.span) > 0.001


@dataclass(frozen=True)
class Meeting:
    name: str
    observations: Observations
    acts: tuple[Act, ...]

    def of(self, sort: str) -> list[Act]:
        return [act for act in self.acts if act.sort == sort]


def meetings(data: Path) -> list[Meeting]:
    folder = data / "dialogue_acts"
    answered = {row["id"] for row in _table(folder / "questions.csv") if row["status"] == "answered"}
    found = []
    for path in sorted(folder.glob("*.words.csv")):
        name = path.name.removesuffix(".words.csv")
        acts = tuple(
            Act(
                row["class"],
                row["speaker"],
                Span(float(row["start"]), float(row["end"])),
                tuple(filter(None, row["addressee"].split(";"))),
                row["id"] in answered,
            )
            for row in _table(folder / f"{name}.truth.csv")
        )
        found.append(Meeting(name, transcribed(path), acts))
    return found


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
