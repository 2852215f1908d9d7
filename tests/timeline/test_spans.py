"""The span algebra, against plain sets of whole seconds."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from socialsig.timeline import Cue, Span, Spans, clock
from socialsig.timeline.items import TimeIndex

span = st.tuples(st.integers(0, 40), st.integers(0, 10)).map(lambda pair: Span(pair[0], pair[0] + pair[1]))
spans = st.lists(span, max_size=8).map(Spans)


def seconds(*pieces):
    return {second for piece in pieces for second in range(int(piece.start), int(piece.end))}


@given(spans, spans)
def test_operators_are_those_of_sets(one, other):
    assert seconds(*(one | other)) == seconds(*one) | seconds(*other)
    assert seconds(*(one & other)) == seconds(*one) & seconds(*other)
    assert seconds(*(one - other)) == seconds(*one) - seconds(*other)


@given(spans)
def test_spans_are_ordered_apart_and_not_empty(found):
    edges = [edge for piece in found for edge in (piece.start, piece.end)]
    assert edges == sorted(set(edges))
    assert found.duration == len(seconds(*found))


@given(spans, span)
def test_gaps_and_contents_divide_a_window(found, window):
    assert seconds(*found.gaps(window)) == seconds(window) - seconds(*found)
    assert seconds(*found.within(window)) == seconds(window) & seconds(*found)
    if window.duration:
        assert found.coverage(window) + found.gaps(window).coverage(window) == pytest.approx(1)


@given(spans, st.integers(0, 6))
def test_bridging_fills_exactly_the_short_gaps(found, gap):
    assert list(found.bridged(gap).gaps()) == [piece for piece in found.gaps() if piece.duration > gap]


@given(spans)
def test_sampling_and_back(found):
    times = np.arange(52.0)
    assert Spans.from_samples(times, found.mask(times), step=1) == found


@given(st.lists(span.filter(lambda piece: piece.duration), max_size=10), span.filter(lambda piece: piece.duration))
def test_the_index_finds_what_a_scan_finds(pieces, window):
    cues = [Cue(kind="x", start=piece.start, end=piece.end) for piece in sorted(pieces)]
    assert TimeIndex(cues).overlapping(window) == [cue for cue in cues if cue.span.overlaps(window)]


@pytest.mark.parametrize("times", [(2, 1), (0, float("nan")), (0, float("inf"))])
def test_a_reversed_or_endless_span_is_refused(times):
    with pytest.raises(ValueError, match="start <= end"):
        Span(*times)


def test_clock_carries_when_it_rounds():
    assert [clock(time) for time in (8.14, 59.96, 3723.4)] == ["0:08.1", "1:00.0", "1:02:03.4"]
