"""Lines spoken by Piper, trimmed to the sound, with the question rise that Piper lacks."""

import json
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from lab.scenes.cast import Voice
from socialsig.models import threads

RATE = 22_050
SPEECH_DB = -22.0
SENTENCE_PAUSE = 0.25
FADE_SECONDS = 0.1
RISE_SECONDS = 0.4
RISE_SEMITONES = 7.0

Samples = NDArray[np.float32]


@cache
def speak(voice: Voice, text: str, rise: bool) -> Samples:
    """Mono samples at `RATE`, from the first sound to the last.

    Piper never says a line the same way twice. The cache makes scenes that share a line share its sound.
    """
    from piper import SynthesisConfig

    speed = 2 ** (voice.semitones / 12)
    chunks = _piper(voice.model).synthesize(text, SynthesisConfig(length_scale=speed / voice.pace))
    sentences = [_trimmed(soxr.resample(chunk.audio_float_array, RATE * speed, RATE)) for chunk in chunks]
    if not sentences:
        raise ValueError(f"There is nothing to say in {text!r}.")
    if rise:
        sentences[-1] = with_rise(sentences[-1])
    pause = np.zeros(round(SENTENCE_PAUSE * RATE))
    return _levelled(np.concatenate([part for sentence in sentences for part in (pause, sentence)][1:]))


def recorded(file: Path, seconds: float) -> Samples:
    """The first `seconds` of a sound file, faded out, at the rate and level of the spoken lines."""
    channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
    samples = _trimmed(soxr.resample(channels.mean(axis=1), rate, RATE))[: round(seconds * RATE)]
    return _levelled(samples * np.minimum(1, np.arange(len(samples))[::-1] / (FADE_SECONDS * RATE)))


def _levelled(samples: Samples) -> Samples:
    return (samples * 10 ** (SPEECH_DB / 20) / np.sqrt(np.mean(samples**2))).astype(np.float32)


@cache
def _piper(model: str) -> Any:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperConfig, PiperVoice

    locale, speaker, quality = model.split("-")
    stem = f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{model}"
    weights, config_file = (hf_hub_download("rhasspy/piper-voices", stem + end) for end in (".onnx", ".onnx.json"))
    config = PiperConfig.from_dict(json.loads(Path(config_file).read_text(encoding="utf-8")))
    if config.sample_rate != RATE:
        raise ValueError(f"{model} speaks at {config.sample_rate} Hz. Choose a medium or high voice ({RATE} Hz).")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads()
    return PiperVoice(config=config, session=onnxruntime.InferenceSession(weights, options))


def _trimmed(samples: Samples) -> Samples:
    """From the first to the last 10 ms that come within 35 dB of the loudest."""
    hop = RATE // 100
    power = np.mean(samples[: len(samples) // hop * hop].reshape(-1, hop) ** 2, axis=1)
    loud = np.flatnonzero(power > power.max() * 10**-3.5)
    return samples[loud[0] * hop : (loud[-1] + 1) * hop]


def with_rise(samples: Samples) -> Samples:
    """Glide from the sentence's median pitch to `RISE_SEMITONES` above it over the last of the voicing."""
    import parselmouth
    from parselmouth.praat import call

    sound = parselmouth.Sound(samples.astype(float), RATE)
    manipulation = call(sound, "To Manipulation", 0.01, 65, 450)
    tier = call(manipulation, "Extract pitch tier")
    points = range(1, call(tier, "Get number of points") + 1)
    if not points:
        raise ValueError("A line without voicing cannot rise. Pass rise=False.")
    end = call(tier, "Get time from index", points[-1])
    usual = float(np.median([call(tier, "Get value at index", point) for point in points]))
    start = max(0.0, end - RISE_SECONDS)
    call(tier, "Remove points between", start, sound.duration)
    call(tier, "Add point", start, usual * 0.95)
    call(tier, "Add point", end, usual * 2 ** (RISE_SEMITONES / 12))
    call([tier, manipulation], "Replace pitch tier")
    return call(manipulation, "Get resynthesis (overlap-add)").values[0].astype(np.float32)
