"""The sound from which the spellers learn: real calls, and synthetic voices in synthetic rooms."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr
from scipy.signal import fftconvolve

from lab.scenes import voices
from lab.scenes.cast import Voice
from socialsig.extractors.processor import mono_16k
from socialsig.media.chunks import SAMPLE_RATE, Samples, to_samples

_LINES = 520
_VOICES = {"en_US-ljspeech-medium": 0.42, "en_US-john-medium": 0.42, "en_GB-cori-high": 0.16}
_WINDOW_SECONDS = (12.0, 20.0, 30.0, 30.0)


@dataclass(frozen=True)
class Example:
    clean: Samples
    """What the teacher hears."""
    heard: Samples
    """What Whisper hears."""
    text: str


def examples(data: Path) -> Iterator[Example]:
    """Lines laid end to end, as in Whisper's windows. Neither `meetings` nor `speech` is among them."""
    random = np.random.default_rng(0)
    for lines in _windows(_calls(data), random):
        yield _joined(lines)
    for lines in _windows(_synthetic(data, random), random):
        yield _joined(lines)


def _calls(data: Path) -> Iterator[Example]:
    for path in sorted((data / "service_calls").glob("*.flac")):
        both, rate = soundfile.read(path, dtype="float32")
        for line in pd.read_csv(path.with_suffix(".transcript.csv")).dropna().itertuples():
            start, end, text = float(str(line.start)), float(str(line.end)), str(line.text).replace("[noise]", "")
            if not any(mark in text for mark in "[<") and end - start < min(_WINDOW_SECONDS) - 1:
                own = both[
                    max(0, round((start - 0.2) * rate)) : round((end + 0.2) * rate), int(str(line.speaker) == "agent")
                ]
                sound = _levelled(mono_16k(own, rate))
                yield Example(sound, sound, text)


def _synthetic(data: Path, random: np.random.Generator) -> Iterator[Example]:
    """Piper reads what people said in meetings."""
    texts = pd.concat(map(pd.read_csv, sorted(data.glob("dialogue_acts/*.transcript.csv"))))["text"].dropna()
    texts = texts[texts.str.fullmatch(r"[A-Za-z' ,.?]{4,130}")].drop_duplicates()
    other = np.zeros(1, np.float32)
    for text in texts.sample(_LINES, random_state=0):
        model = str(random.choice(list(_VOICES), p=list(_VOICES.values())))
        voice = Voice(model, semitones=random.uniform(-3.5, 3.5), pace=random.uniform(0.85, 1.4))
        spoken = _levelled(mono_16k(voices.speak(voice, text, False), voices.RATE))
        clean = np.pad(spoken, random.integers(0, to_samples(0.3), 2))
        yield Example(clean, _degraded(clean, other, random), text)
        other = spoken


def _degraded(sound: Samples, other: Samples, random: np.random.Generator) -> Samples:
    """With reverberation, noise, another voice and a narrow band, each by chance."""
    if random.random() < 0.6:
        length = to_samples(random.uniform(0.15, 0.7))
        tail = random.standard_normal(length) * np.logspace(0, -3, length)
        tail *= random.uniform(0.2, 1.1) / np.linalg.norm(tail)
        tail[0] = 1
        sound = _levelled(fftconvolve(sound, tail)[: len(sound)])
    spectrum = np.fft.rfft(random.standard_normal(len(sound)))
    noise = np.fft.irfft(spectrum / np.arange(10, len(spectrum) + 10) ** random.uniform(0, 1), len(sound))
    sound = sound + _levelled(noise) * 10 ** (-random.uniform(8, 45) / 20)
    if random.random() < 0.2:
        sound = sound + np.resize(other, len(sound)) * 10 ** (-random.uniform(8, 20) / 20)
    if random.random() < 0.1:
        narrow = soxr.resample(soxr.resample(sound, SAMPLE_RATE, 8000), 8000, SAMPLE_RATE)
        sound = np.resize(narrow, len(sound))
    return np.asarray(sound * random.uniform(0.3, 1), np.float32)


def _windows(lines: Iterator[Example], random: np.random.Generator) -> Iterator[list[Example]]:
    waiting: list[Example] = []
    room = to_samples(random.choice(_WINDOW_SECONDS))
    for line in lines:
        if waiting and sum(len(each.clean) for each in (*waiting, line)) > room:
            yield waiting
            waiting, room = [], to_samples(random.choice(_WINDOW_SECONDS))
        waiting.append(line)
    yield waiting


def _joined(lines: list[Example]) -> Example:
    clean, heard = (
        np.concatenate(sounds) for sounds in zip(*((line.clean, line.heard) for line in lines), strict=True)
    )
    return Example(clean, heard * np.float32(0.5 / np.abs(heard).max()), " ".join(line.text for line in lines))


def _levelled(sound: np.ndarray) -> Samples:
    return np.asarray(0.05 * sound / max(float(sound.std()), 1e-6), np.float32)
