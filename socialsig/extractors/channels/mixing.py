"""Chooses the channels, their phase and their gain."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from socialsig.errors import UsageError
from socialsig.extractors.channels.owners import find_owners
from socialsig.extractors.channels.survey import SILENT, gain_for, loud_level, measure_levels
from socialsig.media.chunks import Samples

DEAD = 50.0
"""A channel that stays this many decibels under the loudest holds nothing."""
SEPARATION, KNOWN_SEPARATION = 15.0, 5.0
"""Decibels by which the balance must jump between two people, and the same where each is known to have a channel."""
_OPPOSITE = -0.2
_NOTABLE_GAIN = 20.0


@dataclass(frozen=True, eq=False)
class Mix:
    """The weights that turn the channels of a file into those that are analyzed."""

    matrix: NDArray[np.float32]
    """Shape (channels out, channels in), gain included. Several rows mean that each is one person."""
    notes: tuple[str, ...] = ()


def arrange(audio: Samples, *, speakers: int | None = None, separate: bool = False) -> Mix:
    """How to hear `audio`, shape (channels, n) at 16 kHz. It is read in pieces, so it can be a long memory map.

    `speakers` is the number of people, where known. `separate` says that each channel is known to be one person.
    """
    if audio.ndim != 2 or not len(audio):
        raise UsageError(f"audio must have shape (channels, n), not {audio.shape}.")
    identity = np.eye(len(audio), dtype=np.float32)
    levels, covariance = measure_levels(audio)
    loud = np.array([loud_level(row) for row in levels])
    live = [int(channel) for channel in np.flatnonzero(loud > max(SILENT, loud.max() - DEAD))]
    owners = find_owners(audio, levels, live, KNOWN_SEPARATION if separate else SEPARATION)
    if separate:
        # A channel on which no voice of its own was found may hold only crosstalk, which must stay the quieter.
        return Mix(np.diag([gain_for(owners.get(row, loud.max())) for row in range(len(audio))]).astype(np.float32))
    if not live:
        return Mix(identity[:1])

    notes = [f"Only {_named(live)} of {len(audio)} held sound."] if len(live) < len(audio) else []
    personal = np.array([gain_for(level) * identity[channel] for channel, level in owners.items()], np.float32)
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
    gain = gain_for(loud[live[0]] if len(live) == 1 else loud_level(measure_levels(audio, weights)[0]))
    if gain > _NOTABLE_GAIN:
        notes.append(f"The sound is very quiet and was raised by {20 * np.log10(gain):.0f} dB.")
    return Mix((gain * weights).astype(np.float32), tuple(notes))


def _inverted(covariance: NDArray[np.float64], channels: list[int], *, against: int) -> list[int]:
    spread = np.sqrt(np.diag(covariance) * covariance[against, against])
    return [channel for channel in channels if covariance[against, channel] < _OPPOSITE * spread[channel]]


def _named(channels: list[int]) -> str:
    *others, last = (str(channel + 1) for channel in channels)
    return f"channels {', '.join(others)} and {last}" if others else f"channel {last}"
