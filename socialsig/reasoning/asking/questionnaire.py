"""Many questions about many results, and the record of answers that a result folder keeps."""

import csv
import io
import json
import logging
import re
from pathlib import Path
from typing import Any

from socialsig.errors import InputError, ResultError
from socialsig.reasoning.asking.answer import Answer
from socialsig.results import changing
from socialsig.results.drafts import ANSWERS, Draft, add_draft, digest_of
from socialsig.results.logs import append_line
from socialsig.textfiles import read_table, read_text
from socialsig.timeline import Timeline, clock

log = logging.getLogger(__name__)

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
