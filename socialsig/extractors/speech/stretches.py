"""Decides which frames are speech. Silero says whether there is speech, and the level says where its edges are."""

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.speech.frames import Frames, to_frames

# docs/accuracy.md says what these were tuned on. Levels are in decibels, times in seconds.
LEAST_EVIDENCE = 0.5
"""Silero's log-odds, plus `PER_DECIBEL` for each decibel over the noise floor, at which a frame is speech."""
PER_DECIBEL = 0.05
LOUD = 30.0
"""More than this over the floor adds no evidence."""
LOOK_BACK, LOOK_AHEAD = 0.016, 0.064
"""The log-odds are averaged over a window that leans ahead, because Silero reacts late."""
ABOVE_FLOOR = 12.0
BELOW_PEAK = 35.0
REACH = 0.1
"""How far an edge may move outward through loud frames."""
SHORTEST_PAUSE = 0.15
SHORTEST_SPEECH = 0.06

FAINT = 0.03
PERIODIC = 0.5
SHORTEST_HUM = 0.1
"""A loud, periodic sound this long is speech even at a probability of `FAINT`: Silero doubts "mm-hm"."""
_LONGEST_HUM = 1.0
_SHORTEST_TUNE, _LEGATO = 1.4, 0.8
"""Such sounds are the notes of a tune where they fill most of a longer time. The bursts of a laugh fill less."""

Mask = NDArray[np.bool_]


def stirring(frames: Frames) -> Mask:
    """The frames that may turn out to be speech. Each is judged alone."""
    likely = _log_odds(frames) + _loudness(frames) > LEAST_EVIDENCE
    return np.asarray(likely & frames["own"] | _voiced(frames))


def find_stretches(frames: Frames) -> list[tuple[int, int]]:
    """The first and the after-last frame of each stretch of speech."""
    if not len(frames):
        return []
    speech = np.zeros(len(frames), bool)
    likely = (_averaged(_log_odds(frames)) + _loudness(frames) > LEAST_EVIDENCE) & frames["own"]
    for run in runs(likely) + _hums(frames, likely):
        start, end = _edges(frames, *run)
        speech[start:end] = True
    shortest = to_frames(SHORTEST_SPEECH)
    return [(start, end) for start, end in _bridged(runs(speech)) if speech[start:end].sum() >= shortest]


def runs(mask: Mask) -> list[tuple[int, int]]:
    """The first and the after-last frame of each run of true frames."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _log_odds(frames: Frames) -> NDArray[np.floating]:
    return np.asarray(np.log((frames["probability"] + 0.003) / (1.003 - frames["probability"])))


def _loudness(frames: Frames) -> NDArray[np.floating]:
    return np.asarray(PER_DECIBEL * np.clip(frames["level"] - frames["floor"], 0, LOUD))


def _averaged(values: NDArray[np.floating]) -> NDArray[np.floating]:
    back, ahead = to_frames(LOOK_BACK), to_frames(LOOK_AHEAD)
    width = back + 1 + ahead
    return np.convolve(np.pad(values, (back, ahead), "edge"), np.full(width, 1 / width), "valid")


def _voiced(frames: Frames) -> Mask:
    loud = frames["level"] > frames["floor"] + ABOVE_FLOOR
    return np.asarray(loud & (frames["periodicity"] > PERIODIC) & frames["own"])


def _hums(frames: Frames, likely: Mask) -> list[tuple[int, int]]:
    notes, tunes = _voiced(frames) & ~likely, np.zeros(len(frames), bool)
    for start, end in _bridged(runs(notes)):
        tunes[start:end] = end - start >= to_frames(_SHORTEST_TUNE) and notes[start:end].mean() >= _LEGATO
    return [
        (start, end)
        for start, end in runs(_voiced(frames))
        if to_frames(SHORTEST_HUM) <= end - start <= to_frames(_LONGEST_HUM)
        and not tunes[start:end].any()
        and frames["probability"][start : end + to_frames(LOOK_AHEAD)].max() >= FAINT
    ]


def _edges(frames: Frames, start: int, end: int) -> tuple[int, int]:
    """Drop the frames at each end that are far quieter than the speech, then take in the loud ones beyond."""
    level, faintest = frames["level"], frames["level"][start:end].max() - BELOW_PEAK
    audible = np.flatnonzero(level[start:end] > faintest)
    start, end = start + int(audible[0]), start + int(audible[-1]) + 1
    loud = (level > max(frames["floor"][start:end].min() + ABOVE_FLOOR, faintest)) & frames["own"]
    before, after = loud[:start][::-1][: to_frames(REACH)], loud[end:][: to_frames(REACH)]
    return start - int(before.cumprod().sum()), end + int(after.cumprod().sum())


def _bridged(stretches: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for start, end in stretches:
        if joined and start - joined[-1][1] <= to_frames(SHORTEST_PAUSE):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
