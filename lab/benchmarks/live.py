"""Frame rate, caption lag and memory of a live run with its window, minute by minute."""

import threading
import time
from pathlib import Path

import numpy as np
import psutil

from lab.benchmarks.footage import joined
from lab.benchmarks.measuring import megabytes


def live(folder: Path, minutes: int = 10) -> None:
    from socialsig.live import Session
    from socialsig.live.demo import Printer, Window, follow

    with Window(print) as window, Session(joined(folder, 60 * minutes)) as session:
        showing = threading.Thread(target=follow, args=(session, window, Printer(len), str))
        showing.start()
        drawn = measured = captions = 0
        print("minute  drawn/s  measured/s  median lag  longest lag  MB")
        for minute in range(1, minutes + 1):
            time.sleep(max(0.0, 60 * minute - session.time))
            lags = [lag for _, lag in session.caption_lags[captions:]] or [np.nan]
            rates = (window.frames_drawn - drawn) / 60, (session.frames_measured - measured) / 60
            print(
                f"{minute:6}  {rates[0]:7.1f}  {rates[1]:10.1f}"
                f"  {np.median(lags):10.2f}  {max(lags):11.2f}  {megabytes(psutil.Process()):.0f}",
                flush=True,
            )
            drawn, measured, captions = window.frames_drawn, session.frames_measured, len(session.caption_lags)
        showing.join()
    every = np.array([lag for _, lag in session.caption_lags])
    print(f"{np.mean(every <= 2):.0%} of {len(every)} captions came within 2 s; median {np.median(every):.2f} s.")
