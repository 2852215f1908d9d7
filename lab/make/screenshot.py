"""Picture the sample's review page for the README: python -m lab.make.screenshot [RESULT]

It needs Playwright and Chromium. Without RESULT, the synthetic sample is analyzed first.
"""

import argparse
import shutil
import tempfile
import threading
from pathlib import Path

from playwright.sync_api import sync_playwright

import socialsig
from socialsig.interaction import editing
from socialsig.media.opening import fingerprint
from socialsig.report.server import Server
from socialsig.report.session import Review

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "sample_media" / "conversation.mp4"
PICTURE = ROOT / "docs" / "images" / "report.png"
MOST_BYTES = 400_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", nargs="?", type=Path, help="a result of the sample, to save analyzing it")
    result = parser.parse_args().result
    timeline = socialsig.load(result) if result else socialsig.analyze(SAMPLE)
    if timeline.media.fingerprint != fingerprint(SAMPLE):
        parser.error(f"{result} is not a result of {SAMPLE}. No real person belongs in the README.")
    timeline = editing.rename(timeline, {"P1": "Ana", "P2": "Ben"})
    unanswered = timeline.cues("unanswered_question")[0]

    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        server = Server(Review(socialsig.save(timeline, Path(scratch, "conversation")), media=SAMPLE))
        threading.Thread(target=server.serve_until_stopped, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 900})
        page.goto(f"{server.address}#t={unanswered.span.middle}&cue={unanswered.id}")
        page.wait_for_function("() => { const v = document.querySelector('video'); return v.readyState > 2 }")
        page.wait_for_timeout(500)
        picture = page.screenshot()
    if len(picture) > MOST_BYTES:
        raise SystemExit(f"The picture is {len(picture)} bytes, and may have {MOST_BYTES}. Use a smaller viewport.")
    PICTURE.parent.mkdir(parents=True, exist_ok=True)
    PICTURE.write_bytes(picture)
    print(PICTURE)


if __name__ == "__main__":
    main()
