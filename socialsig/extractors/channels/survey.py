"""Levels and speech on every channel of a whole recording, read in pieces."""

import mmap
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from socialsig.extractors import silero
from socialsig.media.chunks import SAMPLE_RATE, Samples

FRAME = silero.WINDOW
SILENT = -100.0
SPEECH_LEVEL = -20.0
"""Decibels below full scale to which the loud parts of speech are brought."""
MOST_GAIN = 50.0

_PIECE = 256 * FRAME
_HERTZ = np.fft.rfftfreq(FRAME, 1 / SAMPLE_RATE)
_BAND = (_HERTZ >= 150) & (_HERTZ <= 4000)
_TAPER = np.hanning(FRAME).astype(np.float32)

Levels = NDArray[np.float32]


def measure_levels(audio: Samples, matrix: Samples | None = None) -> tuple[Levels, NDArray[np.float64]]:
    """Each channel's level in the speech band for every frame, in dB, and the channels' covariance in that band."""
    count = len(audio if matrix is None else matrix)
    levels, covariance = [np.empty((count, 0), np.float32)], np.zeros((count, count))
    for piece in _pieces(audio):
        frames = (piece if matrix is None else matrix @ piece).reshape(count, -1, FRAME)
        spectra = np.fft.rfft(frames * _TAPER)[..., _BAND]
        power = 2 * (np.abs(spectra) ** 2).sum(axis=2) / (FRAME * (_TAPER**2).sum())
        levels.append(10 * np.log10(np.maximum(power, 10 ** (SILENT / 10))).astype(np.float32))
        flat = spectra.reshape(count, -1)
        covariance += (flat @ flat.conj().T).real
    return np.hstack(levels), covariance


def measure_speech(audio: Samples, matrix: Samples) -> NDArray[np.float32]:
    """The probability of speech in every frame of each row of `matrix @ audio`."""
    models = [silero.Silero() for _ in matrix]
    pieces = (np.clip(matrix @ piece, -1, 1) for piece in _pieces(audio))
    return np.hstack([[model.hear(row) for model, row in zip(models, piece, strict=True)] for piece in pieces])


def loud_level(levels: Levels) -> float:
    """The level of the loud parts, whether they fill the recording or are a word in an hour of quiet."""
    heard = levels[levels > SILENT + 1]
    if not len(heard):
        return SILENT
    raised = heard[heard > np.percentile(heard, 10) + 12]
    return float(np.percentile(raised if len(raised) >= 5 else heard, 80))


def gain_for(level: float) -> float:
    return float(10 ** (min(SPEECH_LEVEL - level, MOST_GAIN) / 20)) if level > SILENT else 1.0


def excerpt(audio: Samples, first: int, last: int) -> Samples:
    """A copy of these samples of each channel, with zeros where they lie outside the recording."""
    inside = audio[:, max(0, first) : max(0, last)]
    before = min(max(0, -first), last - first)
    piece = np.pad(inside, ((0, 0), (before, last - first - before - inside.shape[1])))
    _release(audio)
    return piece


def _pieces(audio: Samples) -> Iterator[Samples]:
    usable = audio.shape[1] // FRAME * FRAME
    for start in range(0, usable, _PIECE):
        yield excerpt(audio, start, min(start + _PIECE, usable))


def _release(audio: Samples) -> None:
    """Hand back the pages of a read-only memory map, which would otherwise all stay in the process's memory."""
    source: object = audio
    while isinstance(source, np.ndarray):
        if source.flags.writeable:
            return
        source = source.base
    if isinstance(source, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
        source.madvise(mmap.MADV_DONTNEED)
