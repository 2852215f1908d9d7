"""What the tests do to a page, as a reader would."""

import io

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect

in_both = pytest.mark.parametrize("browser_name", ["chromium", "firefox"])
on_real_results = pytest.mark.parametrize("real", ["sample", "interview"], indirect=True)
on_real_results_in_both = pytest.mark.parametrize(
    ("real", "browser_name"),
    [("sample", "chromium"), ("sample", "firefox"), ("interview", "chromium")],
    indirect=["real"],
)


def settled_time(page):
    """The player's time once it has loaded and finished seeking."""
    page.wait_for_function(
        "() => { const m = document.getElementById('media'); return m.readyState > 1 && !m.seeking }"
    )
    return page.evaluate("document.getElementById('media').currentTime")


def next_frames(page):
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def view(page):
    return tuple(float(page.get_attribute("#lanes", f"data-{edge}")) for edge in ("start", "end"))


def point(page, person, row, time):
    """Where on the screen a time lies in a person's row."""
    next_frames(page)
    title = page.locator(f'[data-person="{person}"] [data-row="{row}"]')
    title.scroll_into_view_if_needed()
    lanes, box, (start, end) = page.locator("#lanes").bounding_box(), title.bounding_box(), view(page)
    return lanes["x"] + lanes["width"] * (time - start) / (end - start), box["y"] + box["height"] / 2


def pixels(page, x, y, width, height):
    """A part of the screen as RGB from 0 to 255."""
    picture = page.screenshot(clip={"x": x, "y": y, "width": width, "height": height})
    return np.round(imread(io.BytesIO(picture))[..., :3] * 255)


def is_playing(page):
    return page.evaluate("!document.getElementById('media').paused")


def play_until(page, time):
    page.wait_for_function("(time) => document.getElementById('media').currentTime > time", arg=time)


def address_has(page, text):
    page.wait_for_function("(text) => location.hash.includes(text)", arg=text)


def line(page, text):
    return page.locator("#script .line", has_text=text)


def saved(page, step):
    """Waits until `step` is the last correction that the server has."""
    page.wait_for_function("(step) => document.getElementById('undo').title.includes(step)", arg=step)
    expect(page.locator("#saved")).to_have_text("Saved")


def spoken(page):
    """The script's lines that have words."""
    return page.locator("#script .line:not(.direction)", has_not_text="not transcribed")


def long_line(page):
    """The first line of the script with several sentences and at least eight words."""
    texts = spoken(page).evaluate_all("(lines) => lines.map((line) => line.lastChild.lastChild.textContent)")
    place = next(place for place, text in enumerate(texts) if len(text.split()) >= 8 and ". " in text)
    start = spoken(page).nth(place).get_attribute("data-start")
    return page.locator(f'#script .line:not(.direction)[data-start="{start}"]')


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def is_on_top(locator):
    """Whether the upper and the lower edge of an element are in the window, with nothing in front of them."""
    return locator.evaluate(
        """(made) => {
          const { left, right, top, bottom } = made.getBoundingClientRect();
          return [top + 3, bottom - 3].every((y) => made.contains(document.elementFromPoint((left + right) / 2, y)));
        }"""
    )


def warns_before_closing(page):
    return page.evaluate("!dispatchEvent(new Event('beforeunload', { cancelable: true }))")
