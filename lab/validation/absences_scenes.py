"""Absences on synthetic scenes, from media with default settings."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.scenes import Hole, render, truth_path
from lab.scenes.sets import Case, final, held_out, tuning
from lab.validation import Row
from lab.validation.absences_store import analyzed
from socialsig.interaction import derive
from socialsig.timeline import Cue, Edits, Span, Timeline

Truth = dict[str, Any]

NEAR = 1.0
"""Seconds by which a window's start may differ from the planted one."""
_STANDING = {"tuning": "tuned on", "held_out": "two rules changed after a first scoring", "final": "not tuned on"}


@dataclass(frozen=True)
class Outcome:
    case: Case
    found: list[Cue]
    false: list[Cue]
    missed: list[Truth]


def cases(data: Path, name: str) -> list[Case]:
    laughs = sorted((data / "vocal_sounds" / "laughing").glob("*.flac"))
    sets = {"tuning": tuning(laughs[:2]), "held_out": held_out(laughs[2:6]), "final": final(laughs[6:8])}
    return list(sets[name])


def rendered(case: Case, folder: Path) -> Path:
    """The scene's media file in `folder`, rendered unless it is there."""
    has_hole = any(isinstance(step, Hole) for step in case.scene.steps)
    media = folder / f"{case.name}{'.mkv' if has_hole else '.mp4' if case.scene.video else '.flac'}"
    if not truth_path(media).exists():
        render(case.scene, media)
    return media


def named(timeline: Timeline, truth: Truth) -> Timeline:
    """The timeline with the cast's names: by whose lines each voice speaks or, for a silent face, by its seat."""
    cast, names = [person["name"] for person in truth["people"]], dict[str, str]()
    for person in sorted(timeline.people, key=lambda person: -timeline.spans("speech", person.name).duration):
        spoken: dict[str, float] = defaultdict(float)
        for line in truth["lines"]:
            spoken[line["person"]] += (
                timeline.spans("speech", person.name).within(Span(line["start"], line["end"])).duration
            )
        if person.voices:
            name = max(spoken, key=spoken.__getitem__)
        else:
            face = timeline.face_signal(person.name)
            name = cast[int((face["x"] + face["width"] / 2).mean() / (timeline.media.width or 1) * len(cast))]
        if name not in names.values():
            names[person.id] = name
    return derive(timeline.observations, Edits(names=names), timeline.settings)


def load(media: Path) -> tuple[Timeline, Truth]:
    truth = json.loads(truth_path(media).read_text(encoding="utf-8"))
    return named(analyzed(media, media.with_suffix("")), truth), truth


def outcomes(chosen: Iterable[Case], folder: Path) -> Iterator[Outcome]:
    """Every reported absence of any kind counts: it must have a planted one's kind, person and start."""
    # Rendering comes first, so that scenes that share a line share its sound.
    for case, media in [(case, rendered(case, folder)) for case in chosen]:
        timeline, truth = load(media)
        outcome = Outcome(case, [], [], list(truth["absences"]))
        for cue in (cue for cue in timeline.all_cues if cue.is_absence):
            planted = next((absence for absence in outcome.missed if _matches(cue, absence)), None)
            (outcome.found if planted else outcome.false).append(cue)
            if planted:
                outcome.missed.remove(planted)
        yield outcome


def rows(data: Path, work: Path, name: str) -> Iterator[Row]:
    yield from scored(list(outcomes(cases(data, name), work / name)), name)


def scored(results: list[Outcome], name: str) -> Iterator[Row]:
    found = Counter(cue.kind for result in results for cue in result.found)
    false = Counter(cue.kind for result in results for cue in result.false)
    missed = Counter(absence["kind"] for result in results for absence in result.missed)
    data = f"{len(results)} synthetic scenes ({_STANDING[name]})"
    yield Row("Absences: precision, recall", data, "", _scores(found.total(), false.total(), missed.total()))
    for kind in dict.fromkeys([*(result.case.kind for result in results), *false]):
        count = sum(result.case.kind == kind for result in results)
        yield Row(f"`{kind}`", f"{count} of those scenes", "", _scores(found[kind], false[kind], missed[kind]))
    hidden = [result for result in results if result.case.condition == "unobserved"]
    claimed = sum(len(result.false) for result in hidden)
    yield Row("Absences where it could not be observed", f"{len(hidden)} of those scenes", "", str(claimed))


def _matches(cue: Cue, planted: Truth) -> bool:
    return (cue.kind, cue.person) == (planted["kind"], planted["person"]) and abs(cue.start - planted["start"]) <= NEAR


def _scores(found: int, false: int, missed: int) -> str:
    shares = (
        f"{found / total:.2f} ({found}/{total})" if total else "none" for total in (found + false, found + missed)
    )
    return ", ".join(shares)
