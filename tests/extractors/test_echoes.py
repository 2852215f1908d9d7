import numpy as np
import pytest
import soundfile

import socialsig
from lab.validation.echoes import with_echo
from socialsig import corpus
from socialsig.extractors import speakers, speech
from socialsig.extractors.echoes import remove_echoes
from socialsig.media.chunks import SAMPLE_RATE, to_samples
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Spans

pytestmark = pytest.mark.models


SPEECH_ONLY = Settings(extraction=Extraction(only=("speech",)))


def talk(sound):
    found = speakers.diarize(sound, SAMPLE_RATE)
    return [Spans(stretch.span for stretch in found if stretch.voice == voice) for voice in ("voice1", "voice2")]


def assert_alike(found, truth):
    for ours, own in zip(found, truth, strict=True):
        assert (ours - own.padded(0.15)).duration < 0.15
        assert (own - ours.padded(0.15)).duration < 0.15


@pytest.fixture(scope="module")
def overlapping(tracks):
    sound = np.stack([tracks[0], np.roll(tracks[1], -to_samples(1.0))])[:, : to_samples(18)]
    return sound, talk(sound)


@pytest.mark.parametrize(
    ("seconds", "decibels", "hearers", "room"),
    [
        (0.015, -15, [1], False),
        (0.04, -35, [0], False),
        (0.25, -3, [1], False),
        (0.3, -18, [0], True),
        (0.6, -12, [0, 1], False),
    ],
)
def test_an_echo_is_not_speech_but_talk_over_it_is(overlapping, seconds, decibels, hearers, room):
    sound, truth = overlapping
    found = talk(with_echo(sound, seconds, decibels, hearers, room))
    assert_alike(found, truth)
    assert (found[0] & found[1]).duration > 0.7 * (truth[0] & truth[1]).duration > 0.5


def test_a_leak_that_comes_before_its_source_is_not_speech(overlapping):
    """As between two microphones whose tracks were put together 0.2 s out of step."""
    sound, truth = overlapping
    leak = np.stack([np.roll(sound[1], -to_samples(0.2)), np.roll(sound[0], to_samples(0.2))])
    assert_alike(talk(sound + 0.15 * leak), truth)


def test_a_channel_that_holds_only_an_echo_is_nobodys(tracks, tmp_path):
    alone = np.stack([tracks[0], tracks[0] * 0]) + np.random.default_rng(1).normal(0, 1e-4, tracks.shape)
    soundfile.write(tmp_path / "voicemail.wav", with_echo(alone, 0.5, -10, [1]).T, SAMPLE_RATE)
    timeline = socialsig.analyze(tmp_path / "voicemail.wav", SPEECH_ONLY)
    assert {stretch.channel for stretch in timeline.observations.speech} == {0}
    assert_alike([timeline.spans("speech")], [speech.detect(alone[0], SAMPLE_RATE)])
    assert any("Channel 1 is heard again on channel 2, 500 ms later" in note for note in timeline.notes)


@pytest.mark.parametrize(
    "stereo",
    [
        pytest.param(lambda a, b: [a, b], id="personal channels"),
        pytest.param(lambda a, b: [a + b + 0.4 * np.roll(a + b, 900), a + b + 0.4 * np.roll(a + b, 600)], id="a hall"),
        pytest.param(lambda a, b: [0 * a, 0 * b], id="silence"),
    ],
)
def test_sound_without_an_echo_between_channels_is_left_as_it_is(tracks, stereo):
    sound = np.stack(stereo(*tracks))
    assert not remove_echoes(sound)
    np.testing.assert_array_equal(sound, stereo(*tracks))


def test_a_strong_echo_between_a_manifests_microphones_leaves_each_person_their_own(overlapping, tmp_path):
    sound, truth = overlapping
    for name, row in zip(("Ana", "Ben"), with_echo(sound, 0.4, -4, [0, 1]), strict=True):
        soundfile.write(tmp_path / f"{name}.wav", row / 2, SAMPLE_RATE)
    (tmp_path / "files.csv").write_text("recording,file,person,offset\ncall,Ana.wav,Ana,0\ncall,Ben.wav,Ben,0\n")
    corpus.analyze(tmp_path / "files.csv", tmp_path / "out", SPEECH_ONLY)
    timeline = socialsig.load(tmp_path / "out" / "call")
    assert_alike([timeline.spans("speech", name) for name in ("Ana", "Ben")], truth)


def test_the_far_ends_echo_makes_no_overlap(data):
    timeline = socialsig.analyze(data / "reported" / "far_end_echo.flac", SPEECH_ONLY)
    assert not timeline.cues("overlap")
    seconds = sorted(timeline.spans("speech", person.name).duration for person in timeline.people)
    assert len(seconds) == 2 and seconds[0] == pytest.approx(2.7, abs=0.2)
