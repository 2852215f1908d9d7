"""What a language model wrote about a result, with the prompt that it was given, for people to rate."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from socialsig.results.atomic import append_line, read_lines
from socialsig.results.files import DRAFTS, FEEDBACK, checksum
from socialsig.timeline import Timeline


@dataclass(frozen=True, kw_only=True)
class Draft:
    sort: Literal["answer", "reply"]
    asked: str
    """The question, or the request that is replied to."""
    shown: str
    """The whole text that the user got."""
    model: str
    prompt: tuple[Any, ...] = ()
    """The messages, each with its `role` and `content`. Empty where no model worded the text."""
    written: str = ""
    """The model's own part of `shown`."""
    made_from: str = ""
    """The digest of the timeline that it is about. It is no part of the id. Empty in format versions 1 and 2."""

    @property
    def id(self) -> str:
        identifying = {name: value for name, value in vars(self).items() if name != "made_from"}
        return checksum(msgspec.json.encode(identifying))[:16]


@dataclass(frozen=True, kw_only=True)
class Feedback:
    """What someone made of a draft."""

    draft: str
    rating: Literal["good", "bad", ""] = ""
    rewrite: str = ""
    """What the model should have written in place of `Draft.written`."""


def digest_of(timeline: Timeline) -> str:
    """A checksum that changes with any name, role, word or cue, and so with all that an answer can rest on."""
    cues = [(cue.id, cue.end, cue.person, cue.text) for cue in timeline.all_cues]
    people = [*(person.name for person in timeline.people), *sorted(timeline.edits.roles.items())]
    return checksum(msgspec.json.encode([people, cues]))[:16]


def add_draft(folder: Path, draft: Draft) -> None:
    append_line(folder / DRAFTS, draft)


def read_drafts(folder: Path) -> dict[str, Draft]:
    """A result's drafts by id, oldest first."""
    return {draft.id: draft for draft in read_lines(folder / DRAFTS, Draft)}


def add_feedback(folder: Path, feedback: Feedback) -> None:
    append_line(folder / FEEDBACK, feedback)


def read_feedback(folder: Path) -> dict[str, Feedback]:
    """The last feedback on each draft, by the draft's id."""
    return {each.draft: each for each in read_lines(folder / FEEDBACK, Feedback)}
