"""Decides how a recording's channels are heard: mixed into one, or kept apart as personal microphones."""

import mmap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from socialsig.errors import UsageError
from socialsig.extractors import vad
from socialsig.media.chunks import SAMPLE_RATE, Samples

FRAME = vad.WINDOW
_SILENT_DB = -100.0
_SPEECH_LEVEL_DB = -20.0
"""Decibels below full scale to which the loud parts of speech are brought."""
_MOST_GAIN_DB = 50.0

_PIECE_SAMPLES = 256 * FRAME
_HERTZ = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)
_BAND = (_HERTZ >= 150) & (_HERTZ <= 4000)
_TAPER = np.hanning(FRAME).astype(np.float32)

Levels = NDArray[np.float32]
Mask = NDArray[np.bool_]

_MAX_SHARE_BETWEEN = 0.25
"""The share of speech that may lie midway between two people, as overlap does. More is a third person."""
_MAX_SHARE_CENTRED = 0.2
"""The share of speech that may be equally loud on both channels. More is a stereo mix with a centre."""
_OWNER_LEAD_DB = 4.0
_LEAST_SHARE = 0.003
_LEAST_SHARE_WITHOUT_LEAD = 0.15
"""The share of the speech that the quieter person needs: more where someone is not `_OWNER_LEAD_DB` louder on their own
channel, since that also describes a stereo microphone which somebody once came close to."""

_CELL_FRAMES = 6
"""Frames judged together, about 0.2 s, so that a room's echo does not pass for a change of speaker."""
_LOUD_RANGE_DB = 12.0

_DEAD_DB = 50.0
"""A channel that stays this far under the loudest holds nothing."""
_SEPARATION_DB = 15.0
"""How far the balance of two channels must jump between two people."""
_KNOWN_SEPARATION_DB = 5.0
"""The same where each person is known to have a channel."""
_OPPOSITE_CORRELATION = -0.2
_NOTABLE_GAIN = 20.0


def _measure_levels(audio: Samples, matrix: Samples | None = None) -> tuple[Levels, NDArray[np.float64]]:
    """Each channel's level in the speech band for every frame, in dB, and the channels' covariance in that band."""
    count = len(audio if matrix is None else matrix)
    levels, covariance = [np.empty((count, 0), np.float32)], np.zeros((count, count))
    for piece in _pieces(audio):
        frames = (piece if matrix is None else matrix @ piece).reshape(count, -1, FRAME)
        spectra = np.fft.rfft(frames * _TAPER)[..., _BAND]
        power = 2 * (np.abs(spectra) ** 2).sum(axis=2) / (FRAME * (_TAPER**2).sum())
        levels.append(10 * np.log10(np.maximum(power, 10 ** (_SILENT_DB / 10))).astype(np.float32))
        flat = spectra.reshape(count, -1)
        covariance += (flat @ flat.conj().T).real
    return np.hstack(levels), covariance


def _measure_speech(audio: Samples, matrix: Samples) -> NDArray[np.float32]:
    """The probability of speech in every frame of each row of `matrix @ audio`."""
    models = [vad.Silero() for _ in matrix]
    pieces = (np.clip(matrix @ piece, -1, 1) for piece in _pieces(audio))
    return np.hstack([[model.hear(row) for model, row in zip(models, piece, strict=True)] for piece in pieces])


def _loud_level(levels: Levels) -> float:
    """The level of the loud parts, whether they fill the recording or are a word in an hour of quiet."""
    heard = levels[levels > _SILENT_DB + 1]
    if not len(heard):
        return _SILENT_DB
    raised = heard[heard > np.percentile(heard, 10) + 12]
    return float(np.percentile(raised if len(raised) >= 5 else heard, 80))


def _gain_for(level: float) -> float:
    return float(10 ** (min(_SPEECH_LEVEL_DB - level, _MOST_GAIN_DB) / 20)) if level > _SILENT_DB else 1.0


def excerpt(audio: Samples, first: int, last: int) -> Samples:
    """A copy of these samples of each channel, with zeros where they lie outside the recording."""
    inside = audio[:, max(0, first) : max(0, last)]
    before = min(max(0, -first), last - first)
    piece = np.pad(inside, ((0, 0), (before, last - first - before - inside.shape[1])))
    _release(audio)
    return piece


def _pieces(audio: Samples) -> Iterator[Samples]:
    usable = audio.shape[1] // FRAME * FRAME
    for start in range(0, usable, _PIECE_SAMPLES):
        yield excerpt(audio, start, min(start + _PIECE_SAMPLES, usable))


def _release(audio: Samples) -> None:
    """Hand back the pages of a read-only memory map, which would otherwise all stay in the process's memory."""
    source: object = audio
    while isinstance(source, np.ndarray):
        if source.flags.writeable:
            return
        source = source.base
    if isinstance(source, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        source.madvise(mmap.MADV_DONTNEED)


def _find_owners(audio: Samples, levels: Levels, channels: list[int], separation: float) -> dict[int, float]:
    """The `channels` that are each one person's microphone, with that person's level in dB: none, or several.

    On such a pair the balance jumps by `separation` dB or more as the speaker changes, whatever the gains and the
    crosstalk. On ordinary stereo it stays put, moves a little, or spreads over the range between.
    """
    if len(channels) < 2 or levels.shape[1] < 2 * _CELL_FRAMES:
        return {}
    cells = 10 * np.log10(_by_cell(10 ** (levels[channels] / 10)))
    usual = np.array([_loud_level(levels[channel]) for channel in channels])
    loud = cells > usual[:, None] - _LOUD_RANGE_DB
    pairs = list(combinations(range(len(channels)), 2))
    if not any(_swings((cells[a] - cells[b])[loud[a] | loud[b]], separation) for a, b in pairs):
        return {}

    gains = np.array([_gain_for(level) for level in usual], np.float32)
    matrix = np.eye(len(audio), dtype=np.float32)[channels] * gains[:, None]
    speaking = loud & (_by_cell(_measure_speech(audio, matrix)) > 0.5)
    kept = [row for row in range(len(channels)) if speaking[row].any()]
    midpoints = {(a, b): _midpoint(cells[a] - cells[b], speaking[a], speaking[b], separation) for a, b in pairs}
    distinct_from = Counter(row for pair, midpoint in midpoints.items() if midpoint is not None for row in pair)
    for (a, b), midpoint in midpoints.items():
        if midpoint is None and a in kept and b in kept:
            kept.remove(min(a, b, key=lambda row: (distinct_from[row], usual[row])))

    # A room microphone beside personal ones leads each of them at times, but never all at once.
    leading = speaking.copy()
    for a, b in combinations(kept, 2):
        lead = cells[a] - cells[b] - (midpoints[a, b] or 0.0)
        leading[a] &= lead > separation / 3
        leading[b] &= lead < -separation / 3
    least = _LEAST_SHARE * speaking.any(axis=0).sum()
    owners = [row for row in kept if leading[row].sum() > least]
    if len(owners) < 2:
        return {}
    return {channels[row]: float(np.percentile(cells[row, leading[row]], 70)) for row in owners}


def _by_cell(values: NDArray[np.floating]) -> Levels:
    usable = values.shape[1] // _CELL_FRAMES * _CELL_FRAMES
    return np.asarray(values[:, :usable].reshape(len(values), -1, _CELL_FRAMES).mean(axis=2))


def _swings(balance: Levels, separation: float) -> bool:
    return bool(len(balance) and np.ptp(balance) >= separation)


def _midpoint(balance: Levels, first_speaks: Mask, second_speaks: Mask, separation: float) -> float | None:
    """The balance that parts the first channel's person from the second's; None unless there are two such people."""
    heard = balance[first_speaks | second_speaks]
    if not _swings(heard, separation) or np.mean(np.abs(heard) < 0.5) > _MAX_SHARE_CENTRED:
        return None
    midpoint = float(heard.min() + heard.max()) / 2
    for _ in range(10):
        first, second = balance[first_speaks & (balance > midpoint)], balance[second_speaks & (balance < midpoint)]
        if not len(first) or not len(second):
            return None
        high, low = float(np.median(first)), float(np.median(second))
        midpoint = (high + low) / 2
    between = np.mean(np.abs(heard - midpoint) < min((high - low) / 6, 5.0))
    least = _LEAST_SHARE if min(high, -low) >= _OWNER_LEAD_DB else _LEAST_SHARE_WITHOUT_LEAD
    apart = high - low >= separation and between <= _MAX_SHARE_BETWEEN
    return midpoint if apart and min(len(first), len(second)) > least * len(heard) else None


@dataclass(frozen=True, eq=False)
class Mix:
    """The weights that turn the channels of a file into those that are analyzed."""

    matrix: NDArray[np.float32]
    """Shape (channels out, channels in), gain included. Several rows mean that each is one person."""
    notes: tuple[str, ...] = ()


def arrange(audio: Samples, *, speakers: int | None = None, separate: bool = False) -> Mix:
    """The mix for `audio`, shape (channels, n) at 16 kHz. It is read in pieces, so it can be a long memory map.

    `speakers` is the number of people, where known. `separate` says that each channel is known to be one person.
    """
    if audio.ndim != 2 or not len(audio):
        raise UsageError(f"audio must have shape (channels, n), not {audio.shape}.")
    identity = np.eye(len(audio), dtype=np.float32)
    levels, covariance = _measure_levels(audio)
    loud = np.array([_loud_level(row) for row in levels])
    live = [int(channel) for channel in np.flatnonzero(loud > max(_SILENT_DB, loud.max() - _DEAD_DB))]
    owners = _find_owners(audio, levels, live, _KNOWN_SEPARATION_DB if separate else _SEPARATION_DB)
    if separate:
        # A channel on which no voice of its own was found may hold only crosstalk, which must stay the quieter.
        return Mix(np.diag([_gain_for(owners.get(row, loud.max())) for row in range(len(audio))]).astype(np.float32))
    if not live:
        return Mix(identity[:1])

    notes = [f"Only {_named(live)} of {len(audio)} held sound."] if len(live) < len(audio) else []
    personal = np.array([_gain_for(level) * identity[channel] for channel, level in owners.items()], np.float32)
    if owners and speakers in (None, len(owners)):
        notes.append(
            f"Each of {_named(list(owners))} was taken to be one person's microphone. "
            "If more people speak, set speakers to their number."
        )
        return Mix(personal, tuple(notes))

    signs = np.ones(len(audio), np.float32)
    if inverted := _inverted(covariance, live, against=live[int(loud[live].argmax())]):
        notes.append(f"The phase of {_named(inverted)} was opposite, and was turned before mixing.")
        signs[inverted] = -1
    if owners:
        notes.append(f"{len(owners)} channels hold different people, but speakers is {speakers}, so they were mixed.")
    weights = (signs * (personal if owners else identity[live]).mean(axis=0))[None]
    gain = _gain_for(loud[live[0]] if len(live) == 1 else _loud_level(_measure_levels(audio, weights)[0]))
    if gain > _NOTABLE_GAIN:
        notes.append(f"The sound is very quiet and was raised by {20 * np.log10(gain):.0f} dB.")
    return Mix((gain * weights).astype(np.float32), tuple(notes))


def _inverted(covariance: NDArray[np.float64], channels: list[int], *, against: int) -> list[int]:
    spread = np.sqrt(np.diag(covariance) * covariance[against, against])
    return [channel for channel in channels if covariance[against, channel] < _OPPOSITE_CORRELATION * spread[channel]]


def _named(channels: list[int]) -> str:
    *others, last = (str(channel + 1) for channel in channels)
    return f"channels {', '.join(others)} and {last}" if others else f"channel {last}"
