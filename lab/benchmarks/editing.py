"""How the work behind every edit grows with the length of a video, and with the number of people."""

import contextlib
import io
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import socialsig
from lab.benchmarks.growth import repeated
from socialsig import results, script
from socialsig.cli.editing import people_command
from socialsig.interaction import derive
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Observations

SAMPLE = Path(__file__).parents[2] / "sample_media" / "conversation.mp4"


def editing(folder: Path) -> None:
    if not results.is_result(folder / "sample"):
        socialsig.analyze(SAMPLE, Settings(extraction=Extraction(whisper="tiny")), output=folder / "sample")
    sample = results.load_record(folder / "sample").observations
    # What is never observed has a cue as long as the recording, which is the hard case for look-ups by time.
    one_seen = replace(sample, faces=sample.faces[sample.faces["track"] == "face1"])
    silent = replace(sample, speech=(), words=(), voice=sample.voice[:0], streams=("faces",))
    for copies in (60, 600):
        _measure(f"{copies / 120:g} h of video", repeated(one_seen, copies), folder / f"long{copies}")
        _measure("The same, faces only", replace(repeated(silent, copies), audio=()), folder / f"silent{copies}")
    heard = repeated(replace(sample, faces=sample.faces[:0], voice=sample.voice[:0]), 60)
    for count in (4, 16, 64):
        _measure(f"0.5 h, {count} speakers", _shared_out(heard, count, sample.media.duration), folder / f"many{count}")


def _measure(label: str, observations: Observations, result: Path) -> None:
    timeline = derive(observations)
    seconds = {"script": _seconds(script.render, timeline), "tables": _seconds(results.tables, timeline)}
    results.save(timeline, result, force=True)
    seconds["naming a person"] = _seconds(people_command, result, ["P1=Ana"])
    print(f"{label}: {', '.join(f'{name} {value:.2f} s' for name, value in seconds.items())}", flush=True)


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    """Processor time."""
    started = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        function(*arguments)
    return time.process_time() - started


def _shared_out(observations: Observations, count: int, length: float) -> Observations:
    """Each repeat of the two-person sample goes to the next two of `count` speakers."""

    def moved(items: tuple[Any, ...]) -> tuple[Any, ...]:
        numbers = ((2 * int(item.start // length) + (item.voice == "voice1")) % count for item in items)
        return tuple(replace(item, voice=f"voice{number + 1}") for item, number in zip(items, numbers, strict=True))

    return replace(observations, speech=moved(observations.speech), words=moved(observations.words))
