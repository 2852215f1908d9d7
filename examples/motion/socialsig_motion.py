"""An example plug-in: how much the picture changes around each face. Its thresholds are not validated."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from socialsig.extractors import StreamProcessor
from socialsig.extractors.face import FacesInFrame
from socialsig.plugins import Plugin
from socialsig.timeline import Cue, CueKind, Findings, Span, Spans, Timeline

MOVING = 5.0  # Mean change of a pixel from one measured frame to the next, of 255.
WINDOW = 2.0  # Seconds after a question.


class Motion(StreamProcessor):
    needs = (FacesInFrame,)

    def __init__(self) -> None:
        self.rows: list[tuple[float, str, float]] = []
        self.before: FacesInFrame | None = None

    def process(self, chunk: FacesInFrame) -> None:
        for track, face in chunk.faces.items():
            if self.before and track in self.before.faces:
                x, y, width, height = (max(0, round(side)) for side in face.box)
                now, then = (each.frame.image[y : y + height, x : x + width] for each in (chunk, self.before))
                self.rows.append((chunk.frame.time, track, float(np.abs(now.astype(int) - then).mean())))
        self.before = chunk

    def snapshot(self) -> Findings:
        return Findings(signals={"motion": pd.DataFrame(self.rows, columns=["time", "track", "change"])})


def movements(timeline: Timeline) -> Iterator[Cue]:
    for person in timeline.people:
        signal = timeline.signal("motion", person.name)
        for span in Spans.from_samples(signal.times, signal["change"] > MOVING, step=signal.step).bridged(0.5):
            yield Cue(kind="stir", start=span.start, end=span.end, person=person.name, text=f"{person.name} stirs.")


def stillness(timeline: Timeline) -> Iterator[Cue]:
    """Questions after which someone else, in view throughout, did not stir."""
    for name in (person.name for person in timeline.people):
        observed = timeline.signal("motion", name).observed()
        for question in timeline.cues("question"):
            window = Span(question.end, question.end + WINDOW)
            seen = observed.coverage(window)
            if name != question.person and seen > 0.9 and not timeline.cues("stir", name, window):
                yield Cue(
                    kind="stillness",
                    start=window.start,
                    end=window.end,
                    person=name,
                    target=question.person,
                    trigger=question.id,
                    seen=round(seen, 3),  # This makes it an absence.
                    text=f"{name} does not stir at {question.person}'s question.",
                )


PLUGIN = Plugin(
    processors=lambda extraction: [Motion()],
    kinds=[
        CueKind("stir", "The picture changes around the face", channel="motion", does="stirs", lane="head", weight=1),
        CueKind("stillness", "No stir after a question", channel="motion", lane="absence"),
    ],
    rules=[movements, stillness],
    formats={"stirs": lambda timeline: "".join(f"{cue.start}\t{cue.person}\n" for cue in timeline.cues("stir"))},
)
