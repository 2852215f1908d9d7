"""How often an answer's evidence lies where annotators found the answer, on QMSum's queries about AMI meetings.

python -m lab.validation.evidence LOG [--queries 16] [--meetings 4] [--llm SPEC]      resumes from LOG
PYTHONPATH=CHECKOUT python -P lab/validation/evidence.py LOG                          measures another version

The meetings are those with the fewest words, given as timed words, with each speaker named by role as in the queries.
An item of evidence is inside if its middle is. Chance is as many items as the answer gave, each at a random word.
An answer without evidence counts as a miss.
"""

import argparse
import csv
import json
import random
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

# Only modules that other versions have too are imported, since `lab` then comes from that checkout.
from lab.validation import data_folder, share
from lab.validation.transcripts import transcribed
from socialsig.interaction import derive
from socialsig.reasoning import Inquiry
from socialsig.timeline import Edits, Timeline

Record = dict[str, Any]
Stretch = Sequence[float]


def sampled(folder: Path, *, queries: int, meetings: int, seed: int) -> list[Record]:
    """Rows of queries.csv, in the order of their meetings."""
    words = {path.name.removesuffix(".words.csv"): len(pd.read_csv(path)) for path in folder.glob("*.words.csv")}
    shortest = sorted(words, key=lambda name: (words[name], name))[:meetings]
    with (folder / "queries.csv").open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["meeting"] in shortest]
    if queries > len(rows):
        raise SystemExit(f"error: these {len(shortest)} meetings have only {len(rows)} queries. Raise --meetings.")
    return sorted(random.Random(seed).sample(rows, queries), key=lambda row: row["id"])


def with_roles(folder: Path, meeting: str) -> Timeline:
    observations = transcribed(folder / f"{meeting}.words.csv")
    table = pd.read_csv(folder / "roles.csv")
    roles = table[table["meeting"] == meeting].set_index("speaker")["role"]
    return derive(observations, Edits(names={person.id: roles[person.name] for person in derive(observations).people}))


def is_inside(item: Stretch, spans: Sequence[Stretch]) -> bool:
    return any(start <= fmean(item) <= end for start, end in spans)


def answers(folder: Path, queries: Sequence[Record], llm: str | None) -> Iterator[Record]:
    for meeting, rows in groupby(queries, lambda row: row["meeting"]):
        timeline = with_roles(folder, meeting)
        inquiry = Inquiry(timeline, llm=llm)
        for row in rows:
            spans = [[float(edge) for edge in span.split("-")] for span in row["evidence"].split(";")]
            began, answer = time.process_time(), inquiry.ask(row["question"])
            yield {
                "id": row["id"],
                "question": row["question"],
                "spans": spans,
                "share_of_words": fmean(is_inside((word.start, word.end), spans) for word in timeline.words),
                "answer": answer.answer,
                "answerable": answer.answerable,
                "evidence": [(cue.start, cue.end) for cue in answer.evidence],
                "processor_seconds": round(time.process_time() - began, 1),
            }


def summary(records: Sequence[Record]) -> Iterator[str]:
    inside = [[is_inside(item, record["spans"]) for item in record["evidence"]] for record in records]
    chance_of_any = fmean(1 - (1 - record["share_of_words"]) ** len(record["evidence"]) for record in records)
    yield f"Answers with evidence: {share([bool(marks) for marks in inside])}"
    yield f"Answers with an item in the span: {share([any(marks) for marks in inside])}; chance {chance_of_any:.1%}"
    if any(inside):
        chance = fmean(record["share_of_words"] for record in records for _ in record["evidence"])
        yield f"Items in the span: {share([mark for marks in inside for mark in marks])}; chance {chance:.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("log", type=Path, help="A file of JSON lines. Give each version and model one of its own.")
    parser.add_argument("--queries", type=int, default=16)
    parser.add_argument("--meetings", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--llm", help="As for `socialsig ask`.")
    options = parser.parse_args()
    folder = data_folder() / "meeting_questions"
    queries = sampled(folder, queries=options.queries, meetings=options.meetings, seed=options.seed)
    lines = options.log.read_text(encoding="utf-8").splitlines() if options.log.exists() else []
    done = {record["id"]: record for record in map(json.loads, lines)}
    for record in answers(folder, [row for row in queries if row["id"] not in done], options.llm):
        done[record["id"]] = record
        with options.log.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")
    records = [done[row["id"]] for row in queries]
    for record in records:
        inside = sum(is_inside(item, record["spans"]) for item in record["evidence"])
        print(f"{record['id']}: {inside} of {len(record['evidence'])} inside. {record['answer']}")
    print(*summary(records), sep="\n")


if __name__ == "__main__":
    main()
