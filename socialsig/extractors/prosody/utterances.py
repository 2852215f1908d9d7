"""An utterance's pitch, measured once for all the processors that want it."""

import math
from dataclasses import replace
from weakref import WeakKeyDictionary

from socialsig.extractors.processor import Utterance
from socialsig.extractors.prosody.measures import HOP, STEP, Pitch, pitch
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples

_tracks: WeakKeyDictionary[Utterance, Pitch] = WeakKeyDictionary()


def on_grid(utterance: Utterance) -> Samples:
    """From the first frame on. All utterances and channels share one grid, so their tables can be joined on time."""
    return utterance.samples[-to_samples(utterance.start) % HOP :]


def pitch_of(utterance: Utterance) -> Pitch:
    """The pitch of `on_grid(utterance)`, with times on the player's clock."""
    if utterance not in _tracks:
        track = pitch(on_grid(utterance), SAMPLE_RATE)
        _tracks[utterance] = replace(track, times=math.ceil(to_samples(utterance.start) / HOP) * STEP + track.times)
    return _tracks[utterance]
