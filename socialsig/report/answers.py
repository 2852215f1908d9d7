"""Reads the answers and replies that are saved in a result folder, with what people made of them."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from socialsig.results.drafts import ANSWERS, Draft, Feedback, read_drafts, read_feedback
from socialsig.timeline import Cue, Timeline


@dataclass(frozen=True, kw_only=True)
class Evidence:
    start: float
    end: float
    id: str = ""
    kind: str = ""
    text: str = ""


@dataclass(frozen=True, kw_only=True)
class SavedAnswer:
    question: str
    answer: str
    answerable: bool = True
    evidence: tuple[Evidence, ...] = ()
    model: str | None = None
    is_reply: bool = False
    follow_up: bool = False
    """Whether it was asked in the page as a follow-up to the answer before it."""
    written: str = ""
    """The model's own part, which can be rewritten."""
    feedback: Feedback | None = None
    """None for an answer from before drafts were kept, which cannot be rated."""
    made_from: str = ""
    """As its draft has it."""
    outdated: str = ""
    """Why it may no longer hold, as a sentence."""


def with_marks(answer: SavedAnswer, timeline: Timeline, digest: str) -> SavedAnswer:
    """The answer, marked if the timeline no longer says what it said then."""
    if not all(_still_holds(item, timeline.cue(item.id)) for item in answer.evidence if item.id):
        return replace(answer, outdated="Its evidence has changed since it was given. Ask again.")
    renamed = [person.id for person in timeline.people if person.name != person.id]
    if answer.made_from not in ("", digest) or {*renamed} & {*re.findall(r"\w+", answer.answer)}:
        return replace(answer, outdated="The result has changed since it was given, so it may no longer hold.")
    return answer


def _still_holds(item: Evidence, cue: Cue | None) -> bool:
    return bool(cue and (cue.start, cue.end, cue.text) == (item.start, item.end, item.text))


def read_answers(folder: Path) -> tuple[list[SavedAnswer], list[str]]:
    """The saved answers and then the replies, each newest first, and a warning for each line that is not one."""
    path = folder / ANSWERS
    answers, warnings = [], []
    content = path.read_bytes().removeprefix(b"\xef\xbb\xbf") if path.is_file() else b""
    for number, line in enumerate(content.splitlines(), 1):
        try:
            if line.strip():
                answers.append(msgspec.json.decode(line, type=SavedAnswer))
        except (msgspec.DecodeError, UnicodeError) as error:
            warnings.append(f"Line {number} of {path.name} is not a saved answer and is not shown ({error}).")
    drafts, feedback = read_drafts(folder), read_feedback(folder)

    def rated(answer: SavedAnswer, draft: Draft | None) -> SavedAnswer:
        if not draft:
            return answer
        given = feedback.get(draft.id, Feedback(draft=draft.id))
        return replace(answer, written=draft.written if draft.prompt else "", feedback=given, made_from=draft.made_from)

    by_text = {(draft.asked, draft.shown): draft for draft in drafts.values()}
    replies = [
        rated(SavedAnswer(question=draft.asked, answer=draft.shown, model=draft.model, is_reply=True), draft)
        for draft in drafts.values()
        if draft.sort == "reply"
    ]
    return [*replies, *(rated(each, by_text.get((each.question, each.answer))) for each in answers)][::-1], warnings
