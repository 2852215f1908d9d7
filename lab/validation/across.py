"""Prints the answers to the model-labelled questions about the service calls, each beside its truth, for a judge.

python -m lab.validation.across OUT [--half open]

OUT is the study of docs/guide/study.md, with people named as in `callerID` and `agentID`, and the columns role, task
and condition (money for bills, transfers and balances, else service).
"""

import argparse
import json
import time
from pathlib import Path

from lab.validation.answer_logs import read_lines
from socialsig.reasoning import CorpusInquiry


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output", type=Path)
    parser.add_argument("--half", choices=("open", "sealed"), default="sealed")
    options = parser.parse_args()
    inquiry = CorpusInquiry(options.output)
    for question in read_lines(Path(__file__).with_name("questions") / f"across_{options.half}.jsonl"):
        began, answer = time.perf_counter(), inquiry.ask(question["question"])
        given = {"given": answer.answer, "queries": answer.queries, "seconds": round(time.perf_counter() - began)}
        print(json.dumps(question | given), flush=True)


if __name__ == "__main__":
    main()
