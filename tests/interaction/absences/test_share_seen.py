"""An absence gives one figure for how much of the face was seen."""

import pytest

from tests.builders import conversation
from tests.interaction.absences.conversations import OPENING, absences

QUESTION = ("Ana", 4, 6, "Will you come with me?")


@pytest.mark.parametrize(
    ("hidden", "seen", "told"),
    [
        ((0, 9), 0.4, "(face seen for 40% of that time)."),
        ((9, 10), 0.8, "(face seen for 80% of that time)."),
        ((0, 6), 1.0, "(face not seen just before)."),
    ],
)
def test_the_text_and_the_column_describe_the_same_window(hidden, seen, told):
    (cue,) = absences(conversation([OPENING, QUESTION], faces={"Ana": {}, "Ben": {"hidden": [hidden]}}))
    assert cue.seen == pytest.approx(seen, abs=0.005)
    assert cue.text.endswith(told)
