"""What can be compared in a study, and by what."""

import difflib
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

import pandas as pd

from socialsig.errors import UsageError
from socialsig.interaction.measures.codebook import columns
from socialsig.results.record import read_kinds
from socialsig.study.plain_words import PER_MINUTE, PlainWords, plain_words
from socialsig.study.reading import PERSON, RECORDING, Result, Row, Study, read_study
from socialsig.timeline import KINDS, CueKind

Values = Iterator[tuple[tuple[str, ...], float]]
"""Each with the people whom it is about. What was not observed is left out."""

_ABOUT_MEASURING = ("link_confidence",)
_KIND_OF_COLUMN = {
    "gaze_toward_share": "gaze_toward",
    "mutual_gaze_share": "mutual_gaze",
    "attentiveness": "gaze_toward",
    "gesture_rate": "hand_gesture",
    "interruptions": "interruption",
}
"""The cues behind the columns that are not simply some kind's count."""


@dataclass(frozen=True)
class Measure:
    name: str
    unit: str
    meaning: str
    values: Callable[[Result], Values]
    pooled: Literal["mean", "median"] = "mean"
    """How the values that a group has in one recording become its point."""
    counts: str = "people"
    """What each value is of."""
    kind: CueKind | None = None
    """The cues that it is computed from, if they are of one kind."""

    @property
    def words(self) -> PlainWords:
        return plain_words(self.name, self.meaning)

    @property
    def label(self) -> str:
        """For an axis."""
        return self.words.title if self.name.endswith(PER_MINUTE) else f"{self.words.title} ({self.unit})"


def measures(output: str | os.PathLike[str]) -> pd.DataFrame:
    """What `compare` takes for `output`: each `measure`, its `unit` and `meaning`, and how many `recordings` have it.

    >>> measures("out").set_index("measure").loc["latency_ms", "unit"]
    'ms'
    """
    study = read_study(output)
    rows = [
        (each.name, each.unit, each.meaning, sum(any(each.values(result)) for result in study.results))
        for each in measures_of(study).values()
    ]
    return pd.DataFrame(rows, columns=["measure", "unit", "meaning", "recordings"])


def design_table(output: str | os.PathLike[str]) -> pd.DataFrame:
    """A row for each person in each result in `output`: `recording`, `person`, and the manifest's columns as text."""
    study = read_study(output)
    rows = [
        result.design_of(person.name) | {RECORDING: result.name, PERSON: person.name}
        for result in study.results
        for person in result.outline.people
    ]
    return pd.DataFrame(rows, columns=[RECORDING, PERSON, *study.columns], dtype="str")


def measures_of(study: Study) -> dict[str, Measure]:
    kinds = KINDS | {kind.name: kind for result in study.results for kind in read_kinds(result.folder)}
    visible = {kind.column for kind in kinds.values() if kind.channel in ("face", "gaze")}
    audible = {kind.column for kind in kinds.values() if kind.audible} | {*columns("summary")} - {"absences"}
    of_pairs = columns("pairs")
    behind = {kind.column: kind for kind in kinds.values()} | {name: kinds[of] for name, of in _KIND_OF_COLUMN.items()}
    own, rates = [], []
    for name, (unit, meaning) in columns("summary", kinds.values()).items():
        if unit and name not in _ABOUT_MEASURING:
            meaning = of_pairs[name][1] if name in of_pairs and "rows in pairs" in meaning else meaning
            own.append(Measure(name, unit, meaning, partial(_of_people, name, ""), kind=behind.get(name)))
        if unit == "count" and name in visible | audible:
            time, state = ("seen_s", "in view") if name in visible else ("heard_s", "within hearing")
            meaning = f"{name} for each minute that the person was {state}"
            values = partial(_of_people, name, time)
            rates.append(Measure(f"{name}{PER_MINUTE}", "a minute", meaning, values, kind=behind.get(name)))
    return {each.name: each for each in (*_OF_EVENTS, *own, *rates)}


def chosen(name: str, known: Mapping[str, object], what: str, way_out: str) -> str:
    """The known name that the user means, as in "Task type" for task_type."""
    spelled = "_".join(re.findall(r"[^\W_]+", name.casefold()))
    if found := next((each for each in (name, spelled) if each in known), None):
        return found
    near = [each for each in known if spelled and each.startswith(spelled)] or difflib.get_close_matches(spelled, known)
    guess = f" Did you mean {near[0]}?" if near else ""
    raise UsageError(f"There is no {what} {name!r}.{guess} {way_out}")


def _of_people(column: str, per_minute_of: str, result: Result) -> Values:
    for row in result.summary:
        minutes = float(row[per_minute_of] or 0) / 60 if per_minute_of else 1.0
        if row.get(column) and minutes:
            yield (row[PERSON],), float(row[column]) / minutes


def _latencies(result: Result) -> Values:
    timed = (row for row in result.rows("responses") if row["latency_ms"] and row["estimated"] != "True")
    return (((row["responder"],), float(row["latency_ms"])) for row in timed)


def _unanswered(result: Result) -> Values:
    """A question to a whole group counts for each of its members, whoever answers it."""
    targets = {row["id"]: row["target"] for row in result.rows("cues") if row["kind"] == "question"}
    for row in _observed_responses(result):
        unanswered = row["outcome"] == "unanswered"
        addressee = (row["responder"] if unanswered else "") or targets.get(row["question_id"])
        yield ((addressee,) if addressee else _listeners(result, row["asker"])), float(unanswered)


def _delayed(result: Result) -> Values:
    for row in _observed_responses(result):
        people = (row["responder"],) if row["responder"] else _listeners(result, row["asker"])
        yield people, float(row["outcome"] == "delayed")


def _observed_responses(result: Result) -> Iterator[Row]:
    return (row for row in result.rows("responses") if row["outcome"] != "unobserved")


def _listeners(result: Result, speaker: str) -> tuple[str, ...]:
    return tuple(person.name for person in result.outline.people if person.name != speaker) or ("",)


def _pauses(result: Result) -> Values:
    pauses = (row for row in result.rows("cues") if row["kind"] == "pause" and row["value"])
    return (((row[PERSON],), float(row["value"])) for row in pauses)


def _of_turns(column: str, result: Result) -> Values:
    return (((row[PERSON],), float(row[column])) for row in result.rows("turns") if row[column])


def _duration(result: Result) -> Values:
    names = [each.name for each in result.outline.people] or [""]
    return (((name,), result.outline.media.duration) for name in names)


_OF_EVENTS = (
    Measure(
        "latency_ms",
        "ms",
        "How long the person takes to respond to a question. Higher is slower. Estimated times are left out",
        _latencies,
        "median",
        "responses",
    ),
    Measure(
        "delayed_share",
        "0 to 1",
        "Share of the questions to the person that they answer markedly late, of those whose outcome was observed",
        _delayed,
        counts="questions",
    ),
    Measure(
        "unanswered_share",
        "0 to 1",
        "Share of the questions to the person, alone or in a group, that get no answer, of those whose outcome was "
        "observed",
        _unanswered,
        counts="questions",
    ),
    Measure("pause_ms", "ms", "Length of the pauses within the person's own talk", _pauses, "median", "pauses"),
    Measure("turn_words", "words", "Words in a turn", partial(_of_turns, "words"), "median", "turns"),
    Measure(
        "speech_rate",
        "syllables/s",
        "How fast the person talks in a turn, pauses included",
        partial(_of_turns, "speech_rate"),
        "median",
        "turns",
    ),
    Measure("duration_s", "s", "Length of the recording", _duration),
)
