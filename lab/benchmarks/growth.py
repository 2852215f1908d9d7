"""How everything after extraction grows with the number of cues."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import socialsig
from lab.benchmarks.footage import joined
from socialsig import report, results, script
from socialsig.interaction import derive
from socialsig.reasoning.asking.facts import evaluate
from socialsig.reasoning.asking.query import Query
from socialsig.reasoning.retrieval import Index, embed
from socialsig.timeline import Observations, Span


def growth(folder: Path) -> None:
    result = folder / "out" / "talk360-small"
    if not results.is_result(result):
        socialsig.analyze(joined(folder, 360), output=result)
    base = results.load(result)
    embed(["Loads the retrieval model."])
    for copies in (1, 10, 40):
        observations = repeated(base.observations, copies)
        print(f"{6 * copies} minutes:", end="")
        timeline = _timed("rules", derive, observations)
        _timed("script", script.render, timeline)
        _timed("tables", results.tables, timeline)
        _timed("computed facts", evaluate, Index(timeline), Query("speech", "compare"))
        # With their times the repeated lines all differ, so each is embedded.
        lines = [str(line) for line in script.lines(timeline)]
        _timed("search by meaning", Index(timeline).relevance, "release from prison", lines)
        saved = results.save(timeline, folder / "out" / "repeated", force=True)
        _timed("load and report", partial(report.write, play=False), saved)
        print(f" ({len(timeline.all_cues)} cues)")


def _timed(name: str, function: Callable[..., Any], *arguments: object) -> Any:
    started = time.perf_counter()
    result = function(*arguments)
    print(f" {name} {time.perf_counter() - started:.2f} s,", end="", flush=True)
    return result


def repeated(observations: Observations, copies: int) -> Observations:
    length = observations.media.duration
    shifts = [length * copy for copy in range(copies)]

    def items(own: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(replace(item, start=item.start + by, end=item.end + by) for by in shifts for item in own)

    def rows(own: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([own.assign(time=own["time"] + by) for by in shifts], ignore_index=True)

    whole = (Span(0.0, length * copies),)
    return replace(
        observations,
        media=replace(observations.media, duration=length * copies),
        audio=whole,
        video=whole,
        speech=items(observations.speech),
        words=items(observations.words),
        events=items(observations.events),
        faces=rows(observations.faces),
        voice=rows(observations.voice),
        signals={name: rows(own) for name, own in observations.signals.items()},
    )
