"""Answers questions about a timeline: code finds the facts, a model words them, and code checks the result."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from socialsig import models
from socialsig.errors import UsageError
from socialsig.llm import LanguageModel, Message, open_model
from socialsig.reasoning.asking.answer import Answer, Basis, at_cited_times, grounds, on_timeline
from socialsig.reasoning.asking.briefing import Briefing, brief
from socialsig.reasoning.asking.checks import Checker
from socialsig.reasoning.asking.english import stems, words_of
from socialsig.reasoning.asking.facts.finding import Finding, unanswerable
from socialsig.reasoning.asking.facts.gathering import find, overview
from socialsig.reasoning.asking.grammar.query import Query, read_query
from socialsig.reasoning.asking.grammar.topics import nearest
from socialsig.reasoning.asking.index import SAME_SUBJECT, Index
from socialsig.reasoning.asking.perspective import known_to
from socialsig.reasoning.asking.streaming import Draft, checked_reply
from socialsig.reasoning.choices import distinct, weigh
from socialsig.timeline import Cue, Timeline

_NOT_SAID = "nothing that is said gives it, and only words, voices and face movements are measured"


def ask(
    timeline: Timeline,
    question: str,
    *,
    choices: Sequence[str] | None = None,
    perspective: str | None = None,
    context: str = "",
    cues: bool = True,
    llm: str | LanguageModel | None = None,
    llm_url: str | None = None,
) -> Answer:
    """Answer one question, freely or by weighing `choices`. `Inquiry` explains the other options.

    >>> answer = ask(timeline, "Did any question go unanswered?")
    >>> "unanswered_question" in [cue.kind for cue in answer.evidence]
    True
    """
    inquiry = Inquiry(timeline, perspective=perspective, context=context, cues=cues, llm=llm, llm_url=llm_url)
    return inquiry.ask(question, choices=choices)


def check_question(question: str, choices: Sequence[str] | None) -> list[str] | None:
    """The choices, tidied, if they and the question can be asked."""
    if not words_of(question):
        raise UsageError('The question is empty. Ask one, such as "What went unsaid?"')
    return None if choices is None else distinct(choices, "choices")


class Inquiry:
    """A series of questions about one timeline, which is indexed once.

    `perspective` keeps to what that person was there to see and hear, `context` describes the setting and roles,
    and without `cues` the model gets the bare transcript. `llm` is a model or its name, as for `--llm`.
    """

    def __init__(
        self,
        timeline: Timeline,
        *,
        perspective: str | None = None,
        context: str = "",
        cues: bool = True,
        llm: str | LanguageModel | None = None,
        llm_url: str | None = None,
    ) -> None:
        self._timeline, self._notes = timeline, list[str]()
        # The built-in model is loaded only for a question that needs it.
        self._chosen = None if llm is None and llm_url is None else open_model(llm, url=llm_url)
        setting = [f"Background: {context.strip()}"] if context.strip() else []
        self._index, self._viewer = Index(timeline, cues=cues), ""
        if perspective is not None:
            self._viewer = timeline.person(self._index.names.resolved(perspective)[0]).name
            view, presence = known_to(timeline, self._viewer)
            self._index, self._notes = Index(view, cues=cues), [presence]
            setting.append(f"Answer only from what {self._viewer} saw and heard. {presence}")
        self._setting, self._context = "\n".join(setting), context
        self._earlier: list[tuple[str, str]] = []
        self._previous: Query | None = None

    def ask(
        self,
        question: str,
        *,
        choices: Sequence[str] | None = None,
        follow_up: bool = False,
        on_text: Callable[[str], object] = lambda text: None,
    ) -> Answer:
        """A `follow_up` may refer to the questions before it. `on_text` gets each sentence once it is checked."""
        options = check_question(question, choices)
        if not follow_up:
            self._earlier, self._previous = [], None
        text, notes = self._index.names.resolved(self._in_third_person(" ".join(question.split())))
        query = read_query(text, self._index, self._previous)
        answer = self._answer(query, options, on_text)
        if answer.basis in ("computed", "replaced") or options:
            on_text(answer.answer)
        self._earlier, self._previous = [*self._earlier, (text, answer.answer)], query
        return replace(answer, notes=(*self._notes, *notes, *answer.notes))

    @cached_property
    def _model(self) -> LanguageModel:
        return self._chosen or open_model()

    @property
    def _small(self) -> bool:
        return self._chosen is None or self._chosen.small

    def _in_third_person(self, question: str) -> str:
        if not self._viewer:
            return question
        question = re.sub(r"\b(?:[Yy]our|[Mm]y)\b", lambda _: f"{self._viewer}'s", question)
        return re.sub(r"\b(?:[Yy]ou|I|(?<![Tt]ell )me)\b", lambda _: self._viewer, question)

    def _answer(self, query: Query, options: list[str] | None, on_text: Callable[[str], object]) -> Answer:
        finding = find(self._index, query)
        if self._small and not options and finding.answerable and self._is_never_mentioned(query):
            finding = unanswerable(_NOT_SAID)
        settled = finding.final and (self._small or query.literal or not query.claim)
        if settled and not (options and finding.answerable):
            return self._computed(finding, "computed")
        briefing = brief(self._model, self._index, query, finding, self._setting, self._earlier)
        checker = Checker(self._index, query, finding, briefing, strict=self._small and not options)
        if options:
            return self._choose(query, options, briefing, checker)
        measured = self._index.cues and query.nature == "behaviour"
        # A small model does no better a second time where the facts or their lack already settle it.
        retry = not self._small or query.nature == "interpretation"
        draft = checked_reply(self._model, briefing, checker, on_text, retry=query.text if retry else None)
        if not draft.kept:
            return self._replacement(query, finding, briefing, draft)
        if self._small and measured and query.form == "other":
            # A small model gives one item of a list.
            covered = set(checker.cited(draft.kept[0]))
            for fact in finding.facts:
                if not covered.intersection(fact.cues):
                    on_text(f" {fact.text}")
                    draft.kept.append(fact.text)
        text = " ".join(draft.kept)
        cues = [cue for fact in finding.facts for cue in fact.cues] if measured else []
        cues += [*at_cited_times(self._index, briefing, text), *([] if cues else checker.cited(text))]
        if not cues and not draft.declined and not measured:
            cues = grounds(self._index, query, briefing, text)
        notes = [f"A sentence of the model's was left out, because {problem}." for problem in draft.problems]
        notes += ["The model's answer reached its length limit and ends early."] * draft.cut_off
        return self._result(
            text,
            cues,
            "retry" if draft.second else "model",
            answerable=not draft.declined,
            notes=[*briefing.notes, *notes],
        )

    def _replacement(self, query: Query, finding: Finding, briefing: Briefing, draft: Draft) -> Answer:
        notes = [*briefing.notes, *(f"The model's answer was not used, because {p}." for p in draft.problems[:1])]
        if query.nature == "detail" or not self._index.cues or (draft.declined and query.nature != "behaviour"):
            finding = unanswerable(_NOT_SAID)
        elif query.nature == "interpretation":
            totals = " ".join(fact.text for fact in finding.facts or overview(self._index.timeline))
            text = (
                f"The model gave no reading that agrees with the recording. What was measured: {totals or 'nothing.'}"
            )
            cues = [cue for fact in finding.facts for cue in fact.cues]
            return self._result(text, cues, "replaced", answerable=bool(finding.facts), notes=notes)
        return self._computed(finding, "replaced", notes)

    def _choose(self, query: Query, options: list[str], briefing: Briefing, checker: Checker) -> Answer:
        named = [self._index.names.resolved(option)[0] for option in options]
        messages = briefing.messages
        if self._small and query.nature == "interpretation":
            # Shown the choices at once, a small model picks the most pleasant one.
            reading = " ".join(checked_reply(self._model, briefing, checker, lambda _: None, retry=None).kept)
            turns: list[Message] = [
                {"role": "assistant", "content": reading},
                {"role": "user", "content": f"So, which of these fits best? {query.text}"},
            ]
            messages = messages + turns if reading else messages
        shares = weigh(self._model, messages, named)
        possible = [checker.allows(option) for option in named]
        notes, favourite = list(briefing.notes), shares.index(max(shares))
        if any(possible) and not all(possible):
            kept = [max(share, 1e-9) * allowed for share, allowed in zip(shares, possible, strict=True)]
            shares = [share / sum(kept) for share in kept]
            notes.append("Choices that contradict the timeline were given no probability.")
        best = shares.index(max(shares))
        cues = [cue for fact in briefing.facts for cue in fact.cues] if query.claim else []
        cues = cues or grounds(self._index, query, briefing, f"{query.text} {named[best]}")
        answer = self._result(options[best], cues, "model" if best == favourite else "replaced", notes=notes)
        return replace(answer, probabilities=dict(zip(options, shares, strict=True)))

    def _is_never_mentioned(self, query: Query) -> bool:
        """Whether a question wants a concrete detail that neither the speech nor the user's context touches on."""
        about = " ".join(query.subject)
        opinion = re.search(r"\b(?:think|feel|know|believe)\w* (?:about|of) ", query.text) and about
        concrete = query.nature == "detail" or (opinion and nearest(about)[0] == "detail")
        if not concrete or self._timeline.observations.language not in (None, "en"):
            return False
        echoed = stems(about) & (self._index.spoken_stems | stems(self._context))
        # "Does she mention a car?" has an answer even so.
        if echoed or query.scope or (query.claim and query.form == "whether"):
            return False
        texts = [cue.text for cue in self._index.timeline.cues("sentence")] + self._context.splitlines()
        return bool(self._index.relevance(about, texts).max(initial=0) < SAME_SUBJECT)

    def _computed(self, finding: Finding, basis: Basis, notes: Sequence[str] = ()) -> Answer:
        cues = [cue for fact in finding.facts for cue in fact.cues]
        caveat = f" That is as far as {self._viewer} saw and heard." if self._viewer else ""
        return self._result(finding.text + caveat, cues, basis, answerable=finding.answerable, notes=notes)

    def _result(
        self, text: str, cues: Sequence[Cue], basis: Basis, *, answerable: bool = True, notes: Sequence[str] = ()
    ) -> Answer:
        return Answer(
            answer=text,
            answerable=answerable,
            evidence=on_timeline(self._index.timeline, cues),
            model=self._chosen.name if self._chosen else models.MODELS["chat"].source,
            basis=basis,
            notes=tuple(notes),
        )
