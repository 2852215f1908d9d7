"""From a key in the served page to the corrected page, on 30 minutes: python -m lab.benchmarks.correcting RESULT"""

import shutil
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from lab.benchmarks.growth import repeated
from socialsig import results
from socialsig.interaction import derive
from socialsig.report.server import Server
from socialsig.report.session import Review
from socialsig.results.folder import load_history

_DRAWN = "() => document.getElementById('saved').textContent === 'Saved' && new Promise(requestAnimationFrame)"


def main(result: str) -> None:
    observations = results.load_record(result).observations
    timeline = derive(repeated(observations, round(1800 / observations.media.duration)))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        server = Server(Review(results.save(timeline, Path(scratch, "long"))))
        serving = threading.Thread(target=server.serve_until_stopped, daemon=True)
        serving.start()
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.address)
        seconds = []
        for number in range(9):
            page.locator("#script .line:not(.direction)").nth(7 * number).click()
            key = "2" if page.text_content("#selected-kind") == timeline.people[0].name else "1"
            started = time.perf_counter()
            page.keyboard.press(key)
            page.wait_for_function(_DRAWN)
            seconds.append(time.perf_counter() - started)
            time.sleep(2)
        assert len(load_history(Path(scratch, "long")).done) == len(seconds)
        server.should_exit = True
        serving.join()
    print(f"{len(timeline.words)} words and {len(timeline.all_cues)} cues. Giving a line to someone else takes")
    print(f"{median(seconds):.2f} s (median of {len(seconds)}), and at most {max(seconds):.2f} s.")


if __name__ == "__main__":
    main(sys.argv[1])
