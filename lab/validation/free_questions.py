"""Asks questions in a researcher's words about real recordings, and sums up a marker's verdicts on the answers.

python -m lab.validation.free_questions ask QUESTIONS RESULTS LOG [--no-cues]    asks, resumably, and prints
python -m lab.validation.free_questions show QUESTIONS LOG                       prints the answers so far
python -m lab.validation.free_questions score QUESTIONS VERDICTS

RESULTS has a result for each recording, under its name, made by `socialsig analyze` with default settings.

A line of QUESTIONS has `id`, `recording`, `category`, `question`, `answerable`, `yes_no` (yes, no or null) and the
right `answer`. The files in questions/ are model-labelled. Only an opening Yes or No is scored by code, so a marker
judges the whole answers. A line of VERDICTS has `id`, `verdict` (right, partly or wrong), `doubt` (whether the answer
shows any) and `contradicts` (whether it contradicts its own computed fact).
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import socialsig
from lab.validation import share
from lab.validation.answer_logs import Record, answers_so_far, append, asked, read_lines, yes_or_no
from socialsig.reasoning import Inquiry

VERDICTS = ("right", "partly", "wrong")


def chosen(questions: list[Record], *, ids: Sequence[str] | None, recordings: Sequence[str] | None) -> list[Record]:
    for key, wanted in (("id", ids), ("recording", recordings)):
        if wanted:
            if unknown := sorted(set(wanted) - {str(question[key]) for question in questions}):
                raise SystemExit(f"error: no question has the {key} {', '.join(unknown)}")
            questions = [question for question in questions if str(question[key]) in wanted]
    return questions


def ask_all(questions: Sequence[Record], results: Path, log: Path, *, cues: bool, llm: str | None) -> None:
    done = {record["id"] for record in answers_so_far(log)}
    left = sorted((question for question in questions if question["id"] not in done), key=_recording)
    if missing := sorted({name for name in map(_recording, left) if not (results / name).is_dir()}):
        raise SystemExit(f"error: {results} has no result for {', '.join(missing)}. Analyze them, or use --recordings.")
    for name, of_recording in groupby(left, _recording):
        inquiry = Inquiry(socialsig.load(results / name), cues=cues, result=results / name, llm=llm)
        for question in of_recording:
            append(log, question | {"given": asked(inquiry, question["question"])})


def report(questions: Sequence[Record], records: Sequence[Record], *, grounds: bool = False) -> Iterator[str]:
    """Each answer beside the right one, and then what code can score."""
    answers = {record["id"]: record["given"] for record in records}
    answered = [(question, answers[question["id"]]) for question in questions if question["id"] in answers]
    openings = []
    for question, given in answered:
        mark = ""
        if question["yes_no"]:
            openings.append(yes_or_no(given) == question["yes_no"])
            mark = " (yes/no right)" if openings[-1] else " (yes/no WRONG)"
        yield f"{question['id']} {question['recording']}, {question['category']}: {question['question']}{mark}"
        yield f"  truth: {question['answer']}"
        yield f"  given: {given['answer']} [{given['basis']}, {given['processor_seconds']} s]"
        yield from (f"  note: {note}" for note in given["notes"])
        if grounds:
            yield from (f"  query: {json.dumps(query, ensure_ascii=False)}" for query in given["queries"])
            yield from (f"  at {cue['start']:.1f} s: {cue['person']}: {cue['text']}" for cue in given["evidence"])
    yield f"Asked: {len(answered)} of {len(questions)}"
    yield f"Opens with the right yes or no: {share(openings)}"
    for answerable, title in ((True, "Answerable, but refused"), (False, "Unanswerable, and refused")):
        refused = [not given["answerable"] for question, given in answered if question["answerable"] == answerable]
        yield f"{title}: {share(refused)}"


def scored(questions: Sequence[Record], verdicts: Sequence[Record]) -> Iterator[str]:
    """Every question needs exactly one verdict, so that none drops out of the figures."""
    by_id = {verdict["id"]: verdict for verdict in verdicts}
    if len(by_id) < len(verdicts):
        raise SystemExit("error: a question has two verdicts")
    for question in questions:
        verdict = by_id.get(question["id"], {})
        flags = (verdict.get("doubt"), verdict.get("contradicts"))
        if verdict.get("verdict") not in VERDICTS or not all(isinstance(flag, bool) for flag in flags):
            raise SystemExit(
                f"error: {question['id']} needs a verdict of {', '.join(VERDICTS)}, and true or false for doubt and "
                "for contradicts"
            )
    marked = [question | by_id[question["id"]] for question in questions]
    for name in VERDICTS:
        yield f"{name.capitalize()}: {share([each['verdict'] == name for each in marked])}"
    confidently_wrong = [each["verdict"] == "wrong" and not each["doubt"] for each in marked]
    yield f"Wrong without a sign of doubt: {share(confidently_wrong)}"
    yield f"Contradicts its computed fact: {share([each['contradicts'] for each in marked])}"
    for key in ("category", "recording"):
        for value in sorted({each[key] for each in marked}):
            yield f"Right, {value}: {share([each['verdict'] == 'right' for each in marked if each[key] == value])}"


def _recording(question: Record) -> str:
    return str(question["recording"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    steps = parser.add_subparsers(dest="step", required=True)
    ask, show, score = (steps.add_parser(name) for name in ("ask", "show", "score"))
    for step in (ask, show, score):
        step.add_argument("questions", type=Path)
        step.add_argument("--ids", nargs="+")
        step.add_argument("--recordings", nargs="+")
    ask.add_argument("results", type=Path)
    ask.add_argument("--no-cues", action="store_true", help="Give the model the bare transcript.")
    ask.add_argument("--llm", help="As for `socialsig ask`.")
    for step in (ask, show):
        step.add_argument("log", type=Path, help="A file of JSON lines. Give each model and condition one of its own.")
        step.add_argument("--grounds", action="store_true", help="Print the queries and the evidence too.")
    score.add_argument("verdicts", type=Path)
    options = parser.parse_args()
    questions = chosen(read_lines(options.questions), ids=options.ids, recordings=options.recordings)
    if options.step == "score":
        print(*scored(questions, read_lines(options.verdicts)), sep="\n")
        return
    if options.step == "ask":
        ask_all(questions, options.results, options.log, cues=not options.no_cues, llm=options.llm)
    print(*report(questions, answers_so_far(options.log), grounds=options.grounds), sep="\n")


if __name__ == "__main__":
    main()
