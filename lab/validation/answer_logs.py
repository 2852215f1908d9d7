"""Answers kept as lines of JSON as they come, so that a long run can be stopped and resumed."""

import json
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from socialsig.reasoning import Inquiry

Record = dict[str, Any]


def read_lines(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines() if line.strip()]


def answers_so_far(log: Path) -> list[Record]:
    return read_lines(log) if log.exists() else []


def append(log: Path, record: Record) -> None:
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record, default=_plain) + "\n")


def asked(inquiry: Inquiry, question: str) -> Record:
    """The answer with its grounds. The processor time of a first answer includes loading the model and reading."""
    began = time.process_time()
    answer = inquiry.ask(question)
    return {
        "answer": answer.answer,
        "answerable": answer.answerable,
        "basis": answer.basis,
        "evidence": [
            {"kind": cue.kind, "person": cue.person, "start": cue.start, "end": cue.end, "text": cue.text}
            for cue in answer.evidence
        ],
        "queries": list(answer.queries),
        "notes": list(answer.notes),
        "processor_seconds": round(time.process_time() - began, 1),
    }


def yes_or_no(given: Record) -> str | None:
    """The word "yes" or "no" if the answer opens with it. A refusal is neither.

    "No one replies" and "No question is asked" open with a determiner, which does not answer the question.
    """
    opening = re.match(r"\W*(yes\b|no(?=\s*([.,;:!*\u2014\u2013]|-\s|$)))", given["answer"], re.IGNORECASE)
    return opening[1].lower() if opening and given["answerable"] else None


def _plain(value: object) -> object:
    return dict(value) if isinstance(value, Mapping) else str(value)
