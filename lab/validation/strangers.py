"""Answers the model-labelled questions about real recordings, and scores a judge's verdicts on the answers.

python -m lab.validation.strangers ask FOLDER [--half open] [--no-cues]   writes FOLDER/HALF-CONDITION.jsonl, resumably
python -m lab.validation.strangers score VERDICTS

The answers are free text, so someone has to judge them. A line of VERDICTS has a `condition` and a `verdict`: right,
partly, wrong, invented (it states what the recording does not hold) or refused (though the recording holds the answer).
"""

import argparse
import json
import wave
from collections import Counter, defaultdict
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import socialsig
from lab.validation import data_folder
from socialsig.reasoning import Inquiry
from socialsig.settings import Extraction, Settings

VERDICTS = ("right", "partly", "wrong", "invented", "refused")
_RATE = 8000


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()] if path.exists() else []


def analyzed(name: str, folder: Path) -> socialsig.Timeline:
    data, result = data_folder(), folder / name
    if result.exists():
        return socialsig.load(result)
    if (words := data / "dialogue_acts" / f"{name}.words.csv").exists():
        media = _faint_noise(folder / f"{name}.wav", pd.read_csv(words)["end"].max() + 2)
        timeline = socialsig.analyze(media, Settings(extraction=Extraction(only=("words",))), transcript=words)
    else:
        patterns = (f"video/{name}.mp4", f"*/{name}.flac", f"service_calls/{name.removeprefix('call_')}*.flac")
        timeline = socialsig.analyze(next(path for pattern in patterns for path in data.glob(pattern)))
    socialsig.save(timeline, result)
    return timeline


def _faint_noise(path: Path, seconds: float) -> Path:
    """These meetings come without sound, and a transcript needs a recording to belong to."""
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, _RATE, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(0).integers(-16, 17, int(seconds * _RATE), np.int16).tobytes())
    return path


def answer_all(folder: Path, half: str, *, cues: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    log = folder / f"{half}-{'cues' if cues else 'transcript'}.jsonl"
    done = {record["recording"] for record in read_lines(log)}
    questions = read_lines(Path(__file__).with_name("questions") / f"{half}.jsonl")
    for name, own in groupby(sorted(questions, key=lambda each: each["recording"]), lambda each: each["recording"]):
        if name not in done:
            inquiry, lines = Inquiry(analyzed(name, folder), cues=cues), []
            for question in own:
                answer = inquiry.ask(question["question"], follow_up=question["follow_up"])
                given = answer.to_dict() | {"basis": answer.basis, "notes": answer.notes}
                lines.append(json.dumps(question | {"given": given}) + "\n")
            with log.open("a", encoding="utf-8") as file:
                file.writelines(lines)


def score(verdicts: Path) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for record in read_lines(verdicts):
        counts[record["condition"]][record["verdict"]] += 1
    for condition, own in counts.items():
        shares = (f"{verdict} {own[verdict]} ({own[verdict] / own.total():.0%})" for verdict in VERDICTS)
        print(f"{condition}, {own.total()} questions: {', '.join(shares)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("ask", "score"))
    parser.add_argument("path", type=Path)
    parser.add_argument("--half", choices=("open", "sealed"), default="sealed")
    parser.add_argument("--no-cues", action="store_true")
    options = parser.parse_args()
    if options.step == "ask":
        answer_all(options.path, options.half, cues=not options.no_cues)
    else:
        score(options.path)


if __name__ == "__main__":
    main()
