"""Reads the public question sets as their authors publish them."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from socialsig.errors import InputError, UsageError
from socialsig.reasoning.rating import EMOTIONS, QUESTION, framed
from socialsig.textfiles import read_table, read_text

_EARLIER_UTTERANCES = 2


@dataclass(frozen=True, kw_only=True)
class Item:
    id: str
    context: str
    question: str
    answer: str
    choices: tuple[str, ...] = ()
    rivals: tuple[str, ...] = ()
    """Answers to other questions on the same story. Only the scorer sees them, to refuse a reply that hedges."""
    exact: bool = True
    """False where `answer` is one good answer among many, so that only a judge can score a reply."""
    groups: dict[str, str] = field(default_factory=dict)


class _Choice(msgspec.Struct):
    question: str
    options: Annotated[list[str], msgspec.Meta(min_length=2, max_length=26)]
    answer: Annotated[int, msgspec.Meta(ge=0)]
    context: str = ""
    id: str | int | None = None
    kind: str = ""


def load(name: str, folder: Path, *, cues: bool = True) -> list[Item]:
    if name not in SETS:
        raise UsageError(f"There is no question set {name!r}. Choose from: {', '.join(SETS)}.")
    if not cues and name != "kokomind":
        raise UsageError(f"{name} has no version without cues. Only kokomind has.")
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the files of {name}.")
    folder = folder / name if (folder / name).is_dir() else folder
    items = list(SETS[name](folder) if cues else _kokomind(folder, "no"))
    if not items:
        raise InputError(f"{folder} holds no questions of {name}. Download the set again.")
    return _with_rivals(items)


def _kokomind(folder: Path, cues: str = "yes") -> Iterator[Item]:
    path = _file(folder, f"question_nonverbal_{cues}*.jsonl")
    for line, row in _objects(path, ("question_id", "text", "answer", "category", "source")):
        parts = re.fullmatch(r"(?:Read the following context:)?(.*)\*\*Briefly[^\n]*\*\*:(.+)", row["text"], re.DOTALL)
        if not parts:
            raise InputError(f"{path}, line {line}: the text has no question in it. Download the set again.")
        yield Item(
            id=row["question_id"],
            context=parts[1].strip().removesuffix("."),
            question=parts[2].strip(),
            answer=row["answer"],
            exact=row["source"] == "tomi",
            groups={"category": row["category"], "source": row["source"]},
        )


def _socialiqa(folder: Path) -> Iterator[Item]:
    path = _file(folder, "dev.jsonl", "*.jsonl")
    rows = list(_objects(path, ("context", "question", "answerA", "answerB", "answerC")))
    key = _file(folder, f"{path.stem}-labels.lst")
    labels = read_text(key).split()
    if len(labels) != len(rows) or not set(labels) <= {"1", "2", "3"}:
        raise InputError(f"{key} must give 1, 2 or 3 for each of the {len(rows)} questions of {path.name}.")
    for number, ((_, row), label) in enumerate(zip(rows, labels, strict=True), 1):
        choices = tuple(row[f"answer{letter}"] for letter in "ABC")
        answer = choices[int(label) - 1]
        yield Item(id=str(number), context=row["context"], question=row["question"], answer=answer, choices=choices)


def _tomi(folder: Path) -> Iterator[Item]:
    path = _file(folder, "*test.txt", "*.txt")
    story: list[str] = []
    items: list[Item] = []
    for number, line in _lines(path):
        if not (parts := re.fullmatch(r"(\d+)\s+([^\t]+)(?:\t([^\t]+).*)?", line)):
            raise InputError(f"{path}, line {number}: expected a number and a sentence. Download the set again.")
        story = [] if parts[1] == "1" else story
        if parts[3]:
            items.append(Item(id=str(len(items) + 1), context="\n".join(story), question=parts[2], answer=parts[3]))
        else:
            story.append(parts[2])
    if not (trace := path.with_suffix(".trace")).is_file():
        yield from items
        return
    kinds = [line.split(",")[-2:] for _, line in _lines(trace)]
    if len(kinds) != len(items) or any(len(kind) != 2 for kind in kinds):
        raise InputError(f"{trace} does not describe the {len(items)} questions of {path.name}. Remove or replace it.")
    for item, (question, belief) in zip(items, kinds, strict=True):
        yield replace(item, groups={"category": re.sub(r"_\d", "", question), "story": belief})


def _meld(folder: Path) -> Iterator[Item]:
    """Each utterance is put as `rate` puts it, so that the figures are those of `rate`."""
    path = _file(folder, "dev_sent_emo.csv", "*_sent_emo.csv", "*.csv")
    dialogues: dict[float, list[str]] = defaultdict(list)
    rows = read_table(path, ("utterance", "speaker", "emotion", "dialogue_id", "utterance_id"))
    for row in sorted(rows, key=lambda row: (row.number("dialogue_id"), row.number("utterance_id"))):
        if (emotion := row["emotion"].casefold()) not in EMOTIONS:
            raise row.error(f"the emotion {row['emotion']!r} is not one of {', '.join(EMOTIONS)}.")
        said = dialogues[row.number("dialogue_id")]
        # The published files have Windows-1252 apostrophes inside UTF-8.
        said.append(" ".join(f"{row['speaker']}: {row['utterance']}".replace("\x92", "'").split()))
        yield Item(
            id=f"{row.number('dialogue_id'):.0f}.{row.number('utterance_id'):.0f}",
            context=framed(said[-1], said[-1 - _EARLIER_UTTERANCES : -1]),
            question=QUESTION,
            answer=emotion,
            choices=EMOTIONS,
            groups={"emotion": emotion},
        )


def _choices(folder: Path) -> Iterator[Item]:
    """Anyone's multiple-choice questions. `answer` counts the `options` from 0."""
    path = _file(folder, "items.jsonl")
    for line, text in _lines(path):
        try:
            row = msgspec.json.decode(text, type=_Choice, strict=False)
        except msgspec.DecodeError as error:
            raise InputError(f"{path}, line {line}: {error}. Each line needs question, options and answer.") from error
        if row.answer >= len(row.options):
            raise InputError(
                f"{path}, line {line}: the answer {row.answer} is none of the options, which count from 0."
            )
        yield Item(
            id=str(line if row.id is None else row.id),
            context=row.context,
            question=row.question,
            answer=row.options[row.answer],
            choices=tuple(row.options),
            groups={"category": row.kind} if row.kind else {},
        )


SETS: dict[str, Callable[[Path], Iterator[Item]]] = {
    "kokomind": _kokomind,
    "socialiqa": _socialiqa,
    "tomi": _tomi,
    "meld": _meld,
    "choices": _choices,
}


def _with_rivals(items: list[Item]) -> list[Item]:
    answers: dict[str, set[str]] = defaultdict(set)
    for item in items:
        if item.exact and not item.choices:
            answers[item.context].add(item.answer)
    return [replace(item, rivals=tuple(sorted(answers[item.context] - {item.answer}))) for item in items]


def _file(folder: Path, *patterns: str) -> Path:
    """The one file that matches the first pattern that matches any."""
    for pattern in patterns:
        found = sorted(folder.glob(pattern))
        if len(found) > 1:
            raise InputError(f"{folder} has both {found[0].name} and {found[1].name}. Keep one in the folder.")
        if found:
            return found[0]
    raise InputError(f"{folder} has no file named {patterns[0]}. Give the folder that holds the set.")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    return ((number, line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip())


def _objects(path: Path, fields: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str]]]:
    for number, line in _lines(path):
        try:
            row: Any = json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {number}: not JSON ({error.msg}). Each line holds one question.") from error
        if missing := [name for name in fields if not isinstance(row, dict) or row.get(name) in (None, "")]:
            raise InputError(f"{path}, line {number}: {', '.join(missing)} is missing. Download the set again.")
        yield number, {name: str(row[name]).strip() for name in fields}
