"""Runs a seeded sample of a question set through a model."""

import logging
import os
import random
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from socialsig import models
from socialsig.errors import InputError, UsageError
from socialsig.evaluation import methods, sets
from socialsig.evaluation.journal import Journaled
from socialsig.evaluation.methods import preference
from socialsig.evaluation.scoring import Outcome, is_right, summarise
from socialsig.evaluation.sets import Item
from socialsig.llm import LanguageModel, open_model

log = logging.getLogger(__name__)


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
    """The figures for `limit` questions of the set `name`. docs/evaluation.md lists the keys.

    Questions without an exact answer are asked only where there is a `judge`. Replies are kept in `journal`, by default
    in the user's cache, and are never asked for twice. The other options are those of `socialsig eval`.
    """
    if compare_cues and not cues:
        raise UsageError("--compare-cues runs both versions, so leave out --no-cues.")
    if as_choices and judge:
        raise UsageError("--as-choices is for questions with exact answers, so leave out --judge.")
    items = sample(_eligible(sets.load(name, Path(folder), cues=cues), source, judged=bool(judge)), limit, seed)
    # A local model does not read again what two prompts in a row begin with, so one story's questions come together.
    items = sorted(_with_choices(items) if as_choices else items, key=lambda item: item.context)
    rounds: list[dict[str, methods.Method]] = [{"socialsig": methods.answered}]
    if items[0].choices:
        rounds[0]["plain"] = methods.plain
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


def _on_other_version(items: Sequence[Item], others: Sequence[Item]) -> methods.Method:
    contexts = {item.id: item.context for item in others}
    if missing := [item.id for item in items if item.id not in contexts]:
        raise InputError(f"Question {missing[0]} is missing from the version without cues. Download the set again.")
    return lambda model, item: methods.answered(model, replace(item, context=contexts[item.id]))


def _record(outcome: Outcome) -> dict[str, Any]:
    item = outcome.item
    record = {"id": item.id, "question": item.question, "answer": item.answer, "replies": outcome.replies}
    if item.exact:
        return record | {"right": {method: is_right(item, reply) for method, reply in outcome.replies.items()}}
    return record | {"preference": outcome.preference}
