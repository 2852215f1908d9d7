"""Scores a language model on public question sets: KokoMind, SocialIQa, ToMi and MELD."""

import hashlib
import json
import logging
import os
import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from scipy.stats import binomtest

from socialsig import models
from socialsig.errors import InputError, UsageError
from socialsig.evaluation import sets
from socialsig.evaluation.sets import Item
from socialsig.llm import CutOff, LanguageModel, Message, chat, complete, open_model
from socialsig.reasoning.choices import about, lettered, weigh
from socialsig.reasoning.english import spaced

__all__ = ["evaluate"]

log = logging.getLogger(__name__)

_JUDGE = "You compare two answers to a question about a social situation. Length and order do not matter."
_JOURNAL_HEADING = b'{"socialsig_journal": 1}\n'

Method = Callable[[LanguageModel, Item], str]
"""A way of answering. No method knows which set a question is from."""
Interval = tuple[float, float]


def answered(model: LanguageModel, item: Item) -> str:
    """Choices are weighed as `ask --choice` weighs them. Open questions gain nothing from examples or hints."""
    if item.choices:
        return _likeliest(item, weigh(model, about(item.context, item.question), item.choices))
    messages = about(item.context, f"{item.question}\nAnswer briefly.")
    return complete(model, messages, max_tokens=48 if item.exact else 120)[0]


def plain(model: LanguageModel, item: Item) -> str:
    """The baseline for choices: one prompt that lists them."""
    return _likeliest(item, lettered(model, about(item.context, item.question), item.choices))


def _likeliest(item: Item, shares: Sequence[float]) -> str:
    return item.choices[shares.index(max(shares))]


def preference(judge: LanguageModel, item: Item, reply: str) -> float:
    """1 if `reply` wins in both orders, 0 if it loses in both, and 0.5 if the verdict follows the order."""
    return (_first_wins(judge, item, reply, item.answer) + 1 - _first_wins(judge, item, item.answer, reply)) / 2


def _first_wins(judge: LanguageModel, item: Item, first: str, second: str) -> float:
    prompt = (
        f"{item.context}\n\nQuestion: {item.question}\n\n"
        f"Answer A: {first}\nAnswer B: {second}\n\nWhich answer is more accurate and insightful, A or B?"
    )
    for_first, for_second = judge.choose(chat(_JUDGE, prompt), ["A", "B"])
    return 0.5 if for_first == for_second else float(for_first > for_second)


def is_right(item: Item, reply: str) -> bool:
    """The right choice; or, without choices, a reply that holds the answer's words and those of no rival answer."""
    if item.choices:
        return reply == item.answer
    said, answer = spaced(reply), spaced(item.answer)
    rivals = [rival for rival in map(spaced, item.rivals) if rival not in answer]
    return answer in said and not any(rival in said for rival in rivals)


def wilson(right: int, n: int) -> Interval:
    """The 95 % interval of a share."""
    low, high = binomtest(right, n).proportion_ci(method="wilson")
    return float(low), float(high)


def mean_interval(values: Sequence[float], stories: Sequence[str]) -> Interval | None:
    """The 95 % bootstrap interval of a mean, drawing whole stories, since questions on one story are not independent.

    None where every story gives the same mean, which leaves the bootstrap nothing to go by.
    """
    _, story = np.unique(stories, return_inverse=True)
    sums, sizes = np.bincount(story, values), np.bincount(story)
    if np.ptp(sums / sizes) == 0:
        return None
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(5000))
    low, high = np.quantile([sums[drawn].sum() / sizes[drawn].sum() for drawn in draws], [0.025, 0.975])
    return float(low), float(high)


def weighted_f1(answers: Sequence[str], replies: Sequence[str]) -> float:
    """Each class's F1, weighted by how often it is the answer: the measure that MELD's papers report."""
    hits = Counter(answer for answer, reply in zip(answers, replies, strict=True) if answer == reply)
    given = Counter(replies)
    return sum(n * 2 * hits[label] / (n + given[label]) for label, n in Counter(answers).items()) / len(answers)


@dataclass(frozen=True)
class Outcome:
    item: Item
    replies: dict[str, str]
    """By method. `socialsig` is the one that is reported first, and the others are compared with it."""
    preference: float | None = None
    """The judge's verdict, from 0 (the reference answer is better) to 1."""


def summarise(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """The figures for all outcomes, and under `by` for each of their groups."""
    groups: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in outcomes:
        for facet, value in outcome.item.groups.items():
            groups.setdefault(facet, {}).setdefault(value, []).append(outcome)
    by = {facet: {value: _figures(members[value]) for value in sorted(members)} for facet, members in groups.items()}
    figures = _figures(outcomes)
    if "emotion" in by:
        answers = [outcome.item.answer for outcome in outcomes]
        figures["commonest_answer_share"] = max(map(answers.count, set(answers))) / len(answers)
        for method in outcomes[0].replies:
            scored = figures if method == "socialsig" else figures["compared"][method]
            scored["weighted_f1"] = weighted_f1(answers, [outcome.replies[method] for outcome in outcomes])
    return figures | {"by": by}


def _figures(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    figures: dict[str, Any] = {"n": 0, "accuracy": None}
    if exact := [outcome for outcome in outcomes if outcome.item.exact]:
        right = {method: [is_right(o.item, o.replies[method]) for o in exact] for method in exact[0].replies}
        ours = right.pop("socialsig")
        figures = {"n": len(exact), **_accuracy(ours), "compared": {}}
        for method, theirs in right.items():
            gains = [int(one) - int(other) for one, other in zip(ours, theirs, strict=True)]
            figures["compared"][method] = _accuracy(theirs) | {
                "difference": fmean(gains),
                "difference_interval": mean_interval(gains, [outcome.item.context for outcome in exact]),
            }
    if judged := [(o.preference, o.item.context) for o in outcomes if o.preference is not None]:
        verdicts, stories = zip(*judged, strict=True)
        figures["judged"] = {
            "n": len(judged),
            "win_rate": fmean(verdicts),
            "interval": mean_interval(verdicts, stories),
            "ties": verdicts.count(0.5),
        }
    return figures


def _accuracy(right: Sequence[bool]) -> dict[str, Any]:
    return {"accuracy": fmean(right), "interval": wilson(sum(right), len(right))}


class Journaled:
    """A model whose replies are kept on disk by their whole prompt, so that an evaluation resumes where it stopped."""

    def __init__(self, model: LanguageModel, path: Path) -> None:
        self.name, self.context_tokens, self.small = model.name, model.context_tokens, model.small
        self.count = model.count
        self.reused = 0
        self._model, self._path = model, path
        self._identity = getattr(model, "identity", model.name)
        self._entries = _read_journal(path)
        self._earlier = set(self._entries)

    def stream(self, messages: Sequence[Message], *, max_tokens: int) -> Iterator[str]:
        reply, finished = self._once(
            "stream", (messages, max_tokens), lambda: complete(self._model, messages, max_tokens=max_tokens)
        )
        yield reply
        if not finished:
            raise CutOff

    def choose(self, messages: Sequence[Message], choices: Sequence[str]) -> list[float]:
        return self._once("choose", (messages, choices), lambda: self._model.choose(messages, choices))

    def _once(self, call: str, request: Any, ask: Callable[[], Any]) -> Any:
        key = hashlib.sha256(json.dumps([self._identity, call, request]).encode()).hexdigest()[:32]
        self.reused += key in self._earlier
        if key not in self._entries:
            self._entries[key] = ask()
            with self._path.open("a", encoding="utf-8") as file:
                # The line break comes first, to end a line that an interruption left unfinished.
                file.write("\n" + json.dumps([key, self._entries[key]]))
        return self._entries[key]


def _read_journal(path: Path) -> dict[str, Any]:
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.exists() or not path.stat().st_size:
        path.write_bytes(_JOURNAL_HEADING)
    heading, *lines = path.read_bytes().splitlines()
    if heading != _JOURNAL_HEADING.strip():
        raise InputError(f"{path} is not a journal of socialsig eval. Choose another name for --journal.")
    entries = {}
    for line in lines:
        with suppress(ValueError, TypeError):  # An unfinished line: its question is asked again.
            key, reply = json.loads(line)
            entries[key] = reply
    return entries


def evaluate(
    name: str,
    folder: str | os.PathLike[str],
    *,
    limit: int | None = None,
    seed: int = 0,
    cues: bool = True,
    compare_cues: bool = False,
    as_choices: bool = False,
    source: str | None = None,
    llm: str | LanguageModel | None = None,
    judge: str | LanguageModel | None = None,
    journal: str | os.PathLike[str] | None = None,
    progress: Callable[[str, float, float], object] | None = None,
) -> dict[str, Any]:
    """The figures for `limit` questions of the set `name`. docs/guide/evaluation.md lists the keys.

    Questions without an exact answer are asked only where there is a `judge`. Replies are kept in `journal`, by default
    in the user's cache, and are never asked for twice. The other options are those of `socialsig eval`.
    """
    if compare_cues and not cues:
        raise UsageError("--compare-cues runs both versions, so leave out --no-cues.")
    if as_choices and judge:
        raise UsageError("--as-choices is for questions with exact answers, so leave out --judge.")
    items = sample(_eligible(sets.load(name, Path(folder), cues=cues), source, judged=bool(judge)), limit, seed)
    # A local model caches what two prompts in a row begin with, so one story's questions come together.
    items = sorted(_with_choices(items) if as_choices else items, key=lambda item: item.context)
    rounds: list[dict[str, Method]] = [{"socialsig": answered}]
    if items[0].choices:
        rounds[0]["plain"] = plain
    if compare_cues:
        rounds.append({"without_cues": _on_other_version(items, sets.load(name, Path(folder), cues=False))})
    path = Path(journal or models.cache_folder() / "evaluations" / f"{name}.jsonl")
    model = Journaled(open_model(llm), path)
    judging = Journaled(open_model(judge), path) if judge else None

    replies: list[dict[str, str]] = [{} for _ in items]
    for together in rounds:
        for done, (item, given) in enumerate(zip(items, replies, strict=True), 1):
            given |= {label: method(model, item) for label, method in together.items()}
            if progress:
                progress(", ".join(together), done, len(items))
    outcomes = []
    for item, given in zip(items, replies, strict=True):
        verdict = preference(judging, item, given["socialsig"]) if judging and not item.exact else None
        outcomes.append(Outcome(item, given, verdict))
        if progress and judging:
            progress("judging", len(outcomes), len(items))
    if model.reused:
        log.info("%d earlier replies were taken from %s. Delete it to start afresh.", model.reused, path)
    about = {"set": name, "model": model.name, "judge": judging and judging.name, "seed": seed, "cues": cues}
    return about | summarise(outcomes) | {"items": [_record(outcome) for outcome in outcomes]}


def sample(items: Sequence[Item], limit: int | None, seed: int) -> list[Item]:
    """The start of a seeded shuffle, so that a larger sample holds every smaller one."""
    if limit is not None and limit < 1:
        raise UsageError(f"--limit must be at least 1, not {limit}.")
    if limit is not None and limit > len(items):
        log.warning("There are only %d questions, fewer than the limit of %d.", len(items), limit)
    shuffled = list(items)
    random.Random(seed).shuffle(shuffled)
    return shuffled[:limit]


def _eligible(items: list[Item], source: str | None, *, judged: bool) -> list[Item]:
    sources = sorted({item.groups["source"] for item in items if "source" in item.groups})
    if source and not set(source.split(",")) <= set(sources):
        raise UsageError(f"--source cannot be {source!r}. This set's sources are: {', '.join(sources) or 'none'}.")
    items = [item for item in items if not source or item.groups["source"] in source.split(",")]
    exact = [item for item in items if item.exact]
    if judged and len(exact) == len(items):
        raise UsageError("These questions all have exact answers, so leave out --judge.")
    if not judged and not exact:
        raise UsageError("These questions have no exact answers. Name a model to compare replies with --judge.")
    if not judged and len(exact) < len(items):
        log.info("%d questions without an exact answer are left out. --judge includes them.", len(items) - len(exact))
    return items if judged else exact


def _with_choices(items: Sequence[Item]) -> list[Item]:
    """Open questions as a choice among the answers that the set gives for their story."""
    chosen = [replace(item, choices=tuple(sorted([item.answer, *item.rivals]))) for item in items if item.rivals]
    if not chosen:
        raise UsageError("--as-choices needs open questions with several answers to a story, as in tomi and kokomind.")
    if len(chosen) < len(items):
        log.warning("%d questions are left out, as their story has only one answer.", len(items) - len(chosen))
    return chosen


def _on_other_version(items: Sequence[Item], others: Sequence[Item]) -> Method:
    contexts = {item.id: item.context for item in others}
    if missing := [item.id for item in items if item.id not in contexts]:
        raise InputError(f"Question {missing[0]} is missing from the version without cues. Download the set again.")
    return lambda model, item: answered(model, replace(item, context=contexts[item.id]))


def _record(outcome: Outcome) -> dict[str, Any]:
    item = outcome.item
    record = {"id": item.id, "question": item.question, "answer": item.answer, "replies": outcome.replies}
    if item.exact:
        return record | {"right": {method: is_right(item, reply) for method, reply in outcome.replies.items()}}
    return record | {"preference": outcome.preference}
