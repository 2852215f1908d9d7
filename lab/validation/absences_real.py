"""Absences and floor transfers on real recordings."""

import csv
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from statistics import median

import numpy as np
import soundfile

from lab.validation import Row
from lab.validation.absences_scenes import NEAR
from lab.validation.absences_store import analyzed
from socialsig.timeline import Cue, Span, Timeline

VERDICTS = Path(__file__).with_name("absences_verdicts.tsv")
"""Model-labelled: whether each reported absence holds, by the reference transcript or the frames."""

_FRAME = 0.01
_SEARCH = 0.3
_UNDER_PEAK_DB = 30.0


def edited_pairs(data: Path, work: Path) -> Row:
    expected = json.loads((data / "absences" / "expected.json").read_text(encoding="utf-8"))
    right = 0
    for name, truth in expected.items():
        starts = [cue.start for cue in analyzed(data / "absences" / name, work / Path(name).stem).cues(truth["kind"])]
        right += len(starts) == len(truth["near"]) and bool(np.allclose(starts, truth["near"], rtol=0, atol=NEAR))
    return Row("Edited pairs with the expected cues", "`absences/`", "", f"{right} of {len(expected)}")


def floor_transfers(data: Path, work: Path) -> Row:
    media = data / "calls" / "bank_call.flac"
    reported = analyzed(media, work / media.stem).cues("floor_transfer")
    errors = []
    for gap in acoustic_gaps(media):
        nearest = min(reported, key=lambda cue: abs(cue.span.middle - gap.middle))
        errors.append(abs((nearest.value or 0) - 1000 * gap.duration))
    result = f"{median(errors):.0f} ms (worst {max(errors):.0f} ms)"
    return Row("Floor transfer offset, median error", f"`bank_call`, {len(errors)} transfers", "", result)


def acoustic_gaps(media: Path) -> Iterator[Span]:
    """The silences at changes of speaker, by each channel's energy around the reference segments. No model is used."""
    samples, rate = soundfile.read(media)
    hop = round(_FRAME * rate)
    power = (samples[: len(samples) // hop * hop].reshape(-1, hop, samples.shape[1]) ** 2).mean(axis=1)
    segments = []
    for row in _table(media.with_suffix(".tsv")):
        first, last = round((float(row["start"]) - _SEARCH) / _FRAME), round((float(row["end"]) + _SEARCH) / _FRAME)
        own = power[first:last, power[first:last].sum(axis=0).argmax()]
        loud = first + np.flatnonzero(own > own.max() * 10 ** (-_UNDER_PEAK_DB / 10))
        if not row["text"].startswith("["):
            segments.append((row["speaker"], Span(loud[0] * _FRAME, (loud[-1] + 1) * _FRAME)))
    for (outgoing, before), (incoming, after) in pairwise(segments):
        if incoming != outgoing:
            yield Span(before.end, after.start)


def recordings(data: Path) -> list[Path]:
    files = (file for folder in ("meetings", "calls", "video") for file in sorted((data / folder).iterdir()))
    return [file for file in files if file.suffix in (".flac", ".mp4", ".avi", ".mov")]


def false_alarms(data: Path, work: Path) -> Row:
    return false_alarms_in(
        {media.stem: analyzed(media, work / media.stem) for media in recordings(data)}, "short clips"
    )


def false_alarms_in(timelines: Mapping[str, Timeline], data: str) -> Row:
    """An absence that has no verdict counts as false."""
    verdicts, seconds = _table(VERDICTS), sum(timeline.media.duration for timeline in timelines.values())
    tally = Counter(
        _verdict(verdicts, name, cue)
        for name, timeline in timelines.items()
        for cue in timeline.all_cues
        if cue.is_absence
    )
    wrong = tally.total() - tally["holds"]
    result = f"{600 * wrong / seconds:.1f} ({wrong} of {tally.total()} reported; {tally['unchecked']} unchecked)"
    about = f"{data}: {len(timelines)} unedited recordings, {seconds / 60:.1f} min, model-labelled"
    return Row("False alarms per ten minutes", about, "", result)


def _verdict(verdicts: list[dict[str, str]], stem: str, cue: Cue) -> str:
    same = (row for row in verdicts if (row["recording"], row["kind"]) == (stem, cue.kind))
    return next((row["verdict"] for row in same if abs(float(row["start"]) - cue.start) <= NEAR), "unchecked")


def _table(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))
