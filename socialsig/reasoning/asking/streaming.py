"""Streams a model's reply through the check, sentence by sentence."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from socialsig.llm import CutOff, LanguageModel, Message
from socialsig.reasoning.asking.briefing import REFUSAL, Briefing
from socialsig.reasoning.asking.checks import Checker
from socialsig.reasoning.asking.english import sentences

_DECLINES = re.compile(
    rf"^{REFUSAL}|\b(?:not|n't) (?:\w+ )?(?:mention|specif|provid|stated?\b|possible to|enough information)"
    r"|\bno (?:\w+ )?(?:information|mention)\b|\b(?:cannot|can't) (?:be )?(?:determine|tell|answer)",
    re.IGNORECASE,
)


@dataclass
class Draft:
    kept: list[str] = field(default_factory=list)
    """The sentences that passed."""
    rejected: str = ""
    """The opening sentence, if it did not."""
    problems: list[str] = field(default_factory=list)
    declined: bool = False
    cut_off: bool = False
    second: bool = False


def checked_reply(
    model: LanguageModel, briefing: Briefing, checker: Checker, on_text: Callable[[str], object], *, retry: str | None
) -> Draft:
    """After a wrong opening, the model is told why and is asked the question `retry`, if there is one."""
    draft = _draft(model, briefing, checker, on_text)
    if not (draft.rejected and retry):
        return draft
    again: list[Message] = [
        {"role": "assistant", "content": draft.rejected},
        {"role": "user", "content": f"That is wrong: {draft.problems[0]}. Answer again: {retry}"},
    ]
    return replace(_draft(model, replace(briefing, messages=briefing.messages + again), checker, on_text), second=True)


def _draft(model: LanguageModel, briefing: Briefing, checker: Checker, on_text: Callable[[str], object]) -> Draft:
    draft = Draft()

    def pieces() -> Iterator[str]:
        try:
            yield from model.stream(briefing.messages, max_tokens=briefing.reply_tokens)
        except CutOff:
            draft.cut_off = True

    for sentence in sentences(pieces()):
        opening = not draft.kept
        if opening and (declines := _DECLINES.search(sentence)) and (model.small or declines[0] == REFUSAL):
            draft.declined = True
            if model.small:
                break
        if problem := checker.problem(sentence, opening=opening):
            draft.problems.append(problem)
            if opening:
                draft.rejected = sentence
                break
        elif opening or not draft.cut_off:
            on_text(sentence if opening else f" {sentence}")
            draft.kept.append(sentence)
            if model.small:  # Its second sentence is where it starts to invent.
                break
    return draft
