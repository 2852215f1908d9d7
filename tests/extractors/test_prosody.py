"""Synthetic signals whose answer is known, and real speech with a laryngograph."""

import numpy as np
import pytest

from lab.validation import prosody as validation
from socialsig.errors import UsageError
from socialsig.extractors.processor import Utterance
from socialsig.extractors.prosody import ProsodyProcessor, harmonicity, loudness, pitch
from socialsig.timeline import Span


def voice(hertz, rate=16_000, seconds=1.0):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hertz, round(rate * seconds))) / rate
    return 0.1 * sum(np.sin(partial * phase) / partial for partial in range(1, 9))


@pytest.mark.models
@pytest.mark.parametrize(("hertz", "rate", "gain"), [(85, 8_000, 1), (220, 44_100, 1), (400, 16_000, 0.001)])
def test_pitch_does_not_depend_on_rate_or_level(hertz, rate, gain):
    track = pitch(gain * voice(hertz, rate), rate)
    assert np.isfinite(track.f0_hz).mean() > 0.9
    assert np.nanmedian(track.f0_hz) == pytest.approx(hertz, rel=0.02)


@pytest.mark.models
def test_a_glide_is_followed_on_time():
    track = pitch(voice(np.linspace(100, 300, 16_000)), 16_000)
    assert abs(np.nanmedian(track.f0_hz - (100 + 200 * track.times))) < 2


@pytest.mark.parametrize("samples", [np.zeros(0), np.ones(10), np.zeros(8_000), np.full(8_000, 0.3)])
def test_no_sound_has_no_pitch(samples):
    assert np.isnan(pitch(samples, 16_000).f0_hz).all()
    assert np.isnan(harmonicity(samples, 16_000).hnr_db).all()
    assert (loudness(samples, 16_000).loudness_db == -100).all()


@pytest.mark.models
def test_noise_is_unvoiced():
    assert np.isnan(pitch(np.random.default_rng(0).normal(0, 0.1, 16_000), 16_000).f0_hz).mean() > 0.95


def test_a_full_scale_sine_is_three_decibels_down_as_floats_and_as_integers():
    sine = np.sin(2 * np.pi * 200 * np.arange(16_000) / 16_000)
    for samples in (sine, (32_767 * sine).astype(np.int16)):
        assert np.median(loudness(samples, 16_000).loudness_db) == pytest.approx(-3.01, abs=0.05)


@pytest.mark.models
@pytest.mark.parametrize("decibels", [5, 20])
def test_harmonicity_is_the_ratio_to_added_noise(decibels):
    clean = voice(137)
    noise = np.random.default_rng(0).normal(0, clean.std() / 10 ** (decibels / 20), len(clean))
    assert np.nanmedian(harmonicity(clean + noise, 16_000).hnr_db) == pytest.approx(decibels, abs=1.5)


@pytest.mark.parametrize(
    ("samples", "rate", "options", "message"),
    [
        (np.zeros((2, 100)), 16_000, {}, "one channel"),
        (np.zeros(100), 16, {}, "in hertz"),
        (np.full(100, np.nan), 16_000, {}, "NaN"),
        (np.zeros(100), 16_000, {"fmin": 300, "fmax": 100}, "fmin and fmax"),
    ],
)
def test_bad_input_says_what_would_work(samples, rate, options, message):
    with pytest.raises(UsageError, match=message):
        pitch(samples, rate, **options)


@pytest.mark.models
def test_the_processor_measures_speech_only_on_one_grid_for_all_channels():
    processor = ProsodyProcessor()
    processor.process(Utterance(0, 10.003, voice(120).astype(np.float32), (Span(10.2, 10.8),)))
    processor.process(Utterance(1, 10.1, voice(240).astype(np.float32), (Span(10.2, 10.8),)))
    pitch = processor.finish().voice.pivot(index="time", columns="channel", values="f0_hz")
    assert (pitch.index.min(), pitch.index.max()) == pytest.approx((10.2, 10.8), abs=0.017)
    assert np.allclose(pitch, [120, 240], rtol=0.03)


def test_pitch_frame_error_on_real_speech(data):
    row = next(iter(validation.rows(data)))
    assert float(row.result.removesuffix(" %")) <= 5
