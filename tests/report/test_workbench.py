"""The served page, driven as a researcher would on real results."""

import shutil
import threading

from playwright.sync_api import expect

from socialsig import agreement, results
from socialsig.errors import ResultError
from socialsig.interaction import editing
from socialsig.reasoning import cast
from socialsig.results import writing
from tests.reasoning.scripted import Scripted
from tests.reasoning.test_cast import Reader
from tests.report.driving import in_both, is_playing, line, saved, settled_time
from tests.report.server.mistakes import two_taken_for_one

pytestmark = in_both


def said(folder, person):
    return " ".join(word.text for word in results.load(folder).words if word.person == person)


def test_lines_and_words_are_given_away_fixed_and_undone(serve, visit, sample):
    page = visit(serve(sample))
    line(page, "Never mind").click()
    page.locator("#editor").get_by_role("button", name="Ben").click()
    saved(page, "Give")
    expect(line(page, "Never mind")).to_contain_text("Ben")
    expect(page.locator("#script")).not_to_contain_text("does not answer")

    line(page, "I have some news").click()
    for word in ("moving", "London"):
        page.locator("#editor .words").get_by_text(word).click()
    page.keyboard.press("e")
    page.keyboard.type("going to <Paris>")
    page.keyboard.press("Enter")
    saved(page, "Change")
    assert "I am going to <Paris> in June." in said(sample, "Ana")

    line(page, "Really well").click()
    for word in ("Really", "well"):
        page.locator("#editor .words").get_by_text(word).click()
    page.get_by_placeholder("someone new").fill("Cy")
    page.keyboard.press("Enter")
    saved(page, "to Cy")
    assert said(sample, "Cy") == "Really well."
    expect(page.locator('[data-person="Cy"]')).to_be_visible()
    expect(page.locator("#summary")).to_contain_text("Cy")

    page.reload()
    for key in ("u", "u", "u"):
        page.keyboard.press(key)
    expect(page.locator("#undo")).to_be_disabled()
    expect(page.locator("#script")).to_contain_text("does not answer")
    page.click("#redo")
    saved(page, "Give")


def test_cues_are_moved_struck_and_added(serve, visit, sample):
    page = visit(serve(sample), "#t=17")
    settled_time(page)
    page.click("#add-cue")
    page.locator("#adding").get_by_label("Kind").select_option("nod")
    page.locator("#adding").get_by_label("Whose it is").select_option("P2")
    page.locator("#adding").get_by_role("button", name="Add").click()
    saved(page, "Add a nod")
    assert not results.load(sample).cues("unanswered_question")

    page.get_by_role("tab", name="Cues").click()
    page.locator("#cue-list").get_by_text("Ben nods").click()
    page.locator("#editor").get_by_label("Start").fill("0:12")
    page.locator("#editor").get_by_label("End").fill("12,5")
    page.keyboard.press("Enter")
    saved(page, "Move the nod")
    assert [(cue.start, cue.end) for cue in results.load(sample).cues("nod", "Ben")] == [(12.0, 12.5)]
    expect(page.locator("#show-absences")).to_have_text("2 absences")
    page.keyboard.press("x")
    saved(page, "Strike out the nod")
    assert not results.load(sample).cues("nod", "Ben")


def test_people_are_renamed_split_linked_and_merged(serve, visit, sample):
    page, (face,) = visit(serve(sample), "#tab=people"), results.load(sample).person("Ben").tracks
    page.get_by_label("The name of P2").fill("<i>Bo")
    page.keyboard.press("Enter")
    saved(page, "Rename")
    expect(page.locator("#labels")).to_contain_text("<i>Bo")
    for owner, people in (("own", "3 people"), ("P2", "2 people")):
        page.get_by_label(f"Whose {face} is").select_option(owner)
        page.locator("form", has=page.get_by_label(f"Whose {face} is")).get_by_role("button", name="Link").click()
        expect(page.locator("#counts")).to_contain_text(people)
    page.locator('[data-id="P2"]').get_by_role("button", name="Merge").click()
    saved(page, "Merge")
    assert [person.name for person in results.load(sample).people] == ["Ana"]


def test_a_guessed_role_is_shown_as_a_guess_and_is_corrected(serve, visit, sample):
    cast.settle(results.load(sample), Reader(), sample)
    page = visit(serve(sample), "#tab=people")
    card = page.locator('[data-id="P2"]')
    expect(card.get_by_label("The role of P2")).to_have_value("patient")
    expect(card).to_contain_text("guessed by the model")
    card.get_by_label("The role of P2").fill("<i>relative")
    page.keyboard.press("Enter")
    saved(page, "the role <i>relative")
    expect(card).not_to_contain_text("guessed by the model")
    assert results.load(sample).role_of("Ben") == "<i>relative"


def test_a_tab_follows_another_and_the_command_line(serve, visit, tabs, browser_name, sample):
    address = serve(sample)
    one, other = visit(address), tabs(browser_name, 1)
    other.goto(address)
    line(other, "Never mind").click()
    other.keyboard.press("2")
    saved(other, "Give")
    other.goto("about:blank")
    results.edit(sample, lambda timeline: editing.rename(timeline, {"Ben": "Bo"}))
    one.bring_to_front()
    line(one, "Of course").click()
    one.keyboard.press("2")
    saved(one, "Of course")
    expect(line(one, "Never mind")).to_contain_text("Bo")
    assert said(sample, "Ana").endswith("with me?")
    results.edit(sample, lambda timeline: editing.rename(timeline, {"Ana": "Ann"}))
    expect(one.locator("#labels")).to_contain_text("Ann")


def test_a_failed_save_shows_and_keeps_the_edit(serve, visit, sample, monkeypatch):
    def full(*_):
        raise ResultError("The disk is full.")

    page = visit(serve(sample))
    with monkeypatch.context() as patch:
        patch.setattr(writing, "commit_edits", full)
        line(page, "Never mind").click()
        page.keyboard.press("2")
        expect(page.locator("#unsaved")).to_contain_text("The disk is full.")
        expect(page.locator("#unsaved")).to_contain_text('Give "Okay. Never mind." to Ben')
        assert "Never mind" in said(sample, "Ana")
    saved(page, "Give")
    assert "Never mind" in said(sample, "Ben")
    visit.errors[:] = [error for error in visit.errors if "503" not in error]


def test_the_doubts_are_worked_through_by_keyboard_absences_first(serve, visit, sample):
    page = visit(serve(sample))
    settled_time(page)
    page.keyboard.press("d")
    expect(page.locator("#selection.absent")).to_be_visible()
    first = page.text_content("#selected-kind")
    assert is_playing(page)
    page.keyboard.press("y")
    expect(page.locator("#selected-kind")).not_to_have_text(first)
    page.keyboard.press("x")
    saved(page, "Strike out")
    page.reload()
    expect(page.locator("#doubt-list")).to_contain_text("1 checked")
    expect(page.locator("#doubt-list .absent")).to_have_count(0)
    expect(page.locator("#show-absences")).to_have_text("1 absence")


def test_an_unsure_speaker_of_a_real_debate_is_corrected_from_the_queue(serve, visit, debate, tmp_path):
    folder = shutil.copytree(debate, tmp_path / "debate")
    page = visit(serve(folder), "#tab=doubts")
    page.locator("#doubt-list .line", has_text="The speaker is unsure").first.click()
    words = page.input_value("#wording")
    page.locator("#editor .row button", has_not_text="confirm").first.click()
    saved(page, "Give")
    before, after = ({(word.start, word.person) for word in results.load(each).words} for each in (debate, folder))
    assert len(after - before) == len(words.split()) and len(after) == len(before)


def test_like_lines_are_offered_after_three_corrections(serve, visit, tmp_path):
    folder = two_taken_for_one(tmp_path / "talk")
    page = visit(serve(folder))
    line(page, "Low 1.").click()
    page.get_by_placeholder("someone new").fill("Bo")
    page.keyboard.press("Enter")
    for number in (3, 5):
        saved(page, f"Low {number - 2}")
        expect(page.locator(".offer")).to_have_count(0)
        line(page, f"Low {number}.").click()
        page.keyboard.press("2")
    page.locator(".offer summary").click()
    expect(page.locator(".offered")).to_contain_text(["Low 7.", "Low 9.", "Low 11."])
    page.locator(".offered input").last.uncheck()
    page.get_by_role("button", name="Give them to Bo").click()
    saved(page, "2 like lines")
    assert said(folder, "Bo") == "Low 1. Low 3. Low 5. Low 7. Low 9."


def test_an_answer_streams_its_evidence_plays_and_a_rewrite_becomes_a_pair(serve, visit, sample):
    class Pausing(Scripted):
        def stream(self, messages, *, max_tokens):
            yield "Ben gives no answer. It hangs"
            seen.wait(20)
            yield " in the air."

    seen = threading.Event()
    page = visit(serve(sample, model=Pausing(query={"kind": "unanswered_question"})), "#tab=answers")
    page.fill("#question", "What went unanswered?")
    page.keyboard.press("Enter")
    expect(page.locator("#coming")).to_contain_text("Ben gives no answer.", timeout=20_000)
    seen.set()
    expect(page.locator("#saved-answers")).to_contain_text("in the air.")
    page.locator(".evidence.absent").click()
    assert is_playing(page)
    page.locator(".rating summary").click()
    page.locator(".rating textarea").fill("Ben stays silent.")
    page.locator(".rating").get_by_role("button", name="Save").click()
    expect(page.locator(".rating summary")).to_have_text("Rewritten")
    (pair,) = agreement.preference_pairs(sample)
    assert "What went unanswered?" in pair["prompt"][-1]["content"]
    assert pair["chosen"] == [{"role": "assistant", "content": "Ben stays silent."}]
    assert pair["rejected"] == [{"role": "assistant", "content": "Ben gives no answer. It hangs in the air."}]
