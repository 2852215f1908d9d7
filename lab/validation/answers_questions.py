"""Questions about scenes, with right answers that come from the scenes' truth alone, and their strict scoring."""

import random
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

from socialsig.reasoning import Answer

Truth = dict[str, Any]

PARTS = ("presence", "absence", "timing", "who", "unanswerable")
_START_S, _LENGTH_S = 1.0, 0.4
_FACE = ("smile", "nod", "head_shake", "gaze_away")
_RETURNED = {
    "unanswered_question": "answered_question",
    "unreturned_smile": "returned_smile",
    "unreturned_greeting": "returned_greeting",
}


@dataclass(frozen=True)
class Question:
    part: str
    key: str
    right: bool | str | tuple[float, float] | None
    """Yes or no, a name, a range of seconds, or None where the recording cannot tell."""
    person: str = ""
    other: str = ""
    scene: str = ""
    text: str = ""


def drawn(truths: Mapping[str, Truth], wordings: Path, per_part: int) -> list[Question]:
    """A seeded sample that takes each kind of question, and yes and no, in turn."""
    words, chance = tomllib.loads(wordings.read_text(encoding="utf-8")), random.Random(0)
    pools: dict[tuple[str, str, bool], list[Question]] = defaultdict(list)
    for scene, truth in sorted(truths.items()):
        for question in _possible(truth):
            pools[question.part, question.key, question.right is False].append(replace(question, scene=scene))
    worded: dict[tuple[str, str, bool], list[Question]] = {}
    for (part, key, no), pool in sorted(pools.items()):
        chance.shuffle(pool)
        texts = words[part].get(key) or words["absence"][key]
        texts = chance.sample(texts, len(texts))
        pairs = zip(range(max(len(pool), len(texts))), cycle(pool), cycle(texts))
        worded[part, key, no] = [replace(q, text=text.format(person=q.person, other=q.other)) for _, q, text in pairs]
    questions = []
    for part in PARTS:
        # Questions about nothing in the scene are the most varied, so they come three times as often.
        queues = [
            queue for (own, key, _), queue in worded.items() if own == part for _ in range(1 + 2 * (key == "elsewhere"))
        ]
        in_turn = [queue.pop(0) for _ in range(per_part) for queue in queues if queue]
        questions += in_turn[:per_part]
    return questions


def is_right(question: Question, answer: Answer, names: list[str]) -> bool:
    """Only the answer's text counts, not its evidence. Of several names or numbers, the first counts."""
    text = re.sub(r'"[^"]*"', "", answer.answer)
    if question.right is None or not answer.answerable:
        return question.right is None and not answer.answerable
    if isinstance(question.right, bool):
        return bool(re.match(r"yes\b" if question.right else r"no\b", text, re.IGNORECASE))
    anyone = "|".join(names)
    if isinstance(question.right, str):
        owner = re.search(rf"({anyone})'s question", text) if question.key == "asker" else None
        first = owner or re.search(rf"\b({anyone})\b(?!'s (?:question|smile (?:goes|went|is not|was not)))", text)
        hedged = re.match(rf"(?:Both )?(?:{anyone}) (?:and|or) (?:{anyone})", text)
        denied = question.key in (*_FACE, "talk") and re.search(r"\bnot\b|n't\b|\bnever\b", text.partition(". ")[0])
        return bool(first and first[1] == question.right and not hedged and not denied)
    if question.key == "silence_length":
        text = re.sub(r"\d+:[\d.]+", "", text)
    number = re.search(r"(?<![\w.])(?:(\d+):)?(\d+(?:\.\d+)?)(?! s or more| times)\b", text)
    return bool(number and question.right[0] <= 60 * int(number[1] or 0) + float(number[2]) <= question.right[1])


def _possible(truth: Truth) -> Iterator[Question]:
    names = [person["name"] for person in truth["people"]]
    whole = not any(event["kind"].startswith("unobserved") for event in truth["events"])
    for name in names:
        yield Question("unanswerable", "elsewhere", None, name)
        if not truth["video"] or not truth["audio"]:
            yield Question("unanswerable", "speech" if truth["video"] else "face", None, name)
    if truth["video"] and whole:
        yield from _faces(truth, names)
    if truth["lines"] and whole:
        yield from _talk(truth, names)
    if "expected" in truth:
        yield from _responses(truth, **truth["expected"])


def _near(time: float, tolerance: float = _START_S) -> tuple[float, float]:
    return time - tolerance, time + tolerance


def _faces(truth: Truth, names: list[str]) -> Iterator[Question]:
    for kind in _FACE:
        events = sorted((event for event in truth["events"] if event["kind"] == kind), key=lambda e: e["start"])
        for name in names:
            own = [event for event in events if event["person"] == name]
            yield Question("presence", kind, bool(own), name)
            if own and kind != "head_shake":
                yield Question("timing", kind, _near(own[0]["start"]), name)
        if events and kind != "head_shake":
            yield Question("who", kind, events[0]["person"])


def _talk(truth: Truth, names: list[str]) -> Iterator[Question]:
    lines = truth["lines"]
    for name in names:
        yield Question(
            "presence", "question", any(line["person"] == name and "?" in line["text"] for line in lines), name
        )
    talk = sorted(
        (sum(line["end"] - line["start"] for line in lines if line["person"] == name), name) for name in names
    )
    if talk[-1][0] > 1.5 * talk[-2][0]:
        yield Question("who", "talk", talk[-1][1])
    gaps = [(later["start"] - line["end"], line["end"]) for line, later in pairwise(lines)]
    (length, start), edges = max(gaps, default=(0, 0)), max(lines[0]["start"], truth["duration"] - lines[-1]["end"])
    if length >= max(3, edges + 1):
        yield Question("presence", "silence", True)
        yield Question("timing", "silence", _near(start))
        yield Question("timing", "silence_length", _near(length, _LENGTH_S))
    elif max(length, edges) < 1.5:
        yield Question("presence", "silence", False)


def _responses(truth: Truth, kind: str, condition: str, prompter: str, responder: str) -> Iterator[Question]:
    if condition == "unobserved":
        yield Question("unanswerable", _RETURNED[kind], None, responder, prompter)
        return
    yield Question("absence", kind, condition == "absent", responder, prompter)
    yield Question("absence", _RETURNED[kind], condition != "absent", responder, prompter)
    if condition == "absent" and kind != "unreturned_greeting":
        yield Question("who", kind, responder)
    if condition == "absent" and kind == "unanswered_question":
        ended = truth["absences"][0]["start"]
        asked = max((line["start"] for line in truth["lines"] if line["start"] < ended), default=ended - 2)
        yield Question("who", "asker", prompter)
        yield Question("timing", kind, (asked - _START_S, ended + _START_S))
