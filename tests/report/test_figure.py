"""`Timeline.plot` and the display in Jupyter."""

import io

import pytest

from socialsig.errors import UsageError
from tests import builders
from tests.report.results import FACES, LINES


@pytest.fixture(scope="module")
def timeline():
    return builders.conversation(LINES, faces=FACES, duration=30.0)


@pytest.mark.slow
def test_the_figure_has_lanes_absences_and_hatching(timeline):
    figure = timeline.plot()
    (axes,) = figure.axes
    assert {"Ana", "Ben", "unanswered question"} <= {" ".join(text.get_text().split()) for text in axes.texts}
    hatched = [path.get_extents() for bars in axes.collections if bars.get_hatch() for path in bars.get_paths()]
    assert any((box.x0, box.x1) == pytest.approx((23.0, 29.0), abs=0.1) for box in hatched)
    assert {"absence", "not observed"} <= {text.get_text() for text in figure.legends[0].get_texts()}
    saved = io.BytesIO()
    figure.savefig(saved, format="pdf")
    assert b"/Subtype /Image" not in saved.getvalue()


def test_options_choose_the_stretch_people_and_rows(timeline):
    figure = timeline.plot(start=8, end=16, people=["ben"], rows=["speech", "smile"], width=3.5)
    (axes,) = figure.axes
    assert (axes.get_xlim(), figure.get_figwidth()) == ((8, 16), 3.5)
    assert [label.get_text() for label in axes.get_yticklabels()] == ["speech", "smiles"]
    assert [text.get_text() for text in axes.texts] == ["Ben"]
    for options, cause in (({"rows": ["smiles"]}, "no row"), ({"people": ["Cy"]}, "Nobody"), ({"start": 40}, "before")):
        with pytest.raises(UsageError, match=cause):
            timeline.plot(**options)


def test_cues_that_overlap_do_not_hide_each_other():
    events = [("cough", "Ana", 1.0, 4.0), ("sigh", "Ana", 2.0, 3.0), ("sniff", "Ana", 5.0, 6.0)]
    (axes,) = builders.conversation([("Ana", 7.0, 8.0, "Well.")], events=events).plot().axes
    heights = {text.get_text().strip(): text.get_position()[1] for text in axes.texts}
    assert heights["cough"] == heights["sniff"] < heights["sigh"]


def test_the_notebook_display_takes_any_name_and_an_empty_timeline():
    html = builders.conversation([("<b>$\\frac$", 1.0, 2.0, "<script>x</script>")])._repr_html_()
    assert "&lt;script&gt;" in html and "<script" not in html and "<b>" not in html and "data:image/png" in html
    assert "0 people" in builders.conversation()._repr_html_()
