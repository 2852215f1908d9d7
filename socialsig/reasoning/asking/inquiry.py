"""Answers questions about a timeline: a model writes a query, code computes it, and the model words the answer."""

import csv
import io
import json
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from socialsig.errors import InputError, ResultError, UsageError
from socialsig.llm import LanguageModel, open_model
from socialsig.reasoning import roles
from socialsig.reasoning.asking import stored_kv_cache
from socialsig.reasoning.asking.answer import (
    Answer,
    Basis,
    Checker,
    Listener,
    StreamedReply,
    Writer,
    at_cited_times,
    nearest,
    on_timeline,
)
from socialsig.reasoning.asking.briefing import Briefer, Briefing, instructions, known_to
from socialsig.reasoning.asking.facts import evaluate
from socialsig.reasoning.asking.facts.scope import REFUSAL, Finding, unanswerable
from socialsig.reasoning.asking.query import SCRIPT_KINDS, Query, QueryWriter, cue_kinds
from socialsig.reasoning.cast import known
from socialsig.reasoning.choices import distinct, weigh
from socialsig.reasoning.english import listed, words_of
from socialsig.reasoning.retrieval import Index
from socialsig.results import changing
from socialsig.results.atomic import append_line
from socialsig.results.drafts import Draft, add_draft, digest_of
from socialsig.results.files import ANSWERS
from socialsig.textfiles import read_table, read_text
from socialsig.timeline import Cue, Timeline, clock

log = logging.getLogger(__name__)


_ANYONE = re.compile(r"(?:any|some|every|no) ?(?:one|body)|both|they|them|each other|(?:the )?(?:others?|people|group)")
# The share of the usual excerpts that a long recording needs beside computed facts.
_SHARE_BESIDE_FACTS = 0.35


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
    >>> set(answer.evidence) <= set(timeline.all_cues)
    True
    """
    inquiry = Inquiry(timeline, perspective=perspective, context=context, cues=cues, llm=llm, llm_url=llm_url)
    return inquiry.ask(question, choices=choices)


def check_question(question: str, choices: Sequence[str] | None) -> list[str] | None:
    """The choices, tidied, if they and the question can be asked."""
    if not words_of(question):
        raise UsageError('The question is empty. Ask one, such as "What went unsaid?"')
    return None if choices is None else distinct(choices, "choices")


def learn_instructions(progress: stored_kv_cache.Progress) -> None:
    """Prefill the built-in model with the instructions for any question, and store that KV cache."""
    model = open_model()
    for opening in (QueryWriter(model, cue_kinds()).opening, [instructions(model)], roles.INSTRUCTIONS):
        stored_kv_cache.prefill_instructions(model, opening, progress)


@dataclass
class _Groundwork:
    """What is settled about a question before the model words an answer."""

    finding: Finding = field(default_factory=Finding)
    queries: list[dict[str, Any]] = field(default_factory=list)
    called: dict[str, str] = field(default_factory=dict)
    """The name behind each of the question's own words for a person."""
    actors: list[str] = field(default_factory=list)
    measured: bool = False
    notes: list[str] = field(default_factory=list)


class Inquiry:
    """A series of questions about one timeline, whose script the model reads once.

    `perspective` keeps to what that person was there to see and hear, `context` describes the setting and roles,
    and without `cues` the model gets the bare transcript. `llm` is a model or its name, as for `--llm`. The built-in
    model keeps its KV cache in the folder `result` for a later inquiry, and tells `progress` how far it has read.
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
        result: str | os.PathLike[str] | None = None,
        progress: stored_kv_cache.Progress | None = None,
    ) -> None:
        self._timeline, self._notes = timeline, list[str]()
        self._chosen = None if llm is None and llm_url is None else open_model(llm, url=llm_url)
        self._result, self._progress = Path(result) if result else None, progress or (lambda *_: None)
        setting = [f"Background: {context.strip()}"] if context.strip() else []
        self._index, self._viewer = Index(timeline, cues=cues, cast=known(timeline, self._result)), ""
        if perspective is not None:
            viewer = self._index.people.require(perspective, lambda: self._model)
            view, presence = known_to(timeline, viewer.name)
            self._index, self._viewer = Index(view, cues=cues, cast=self._index.people), viewer.name
            self._notes = [presence, viewer.note(perspective)] if viewer.reason else [presence]
            setting.append(f"Answer only from what {self._viewer} saw and heard. {presence}")
        self._setting = "\n".join(setting)
        self.earlier: list[tuple[str, str]] = []
        """The questions and answers that a follow-up may refer to, oldest first."""

    def prepare(self) -> None:
        """Have a local model read now what it would read for the first question."""
        if self._index.cues:
            stored_kv_cache.prefill_instructions(self._model, self._query_writer.opening, self._progress)
        self._read_script()

    def ask(
        self,
        question: str,
        *,
        choices: Sequence[str] | None = None,
        follow_up: bool = False,
        on_text: Listener = lambda text: None,
        on_draft: Listener = lambda text: None,
    ) -> Answer:
        """Answer a question. A `follow_up` may refer to the questions before it.

        `on_text` gets each sentence once it is checked. `on_draft` gets all that the model has written so far,
        unchecked, and an empty text when it stops.
        """
        options = check_question(question, choices)
        self.earlier = self.earlier if follow_up else []
        question = self._in_third_person(" ".join(question.split()))
        work = self._groundwork(question) if self._index.cues else _Groundwork()
        if not work.finding.answerable:
            answer = self._answer(work.finding.text, work.finding.cues, "computed", answerable=False)
        else:
            self._read_script()
            share = _SHARE_BESIDE_FACTS if work.measured else 1.0
            briefing = self._briefer.brief(question, work.finding, work.called, self.earlier, share)
            work.notes += briefing.notes
            if options:
                answer = self._chosen_among(options, question, work, briefing)
            else:
                speakers = {name: name for name in self._index.people.names} | work.called
                checker = Checker(briefing, work.finding.text, self._index.timeline.cues("sentence"), speakers)
                writer = Writer(self._model, checker, work.called, self._briefer.reply_tokens, on_text, on_draft)
                answer = self._worded(writer.reply(briefing.messages, question), question, work, briefing, checker)
        if answer.basis in ("computed", "replaced") or options:
            on_text(answer.answer)
        self.earlier.append((question, answer.answer))
        if answer.answerable and (caveats := " ".join(work.finding.caveats)):
            if options:
                work.notes.append(caveats)
            else:
                on_text(f" {caveats}")
                answer = replace(answer, answer=f"{answer.answer} {caveats}")
        return replace(answer, notes=(*self._notes, *work.notes, *answer.notes), queries=tuple(work.queries))

    @cached_property
    def _model(self) -> LanguageModel:
        return self._chosen or open_model()

    @cached_property
    def _query_writer(self) -> QueryWriter:
        return QueryWriter(self._model, cue_kinds(self._timeline))

    @cached_property
    def _briefer(self) -> Briefer:
        return Briefer(self._model, self._index, self._setting)

    def _read_script(self) -> None:
        stored_kv_cache.prefill_instructions(self._model, self._briefer.opening[:1], self._progress)
        stored_kv_cache.prefill_script(self._model, self._briefer.opening, self._progress, self._result, self._timeline)

    def _in_third_person(self, question: str) -> str:
        if not self._viewer:
            return question
        question = re.sub(r"\b(?:[Yy]our|[Mm]y)\b", lambda _: f"{self._viewer}'s", question)
        return re.sub(r"\b(?:[Yy]ou|I|(?<![Tt]ell )me)\b", lambda _: self._viewer, question)

    def _groundwork(self, question: str) -> _Groundwork:
        stored_kv_cache.prefill_instructions(self._model, self._query_writer.opening, self._progress)
        work, findings = _Groundwork(), []
        queries = self._query_writer.write(question, self.earlier[-1] if self.earlier else None)
        if not queries:
            work.notes.append(f"{self._model.name} wrote no valid query, so nothing was computed for this question.")
        for query in queries:
            findings.append(self._evaluated(query, work))
            work.queries.append(query.to_dict() | {"facts": findings[-1].text})
            work.measured |= query.kind not in SCRIPT_KINDS
        work.finding = Finding(
            [fact for finding in findings for fact in finding.facts],
            list(dict.fromkeys(caveat for finding in findings for caveat in finding.caveats)),
            answerable=not findings or any(finding.answerable for finding in findings),
            scope=next((finding.scope for finding in findings if finding.scope), None),
        )
        return work

    def _evaluated(self, query: Query, work: _Groundwork) -> Finding:
        people = self._index.people
        references = [each for each in query.people if not _ANYONE.fullmatch(each.casefold())]
        matches = {reference: people.find(reference) for reference in references}
        for reference in [reference for reference, match in matches.items() if not match]:
            if query.kind in (*SCRIPT_KINDS, "silence"):  # The model has the script to go by.
                continue
            if people.is_stranger(reference):
                return unanswerable(
                    f"nobody in it is known as {reference}. It has {listed(people.names or ['nobody'])}"
                )
            taken = [match.name for match in matches.values() if match]
            matches[reference] = people.identify(reference, lambda: self._model, taken)
            if not matches[reference]:
                work.notes.append(f'It is not clear who "{reference}" is, so the facts were computed for everyone.')
        names = {reference: match.name for reference, match in matches.items() if match}
        for reference, match in matches.items():
            if match and match.reason and reference not in work.called:
                work.called[reference] = match.name
                work.notes.append(match.note(reference))
        who = tuple(names[each] for each in query.who) if names.keys() >= set(query.who) else ()
        work.actors += who
        to, speaking = (names.get(each, "") for each in (query.to, query.while_speaking))
        return evaluate(self._index, msgspec.structs.replace(query, who=who, to=to, while_speaking=speaking))

    def _worded(
        self, draft: StreamedReply, question: str, work: _Groundwork, briefing: Briefing, checker: Checker
    ) -> Answer:
        finding = work.finding
        if not draft.kept:
            text = finding.text or f"{REFUSAL}: the model gave no answer that agrees with the recording."
            return self._answer(text, finding.cues, draft.basis, answerable=bool(finding.facts), notes=draft.notes)
        cues = [*checker.quoted_in(draft.text), *finding.cues, *at_cited_times(self._index, briefing.lines, draft.text)]
        if not cues and not work.measured:
            cues = nearest(self._index, briefing.lines, f"{question} {draft.text}", work.actors)
        evidence = [] if draft.declined else cues
        answer = self._answer(draft.text, evidence, draft.basis, answerable=not draft.declined, notes=draft.notes)
        return replace(answer, prompt=draft.prompt, written=" ".join(draft.written))

    def _chosen_among(self, options: list[str], question: str, work: _Groundwork, briefing: Briefing) -> Answer:
        matches = [self._index.people.find(option) for option in options]
        named = [
            f"{option} ({match.name})" if match and match.reason else option
            for option, match in zip(options, matches, strict=True)
        ]
        shares = weigh(self._model, briefing.messages, named)
        best = options[shares.index(max(shares))]
        cues = work.finding.cues or nearest(self._index, briefing.lines, f"{question} {best}", work.actors)
        return replace(self._answer(best, cues, "model"), probabilities=dict(zip(options, shares, strict=True)))

    def _answer(
        self, text: str, cues: Sequence[Cue], basis: Basis, *, answerable: bool = True, notes: Sequence[str] = ()
    ) -> Answer:
        evidence = on_timeline(self._index.timeline, cues)
        return Answer(
            answer=text,
            answerable=answerable,
            evidence=evidence,
            model=self._model.name,
            basis=basis,
            notes=tuple(notes),
        )


# Many questions about many results, and the record of answers that a result folder keeps.

COLUMNS = ["answer", "answerable", "basis", "evidence_times", "evidence_ids", "model", "notes"]

_HEADER = re.compile(r"(?:^|[,;\t|])[ \"]*questions?[ \"]*(?:$|[,;\t|])", re.IGNORECASE | re.MULTILINE)
_BULLET = re.compile(r"^(?:[-*\u2022]|\d+[.)])\s+")


def read_questions(path: Path) -> list[str]:
    """The questions of a table with a `question` column, or of a text file with one on each line."""
    text = read_text(path)
    first, _, rest = text.lstrip().partition("\n")
    if first.strip(' ":').lower() in ("question", "questions") and len(rest) < csv.field_size_limit():
        # A spreadsheet that separates by semicolons leaves the commas of a lone column unquoted.
        records = csv.reader(io.StringIO(rest), delimiter="\t", skipinitialspace=True)
        lines = [" ".join(cells) for cells in records if cells != [first.strip(' "')]]
    elif path.suffix.lower() in (".csv", ".tsv") or _HEADER.search(first):
        lines = [row["question"] for row in read_table(path, ("question",), aliases={"questions": "question"})]
    else:
        lines = [_BULLET.sub("", line.strip()) for line in text.split("\n") if not line.lstrip().startswith("#")]
    questions = [" ".join(line.split()) for line in lines if re.search(r"[^\W_]", line)]
    if not questions:
        raise InputError(f"{path} holds no questions. Write one on each line.")
    return questions


def table_row(answer: Answer) -> dict[str, Any]:
    times = " ".join(dict.fromkeys(clock(cue.start) for cue in answer.evidence))
    ids = " ".join(cue.id for cue in answer.evidence)
    cells = (answer.answer, answer.answerable, answer.basis, times, ids, answer.model)
    shares = {f"p({choice})": round(share, 4) for choice, share in (answer.probabilities or {}).items()}
    return dict(zip(COLUMNS, (*cells, " ".join(answer.notes)), strict=True)) | shares


def keep(folder: Path, entry: dict[str, Any], *, since: Timeline | None = None, answer: Answer | None = None) -> None:
    """Append an entry from the timeline `since` to answers.jsonl, and its `answer` to the drafts that can be rated.

    A failure costs a warning, not the answer.
    """
    try:
        with changing(folder, since=since):
            append_line(folder / ANSWERS, json.dumps(entry).encode())
            if answer:
                add_draft(folder, _draft(entry["question"], answer, digest_of(since) if since else ""))
    except ResultError as error:
        log.warning("The answer was not saved, so the review page will not show it. %s", error)


def _draft(question: str, answer: Answer, made_from: str) -> Draft:
    return Draft(
        sort="answer",
        asked=question,
        shown=answer.answer,
        model=answer.model,
        prompt=answer.prompt,
        written=answer.written,
        made_from=made_from,
    )
