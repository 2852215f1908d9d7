"""How quickly the review page of an hour responds in Chromium: python -m lab.benchmarks.page RESULT

The result's observations are repeated to fill an hour. Times are the CPU time of the page's main thread.
"""

import argparse
import math
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

from lab.benchmarks.growth import repeated
from socialsig import report, results
from socialsig.interaction import derive

_SETTLE_MS = 500
_PLAY_MS = 3000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result", type=Path)
    base = results.load(parser.parse_args().result)
    hour = derive(repeated(base.observations, math.ceil(3600 / base.media.duration)))
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path = report.write(results.save(hour, Path(scratch, "hour")), play=False)
        print(f"{len(hour.all_cues)} cues, {len(hour.words)} words, {path.stat().st_size / 1e6:.1f} MB")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        tools = page.context.new_cdp_session(page)
        tools.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            metrics = tools.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        def timed(name: str, action: Callable[[], object], wait_ms: int = _SETTLE_MS) -> None:
            before = busy()
            action()
            page.wait_for_timeout(wait_ms)
            print(f"{name}: {1000 * (busy() - before):.0f} ms")

        timed("open", lambda: page.goto(path.as_uri()))
        timed("seek", lambda: page.evaluate("location.hash = 't=1800'"))
        timed("zoom out to the whole hour", lambda: page.keyboard.press("0"))
        timed("search for a letter", lambda: page.fill("#search", "e"), 2000)
        timed(f"play for {_PLAY_MS} ms", lambda: page.click("#play"), _PLAY_MS)


if __name__ == "__main__":
    main()
