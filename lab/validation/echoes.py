"""Real two-channel calls with an echo added: how much speech it invents, and how much overlap it hides."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import signal

from lab.validation import Row
from lab.validation.voices import diarize, read_sound
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples
from socialsig.timeline import Spans

# Seconds, decibels, the channels that hear an echo, and whether it passed a loudspeaker and a room.
_ECHOES = [
    (0.01, -15, [0], False),
    (0.04, -12, [1], False),
    (0.12, -35, [0], False),
    (0.25, -3, [1], False),
    (0.25, -20, [0], True),
    (0.4, -10, [0, 1], False),
    (0.6, -12, [1], True),
    (0.6, -45, [0], False),
    (0.08, -20, [0, 1], True),
]
_EDGE = 0.2


def rows(data: Path) -> Iterator[Row]:
    invented, lost, spoken, kept, overlap = np.sum(list(errors(data)), axis=0)
    source = "service_calls with added echo"
    result = f"{100 * invented / spoken:.1f} %; {100 * lost / spoken:.1f} %"
    yield Row("Speech invented; speech lost", source, "none", result)
    yield Row("Overlap still heard", source, "none", f"{100 * kept / overlap:.0f} % of {overlap:.0f} s")


def errors(data: Path) -> Iterator[tuple[float, ...]]:
    """For each call, seconds against the same call without echo. One side is moved by 2 s, to make overlap."""
    for number, path in enumerate(sorted((data / "service_calls").glob("*.flac"))):
        call = read_sound(path)
        call[0] = np.roll(call[0], to_samples(2.0))
        clean, found = (_by_channel(sound) for sound in (call, with_echo(call, *_ECHOES[number % len(_ECHOES)])))
        yield (
            sum((ours - truth.padded(_EDGE)).duration for ours, truth in zip(found, clean, strict=True)),
            sum((truth - ours.padded(_EDGE)).duration for ours, truth in zip(found, clean, strict=True)),
            sum(truth.duration for truth in clean),
            (clean[0] & clean[1] & found[0] & found[1]).duration,
            (clean[0] & clean[1]).duration,
        )


def with_echo(call: Samples, seconds: float, decibels: float, hearers: list[int], room: bool = False) -> Samples:
    echo = call[::-1]
    if room:
        times = np.arange(0, 0.3, 1 / SAMPLE_RATE)
        response = 0.03 * np.random.default_rng(0).normal(size=len(times)) * 10 ** (-7.5 * times) + (times == 0)
        peak = np.abs(echo).max(axis=1, keepdims=True) / 2
        echo = signal.fftconvolve(peak * np.tanh(echo / peak), response[None] / np.linalg.norm(response))
    late = np.pad(echo, ((0, 0), (to_samples(seconds), 0)))[:, : call.shape[1]]
    return (call + 10 ** (decibels / 20) * late * np.isin([0, 1], hearers)[:, None]).astype(np.float32)


def _by_channel(sound: Samples) -> list[Spans]:
    talk = diarize(sound)
    return [Spans(talk[voice]) for voice in ("voice1", "voice2")]
