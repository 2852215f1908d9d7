"""What a coder is asked of each kind of cue, in everyday words."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files
from typing import NamedTuple

from socialsig.agreement.coding import is_personal
from socialsig.settings import Expectation
from socialsig.timeline import KINDS, CueKind

IN_THE_BOX = "the person in the box"
SPEAKER = "this speaker"
_BUILT_IN = tomllib.loads(files(__package__).joinpath("questions.toml").read_text(encoding="utf-8"))


class Question(NamedTuple):
    text: str
    hint: str


def can_be_checked(kind: CueKind) -> bool:
    """Some built-in kinds have no question: `untranscribed`, for one, is about a transcript that a coder never sees."""
    return kind.name in _BUILT_IN or (kind.name not in KINDS and kind.lane != "unobserved")


def question_for(kind: CueKind, who: str, expectations: Iterable[Expectation] = ()) -> Question:
    """The question to which "yes" means that the cue is there. A kind from outside is worded from its declaration."""
    if expected := next((each for each in expectations if each.kind == kind.name), None):
        phrases = ", ".join(f'"{phrase}"' for phrase in expected.phrases)
        only = f" Say no unless {who} says one of these: {phrases}." if phrases else ""
        return Question(
            f"Is the {_noun(expected.trigger)} by {who} left without a response?",
            f"Any of these is a response: {', '.join(map(_noun, expected.responses))}.{only}",
        )
    if kind.name in _BUILT_IN:
        return Question(*(text.format(who=who, Who=who.capitalize()) for text in _BUILT_IN[kind.name]))
    # The rest of a codebook entry tells of columns and units.
    meaning = re.split(r"\.(?: |$)", kind.meaning)[0]
    hint = f"{meaning}." if meaning and "`" not in meaning else ""
    if not is_personal(kind):
        return Question(f"Do you notice any {kind.noun}?", hint)
    if kind.does:
        return Question(f"Would you say that {who} {kind.does}?", hint)
    return Question(f"Do you notice any {kind.noun} from {who}?", hint)


def _noun(name: str) -> str:
    return KINDS.get(name, CueKind(name)).noun
