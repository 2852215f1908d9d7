"""The served page changes nothing by accident, and says what it has changed."""

import pytest
from playwright.sync_api import expect

from socialsig import results
from socialsig.interaction import editing
from tests.report.driving import (
    long_line,
    middle,
    on_real_results,
    on_real_results_in_both,
    saved,
    settled_time,
    spoken,
)


def words_of(folder):
    return [(word.text, word.person) for word in results.load(folder).words]


def changes_sent(page):
    """A list that grows by the path of each change that the page sends from now on."""
    page.evaluate(
        """() => {
          const fetched = window.fetch;
          window.sent = [];
          window.fetch = (address, posted) => (posted && sent.push(address.split("?")[0]), fetched(address, posted));
        }"""
    )
    return lambda: page.evaluate("sent")


def give_away(page, line):
    line.click()
    page.locator("#editor .row button", has=page.locator(".dot"), has_not_text="confirm").first.click()
    saved(page, "Give")


def hold(page, key):
    for _ in range(4):
        page.keyboard.down(key)
    page.keyboard.up(key)


# Firefox's driver sends a double click as two single ones.
@on_real_results
@pytest.mark.parametrize("name", ["Give to", "Strike out"])
def test_a_double_click_does_not_press_what_opens_under_it(serve, visit, tab, real, name):
    tab.set_viewport_size({"width": 1280, "height": 480})
    page = visit(serve(real), "#tab=cues&kind=kind:pause" if name == "Strike out" else "")
    if name == "Strike out":
        lines, pressed = page.locator("#cue-list .line"), page.locator("#editor").get_by_text(name)
    else:
        lines, pressed = spoken(page), page.locator("#editor .row button").first
    lines.first.click()
    x, y = middle(pressed)
    page.keyboard.press("Escape")
    # Room above the list brings its first line to where the button will be.
    lines.first.evaluate(
        """(line, y) => {
          line.parentNode.style.translate = `0 ${y - line.getBoundingClientRect().top - 10}px`;
          document.getElementById("selection").style.position = "relative";
        }""",
        y,
    )
    sent = changes_sent(page)
    page.mouse.dblclick(x, y)
    assert pressed.evaluate("(made, [x, y]) => made.contains(document.elementFromPoint(x, y))", [x, y])
    assert sent() == []
    page.mouse.move(0, 0)
    pressed.click()
    saved(page, name.split()[0])


@on_real_results
def test_a_double_click_on_it_is_right_checks_one_doubt(serve, visit, real):
    page = visit(serve(real))
    page.keyboard.press("d")
    page.dblclick("#keep")
    saved(page, "as right")
    expect(page.locator("#doubt-list")).to_contain_text("1 checked")


@on_real_results_in_both
def test_a_second_fix_leaves_the_words_between_it_and_the_first(serve, visit, real):
    page, before = visit(serve(real)), words_of(real)
    long_line(page).click()
    for place, text in ((1, "first"), (6, "second")):
        page.locator("#editor .words button").nth(place).click()
        page.keyboard.press("e")
        page.keyboard.type(text)
        page.keyboard.press("Enter")
        saved(page, text)
        expect(page.locator('#editor .words [aria-pressed="true"]')).to_have_count(0)
    assert [new[0] for old, new in zip(before, words_of(real), strict=True) if old != new] == ["first", "second"]


@on_real_results
def test_chosen_words_stay_the_same_words_when_another_tab_adds_some(serve, visit, other_tab, real):
    address = serve(real)
    page = visit(address)
    long_line(page).click()
    chosen = page.locator("#editor .words button").nth(5)
    text, start = chosen.text_content(), chosen.get_attribute("data-start")
    chosen.click()
    other_tab.goto(address)
    long_line(other_tab).click()
    other_tab.locator("#editor .words button").first.click()
    other_tab.fill("#wording", "one two three")
    other_tab.keyboard.press("Enter")
    page.bring_to_front()
    expect(page.locator("#editor .words")).to_contain_text("three")
    expect(page.locator('#editor .words [aria-pressed="true"]')).to_have_attribute("data-start", start)
    expect(page.locator("#wording")).to_have_value(text)


@on_real_results_in_both
def test_typing_in_a_menu_chooses_and_fires_no_shortcut(serve, visit, real):
    page = visit(serve(real))
    give_away(page, long_line(page))
    sent = changes_sent(page)
    page.click("#add-cue")
    kind = page.locator("#adding").get_by_label("Kind")
    kind.focus()
    page.keyboard.type("unans")
    page.keyboard.press("Control+z")
    expect(kind).to_have_value("unanswered_question")
    page.get_by_role("tab", name="Cues").click()
    page.focus("#kind")
    page.keyboard.type("turn")
    expect(page.locator("#kind")).to_have_value("kind:turn")
    page.focus("#speed")
    page.keyboard.type("12")
    assert sent() == []
    page.keyboard.press("Escape")
    page.keyboard.press("u")
    expect(page.locator("#undo")).to_be_disabled()


@on_real_results
def test_a_held_key_acts_once(serve, visit, real):
    page = visit(serve(real))
    for place in (0, 1, 2):
        give_away(page, spoken(page).nth(place))
    sent = changes_sent(page)
    hold(page, "u")
    expect(page.locator("#notice")).to_contain_text("Undone")
    expect(page.locator("#saved")).to_have_text("Saved")
    page.keyboard.down("Control")
    hold(page, "z")
    page.keyboard.up("Control")
    expect(page.locator("#saved")).to_have_text("Saved")
    page.focus("#redo")
    hold(page, "Enter")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert sent() == ["/undo", "/undo", "/redo"]
    long_line(page).click()
    words = page.input_value("#wording")
    hold(page, "e")
    expect(page.locator("#wording")).to_have_value(words)
    page.keyboard.press("Escape")
    time = settled_time(page)
    hold(page, "ArrowRight")
    assert settled_time(page) == pytest.approx(time + 8, abs=0.01)


@on_real_results
def test_an_input_method_and_modified_keys_fire_no_shortcut(serve, visit, real):
    page = visit(serve(real))
    give_away(page, long_line(page))
    sent = changes_sent(page)
    for key in ("Alt+u", "Control+Alt+z"):
        page.keyboard.press(key)
    page.dispatch_event("body", "keydown", {"key": "u", "isComposing": True})
    page.keyboard.press("e")
    browser = page.context.new_cdp_session(page)
    browser.send("Input.imeSetComposition", {"text": "にほ", "selectionStart": 2, "selectionEnd": 2})
    page.dispatch_event("#wording", "keydown", {"key": "Escape", "isComposing": True})
    expect(page.locator("#wording")).to_be_focused()
    with page.expect_response(lambda response: "/timeline" in response.url and response.status == 200):
        results.edit(real, lambda timeline: editing.rename(timeline, {timeline.people[0].name: "Zoe"}))
    browser.send("Input.insertText", {"text": "日本"})
    expect(page.locator("#labels")).to_contain_text("Zoe")
    expect(page.locator("#wording")).to_have_value("日本")
    assert sent() == []


@on_real_results
def test_each_correction_is_announced_with_its_undo(serve, visit, real):
    page, before = visit(serve(real)), words_of(real)
    notice = page.get_by_role("status").and_(page.locator("#notice"))
    expect(notice).to_have_count(1)
    give_away(page, long_line(page))
    after = words_of(real)
    expect(notice).to_contain_text('Saved: Give "')
    notice.get_by_role("button", name="Undo").dblclick(delay=150)
    expect(notice).to_contain_text('Undone: Give "')
    assert words_of(real) == before != after
    notice.get_by_role("button", name="Redo").click()
    expect(notice).to_contain_text('Made again: Give "')
    assert words_of(real) == after


@on_real_results
def test_undo_asks_before_it_takes_back_another_tabs_correction(serve, visit, other_tab, real):
    address = serve(real)
    page = visit(address)
    give_away(page, long_line(page))
    other_tab.goto(f"{address}#tab=people")
    other_tab.get_by_label("The name of P1").fill("Zoe")
    other_tab.keyboard.press("Enter")
    page.bring_to_front()
    saved(page, "Rename")
    expect(page.locator("#notice button")).to_have_count(0)
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("Nothing was undone")
    assert results.load(real).people[0].name == "Zoe"
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("Undone: Rename")


@on_real_results
def test_undo_after_a_refused_correction_leaves_the_one_before(serve, visit, real):
    page = visit(serve(real))
    give_away(page, long_line(page))
    page.get_by_placeholder("someone new").fill("P1")
    page.keyboard.press("Enter")
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("Nothing was undone")
    expect(page.locator("#unsaved")).to_contain_text("already someone")
    expect(page.locator("#redo")).to_be_disabled()
    visit.errors[:] = [error for error in visit.errors if "400" not in error]


@on_real_results
def test_u_after_y_takes_back_the_y(serve, visit, real):
    page = visit(serve(real))
    give_away(page, long_line(page))
    given = words_of(real)
    for key in "dyy":
        page.keyboard.press(key)
    saved(page, "as right")
    expect(page.locator("#doubt-list")).to_contain_text("2 checked")
    page.keyboard.press("u")
    expect(page.locator("#notice")).to_contain_text("Undone: Mark the")
    expect(page.locator("#doubt-list")).to_contain_text("1 checked")
    assert words_of(real) == given


@pytest.mark.parametrize("real", ["interview"], indirect=True)
@pytest.mark.parametrize("by_key", [False, True])
def test_an_unsure_speaker_is_confirmed(serve, visit, real, by_key):
    page, before = visit(serve(real)), words_of(real)
    unsure, confirm = page.locator("#script .line", has_text="speaker unsure"), page.get_by_text("(confirm)")
    count = unsure.count()
    unsure.first.click()
    if by_key:
        page.keyboard.press(page.text_content("#selected-kind").removeprefix("P"))
    else:
        confirm.click()
    saved(page, "Confirm that")
    expect(unsure).to_have_count(count - 1)
    expect(confirm).to_have_count(0)
    assert words_of(real) == before


@pytest.mark.parametrize("real", ["interview"], indirect=True)
def test_untranscribed_speech_is_struck_out_or_typed_over(serve, visit, real):
    marker = max(results.load(real).cues("untranscribed"), key=lambda cue: cue.duration)
    page = visit(serve(real), "#tab=cues&kind=kind:untranscribed")
    page.evaluate("(id) => (location.hash = `cue=${id}`)", marker.id)

    def is_marked():
        return bool(results.load(real).spans("untranscribed", marker.person).coverage(marker.span) > 0.5)

    expect(page.locator("#editor").get_by_role("button", name="Strike out")).to_be_visible()
    expect(page.locator("#editor").get_by_role("button", name="Move")).to_have_count(0)
    page.keyboard.press("x")
    saved(page, "Strike out the untranscribed speech")
    assert not is_marked()
    page.keyboard.press("u")
    expect(page.locator("#undo")).to_be_disabled()
    assert is_marked()
    page.evaluate("(id) => (location.hash = `t=1&cue=${id}`)", marker.id)
    page.fill("#wording", "Quite so.")
    page.keyboard.press("Enter")
    saved(page, "Quite so.")
    expect(page.locator("#editor .words")).to_contain_text("Quite")
    assert not is_marked()
