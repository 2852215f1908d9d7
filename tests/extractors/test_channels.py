import numpy as np
import pytest

from socialsig.errors import UsageError
from socialsig.extractors import speakers
from socialsig.extractors.channels import arrange
from socialsig.media.chunks import SAMPLE_RATE, to_samples


def leaking(tracks, decibels, gains=(1, 1)):
    leak = 10 ** (-decibels / 20) * np.roll(tracks[::-1], 60, axis=1)
    return ((tracks + leak) * np.array(gains)[:, None]).astype(np.float32)


def tune(length, hertz, phase):
    time = np.arange(length) / SAMPLE_RATE
    notes = sum(np.sin(2 * np.pi * hertz * harmonic * time) / harmonic for harmonic in (1, 2, 3))
    return (0.1 * notes * (np.sin(time + phase) > 0)).astype(np.float32)


@pytest.mark.models
@pytest.mark.parametrize(("leak", "gains"), [(80, (1, 1)), (10, (1, 1)), (18, (1, 0.2))])
def test_each_line_goes_to_its_own_channel_despite_crosstalk(tracks, lines, leak, gains):
    found = speakers.diarize(leaking(tracks, leak, gains), SAMPLE_RATE)
    for person, span in lines:
        voices = {stretch.voice for stretch in found if stretch.span.shared(span) > 0.05}
        assert voices == {"voice1" if person == lines[0][0] else "voice2"}


@pytest.mark.models
def test_overlap_is_heard_on_personal_channels(tracks):
    together = np.stack([tracks[0], np.roll(tracks[1], -to_samples(1.0))])
    found = speakers.diarize(leaking(together, 20), SAMPLE_RATE)
    assert max(a.span.shared(b.span) for a in found for b in found if a.voice != b.voice) > 0.4


@pytest.mark.models
def test_a_listener_with_one_word_keeps_their_channel(tracks, lines):
    quiet = tracks.copy()
    quiet[1, to_samples(lines[1][1].start + 0.5) :] = 0
    found = speakers.diarize(leaking(quiet, 15), SAMPLE_RATE)
    assert 0.2 < sum(stretch.duration for stretch in found if stretch.voice == "voice2") < 0.7


@pytest.mark.models
@pytest.mark.parametrize(
    "stereo",
    [
        pytest.param(lambda a, b: [a + b, a + b], id="dual mono"),
        pytest.param(lambda a, b: [a + 0.6 * b, 0.6 * a + b], id="stereo microphone"),
        pytest.param(lambda a, b: [a, a + b], id="one voice centred, one panned"),
        pytest.param(lambda a, b: [a + b, 0.1 * np.roll(a + b, 90)], id="near and far microphone"),
        pytest.param(lambda a, b: [tune(len(a), 220, 0), tune(len(a), 330, 3)], id="music"),
        pytest.param(lambda a, b: [a + b, tune(len(a), 330, 3)], id="speech beside music"),
        pytest.param(lambda a, b: [0 * a, 0 * a], id="silence"),
    ],
)
def test_other_stereo_is_mixed(tracks, stereo):
    assert arrange(np.stack(stereo(*tracks))).matrix.shape == (1, 2)


def test_opposite_phase_does_not_cancel(sound):
    audio = np.stack([sound, -sound])
    mix = arrange(audio)
    assert (mix.matrix @ audio).std() == pytest.approx((arrange(sound[None]).matrix @ sound[None]).std(), rel=0.01)
    assert "phase" in mix.notes[0]


@pytest.mark.models
def test_a_room_microphone_and_a_dead_channel_are_not_people(tracks):
    audio = np.vstack([0 * tracks[:1], leaking(tracks, 25), tracks.sum(axis=0, keepdims=True)])
    assert arrange(audio).matrix.argmax(axis=1).tolist() == [1, 2]


@pytest.mark.models
def test_another_number_of_speakers_mixes_the_channels_and_says_so(tracks):
    mix = arrange(tracks, speakers=3)
    assert len(mix.matrix) == 1
    assert "speakers is 3" in mix.notes[0]


def test_a_silent_persons_track_is_not_raised_to_the_level_of_the_speaker(sound):
    first, second = np.diag(arrange(np.stack([sound, 0.1 * sound]), separate=True).matrix)
    assert first == second


@pytest.mark.models
def test_a_memory_map_is_arranged_like_an_array(tracks, tmp_path):
    tracks.T.tofile(tmp_path / "spool")
    mapped = np.memmap(tmp_path / "spool", np.float32, "r", shape=tracks.T.shape).T
    np.testing.assert_allclose(arrange(mapped).matrix, arrange(tracks).matrix, rtol=1e-4)


@pytest.mark.parametrize("length", [0, 100, 2000])
def test_next_to_no_sound_is_one_channel(tracks, length):
    assert arrange(tracks[:, :length]).matrix.shape == (1, 2)


def test_a_wrong_shape_is_refused(sound):
    with pytest.raises(UsageError, match="shape"):
        arrange(sound)
