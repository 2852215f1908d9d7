"""The panel, the search and the keys of the served page, in windows of several sizes."""

import pytest
from playwright.sync_api import expect

from socialsig import results
from socialsig.interaction import editing
from socialsig.timeline import clock
from tests.report.driving import (
    is_on_top,
    is_playing,
    long_line,
    on_real_results,
    on_real_results_in_both,
    point,
    saved,
    settled_time,
    spoken,
)


@on_real_results_in_both
def test_space_plays_after_tab_has_reached_a_line(serve, visit, real):
    page = visit(serve(real))
    settled_time(page)
    spoken(page).first.focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert is_playing(page)
    page.keyboard.press("Space")
    assert not is_playing(page)
    expect(page.locator("#selection")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator("#selection")).to_be_visible()


@on_real_results
def test_the_panel_names_the_stretch_and_the_confidence_of_what_it_corrects(serve, visit, real):
    page, timeline = visit(serve(real)), results.load(real)
    long_line(page).click()
    chips = page.locator("#editor .words button")
    starts = {float(start) for start in chips.evaluate_all("(chips) => chips.map((chip) => chip.dataset.start)")}
    person = page.text_content("#selected-kind")
    words = [word for word in timeline.words if word.start in starts and word.person == person]
    sure = [cue.confidence for cue in timeline.cues("sentence", person) if cue.start in starts]
    assert len(sure) > 1
    expect(page.locator("#selected-grounds")).to_contain_text(f"{min(sure):.2f} to {max(sure):.2f}")
    chips.nth(-2).click()
    chips.last.click()
    expect(page.locator("#selected-when")).to_have_text(f"{clock(words[-2].start)} to {clock(words[-1].end)}")
    assert page.text_content("#selected-grounds").endswith(f"confidence {sure[-1]:.2f}")


@on_real_results
@pytest.mark.parametrize("kind", ["speech", "turn", "sentence"])
def test_a_cue_of_talk_gives_away_its_words_and_no_others(serve, visit, real, kind):
    timeline = results.load(real)
    turn = max(timeline.cues("turn"), key=lambda cue: cue.duration)
    cue = max(timeline.cues(kind, turn.person, turn.span), key=lambda cue: cue.duration)
    page = visit(serve(real), f"#t={cue.start}&tab=cues&kind=kind:{kind}")
    page.locator(f'[data-cue="{cue.id}"]').click()
    page.get_by_placeholder("someone new").fill("Cy")
    page.keyboard.press("Enter")
    saved(page, "to Cy")
    given = [word.start for word in results.load(real).words if word.person == "Cy"]
    assert given == [word.start for word in timeline.words_in(cue.span, cue.person)]


@on_real_results
def test_search_says_what_the_filters_hide_and_shows_it(serve, visit, real):
    timeline = results.load(real)
    sentence = max(timeline.cues("sentence", timeline.people[0].name), key=lambda cue: len(cue.text))
    page = visit(serve(real), "#nobody=P1")
    page.fill("#search", sentence.text)
    expect(page.locator("#found")).to_have_text("1 found, 1 hidden by filters")
    expect(page.locator("#script")).to_have_text("The filters hide every match.")
    page.click("#show-matches")
    expect(page.locator("#found")).to_have_text("1 found")
    expect(page.locator("#script mark").first).to_be_visible()
    page.get_by_role("tab", name="Cues").click()
    page.select_option("#kind", "kind:pause")
    expect(page.locator("#found")).to_contain_text("hidden by filters")
    page.click("#show-matches")
    expect(page.locator("#cue-list mark").first).to_be_visible()


@on_real_results_in_both
def test_at_640_px_the_panel_and_the_search_open_in_front(serve, visit, tab, real):
    tab.set_viewport_size({"width": 640, "height": 700})
    page, (first, *_) = visit(serve(real), "#zoom=30"), results.load(real).cues("sentence")
    long_line(page).click()
    assert is_on_top(page.locator("#selection")) and is_on_top(long_line(page))
    page.keyboard.press("Escape")
    page.evaluate("scrollTo(0, document.getElementById('timeline').offsetTop - innerHeight * 0.45)")
    page.mouse.click(*point(page, first.person, "speech", first.span.middle))
    assert is_on_top(page.locator("#selection"))
    page.evaluate("scrollTo(0, document.getElementById('search').getBoundingClientRect().top + scrollY - 100)")
    assert not is_on_top(page.locator("#search"))
    page.keyboard.press("/")
    assert is_on_top(page.locator("#search"))


@on_real_results
@pytest.mark.parametrize(("width", "height"), [(1366, 650), (1280, 800), (900, 650)])
def test_a_low_window_keeps_ten_rows_of_script_beside_an_open_panel(serve, visit, tab, real, width, height):
    tab.set_viewport_size({"width": width, "height": height})
    page = visit(serve(real))
    long_line(page).click()
    assert page.locator("#script").bounding_box()["height"] >= 10 * 30
    assert all(is_on_top(page.locator(name)) for name in ("#selection", "#stage", "#timeline"))
    assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("real", ["interview"], indirect=True)
def test_a_save_elsewhere_leaves_the_readers_place_and_focus_in_the_script(serve, visit, real):
    page = visit(serve(real))
    settled_time(page)
    spoken(page).last.focus()
    results.edit(real, lambda timeline: editing.rename(timeline, {"P2": "Zoe"}))
    expect(page.locator("#labels")).to_contain_text("Zoe")
    expect(spoken(page).last).to_be_focused()
    expect(spoken(page).last).to_be_in_viewport()
