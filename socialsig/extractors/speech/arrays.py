"""Speech activity on plain arrays."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from socialsig.errors import UsageError
from socialsig.extractors.channels import arrange, remove_echoes
from socialsig.extractors.speech.processor import SpeechProcessor
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, Samples, mixed_blocks
from socialsig.timeline import Spans

_BLOCK_SECONDS = 10.0
_MOST_CHANNELS = 64


def detect(samples: ArrayLike, sample_rate: int) -> Spans:
    """Where anyone speaks, in seconds from the first sample. `samples` has shape (n,) or (channels, n).

    >>> detect(sound, 16_000).coverage(socialsig.Span(17, 20))  # Ben does not answer.
    0.0
    """
    processor = SpeechProcessor()
    blocks = arranged_blocks(samples, sample_rate)
    spans = [span for block in blocks for utterance in processor.process(block) for span in utterance.speech]
    return Spans(spans + [span for utterance in processor.flush() for span in utterance.speech])


def arranged_blocks(samples: ArrayLike, sample_rate: int, speakers: int | None = None) -> Iterator[AudioBlock]:
    """An array as the blocks that a file with the same sound would give."""
    audio = _checked(samples, sample_rate)
    if len(audio) > 1:
        audio = audio.copy()
        remove_echoes(audio)
    yield from mixed_blocks(audio, arrange(audio, speakers=speakers).matrix, _BLOCK_SECONDS)


def _checked(samples: ArrayLike, sample_rate: int) -> Samples:
    given = np.atleast_2d(samples)
    if given.ndim > 2 or not 1 <= len(given) <= _MOST_CHANNELS:
        raise UsageError(f"samples must have shape (n,) or (channels, n), not {given.shape}. Try transposing them.")
    if given.dtype.kind not in "fi" or not np.isfinite(given).all():
        raise UsageError("samples must be finite floats or signed integers. Replace any NaN with 0.")
    if not sample_rate >= 4000:
        raise UsageError(f"sample_rate is in hertz and must be 4000 or more to hold speech, not {sample_rate}.")
    audio = given.astype(np.float32, copy=False)
    if given.dtype.kind == "i":
        audio = audio / np.float32(2**15 if np.abs(audio).max(initial=0) <= 2**15 else 2**31)
    if sample_rate == SAMPLE_RATE or not audio.size:
        return audio
    import soxr

    return np.asarray(soxr.resample(audio.T, sample_rate, SAMPLE_RATE).T, np.float32)
