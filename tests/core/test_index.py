from hypothesis import given
from hypothesis import strategies as st

from socialsig.timeline import Cue, Span
from socialsig.timeline.index import TimeIndex

spans = st.builds(
    lambda start, length: Span(start, start + length), st.integers(0, 50), st.sampled_from([0, 1, 20, 5000])
)


@given(st.lists(spans), spans.filter(lambda span: span.duration))
def test_a_look_up_finds_short_and_long_items_in_time_order(items, wanted):
    found = TimeIndex(Cue(kind="any", start=item.start, end=item.end) for item in items).overlapping(wanted)
    assert [cue.span for cue in found] == sorted(
        item for item in items if item.overlaps(wanted) or item.start in wanted
    )
