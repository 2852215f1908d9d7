"""From the pieces' voices and the windows to stretches of speech, which overlap where two people speak at once."""

from collections.abc import Iterator, Sequence

import numpy as np

from socialsig.extractors.attribution.stretches import joined
from socialsig.extractors.speakers.evidence import Evidence, Floats
from socialsig.extractors.speakers.segmentation import FRAME, Window, to_frame
from socialsig.extractors.speech.stretches import SHORTEST_PAUSE, Mask, runs
from socialsig.timeline import Span, Spans, Speech

# docs/accuracy.md says what these were tuned on.
OVERLAP_PEAK, OVERLAP_EDGE = 0.35, 0.25
"""Overlap is where its probability passes the first, and lasts while it stays over the second."""
SHORTEST_OVERLAP = 0.15
SURELY_SPEECH = 0.85
AUDIBLE = 3.0
LONGEST_FAINT = 1.0
"""A gap of up to so many seconds within one person's talk is speech too, where the windows give all of it that
probability and it stands so many decibels over the background."""
NEARBY = 2.0
"""Seconds over which someone who has just spoken, or is about to, stays the likely second voice."""
BY_PIECE, BY_NEARNESS, BY_LIPS = 0.3, 0.3, 0.2
"""What these add to the windows' probability in the choice of the second voice."""
_SURE = 0.95
_SECOND = 0.7
"""The most confidence that the second voice has, beside the one that the piece sounds like."""


def stretches(evidence: Evidence, chances: Floats, earlier: Sequence[int] = ()) -> tuple[Speech, ...]:
    """`chances` has shape (pieces, voices). The voices are numbered as they first speak, after the `earlier` ones.

    A doubtful piece is not joined to its neighbours, so that the words can still give it to another voice.
    """
    first, both = chances.argmax(axis=1).tolist(), _overlaps(evidence)
    parts = _filled(evidence, first, both)
    talk = [(voice, span, float(row[voice])) for voice, span, row in zip(first, parts, chances, strict=True)]
    talk += _second_voices(evidence, chances, parts, both) if both and chances.shape[1] > 1 else ()
    order = list(dict.fromkeys([*earlier, *(voice for voice, _, _ in sorted(talk, key=lambda part: part[1].start))]))
    speech = (
        Speech(start=span.start, end=span.end, voice=f"voice{order.index(voice) + 1}", confidence=round(sure, 3))
        for voice, span, sure in talk
    )
    return tuple(joined(speech, apart=lambda stretch: stretch.confidence >= _SURE or stretch))


def _overlaps(evidence: Evidence) -> Spans:
    """Where two people speak at once."""
    likely = _spans(evidence.overlap > OVERLAP_EDGE).lasting(SHORTEST_OVERLAP)
    return Spans(run for run in likely if evidence.overlap[_frames(run)].max() > OVERLAP_PEAK)


def _filled(evidence: Evidence, voices: list[int], both: Spans) -> list[Span]:
    """Each piece's span, with the overlap beside it and the faint talk before it that speech activity lost."""
    spoken = evidence.by_frame([window.voices.sum(axis=1) - window.overlap for window in evidence.windows])
    audible = _spans((spoken > SURELY_SPEECH) & (evidence.level > AUDIBLE)).bridged(SHORTEST_PAUSE)
    missed = (both - Spans(piece.span for piece in evidence.pieces)).lasting(SHORTEST_PAUSE)
    later, earlier = {span.start: span.end for span in missed}, {span.end: span.start for span in missed}
    parts: list[Span] = []
    for number, piece in enumerate(evidence.pieces):
        start, end = earlier.get(piece.span.start, piece.span.start), later.get(piece.span.end, piece.span.end)
        if parts:
            gap = Span(min(parts[-1].end, start), start)
            # Only within one person's talk, so that the time between two people's stays as it was measured.
            talks_on = voices[number - 1] == voices[number] and gap.duration < LONGEST_FAINT and not audible.gaps(gap)
            start = parts[-1].end if talks_on else max(start, parts[-1].end)
        parts.append(Span(start, end))
    return parts


def _second_voices(
    evidence: Evidence, chances: Floats, parts: list[Span], both: Spans
) -> Iterator[tuple[int, Span, float]]:
    first, activity = chances.argmax(axis=1), _activity(evidence, chances)
    seen = np.nan_to_num(evidence.talking)
    lips = seen @ (seen.T @ chances / (chances.sum(axis=0) + 1)).clip(0)
    for number, part in enumerate(parts):
        for span in both.within(part):
            scores = activity[_frames(span)].mean(axis=0) + BY_PIECE * chances[number] + BY_LIPS * lips[number]
            scores += BY_NEARNESS * _nearness(evidence, chances, span)
            scores = scores.clip(0.01)
            scores[first[number]] = 0
            voice = int(scores.argmax())
            present = evidence.overlap[_frames(span)].mean() * scores[voice] / scores.sum()
            yield voice, span, float(min(present, _SECOND * chances[number, first[number]]))


def _activity(evidence: Evidence, chances: Floats) -> Floats:
    """Shape (frames, voices): what the windows hear, once their own voices are matched to the recording's."""
    owners = np.zeros((len(evidence.overlap), chances.shape[1]), np.float32)
    for (first, last), row in zip(evidence.frames, chances, strict=True):
        owners[first:last] = row
    return evidence.by_frame([_matched(window, owners[window.frames]) for window in evidence.windows])


def _matched(window: Window, owners: Floats) -> Floats:
    from scipy.optimize import linear_sum_assignment

    shared = window.voices.T @ (owners * (1 - window.overlap[:, None] / 2))
    local, voices = linear_sum_assignment(shared, maximize=True)
    matched = np.zeros_like(owners)
    # A voice that has no piece in the window could be matched with anyone.
    matched[:, voices] = window.voices[:, local] * np.minimum(shared[local, voices] / to_frame(0.2), 1)
    return matched


def _nearness(evidence: Evidence, chances: Floats, span: Span) -> Floats:
    near = slice(*np.searchsorted(evidence.starts, [span.start - 5 * NEARBY, span.end + 5 * NEARBY]))
    distances = np.maximum(evidence.starts[near] - span.end, span.start - evidence.ends[near]).clip(0)
    return np.asarray((chances[near] * np.exp(-distances / NEARBY)[:, None]).max(axis=0, initial=0))


def _spans(mask: Mask) -> Spans:
    return Spans(Span(*edges) for edges in (np.array(runs(mask)) * FRAME).round(3).tolist())


def _frames(span: Span) -> slice:
    return slice(to_frame(span.start), max(to_frame(span.end), to_frame(span.start) + 1))
