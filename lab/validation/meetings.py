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
_FOLDERS = ("dialogue_acts", "dialogue_acts_more")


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


def team_of(meeting_name: str) -> str:
    """ES2008a and ES2008b are meetings of the team ES2008."""
    return meeting_name[:6]


def set_aside_teams(data: Path) -> set[str]:
    """The teams that no weight, sign or threshold may be chosen on.

    They are those that only dialogue_acts_more has and whose number leaves 1 when divided by 3. Taking every third
    team instead would take only final meetings.
    """
    first, more = ({team_of(path.name) for path in (data / name).glob("*.words.csv")} for name in _FOLDERS)
    return {team for team in more - first if int(team[2:]) % 3 == 1}


def meetings(data: Path, *, set_aside: bool = False) -> list[Meeting]:
    """The meetings to fit on, or else those of the teams that are set aside."""
    teams = set_aside_teams(data)
    questions = (row for name in _FOLDERS for row in _table(data / name / "questions.csv"))
    answered = {row["id"] for row in questions if row["status"] == "answered"}
    found = []
    for path in (path for name in _FOLDERS for path in sorted((data / name).glob("*.words.csv"))):
        name = path.name.removesuffix(".words.csv")
        if (team_of(name) in teams) != set_aside:
            continue
        acts = tuple(
            Act(
                row["class"],
                row["speaker"],
                Span(float(row["start"]), float(row["end"])),
                tuple(filter(None, row["addressee"].split(";"))),
                row["id"] in answered,
            )
            for row in _table(path.with_name(f"{name}.truth.csv"))
        )
        found.append(Meeting(name, transcribed(path), acts))
    return found


def _table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
