"""An answer that a model gives from the script: checked, with the lines that it rests on as its evidence."""

import re
from collections.abc import Sequence
from dataclasses import replace

from socialsig.llm import LanguageModel
from socialsig.reasoning.asking.answer import Answer, Checker, Listener, Writer, nearest, on_timeline
from socialsig.reasoning.asking.briefing import Briefer
from socialsig.reasoning.asking.facts.scope import Finding, observed
from socialsig.reasoning.asking.measuring import Groundwork
from socialsig.reasoning.asking.query import SCRIPT_KINDS
from socialsig.reasoning.choices import weigh
from socialsig.timeline import Timeline

_Exchanges = Sequence[tuple[str, str]]

_NO_ANSWER = "The model gave no answer that agrees with the script."
_DENIES = re.compile(
    r"\b(?:never|nobody|no one|(?:does|do|did|is)(?: not|n't) (?:mention|ask|say|come up))", re.IGNORECASE
)
_MIN_UNHEARD_SHARE = 0.05
"""The share of the talk from which "never said" needs a caveat."""


def read(
    model: LanguageModel,
    briefer: Briefer,
    question: str,
    work: Groundwork,
    earlier: _Exchanges,
    on_text: Listener,
    on_draft: Listener,
) -> Answer:
    """The model's own answer. It is told the passage that a query names, but no measurement to restate."""
    index = briefer.index
    pairs = zip(work.queries, work.findings, strict=True)
    passages = Finding([fact for query, finding in pairs if query.kind in SCRIPT_KINDS for fact in finding.facts])
    # A small model agrees with "Does she fail to ask...?", so it gets "Does she ask...?", and its Yes becomes a No.
    affirmative = next((query.whether for query in work.queries if query.kind == "omission"), "") if model.small else ""
    briefing = briefer.brief(affirmative or question, passages, earlier)
    speakers = {name: name for name in index.people.names} | {label: name for name, label in briefer.labels.items()}
    sentences = list(dict.fromkeys([*briefing.pointed, *index.timeline.cues("sentence")]))
    checker = Checker(briefing, "", sentences, speakers)
    told: list[str] = []

    def tell(sentence: str) -> None:
        sentence = checker.with_times(sentence)
        told.append(_reversed(sentence) if affirmative and not told else sentence)
        on_text(told[-1])

    writer = Writer(model, checker, briefer.reply_tokens, tell, on_draft)
    draft = writer.reply(briefing.messages, affirmative or question)
    denies = bool(_DENIES.search(re.sub(r'"[^"]*"', "", draft.text)))
    cues = list(checker.quoted_in(draft.text))
    if not draft.kept:
        cues = list(briefing.pointed)
        tell(_NO_ANSWER)
    elif not cues and not denies and not draft.declined:
        cues = nearest(index, briefing.lines, f"{question} {draft.text}")
    if denies and (caveat := _unheard(index.timeline)):
        tell(f" {caveat}")
    return Answer(
        answer="".join(told),
        answerable=bool(draft.kept) and not draft.declined,
        evidence=on_timeline(index.timeline, cues),
        model=model.name,
        basis=draft.basis,
        notes=(*briefing.notes, *draft.notes),
        prompt=draft.prompt,
        written=" ".join(draft.written),
    )


def chosen_among(
    options: Sequence[str], model: LanguageModel, briefer: Briefer, question: str, work: Groundwork, earlier: _Exchanges
) -> Answer:
    """The likeliest of the options, given the script and the facts."""
    index, finding = briefer.index, work.finding
    briefing = briefer.brief(question, finding, earlier)
    matches = [index.people.find(option) for option in options]
    labels = [briefer.labels[match.name] if match else option for option, match in zip(options, matches, strict=True)]
    named = [
        option if option == label else f"{option} ({label})" for option, label in zip(options, labels, strict=True)
    ]
    shares = weigh(model, briefing.messages, named)
    best = options[shares.index(max(shares))]
    answer = Answer(
        answer=best,
        answerable=True,
        evidence=on_timeline(index.timeline, finding.cues or nearest(index, briefing.lines, f"{question} {best}")),
        model=model.name,
        basis="model",
        notes=(*briefing.notes, *finding.caveats),
    )
    return replace(answer, probabilities=dict(zip(options, shares, strict=True)))


def _reversed(sentence: str) -> str:
    return re.sub(r"^(Yes|No)\b(?=[,.])", lambda word: "No" if word[1] == "Yes" else "Yes", sentence)


def _unheard(timeline: Timeline) -> str:
    """The caveat for "never said", where a part of the talk is not in the script. Otherwise empty."""
    talk = timeline.spans("speech").duration
    wordless = timeline.spans("untranscribed").duration
    heard = observed(timeline, "audio", "")
    if 0 < heard.share < 1 - _MIN_UNHEARD_SHARE:
        return f"It may have been said unheard, as the {heard.limit}."
    if talk and wordless > _MIN_UNHEARD_SHARE * talk:
        return f"It may have been said in the {wordless:.0f} s of speech that were not transcribed."
    return ""
