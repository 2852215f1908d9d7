"""Questions about synthetic scenes and edited recordings, from media, with the built-in model.

python -m lab.validation.answers [--development] [--folder DIR] goes on where an earlier run in DIR stopped.
"""

import argparse
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from lab.scenes import truth_path
from lab.validation import Row, data_folder
from lab.validation.absences_scenes import cases, named, rendered
from lab.validation.absences_store import analyzed
from lab.validation.answers_questions import PARTS, Question, Truth, drawn, is_right
from socialsig import ask, models
from socialsig.interaction import derive
from socialsig.timeline import Edits, Span, Timeline

CONDITIONS = ("cues", "transcript", "shuffled")
PER_PART = 22

_EXCHANGES = ("unanswered_question", "unreturned_smile", "unreturned_greeting")
# What absences/expected.json says in words: who prompts at what time, and what comes of it.
_EDITED = {
    "smile_returned.mp4": ("responded", [("smile", "Ana", 5.0), ("smile", "Ben", 5.6)]),
    "smile_unreturned.mp4": ("absent", [("smile", "Ana", 5.0)]),
    "smile_hidden.mp4": ("unobserved", [("smile", "Ana", 5.0), ("unobserved_video", "Ben", 4.0)]),
    "question_answered.flac": ("responded", []),
    "question_unanswered.flac": ("absent", []),
}
_AGENT_ASKS = Span(12.0, 13.4)


def scenes(data: Path, folder: Path, development: bool) -> dict[str, tuple[Path, Truth]]:
    """The media and truth of each two-person scene that has faces or a call for a response."""
    found = {}
    for case in cases(data, "tuning" if development else "held_out"):
        names = [person.name for person in case.scene.people]
        if len(names) == 2 and case.condition != "unexpected" and (case.scene.video or case.kind in _EXCHANGES):
            media = rendered(case, folder)
            truth = json.loads(truth_path(media).read_text(encoding="utf-8"))
            farewell = any(re.search("bye|good ?night", line["text"], re.IGNORECASE) for line in truth["lines"])
            if case.kind in _EXCHANGES and not farewell:
                truth["expected"] = _expected(case.kind, case.condition, names)
            found[case.name] = media, truth
    if not development:
        found |= dict(_edited(data / "absences"))
    return found


def _expected(kind: str, condition: str, names: list[str]) -> dict[str, str]:
    return {"kind": kind, "condition": condition, "prompter": names[0], "responder": names[1]}


def _edited(folder: Path) -> Iterator[tuple[str, tuple[Path, Truth]]]:
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    for name, (condition, events) in _EDITED.items():
        truth = {
            "people": [{"name": "Ana"}, {"name": "Ben"}],
            "video": bool(events),
            "audio": not events,
            "lines": [],
            "events": [{"kind": kind, "person": person, "start": start} for kind, person, start in events],
            "absences": [{"start": start} for start in expected[name]["near"]],
            "expected": _expected(expected[name]["kind"], condition, ["Ana", "Ben"]),
        }
        yield Path(name).stem, (folder / name, truth)


def _timeline(media: Path, truth: Truth, folder: Path) -> Timeline:
    timeline = analyzed(media, folder / media.stem)
    if truth["lines"] or truth["video"]:
        return named(timeline, truth)
    order = sorted(timeline.people, key=lambda person: -timeline.spans("speech", person.name).coverage(_AGENT_ASKS))
    return derive(timeline.observations, Edits(names={p.id: n for p, n in zip(order, ("Ana", "Ben"), strict=False)}))


def shuffled(timeline: Timeline, seed: str) -> Timeline:
    """The same transcript, with every other cue at a random time and its people in a random order."""
    chance, names = random.Random(seed), [person.name for person in timeline.people]
    cues = []
    for cue in timeline.all_cues:
        if cue.kind not in ("sentence", "untranscribed"):
            swap = dict(zip(names, chance.sample(names, len(names)), strict=True)) | {"": ""}
            start = chance.uniform(0, max(0, timeline.span.end - cue.duration))
            text = "".join(swap.get(part, part) for part in re.split(r"(\w+)", cue.text))
            end, person, target = start + cue.duration, swap[cue.person], swap[cue.target]
            cue = replace(cue, start=start, end=end, person=person, target=target, text=text)
        cues.append(cue)
    return replace(timeline, all_cues=tuple(sorted(cues, key=lambda cue: cue.start)))


def run(
    data: Path, folder: Path, *, development: bool = False, conditions: tuple[str, ...] = CONDITIONS
) -> list[dict[str, Any]]:
    """One record for each question and condition. Each is appended to folder/answers-*.jsonl as it is made."""
    name = "development" if development else "held_out"
    found = scenes(data, folder, development)
    truths = {scene: truth for scene, (_, truth) in found.items()}
    questions = drawn(truths, Path(__file__).with_name(f"answers_{name}.toml"), PER_PART)
    log = folder / f"answers-{name}.jsonl"
    earlier = map(json.loads, log.read_text(encoding="utf-8").splitlines()) if log.exists() else ()
    done = {(record["condition"], record["scene"], record["question"]): record for record in earlier}
    timeline_of = cache(lambda scene: _timeline(*found[scene], folder))
    records = []
    for condition in conditions:
        # Questions about one scene share the start of their prompts.
        for question in sorted(questions, key=lambda question: question.scene):
            key = condition, question.scene, question.text
            if key not in done:
                done[key] = _record(timeline_of(question.scene), truths[question.scene], question, condition)
                with log.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(done[key]) + "\n")
            records.append(done[key])
    return records


def _record(timeline: Timeline, truth: Truth, question: Question, condition: str) -> dict[str, Any]:
    timeline = shuffled(timeline, question.scene) if condition == "shuffled" else timeline
    answer = ask(timeline, question.text, cues=condition != "transcript")
    return {
        "condition": condition,
        "scene": question.scene,
        "question": question.text,
        "part": question.part,
        "truth": question.right,
        "right": is_right(question, answer, [person["name"] for person in truth["people"]]),
        "basis": answer.basis,
        "off_timeline": sum(cue not in timeline.all_cues for cue in answer.evidence),
    } | answer.to_dict()


def rows(data: Path) -> Iterator[Row]:
    yield from _rows(run(data, models.cache_folder() / "validation" / "answers"))


def _rows(records: list[dict[str, Any]]) -> Iterator[Row]:
    def score(condition: str, parts: tuple[str, ...]) -> str:
        marks = [record["right"] for record in records if record["condition"] == condition and record["part"] in parts]
        return f"{sum(marks) / len(marks):.0%} ({sum(marks)}/{len(marks)})" if marks else "not run"

    for measure, parts in [("Answers right", PARTS), *((f"Of those: {part}", (part,)) for part in PARTS)]:
        baseline = f"bare transcript {score('transcript', parts)}, shuffled cues {score('shuffled', parts)}"
        yield Row(measure, "synthetic scenes, `absences/`", baseline, score("cues", parts))
    bases = Counter(record["basis"] for record in records if record["condition"] == "cues")
    result = f"{bases['replaced']} of the {bases.total() - bases['computed']} put to the model"
    yield Row("Answers replaced by the computed fact", "the same", "", result)
    items, off = sum(len(record["evidence"]) for record in records), sum(r["off_timeline"] for r in records)
    yield Row("Evidence items not on the timeline", "all three runs", "", f"{off} of {items}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true", help="use the scenes and wordings that were tuned on")
    parser.add_argument("--folder", type=Path, default=models.cache_folder() / "validation" / "answers")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    options = parser.parse_args()
    records = run(data_folder(), options.folder, development=options.development, conditions=options.conditions)
    for row in _rows(records):
        print(f"{row.measure}: {row.result}  {row.baseline}")


if __name__ == "__main__":
    main()
