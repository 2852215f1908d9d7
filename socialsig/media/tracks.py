"""Chooses which of a file's audio tracks are heard: each voice once, and on a track of its own where it has one."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from socialsig.media.chunks import SAMPLE_RATE
from socialsig.media.opening import MAX_CHANNELS
from socialsig.media.sound import SoundTrack

QUIET_PEAK_SHARE = 0.03
"""A track whose peak is less than this share of the loudest is next to silent, unless a mix is made of it."""
LOUD_POWER_SHARE = 0.0005
"""A band is loud from this share of its track's greatest power, if it also stands out from the noise."""
MISMATCH_POWER_RATIO = 10.0
"""Two sounds differ at a moment where one has so many times the other's power in some band."""
LEAST_MISMATCH_SECONDS = 0.375
LEAST_MISMATCH_SHARE = 0.002
"""Two sounds are the same unless they differ for these seconds plus this share of their length."""

_CELL_SAMPLES = 2000
_CELL_SECONDS = _CELL_SAMPLES / SAMPLE_RATE
_BAND_EDGES_HERTZ = (100, 250, 500, 1000, 2000, 3500)
_NOISE_PERCENTILE = 10
_TAPER = np.hanning(_CELL_SAMPLES).astype(np.float32)

Powers = NDArray[np.float64]
"""Shape (cells, bands), as a share of the track's loudest cell."""


def choose(tracks: Mapping[int, SoundTrack], languages: Sequence[str | None]) -> list[int]:
    """The stream numbers of the tracks to hear, in order. `languages` has each stream's tag.

    Dubs and copies are left out. A mix gives way to its parts where they hold all of it, as in a recording from OBS.
    """
    heard = [index for index, track in tracks.items() if track.observed]
    loudest = max((tracks[index].peak for index in heard), default=0.0)
    audible = [index for index in heard if tracks[index].peak >= QUIET_PEAK_SHARE * loudest]
    originals = [index for index in heard if len({languages[audible[0]], languages[index]} - {None, "und"}) < 2]
    if len(originals) < 2:
        return audible[:1]

    chosen: list[int] = []
    parts = _parts_of_mixes({index: tracks[index] for index in originals}) if len(originals) > 2 else {}
    needed = {part for own in parts.values() for part in own if part not in parts}
    for index in [*sorted(needed), *(index for index in audible if index in originals and index not in parts)]:
        if index in chosen:
            continue
        if index in needed or all(tracks[index].adds_to(tracks[other]) for other in chosen):
            # What this track holds in full, such as one microphone of its mix, would be heard twice.
            kept = [other for other in chosen if other in needed or tracks[other].adds_to(tracks[index])]
            if sum(tracks[each].channels for each in (*kept, index)) <= MAX_CHANNELS:
                chosen = [*kept, index]
    return sorted(chosen)


def _parts_of_mixes(tracks: Mapping[int, SoundTrack]) -> dict[int, list[int]]:
    """For each track that is a mix of others and holds nothing else, those others."""
    cells = max(track.samples().shape[1] for track in tracks.values()) // _CELL_SAMPLES + 1
    powers = {index: _powers(track, cells) for index, track in tracks.items() if track.peak}
    first_copy = {
        index: next(other for other in powers if other == index or _is_sum(own, [powers[other]]))
        for index, own in powers.items()
    }
    distinct = [index for index in powers if first_copy[index] == index]
    mixes = {}
    for index in distinct:
        parts = [other for other in distinct if other != index and other not in mixes]
        if _is_sum(powers[index], [powers[part] for part in parts]):
            for spare in parts[::-1]:
                if _is_sum(powers[index], [powers[part] for part in parts if part != spare]):
                    parts.remove(spare)
            mixes[index] = parts
    return {index: mixes[first] for index, first in first_copy.items() if first in mixes}


def _powers(track: SoundTrack, cells: int) -> Powers:
    from scipy import ndimage

    samples, powers = track.samples(), np.zeros((cells, len(_BAND_EDGES_HERTZ) - 1))
    edges = np.searchsorted(np.fft.rfftfreq(_CELL_SAMPLES, 1 / SAMPLE_RATE), _BAND_EDGES_HERTZ)
    for cell in range(samples.shape[1] // _CELL_SAMPLES):
        spectra = np.fft.rfft(samples[:, cell * _CELL_SAMPLES :][:, :_CELL_SAMPLES] * _TAPER)
        powers[cell] = np.add.reduceat((np.abs(spectra) ** 2).sum(axis=0), edges)[:-1]
    # Smoothing lets a track lag by about a cell.
    powers = ndimage.convolve1d(powers, np.hanning(5), axis=0)
    return np.asarray(powers / max(powers.sum(axis=1).max(), 1e-30))


def _is_sum(whole: Powers, parts: Sequence[Powers]) -> bool:
    """Whether `parts` add up to `whole`, with a gain for each part and band, by non-negative least squares.

    Powers add whatever the phase, so a delay or a filter does no harm. No gain is negative, so a mix is the sum of its
    parts, but no part is the sum of the mix and the rest.
    """
    from scipy import ndimage, optimize

    if not parts:
        return False
    fitted = np.zeros_like(whole)
    for band, sources in enumerate(np.stack(parts).T):
        weights = 1 / np.sqrt(ndimage.maximum_filter1d(whole[:, band], 3) + LOUD_POWER_SHARE)
        fitted[:, band] = sources @ optimize.nnls(sources * weights[:, None], whole[:, band] * weights)[0]
    differs = np.zeros(len(whole), bool)
    for own, other in ((whole, fitted), (fitted, whole)):
        near = ndimage.maximum_filter1d(other, 3, axis=0)
        noise = np.percentile(own, _NOISE_PERCENTILE, axis=0)
        differs |= ((own > LOUD_POWER_SHARE) & (own > MISMATCH_POWER_RATIO * np.maximum(near, noise))).any(axis=1)
    return bool(differs.sum() < LEAST_MISMATCH_SECONDS / _CELL_SECONDS + LEAST_MISMATCH_SHARE * len(whole))
