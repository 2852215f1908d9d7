"""Asks the same question of twin recordings that differ in one cue. A pair counts only if both answers are right.

python -m lab.validation.twins build FOLDER --set open               builds the media and analyzes them
python -m lab.validation.twins ask FOLDER --set open [--no-cues]     asks, resumably, and prints the score

An answer is right if it is answerable and opens with the right Yes or No. A model that always says yes, or always no,
therefore scores zero. The wordings in questions/ were written by a model that had not seen the code.
"""

import argparse
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import socialsig
from lab.validation import data_folder, share
from lab.validation.absences_store import analyzed
from lab.validation.answer_logs import Record, answers_so_far, append, asked, yes_or_no
from lab.validation.twin_media import KINDS, SETS, Twins
from socialsig.reasoning import Inquiry


@dataclass(frozen=True)
class Pair:
    """One question, put to both twins."""

    twins: Twins
    question: str
    yes_when: str
    """`plain` or `marked`."""

    @property
    def truth(self) -> dict[str, str]:
        """The right answer for each of the two recordings."""
        plain, marked = ("yes", "no") if self.yes_when == "plain" else ("no", "yes")
        return {self.twins.plain: plain, self.twins.marked: marked}


def build(data: Path, name: str, folder: Path) -> None:
    """Writes each recording's result to `folder`. The media have names that give nothing away."""
    for source in SETS[name]:
        recordings = (recording for twins in source.twins(data) for recording in (twins.plain, twins.marked))
        for recording in dict.fromkeys(recordings):
            media = folder / "media" / recording
            media.mkdir(parents=True, exist_ok=True)
            analyzed(next(media.iterdir(), None) or source.write(data, recording, media), folder / recording)
            print(recording, flush=True)


def dealt(all_twins: Sequence[Twins], wordings: dict[str, list[dict[str, str]]]) -> Iterator[Pair]:
    """Each wording is used once. The wordings of a kind are dealt in turn to the twins of that kind."""
    for kind in KINDS:
        of_kind = [twins for twins in all_twins if twins.kind == kind]
        for number, wording in enumerate(wordings.get(kind, ())):
            if wording["yes_when"] not in ("plain", "marked"):
                raise SystemExit(f"error: yes_when must be plain or marked for {wording['text']!r}")
            twins = of_kind[number % len(of_kind)]
            text = wording["text"].format(a=twins.prompter, b=twins.responder)
            yield Pair(twins, text[0].upper() + text[1:], wording["yes_when"])


def ask_all(pairs: Sequence[Pair], folder: Path, log: Path, *, cues: bool, llm: str | None) -> None:
    done = _by_question(answers_so_far(log))
    wanted = {(recording, pair.question) for pair in pairs for recording in pair.truth}
    for recording, questions in groupby(sorted(wanted - done.keys()), lambda key: key[0]):
        inquiry = Inquiry(socialsig.load(folder / recording), cues=cues, result=folder / recording, llm=llm)
        for _, question in questions:
            append(log, {"recording": recording, "question": question, "given": asked(inquiry, question)})


def report(pairs: Sequence[Pair], records: Sequence[Record]) -> Iterator[str]:
    """Every answer, and then the pairs that are right, by kind. Pairs that lack an answer are counted apart."""
    answers = _by_question(records)
    complete = [pair for pair in pairs if all((recording, pair.question) in answers for recording in pair.truth)]
    scores: dict[str, list[bool]] = {}
    for pair in complete:
        yield f"{pair.twins.kind}: {pair.question}"
        marks = []
        for recording, truth in pair.truth.items():
            given = answers[recording, pair.question]
            marks.append(yes_or_no(given) == truth)
            yield f"  {'right' if marks[-1] else 'WRONG'} {recording} ({truth}) [{given['basis']}] {given['answer']}"
        scores.setdefault(pair.twins.kind, []).append(all(marks))
    for kind, marks in scores.items():
        yield f"Pairs right, {kind}: {share(marks)}"
    yield f"Pairs right: {share([mark for marks in scores.values() for mark in marks])}"
    if len(complete) < len(pairs):
        yield f"Not yet asked: {len(pairs) - len(complete)} of {len(pairs)} pairs"


def _by_question(records: Sequence[Record]) -> dict[tuple[str, str], Record]:
    return {(record["recording"], record["question"]): record["given"] for record in records}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("build", "ask", "score"), help="`score` prints the answers so far.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", choices=SETS, required=True)
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--no-cues", action="store_true", help="Give the model the bare transcript.")
    parser.add_argument("--llm", help="As for `socialsig ask`. Give each model a --log of its own.")
    parser.add_argument("--log", type=Path, help="Default: cues.jsonl or transcript.jsonl in the folder.")
    options = parser.parse_args()
    data = data_folder()
    if options.step == "build":
        build(data, options.set, options.folder)
        return
    wordings = json.loads((Path(__file__).with_name("questions") / f"twins_{options.set}.json").read_bytes())
    all_twins = [twins for source in SETS[options.set] for twins in source.twins(data)]
    pairs = [pair for pair in dealt(all_twins, wordings) if pair.twins.kind in options.kinds]
    log = options.log or options.folder / ("transcript.jsonl" if options.no_cues else "cues.jsonl")
    if options.step == "ask":
        ask_all(pairs, options.folder, log, cues=not options.no_cues, llm=options.llm)
    print(*report(pairs, answers_so_far(log)), sep="\n")


if __name__ == "__main__":
    main()
