"""The static review page. The `visit` fixture also checks for console errors and network requests."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from socialsig import report, results
from socialsig.interaction import derive
from socialsig.report import layout
from socialsig.timeline import Edits
from tests import builders
from tests.media import clips
from tests.report.driving import in_both, is_playing, next_frames, pixels, point, settled_time, view
from tests.report.results import SAMPLE, saved

MARKUP = "</script><img src=x onerror=window.broken=1><!--"


@in_both
def test_clicking_a_cue_a_line_or_evidence_seeks_the_video(visit, reviewed):
    page, timeline = visit(reviewed), results.load(reviewed.parent)
    absence, smile = timeline.cues("unanswered_question")[0], timeline.cues("smile", "Ben")[0]
    assert settled_time(page) == 0
    for cue, row in ((absence, "absence"), (smile, "smile")):
        page.mouse.click(*point(page, "Ben", row, cue.span.middle))
        assert settled_time(page) == pytest.approx(cue.start, abs=0.002)

    page.locator("#script").get_by_text("I need some time").click()
    assert settled_time(page) == pytest.approx(18.4)
    expect(page.locator("#script .current")).to_contain_text("I need some time")

    page.get_by_role("tab", name="Answers").click()
    page.locator(".evidence").first.click()
    assert is_playing(page) and 7.5 <= settled_time(page) < absence.start
    expect(page.locator("#now")).to_have_text(absence.text)
    page.get_by_text("no longer in the timeline").click()
    expect(page.locator("#play")).to_have_attribute("aria-label", "Play")
    assert settled_time(page) == pytest.approx(21.5, abs=0.5)

    page.get_by_role("tab", name="Cues").click()
    page.locator("#cue-list").get_by_text("throat clearing").click()
    assert settled_time(page) == pytest.approx(6.5)
    expect(page.locator("#cue-list")).to_contain_text("interpretation: emotion")


@in_both
def test_playing_moves_the_script_and_keys_control_the_page(visit, reviewed):
    page = visit(reviewed, "#t=7.8")
    assert settled_time(page) == pytest.approx(7.8)
    page.keyboard.press("Space")
    expect(page.locator("#script .current")).to_contain_text("Will you come with me?")
    page.keyboard.press("Space")
    assert page.evaluate("document.getElementById('media').paused")

    page.keyboard.press("a")
    assert settled_time(page) == pytest.approx(10.0)
    page.keyboard.press("ArrowLeft")
    assert settled_time(page) == pytest.approx(8.0)
    page.keyboard.press("+")
    start, end = view(page)
    assert end - start == pytest.approx(15.2, abs=0.1) and start < 8.0 < end

    page.keyboard.press("/")
    page.keyboard.type("CAFE")
    expect(page.locator("#script .line")).to_have_count(1)
    expect(page.locator("#script mark")).to_have_text("café")
    page.keyboard.press("Enter")
    assert settled_time(page) == pytest.approx(2.333)


def test_filters_hide_people_and_rows(visit, reviewed):
    page = visit(reviewed)
    page.locator("#person-filters").get_by_text("Ana").click()
    expect(page.locator('[data-person="Ana"]')).to_have_count(0)
    expect(page.locator("#script")).not_to_contain_text("Never mind")
    expect(page.locator("#script .absent")).to_have_count(1)
    page.locator("#row-filters").get_by_text("absences").click()
    expect(page.locator('[data-row="absence"]')).to_have_count(0)
    expect(page.locator("#script")).to_contain_text("Really well")
    expect(page.locator("#script")).not_to_contain_text("does not answer")


def test_a_hidden_face_is_hatched_and_has_no_box(visit, reviewed):
    page = visit(reviewed, "#t=20")
    orange = [int(layout.PEOPLE[1][at : at + 2], 16) for at in (1, 3, 5)]

    def overlay_has_bens_colour():
        return page.evaluate(
            """(colour) => {
              const canvas = document.getElementById("overlay");
              const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
              return data.some((_, at) => at % 4 === 0 && colour.every((value, band) => data[at + band] === value));
            }""",
            orange,
        )

    settled_time(page)
    assert overlay_has_bens_colour()
    hidden, seen = (pixels(page, *point(page, "Ben", "head", time), 12, 4) for time in (26.5, 20.7))
    assert np.ptp(hidden) > 25 and np.ptp(seen) < 5
    page.mouse.click(*point(page, "Ben", "head", 26.5))
    expect(page.locator("#tip")).to_contain_text("Not observed from 0:23.0")
    assert not overlay_has_bens_colour()


@in_both
def test_names_words_and_answers_stay_text(visit, tmp_path):
    media = shutil.copy(SAMPLE, tmp_path / 'a "b" #1 50%?.mp4')
    lines = [(MARKUP, 1.0, 3.0, f"Is it {MARKUP}?"), ("Ben", 9.0, 10.0, "{{ 7*7 }} &amp; more.")]
    folder = saved(tmp_path / "<b>talk", media, lines, faces={MARKUP: {}, "Ben": {}})
    evidence = [{"id": MARKUP, "kind": MARKUP, "start": 1, "end": 2, "text": MARKUP}]
    answer = {"question": MARKUP, "answer": MARKUP, "model": MARKUP, "evidence": evidence}
    (folder / "answers.jsonl").write_text(f'{json.dumps(answer)}\n{{"question": "cut of')
    page = visit(report.write(folder))
    assert settled_time(page) == 0
    page.mouse.move(*point(page, "Ben", "speech", 9.5))
    for place in ("#script", "#answers", "#summary", "#labels"):
        assert MARKUP in page.locator(place).text_content()
    expect(page.locator("#tip")).to_contain_text("{{ 7*7 }} &amp; more.")
    expect(page.locator("#warnings")).to_contain_text("Line 2 of answers.jsonl")
    assert page.locator("img, h1 b").count() == 0


def test_the_policy_refuses_every_fetch(visit, reviewed):
    page = visit(reviewed)
    assert page.evaluate("fetch('data:,harmless').then(() => 'allowed', () => 'refused')") == "refused"
    next_frames(page)
    assert "Content Security Policy" in visit.errors[0]
    visit.errors.clear()


def test_an_audio_result_plays_embedded_after_its_file_is_gone(visit, tmp_path):
    media = clips.write(tmp_path / "call.wav", video=None, audio="pcm_s16le")
    folder = saved(tmp_path / "call", media, [("Ana", 1.0, 1.5, "Hello."), ("Ben", 3.0, 3.5, "Hello there.")])
    sent = report.write(folder, embed=True).rename(tmp_path / "sent.html")
    media.unlink()
    page = visit(sent)
    page.locator("#script").get_by_text("Hello there").click()
    assert settled_time(page) == pytest.approx(3.0)
    expect(page.locator(".voice.speaking")).to_contain_text("Ben")
    expect(page.locator("#caption")).to_have_text("Ben: Hello there.")
    expect(page.locator('[data-row="smile"]')).to_have_count(0)


def test_a_file_that_moves_later_is_reported_and_can_be_chosen(visit, tmp_path):
    media = clips.write(tmp_path / "clip.mp4")
    path = report.write(saved(tmp_path / "clip", media))
    moved = media.rename(tmp_path / "moved.mp4")
    page = visit(path, "#t=2")
    expect(page.locator("#warnings")).to_contain_text("could not be played")
    page.set_input_files("#choose", moved)
    expect(page.locator("#warnings")).to_be_hidden()
    assert settled_time(page) == pytest.approx(2.0)
    page.set_input_files("#choose", SAMPLE)
    expect(page.locator("#warnings")).to_contain_text("may not line up")
    visit.errors[:] = [error for error in visit.errors if "ERR_FILE_NOT_FOUND" not in error]


def test_a_long_recording_keeps_the_document_small_and_runs_without_media(visit, tmp_path):
    lines = [(("Ana", "Ben")[turn % 2], 4.0 * turn, 4.0 * turn + 3.6, f"This is turn {turn}.") for turn in range(200)]
    observations = builders.observations(lines)
    folder = results.save(derive(replace(observations, notes=("A note on quality.",)), Edits()), tmp_path / "long")
    page = visit(report.write(folder, play=False))
    expect(page.locator("#quality")).to_contain_text("A note on quality.")
    page.get_by_role("tab", name="Cues").click()
    page.select_option("#kind", "all")
    page.locator("#cue-scroll").evaluate("(box) => new Promise(requestAnimationFrame).then(() => box.scrollTo(0, 1e9))")
    page.locator("#cue-list").get_by_text("This is turn 199.").first.click()
    assert page.locator("#cue-list .line").count() < 60
    assert view(page)[0] < 796 < view(page)[1] < view(page)[0] + 100
    page.get_by_role("tab", name="Script").click()
    expect(page.locator("#script .current")).to_be_in_viewport()
    page.click("#play")
    expect(page.locator("#time")).not_to_have_text("13:16.0")
