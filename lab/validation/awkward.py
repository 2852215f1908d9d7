"""One clip saved in many ways, through the whole pipeline, against the right answers in `expected.json`."""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from lab.validation import Row
from socialsig import Settings, Timeline, corpus, load
from socialsig.settings import Extraction
from socialsig.timeline import Spans

TOLERANCE = 0.15
# The truth gives each sentence as one stretch, with the pauses inside it.
_INNER_PAUSE = 0.5
_CAUSES = {"moov atom": "moov atom", "empty": "is empty", "not a media": "not a media file", "truncated": "truncated"}


def rows(data: Path, output: Path | None = None) -> Iterator[Row]:
    """With `output`, the results are kept there and reused."""
    expected = json.loads((data / "awkward" / "expected.json").read_text())
    faults: dict[str, list[str]] = {}
    errors: dict[str, list[float]] = {"speech": [], "smile": [], "unobserved": []}
    with tempfile.TemporaryDirectory() as scratch:
        output = output or Path(scratch)
        for outcome in corpus.analyze(data / "awkward", output, Settings(extraction=Extraction(whisper="tiny"))):
            name = Path(outcome.file).name
            if outcome.status == "failed":
                named = expected[name]["outcome"] == "error" and _names_cause(expected[name], outcome.error)
                faults[name] = [] if named else [outcome.error]
                continue
            timeline = load(output / outcome.name)
            own = _time_errors(timeline, expected[name])
            faults[name] = [*_faults(timeline, expected[name]), *(kind for kind in own if own[kind] > TOLERANCE)]
            for kind, error in own.items():
                errors[kind].append(error)
    wrong = "".join(f"; {name}: {', '.join(own)}" for name, own in faults.items() if own)
    right = sum(not own for own in faults.values())
    yield Row("Files with the expected result", "awkward", "none", f"{right} of {len(expected)}{wrong}")
    for kind, own_errors in errors.items():
        yield Row(f"Largest error of a boundary: {kind}", "awkward", "none", f"{max(own_errors):.2f} s")


def _time_errors(timeline: Timeline, expected: Mapping[str, Any]) -> dict[str, float]:
    whole = [[0.0, timeline.media.duration]]
    holes = (
        (timeline.heard(), expected.get("unobserved_audio", [])),
        (timeline.seen(), expected.get("unobserved_video", [] if expected["has_video"] else whole)),
    )
    return {
        "speech": _largest_error(timeline.spans("speech").bridged(_INNER_PAUSE), expected["speech"]),
        "smile": _largest_error(timeline.spans("smile"), [expected["smile"]] if expected["smile"] else []),
        "unobserved": max(_largest_error(observed.gaps(timeline.span), truth) for observed, truth in holes),
    }


def _largest_error(found: Spans, truth: Sequence[Sequence[float]]) -> float:
    if len(found) != len(truth):
        return float("inf")
    pairs = zip(found, truth, strict=True)
    return max((max(abs(span.start - start), abs(span.end - end)) for span, (start, end) in pairs), default=0.0)


def _faults(timeline: Timeline, expected: Mapping[str, Any]) -> Iterator[str]:
    media, faces = timeline.media, timeline.faces
    silences = Spans(span for kind in ("pause", "gap", "lapse") for span in timeline.spans(kind))
    checks = {
        "outcome": expected["outcome"] == ("ok" if media.complete else "partial"),
        "warning": media.complete or _names_cause(expected, " ".join(timeline.notes)),
        "streams": (media.has_audio, media.has_video) == (expected["has_audio"], expected["has_video"]),
        "size": [media.width, media.height] == expected.get("display_size", [None, None]),
        "upright face": faces["roll"].abs().median() < 10 if expected["has_video"] else faces.empty,
        "a hole read as silence": (silences - timeline.heard()).duration < 0.01,
        "words": bool(timeline.words) == bool(expected["speech"]),
    }
    return (name for name, passed in checks.items() if not passed)


def _names_cause(expected: Mapping[str, Any], message: str) -> bool:
    return any(cause in expected.get("error_names", "") and ours in message for cause, ours in _CAUSES.items())
