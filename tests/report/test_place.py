"""The page keeps the reader's place and choices, and its keys, filters and search do what they say."""

import http.server
import threading
from functools import partial

import pytest
from playwright.sync_api import expect

import socialsig
from socialsig import report, results
from socialsig.settings import Extraction, Settings
from tests.report.driving import address_has, in_both, is_playing, line, play_until, settled_time
from tests.report.results import SAMPLE, saved

pytestmark = in_both


@pytest.fixture(scope="module")
def talk(copy_sample, tmp_path_factory):
    return report.write(copy_sample(tmp_path_factory.mktemp("place") / "talk"))


def test_the_address_holds_the_place_and_every_choice(visit, talk):
    page = visit(talk, "#t=0:16.3")
    assert settled_time(page) == pytest.approx(16.3)
    page.select_option("#speed", "2")
    page.uncheck("#sound")
    page.locator("#row-filters").get_by_text("gaze").click()
    page.get_by_role("tab", name="Cues").click()
    page.locator("#cue-list").get_by_text("unreturned smile").click()
    address_has(page, "cue=unreturned_smile")
    address_has(page, "t=25")
    time, address = settled_time(page), page.evaluate("location.href")

    def is_as_it_was():
        assert settled_time(page) == pytest.approx(time)
        assert page.evaluate("[media.playbackRate, media.muted]") == [2, True]
        expect(page.locator("#speed")).to_have_value("2")
        expect(page.locator("#sound")).not_to_be_checked()
        expect(page.locator("#selection")).to_contain_text("Unreturned smile")
        expect(page.locator("#cues")).to_be_visible()
        expect(page.locator('[data-row="gaze"]')).to_have_count(0)

    page.reload()
    is_as_it_was()
    page.goto(talk.with_name("script.txt").as_uri())
    page.go_back()
    expect(page.locator("#selection")).to_be_visible()
    is_as_it_was()
    visit(address)
    is_as_it_was()
    page.evaluate("location.hash = '#t=soon&speed=9&tab=data'")
    expect(page.locator("#notice")).to_contain_text("cannot be read")
    expect(page.locator("#script")).to_be_visible()
    assert page.evaluate("[media.playbackRate, media.muted]") == [1, False]


def test_a_selected_absence_has_a_panel_that_replays_it_and_links_to_it(visit, talk):
    page = visit(talk)
    settled_time(page)
    page.click("#next-absence")
    for told in ("Ben does not answer", "Prompted by question: Ana: Will you come with me?", "heard 100% · seen 100%"):
        expect(page.locator("#selection")).to_contain_text(told)
    page.evaluate("navigator.clipboard.writeText = async (text) => (window.copied = text); 0")
    page.click("#selected-link")
    copied = page.evaluate("window.copied")
    page.click("#replay")
    assert is_playing(page) and 14.5 < settled_time(page) < 17.5
    visit(copied)
    assert settled_time(page) == pytest.approx(results.load(talk.parent).cues("unanswered_question")[0].start)
    expect(page.locator("#selection")).to_contain_text("Unanswered question")


def test_filters_reach_the_script_and_never_silence_the_absence_buttons(visit, talk):
    page = visit(talk)
    settled_time(page)
    page.locator("#row-filters").get_by_text("smiles").click()
    expect(page.locator("#script")).not_to_contain_text("smiling")
    page.locator("#person-filters").get_by_text("Ben").click()
    expect(page.locator("#script")).to_contain_text("4.2 s of silence")
    for hidden in ("Ben looks down", "Ben does not", "Really well"):
        expect(page.locator("#script")).not_to_contain_text(hidden)
    expect(page.locator("#next-absence")).to_contain_text("0 of 2 shown")
    page.click("#next-absence")
    expect(page.locator("#notice")).to_contain_text("lifted")
    expect(page.locator("#selection")).to_contain_text("Unanswered question")
    expect(page.locator("#script")).not_to_contain_text("smiling")


@pytest.mark.parametrize(
    ("typed", "lines", "marks", "word"),
    [
        ("it\N{RIGHT SINGLE QUOTATION MARK}s so GOOD", 1, ["It's", "so", "good"], "It's"),
        ("job going really well", 2, ["job", "going", "Really", "well"], "job"),
        ("with me okay", 2, ["with", "me", "Okay"], "with"),
        ("unanswered", 1, ["unanswered"], None),
    ],
)
def test_search_finds_what_is_shown_and_lands_on_the_word(visit, talk, typed, lines, marks, word):
    page, timeline = visit(talk), results.load(talk.parent)
    settled_time(page)
    page.fill("#search", typed)
    page.keyboard.press("Enter")
    expect(page.locator("#script .line")).to_have_count(lines)
    expect(page.locator("#script mark")).to_have_text(marks)
    wanted = (
        next(each for each in timeline.words if each.text == word) if word else timeline.cues("unanswered_question")[0]
    )
    assert settled_time(page) == pytest.approx(wanted.start, abs=0.002)
    page.keyboard.press("Escape")
    expect(line(page, "Sorry")).to_be_visible()
    expect(page.locator("#search")).to_have_value("")


@pytest.mark.parametrize(("key", "before"), [("k", "Sorry"), ("p", ""), ("Shift+A", "does not answer")])
def test_going_back_does_not_stick_while_playing(visit, talk, key, before):
    page = visit(talk, "#t=28&speed=0.5")
    settled_time(page)
    page.keyboard.press("Space")
    starts = []
    for _ in range(3 if key == "k" else 2):
        page.keyboard.press(key)
        starts.append(page.locator("#selection header").text_content())
        play_until(page, settled_time(page) + 0.1)
    assert len(set(starts)) == len(starts)
    expect(page.locator("#selection")).to_contain_text(before)


def test_shortcuts_leave_the_last_used_control_alone(visit, talk):
    page = visit(talk, "#t=10&tab=cues")
    settled_time(page)
    page.focus("#speed")
    page.select_option("#speed", "2")
    page.keyboard.press("ArrowRight")
    assert (settled_time(page), page.input_value("#speed")) == (12, "2")
    page.focus("#kind")
    page.select_option("#kind", "all")
    page.keyboard.press("a")
    assert (round(settled_time(page)), page.input_value("#kind")) == (16, "all")
    page.click("#show-faces")
    page.keyboard.press("Space")
    assert is_playing(page) and not page.is_checked("#show-faces")


def test_the_highlight_stays_with_the_speaker_and_the_cue_list_follows(visit, tmp_path):
    lines = [("Ana", 1.0, 9.0, "This goes on for quite a while, and then for a while longer, and so on and so forth.")]
    folder = saved(tmp_path / "talk", SAMPLE, lines, faces={"Ana": {}, "Ben": {}}, events=[("nod", "Ben", 4.0, 6.0)])
    page = visit(report.write(folder), "#t=5")
    expect(line(page, "nod")).to_be_visible()
    expect(page.locator("#script .current")).to_contain_text("This goes on")
    visit(report.write(folder), "#t=3.6&tab=cues")
    settled_time(page)
    page.keyboard.press("Space")
    expect(page.locator("#cue-list .current")).to_contain_text("nod")


def test_a_page_served_without_its_recording_says_so_and_offers_a_chooser(visit, talk, browser_name):
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=talk.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = visit(f"http://127.0.0.1:{server.server_port}/report.html")
        expect(page.locator("#warnings")).to_contain_text("could not be played")
        server.shutdown()
    page.evaluate("document.getElementById('choose').click = () => (window.chosen = true); 0")
    page.focus("#open-chooser")
    page.keyboard.press("Enter")
    assert page.evaluate("window.chosen")
    visit.errors[:] = [error for error in visit.errors if "load" not in error.lower()]


def test_the_video_stays_in_sight_in_a_narrow_window(visit, tab, talk):
    tab.set_viewport_size({"width": 520, "height": 700})
    page = visit(talk)
    page.locator('[data-person="Ben"]').scroll_into_view_if_needed()
    assert page.evaluate("scrollY") > 200
    assert page.locator("#stage").bounding_box()["y"] == pytest.approx(0, abs=3)
    assert page.evaluate("document.documentElement.scrollWidth") <= 520


def test_a_wordless_clip_tells_its_smile(visit, data, made_once):
    def analyze(folder):
        settings = Settings(extraction=Extraction(only=("faces", "speech")))
        socialsig.analyze(data / "video" / "neutral_to_smile.mp4", settings, output=folder / "smile")
        report.write(folder / "smile")

    expect(visit(made_once("wordless", analyze) / "smile" / "report.html").locator("#script")).to_contain_text("smiles")
