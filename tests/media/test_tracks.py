"""Files with a track for each person beside their mix, as OBS and podcast recorders write them."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
from scipy import signal

import socialsig
from socialsig.extractors.channels import arrange
from socialsig.interaction.sentences import plain
from socialsig.media import Recording
from socialsig.media.chunks import SAMPLE_RATE, to_samples
from socialsig.media.recording import read_audio
from socialsig.settings import Extraction, Settings
from tests.media.clips import write

SAMPLE = Path(__file__).parents[2] / "sample_media" / "conversation.mp4"
LENGTH = to_samples(16)


@pytest.fixture(scope="module")
def voices():
    """The sample's two people, and a third who talks in the silence at the end."""
    sound, lines = read_audio(SAMPLE)[0], json.loads(SAMPLE.with_suffix(".truth.json").read_text())["lines"]
    apart = np.random.default_rng(0).normal(0, 1e-4, (3, LENGTH)).astype(np.float32)
    for line in lines[:5]:
        part = slice(to_samples(line["start"]), to_samples(line["end"]))
        apart[int(line["person"] != lines[0]["person"]), part] += sound[part] / 2
    apart[2, -to_samples(2) :] += sound[to_samples(lines[0]["start"]) :][: to_samples(2)] / 2
    return apart


def used(folder, tracks, layout="mono"):
    """The note on the tracks, and how many people were found to have a channel."""
    tracks = [np.tile(track, (1 + (layout == "stereo"), 1)).astype(np.float32) for track in tracks]
    path = write(folder / "obs.mkv", video=None, audio="pcm_f32le", tracks=tracks, rate=SAMPLE_RATE, layout=layout)
    with Recording(path) as recording:
        recording.spool_sound()
        return recording.notes[0].partition(", ")[2], len(arrange(recording.sound.samples()).matrix)


@pytest.mark.models
@pytest.mark.parametrize("layout", ["mono", "stereo"])
@pytest.mark.parametrize("order", list(permutations(range(3)))[::2])
def test_personal_tracks_win_over_their_mix_in_any_order(tmp_path, voices, order, layout):
    tracks = [voices[0] + voices[1], voices[0], voices[1]]
    first, second = (place for place, index in enumerate(order, 1) if index)
    assert used(tmp_path, [tracks[index] for index in order], layout) == (f"tracks {first} and {second} were used.", 2)


VARIANTS = {
    "faders": lambda a, b: [a + b / 3, a / 4, b],
    "a very quiet microphone": lambda a, b: [a + b, a, b / 50],
    "a late mix": lambda a, b: [np.roll(a + b, to_samples(0.08)), a, b],
    "a filtered and limited mix": lambda a, b: [np.tanh(8 * signal.lfilter([1, -0.8], 1, a + b)) / 2, a, b],
    "crosstalk": lambda a, b: [1.15 * (a + b), a + 0.15 * np.roll(b, 50), b + 0.15 * np.roll(a, 50)],
    "a quiet person in the mix": lambda a, b: [a + b / 8, a, b / 8],
    "spare tracks with the mix or nothing": lambda a, b: [a + b, a, b, a + b, 0 * a, a + b],
}


@pytest.mark.models
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_mix_is_known_however_it_was_made(tmp_path, voices, variant):
    assert used(tmp_path, VARIANTS[variant](*voices[:2])) == ("tracks 2 and 3 were used.", 2)


@pytest.mark.models
def test_three_personal_tracks_win_over_their_mix(tmp_path, voices):
    assert used(tmp_path, [voices.sum(axis=0), *voices]) == ("tracks 2 and 3 and 4 were used.", 3)


@pytest.mark.parametrize("place", [0, 2])
def test_the_mix_stays_where_it_holds_someone_who_has_no_track(tmp_path, voices, place):
    tracks = [voices[0], voices[1]]
    tracks.insert(place, voices.sum(axis=0))
    assert used(tmp_path, tracks) == (f"only track {place + 1} was used.", 1)


def test_the_mix_stays_where_the_one_without_a_track_is_quiet(tmp_path, voices):
    assert used(tmp_path, [voices[0] + voices[1] + voices[2] / 10, *voices[:2]]) == ("only track 1 was used.", 1)


def test_lines_said_at_once_in_an_obs_recording_are_both_written(data):
    extraction = Extraction(only=("words",), whisper="tiny", language="en")
    timeline = socialsig.analyze(data / "reported" / "obs_tracks.mkv", Settings(extraction=extraction))
    said = [
        " ".join(plain(word.text) for word in timeline.words if word.person == each.name) for each in timeline.people
    ]
    agent, caller = sorted(said, key=lambda text: "debit" in text)
    # The smallest Whisper mishears "card" and "replace" on this telephone line.
    assert "would you like to" in agent and "repeat that for me please" in agent
    assert caller.count("debit card") == 2
