"""What is typed in the served page outlasts other saves, a reload and a restart of the server."""

import shutil

from playwright.sync_api import expect

from socialsig import results
from socialsig.interaction import editing
from tests.report.driving import (
    long_line,
    on_real_results,
    on_real_results_in_both,
    saved,
    settled_time,
    spoken,
    warns_before_closing,
)
from tests.report.server.serving import serving


def rename_elsewhere(page, folder, name):
    results.edit(folder, lambda timeline: editing.rename(timeline, {timeline.person("P2").name: name}))
    expect(page.locator("#labels")).to_contain_text(name)


def text_of(folder):
    return " ".join(word.text for word in results.load(folder).words)


def go_on_at(page, address):
    """The tab that opens when a restarted server's address is pasted."""
    page.fill("#new-address", address)
    with page.context.expect_page() as opened:
        page.keyboard.press("Enter")
    return opened.value


@on_real_results_in_both
def test_words_and_names_being_typed_outlast_other_saves(serve, visit, real):
    page = visit(serve(real))
    long_line(page).click()
    page.get_by_placeholder("someone new").fill("Cy")
    page.fill("#wording", "half a ence")
    for _ in "ence":
        page.keyboard.press("ArrowLeft")
    rename_elsewhere(page, real, "Zoe")
    page.keyboard.type("sent")
    expect(page.locator("#wording")).to_have_value("half a sentence")

    page.get_by_role("tab", name="People").click()
    page.get_by_label("The name of P2").fill("Bo")
    page.get_by_label("The name of P1").fill("Al")
    page.keyboard.press("Enter")
    saved(page, "to Al")
    expect(page.get_by_label("The name of P2")).to_have_value("Bo")
    expect(page.get_by_placeholder("someone new")).to_have_value("Cy")

    page.get_by_role("tab", name="Script").click()
    spoken(page).last.click()
    expect(page.locator("#wording")).not_to_have_value("half a sentence")
    long_line(page).click()
    page.locator("#editor").get_by_role("button", name="Fix words").click()
    saved(page, "half a sentence")
    assert "half a sentence" in text_of(real)


@on_real_results
def test_a_draft_outlasts_a_reload_and_is_not_closed_unasked(serve, visit, real):
    page = visit(serve(real), "#tab=people")
    name = page.get_by_label("The name of P2")
    old = name.input_value()
    assert not warns_before_closing(page)
    name.fill("Bo")
    assert warns_before_closing(page)
    page.reload()
    expect(name).to_have_value("Bo")
    page.get_by_role("button", name="Revert").click()
    expect(name).to_have_value(old)
    assert not warns_before_closing(page)


@on_real_results
def test_a_cues_times_being_typed_outlast_a_save(serve, visit, real):
    page = visit(serve(real), "#tab=cues&kind=absences")
    page.locator("#cue-list .line").first.click()
    page.locator("#editor").get_by_label("End").fill("0:29")
    page.locator("#editor").get_by_label("Whose it is").select_option("")
    page.click("#selected-grounds")
    rename_elsewhere(page, real, "Zoe")
    expect(page.locator("#editor").get_by_label("End")).to_have_value("0:29")
    expect(page.locator("#editor").get_by_label("Whose it is")).to_have_value("")


@on_real_results
def test_a_draft_replaces_what_was_saved_meanwhile_only_after_saying_so(serve, visit, real):
    page = visit(serve(real), "#tab=people")
    page.get_by_label("The name of P2").fill("Bo")
    rename_elsewhere(page, real, "Zoe")
    page.keyboard.press("Enter")
    expect(page.locator("#notice")).to_contain_text('this was changed to "Zoe"')
    expect(page.locator("#undo")).to_be_disabled()
    page.keyboard.press("Enter")
    saved(page, "Rename Zoe to Bo")


@on_real_results_in_both
def test_typing_goes_on_in_a_box_of_its_own_when_its_field_is_gone(serve, visit, other_tab, real):
    address = serve(real)
    page = visit(address, "#tab=people")
    page.get_by_label("The name of P2").fill("Ma")
    other_tab.goto(f"{address}#tab=people")
    other_tab.locator('[data-id="P2"]').get_by_role("button", name="Merge").click()
    page.bring_to_front()
    expect(page.locator("#counts")).to_contain_text("1 person")
    page.keyboard.type("uud")
    expect(page.locator("#rescued")).to_have_value("Mauud")
    page.click("#discard-rescued")
    assert not warns_before_closing(page)


@on_real_results_in_both
def test_corrections_and_drafts_go_along_to_a_restarted_server_and_are_saved_unasked(serve, visit, real):
    with serving(real) as address:
        page = visit(address)
        settled_time(page)
    long_line(page).click()
    page.fill("#wording", "Typed while it was down.")
    page.keyboard.press("Enter")
    page.get_by_role("tab", name="People").click()
    page.get_by_label("The name of P1").fill("Al")
    page.keyboard.press("Enter")
    page.get_by_label("The name of P2").fill("Bo")
    expect(page.locator("#unsaved")).to_contain_text("does not answer")
    assert warns_before_closing(page)

    with go_on_at(page, serve(real)) as carried:
        saved(carried, "to Al")
        assert "Typed while it was down." in text_of(real)
        expect(carried.get_by_label("The name of P2")).to_have_value("Bo")
        assert "unsaved" not in carried.evaluate("location.href")
        assert carried.evaluate("localStorage.length") == 0
    expect(page.locator("#unsaved")).to_contain_text("has gone to a new tab")
    assert not warns_before_closing(page)
    visit.errors[:] = [error for error in visit.errors if "ERR_" not in error and "Cross-Origin" not in error]


@on_real_results
def test_a_wrong_new_address_loses_nothing_and_changes_no_other_result(serve, visit, real, tmp_path):
    another = shutil.copytree(real, tmp_path / "another")
    with serving(real) as address:
        page = visit(address, "#tab=people")
        settled_time(page)
    page.get_by_label("The name of P1").fill("Al")
    page.keyboard.press("Enter")
    with go_on_at(page, serve(another)) as wrong:
        expect(wrong.locator("#unsaved")).to_contain_text("made for another result")
        assert warns_before_closing(wrong)
    with go_on_at(page, serve(real)) as right:
        saved(right, "to Al")
    assert [results.load(folder).person("P1").name == "Al" for folder in (real, another)] == [True, False]
    visit.errors[:] = [error for error in visit.errors if "ERR_" not in error]


def test_unreadable_changes_in_the_address_leave_the_page_working(serve, visit, sample):
    page = visit(serve(sample), "#unsaved=%7B%22changes")
    expect(page.locator("#notice")).to_contain_text("cannot be read")
    expect(page.locator("#script")).to_contain_text("Never mind")
