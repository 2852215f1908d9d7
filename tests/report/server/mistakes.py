"""A result with a mistake of the kind that the page is there to correct."""

from dataclasses import replace

import numpy as np
import pandas as pd

from socialsig import results
from socialsig.interaction import derive
from tests import builders


def two_taken_for_one(folder):
    """Twelve lines of one voice, by turns high and low."""
    lines = [("Ana", 3.0 * turn, 3.0 * turn + 1.5, f"{('High', 'Low')[turn % 2]} {turn}.") for turn in range(12)]
    times = np.concatenate([np.arange(start, end, 0.016) for _, start, end, _ in lines])
    wobble = np.random.default_rng(0).normal(1, 0.05, 12)[(times // 3).astype(int)]
    pitch = np.where(times // 3 % 2, 120, 200) * wobble
    voice = pd.DataFrame({"time": times, "voice": "voice1", "f0_hz": pitch, "loudness_db": -20 * wobble})
    return results.save(derive(replace(builders.observations(lines), voice=voice)), folder)
