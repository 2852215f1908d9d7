"""Clear, lasting changes in how a face looks to the image-text model."""

from collections.abc import Iterator

import numpy as np

from socialsig.interaction.faces.lips import moving_lips
from socialsig.interaction.faces.series import Mask, Values, column
from socialsig.interaction.faces.stills import stills_of
from socialsig.timeline import Cue, Span, Spans, Timeline

_ADJECTIVES = {
    **{"happiness": "happy", "surprise": "surprised", "sadness": "sad", "anger": "angry"},
    **{"disgust": "disgusted", "fear": "afraid", "contempt": "contemptuous"},
}
_USUAL, _USUAL_IF_HAPPY = 0.4, 0.1
"""The quantile that is a label's usual probability. Many faces look stern or sad at rest, but few look happy."""
_RISE, _FEWEST_READINGS = 0.4, 3
_LONGEST_DIP = 1.0


def looks_like(label: str) -> str:
    """As in "Ana looks surprised". A user's own phrase is quoted."""
    return "looks " + _ADJECTIVES.get(label, f'"{label}"')


def expression_changes(timeline: Timeline) -> Iterator[Cue]:
    if "expression" not in timeline.signals:
        return
    labels = list(timeline.signals["expression"].columns.drop(["time", "person", "duration"]))
    for person in timeline.people:
        read = timeline.signal("expression", person.name)
        shares, seconds = np.column_stack([column(read, label) for label in labels]), column(read, "duration")
        known = np.isfinite(shares).all(axis=1) & (seconds > 0)
        known &= ~stills_of(timeline, person.name).mask(read.times + seconds / 2)
        if known.any():
            spans = [Span(start, start + length) for start, length in zip(read.times, seconds, strict=True)]
            yield from _changes(timeline, person.name, labels, shares[known], [spans[i] for i in np.flatnonzero(known)])


def _changes(timeline: Timeline, name: str, labels: list[str], shares: Values, spans: list[Span]) -> Iterator[Cue]:
    rules, seconds = timeline.settings.faces, np.array([span.duration for span in spans])
    talk = timeline.spans("speech", name) | moving_lips(timeline, name)
    talking = np.array([talk.coverage(span) > 0.5 for span in spans])
    middles = np.array([span.middle for span in spans])
    for label, own in zip(labels, shares.T, strict=True):
        rises = own - _usual(own, seconds, talking, _USUAL_IF_HAPPY if label == "happiness" else _USUAL)
        clear = (own >= rules.expression) & (rises >= _RISE) & (label != "neutral")
        if not clear.any():
            continue
        found, other = (Spans(spans[row] for row in np.flatnonzero(mask)) for mask in (clear, ~clear))
        for span in (found.bridged(_LONGEST_DIP) - other).lasting(rules.shortest_expression):
            rows = np.flatnonzero(clear & (middles >= span.start) & (middles < span.end))
            # A talking mouth passes through the shapes of surprise and anger, so one reading of it shows nothing.
            if len(rows) >= 1 + talking[rows].all():
                share, rise = (np.average(values[rows], weights=seconds[rows]) for values in (own, rises))
                yield Cue(
                    kind="expression",
                    start=span.start,
                    end=span.end,
                    person=name,
                    source="interpreted",
                    label=label,
                    value=share,
                    confidence=rise * (1 - 0.2 * talking[rows].mean()),
                    text=f"{name} {looks_like(label)} for {span.duration:.1f} s.",
                )


def _usual(shares: Values, seconds: Values, talking: Mask, quantile: float) -> Values:
    """A label's usual probability at each reading. During talk it is at least what is usual for talk."""

    def among(rows: Mask) -> float:
        return float(np.quantile(shares[rows], quantile, weights=seconds[rows], method="inverted_cdf"))

    overall = among(np.ones(len(shares), bool))
    return np.where(talking, max(overall, among(talking)) if talking.sum() >= _FEWEST_READINGS else overall, overall)
