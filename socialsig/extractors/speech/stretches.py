"""Decides which frames are speech. The models say whether there is speech, and the level says where its edges are."""

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors.speech.frames import Frames, to_frames

# docs/methods/accuracy.md says what these were tuned on.
LEAST_EVIDENCE = 1.8
"""A frame is speech where Silero's log-odds, the weighted log-odds of pyannote and the loudness add up to this."""
STIR_MARGIN = 0.5
"""A frame that lacks no more evidence than this keeps an utterance open."""
PYANNOTE_WEIGHT = 0.55
PYANNOTE_LEAST_PROBABILITY = 0.5
PYANNOTE_MOST_PROBABILITY = 0.98
"""The model overlooks short, quiet replies and runs over short pauses, so it is believed only between these."""
EVIDENCE_PER_DB = 0.075
LOUD_DB = 30.0
"""More than this over the floor adds no evidence."""
CLEAR_DB = 25.0
EVIDENCE_PER_MASKED_DB = 0.1
MOST_MASKING = 1.5
"""An utterance whose peak is less than `CLEAR_DB` over the floor gains evidence for each dB it lacks, up to this."""
LOOK_AHEAD_SECONDS = 0.048
"""Silero's log-odds are averaged over the time ahead, because it reacts late."""

ABOVE_FLOOR_DB = 12.0
BELOW_PEAK_DB = 35.0
REACH_SECONDS = 0.1
"""How far an edge may move outward through loud frames."""
AUDIBLE_DB = 2.0
HANGOVER_SECONDS = 0.032
LONGEST_LAG_SECONDS = 0.3
"""Silero lets go up to this late, so speech ends a hangover after its last frame that is audible over the floor."""
SHORTEST_PAUSE = 0.15
SHORTEST_SPEECH_SECONDS = 0.06

LONGEST_BLIP_SECONDS = 0.6
LEAST_VOICING_SECONDS = 0.048
BLIP_PROBABILITY = 0.6
"""A short sound with less voicing is a click or a breath, unless the models' weighted mean peak reaches this."""
BLIP_PYANNOTE_SHARE = 0.25

HUM_PROBABILITY = 0.03
LEAST_PERIODICITY = 0.5
SHORTEST_HUM_SECONDS = 0.1
"""A loud, periodic sound this long is speech even at `HUM_PROBABILITY`: Silero doubts "mm-hm"."""
LONGEST_HUM_SECONDS = 1.0
SHORTEST_TUNE_SECONDS = 1.4
LONGEST_REST_SECONDS = 0.3
LEGATO_SHARE = 0.7
"""Such sounds are the notes of a tune where they fill this much of a longer time. The bursts of a laugh fill less."""
OVER_TUNE_PROBABILITY = 0.6
"""The median of Silero's probability that a word needs amid a tune."""
SYLLABLE_PROBABILITY = 0.6
"""What pyannote must give a voiced sound just before speech."""

SHORTEST_WHISPER_SECONDS = 0.6
WHISPER_PROBABILITY = 0.2
"""A loud sound without pitch is a whisper where both models give most of it this. Silero gives a breath less."""
WHISPER_EDGE_PROBABILITY = 0.1
LONGEST_WHISPER_GAP_SECONDS = 0.2
WHISPER_VOICED_SHARE = 0.15

PULSE_RISE_DB = 9.0
LONGEST_PULSE_GAP_SECONDS = 0.064
FEWEST_PULSES = 4
"""Creak is a train of so many glottal pulses or more. Typing and footsteps are slower."""
LEAST_CREAK_IN_SPEECH_SECONDS = 0.1
"""Creak carries speech on if this much of it lies within that speech."""
SHORTEST_LONE_CREAK_SECONDS = 0.6
CREAK_PROBABILITY = 0.35
"""Creak by itself must last so long and reach this probability from Silero, or it may be a door or a rattle."""

Mask = NDArray[np.bool_]
Run = tuple[int, int]
"""The first and the after-last frame."""


def stirring(frames: Frames) -> Mask:
    """The frames that may turn out to be speech. Each is judged alone."""
    return _likely(frames, _log_odds(frames["silero"]) + STIR_MARGIN) | _voiced(frames)


def find_stretches(frames: Frames) -> list[Run]:
    """The first and the after-last frame of each stretch of speech."""
    if not len(frames):
        return []
    speech = np.zeros(len(frames), bool)
    likely = _likely(frames, _averaged(_log_odds(frames["silero"])) + _masking(frames))
    tunes = _tunes(frames, likely)
    for run in runs(likely) + _hums(frames) + _whispers(frames):
        if not _is_note(frames, tunes, *run):
            speech[slice(*_edges(frames, *run))] = True
    for run in _first_syllables(frames, speech, tunes):
        speech[slice(*_edges(frames, *run))] = True
    for start, end in _creaks(frames, speech):
        speech[start:end] = True
    return [
        (start, end)
        for start, end in _bridged(runs(speech))
        if speech[start:end].sum() >= to_frames(SHORTEST_SPEECH_SECONDS) and not _is_blip(frames[start:end])
    ]


def runs(mask: Mask) -> list[Run]:
    """The first and the after-last frame of each run of true frames."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _likely(frames: Frames, silero: NDArray[np.floating]) -> Mask:
    pyannote = PYANNOTE_WEIGHT * _log_odds(
        frames["pyannote"].clip(PYANNOTE_LEAST_PROBABILITY, PYANNOTE_MOST_PROBABILITY)
    )
    loudness = EVIDENCE_PER_DB * np.clip(frames["level"] - frames["floor"], 0, LOUD_DB)
    return np.asarray((silero + pyannote + loudness > LEAST_EVIDENCE) & frames["direct"])


def _masking(frames: Frames) -> float:
    """Evidence to make up for the loudness that speech cannot have in noise, which also buries its faint sounds."""
    clearance = (frames["level"] - frames["floor"]).max()
    return float(np.clip(EVIDENCE_PER_MASKED_DB * (CLEAR_DB - clearance), 0, MOST_MASKING))


def _log_odds(probability: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(np.log((probability + 0.003) / (1.003 - probability)))


def _averaged(values: NDArray[np.floating]) -> NDArray[np.floating]:
    width = 1 + to_frames(LOOK_AHEAD_SECONDS)
    return np.convolve(np.pad(values, (0, width - 1), "edge"), np.full(width, 1 / width), "valid")


def _loud(frames: Frames) -> Mask:
    return np.asarray((frames["level"] > frames["floor"] + ABOVE_FLOOR_DB) & frames["direct"])


def _voiced(frames: Frames) -> Mask:
    return np.asarray(_loud(frames) & (frames["periodicity"] > LEAST_PERIODICITY))


def _tunes(frames: Frames, likely: Mask) -> Mask:
    notes, tunes = _voiced(frames) & ~likely, np.zeros(len(frames), bool)
    for start, end in _bridged(runs(notes), LONGEST_REST_SECONDS):
        tunes[start:end] = end - start >= to_frames(SHORTEST_TUNE_SECONDS) and notes[start:end].mean() >= LEGATO_SHARE
    return tunes


def _is_note(frames: Frames, tunes: Mask, start: int, end: int) -> bool:
    """Silero rises at the attack of a note and falls again, so a short run in or before a tune must be surer."""
    is_short = end - start <= to_frames(LONGEST_HUM_SECONDS)
    is_sure = np.median(frames["silero"][start:end]) >= OVER_TUNE_PROBABILITY
    return bool(tunes[start : end + 1].any() and is_short and not is_sure)


def _first_syllables(frames: Frames, speech: Mask, tunes: Mask) -> list[Run]:
    """Voiced sound just before speech that pyannote hears. After music or noise, Silero is slow to start."""
    heard = _voiced(frames) & (frames["pyannote"] > SYLLABLE_PROBABILITY) & ~speech & ~tunes
    return [
        (start, end)
        for start, end in _bridged(runs(heard))
        if heard[start:end].sum() >= to_frames(LEAST_VOICING_SECONDS)
        and speech[end : end + to_frames(SHORTEST_PAUSE)].any()
    ]


def _hums(frames: Frames) -> list[Run]:
    return [
        (start, end)
        for start, end in runs(_voiced(frames))
        if to_frames(SHORTEST_HUM_SECONDS) <= end - start <= to_frames(LONGEST_HUM_SECONDS)
        and frames["silero"][start : end + to_frames(LOOK_AHEAD_SECONDS)].max() >= HUM_PROBABILITY
    ]


def _whispers(frames: Frames) -> list[Run]:
    suspected = np.minimum(_averaged(frames["silero"]), frames["pyannote"])
    return [
        (start, end)
        for start, end in _bridged(
            runs(_loud(frames) & (suspected > WHISPER_EDGE_PROBABILITY)), LONGEST_WHISPER_GAP_SECONDS
        )
        if end - start >= to_frames(SHORTEST_WHISPER_SECONDS)
        and _voiced(frames[start:end]).mean() <= WHISPER_VOICED_SHARE
        and np.median(suspected[start:end]) >= WHISPER_PROBABILITY
    ]


def _creaks(frames: Frames, speech: Mask) -> list[Run]:
    # A buzz or an engine has such pulses too, but it is the floor. Long creak raises the floor, so the lowest counts.
    pulses = (
        (frames["rise"] > PULSE_RISE_DB) & (frames["level"] > frames["floor"].min() + AUDIBLE_DB) & frames["direct"]
    )
    trains = [
        run
        for run in _bridged(runs(pulses), LONGEST_PULSE_GAP_SECONDS)
        if len(runs(pulses[slice(*run)])) >= FEWEST_PULSES
    ]
    return [
        (start, end)
        for start, end in _bridged(trains)
        if speech[start:end].sum() >= to_frames(LEAST_CREAK_IN_SPEECH_SECONDS)
        or (
            end - start >= to_frames(SHORTEST_LONE_CREAK_SECONDS)
            and frames["silero"][start:end].max() >= CREAK_PROBABILITY
        )
    ]


def _edges(frames: Frames, start: int, end: int) -> Run:
    """Drop the frames at each end that are far quieter than the speech, then take in the loud ones beyond."""
    level, faintest = frames["level"], frames["level"][start:end].max() - BELOW_PEAK_DB
    audible = np.flatnonzero(level[start:end] > faintest)
    start, end = start + int(audible[0]), start + int(audible[-1]) + 1
    end = start + _without_lag(frames[start:end])
    loud = (level > max(frames["floor"][start:end].min() + ABOVE_FLOOR_DB, faintest)) & frames["direct"]
    before, after = loud[:start][::-1][: to_frames(REACH_SECONDS)], loud[end:][: to_frames(REACH_SECONDS)]
    return start - int(before.cumprod().sum()), end + int(after.cumprod().sum())


def _without_lag(frames: Frames) -> int:
    """How many of a run's frames remain. Where none is loud, the level cannot say when the speech ends."""
    if not _loud(frames).any():
        return len(frames)
    heard = int(np.flatnonzero(frames["level"] > frames["floor"] + AUDIBLE_DB)[-1]) + 1
    is_lag = len(frames) - heard < to_frames(LONGEST_LAG_SECONDS)
    return min(len(frames), heard + to_frames(HANGOVER_SECONDS)) if is_lag else len(frames)


def _is_blip(frames: Frames) -> bool:
    if len(frames) >= to_frames(LONGEST_BLIP_SECONDS) or (frames["periodicity"] > LEAST_PERIODICITY).sum() >= to_frames(
        LEAST_VOICING_SECONDS
    ):
        return False
    peak = (1 - BLIP_PYANNOTE_SHARE) * frames["silero"].max() + BLIP_PYANNOTE_SHARE * frames["pyannote"].max()
    return bool(peak < BLIP_PROBABILITY)


def _bridged(stretches: list[Run], seconds: float = SHORTEST_PAUSE) -> list[Run]:
    joined: list[Run] = []
    for start, end in stretches:
        if joined and start - joined[-1][1] <= to_frames(seconds):
            start = joined.pop()[0]
        joined.append((start, end))
    return joined
