"""Talk that speech detectors lose, and sounds that they take for talk."""

import numpy as np
import pytest
from scipy import linalg, signal

import socialsig
from socialsig.extractors import speech
from socialsig.media.chunks import SAMPLE_RATE, to_samples
from socialsig.media.recording import read_audio
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Span, Spans

pytestmark = pytest.mark.models


def revoiced(sound, source):
    """`sound` with its vocal tract and loudness, by linear prediction, and `source` in place of the vocal folds."""
    flat, made, state = signal.lfilter([1, -0.95], 1, sound), np.zeros(len(sound)), np.zeros(18)
    for start in range(0, len(sound) - 480, 160):
        frame = flat[start : start + 480] * np.hanning(480)
        lags = np.correlate(frame, frame, "full")[479:498] / 180
        lags[0] = 1.0001 * lags[0] + 1e-12
        weights = linalg.solve_toeplitz(lags[:-1], lags[1:])
        part, gain = slice(start + 160, start + 320), np.sqrt(lags[0] - weights @ lags[1:])
        made[part], state = signal.lfilter([1], [1, *-weights], gain * source[part], zi=state)
    return made


def whispered(sound):
    return revoiced(sound, np.random.default_rng(0).normal(size=len(sound)))


def pulses(count, shortest, longest):
    """`count` samples of unit power, with a pulse after each random wait of `shortest` to `longest` seconds."""
    places = np.cumsum(np.random.default_rng(0).uniform(shortest, longest, count // 16) * SAMPLE_RATE).astype(int)
    train = np.zeros(count)
    train[places[places < count]] = 1
    return train / train.std()


def creaked(sound):
    return revoiced(sound, pulses(len(sound), 0.012, 0.03))


def in_a_room(sound):
    return sound + np.random.default_rng(1).normal(0, 1e-4, len(sound))


@pytest.mark.parametrize("changed", [whispered, creaked])
def test_a_line_in_another_voice_quality_is_speech(sound, lines, changed):
    line, audio = lines[2][1], sound[: to_samples(lines[3][1].end)].copy()
    part = slice(to_samples(line.start), to_samples(line.end))
    audio[part] = 0.5 * changed(audio[part])
    assert speech.detect(in_a_room(audio), SAMPLE_RATE).coverage(line) > 0.85


@pytest.mark.parametrize("hertz", [0, 2, 12])
def test_talk_under_a_thump_is_kept(sound, lines, hertz):
    quiet, line = 0.01 * in_a_room(sound[: to_samples(lines[3][1].end)]), lines[2][1]
    times = np.arange(len(quiet)) / SAMPLE_RATE - line.middle
    thumped = quiet + 0.7 * np.exp(-2 * times**2) * np.cos(2 * np.pi * hertz * times)
    plain, found = (speech.detect(audio, SAMPLE_RATE) for audio in (quiet, thumped))
    assert plain.coverage(line) > 0.85
    assert found.coverage(line) == pytest.approx(plain.coverage(line), abs=0.03)


@pytest.mark.parametrize(("begins", "shortest", "longest"), [(-1.0, 0.07, 0.2), (0.5, 0.02, 0.04)])
def test_typing_through_the_end_of_a_line_and_a_rattle_after_it_are_not_creak(sound, lines, begins, shortest, longest):
    end = lines[0][1].end
    audio = np.pad(sound[: to_samples(end)], (0, to_samples(4)))
    knock = np.random.default_rng(2).normal(size=160) * np.exp(-np.arange(160) / 30)
    audio[to_samples(end + begins) :][: to_samples(3)] += 0.002 * np.convolve(
        pulses(to_samples(3), shortest, longest), knock, "same"
    )
    assert speech.detect(in_a_room(audio), SAMPLE_RATE)[-1].end == pytest.approx(end, abs=0.2)


@pytest.mark.parametrize("hertz", [25, 50])
def test_a_buzz_under_the_talk_is_not_creak(sound, lines, hertz):
    audio = np.pad(sound[: to_samples(lines[0][1].end)], (0, to_samples(4)))
    buzz = 0.003 * pulses(len(audio), 1 / hertz, 1 / hertz)
    assert speech.detect(in_a_room(audio + buzz), SAMPLE_RATE)[-1].end == pytest.approx(lines[0][1].end, abs=0.25)


@pytest.mark.parametrize(("note", "rest"), [(0.3, 0.1), (0.5, 0.17), (0.8, 0.25)])
def test_notes_with_rests_between_them_are_not_hums(sound, lines, note, rest):
    times = np.arange(to_samples(7)) / SAMPLE_RATE
    pitch = np.array([220, 262, 330, 294, 196])[(times / (note + rest)).astype(int) % 5]
    tune = sum(np.sin(2 * np.pi * partial * pitch * times) / partial for partial in range(1, 9))
    end = lines[0][1].end + 0.3
    audio = np.concatenate([sound[: to_samples(end)], 0.05 * tune * (times % (note + rest) < note)])
    assert speech.detect(in_a_room(audio), SAMPLE_RATE)[-1].end < end


def test_real_breaths_between_words_are_not_speech(data):
    found = speech.detect(read_audio(data / "speech" / "mfa_breaths.flac"), SAMPLE_RATE)
    assert [span.start for span in found] == pytest.approx([4.3, 6.95, 11.0], abs=0.15)


def analyzed(path):
    return socialsig.analyze(path, Settings(extraction=Extraction(only=("words",), whisper="tiny", language="en")))


def test_a_real_whisper_and_creak_are_speech_with_words(data):
    timeline = analyzed(data / "reported" / "whisper_creak.flac")
    for said in (Span(5.3, 7.2), Span(10.0, 14.5)):
        assert timeline.spans("speech").coverage(said) > 0.9
        assert len([word for word in timeline.words if word.span.overlaps(said)]) >= 3
    assert not timeline.spans("speech").within(Span(7.5, 9.7))
    assert not timeline.cues("loud_sound")


def test_faint_talk_under_a_real_thump_is_speech(data):
    found = speech.detect(read_audio(data / "reported" / "monologue.flac"), SAMPLE_RATE)
    assert found.coverage(Span(4.2, 6.0)) == 1


def test_hold_music_ends_before_the_talk_resumes(data):
    timeline = analyzed(data / "reported" / "hold.flac")
    (music,) = timeline.cues("music")
    assert (music.start, music.end) == pytest.approx((3.4, 11.3), abs=0.2)
    resumed = Spans(span for span in timeline.spans("speech") if span.end > music.start + 0.2)
    assert resumed[0].start == pytest.approx(11.5, abs=0.1)
