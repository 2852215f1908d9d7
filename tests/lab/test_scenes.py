import json

import av
import numpy as np
import pytest
import soundfile

from lab.scenes import ANA, BEN, Absence, Hide, Hole, Say, Scene, Wait, render, truth_path
from lab.scenes.sets import final, held_out, tuning
from lab.scenes.voices import RATE, RISE_SEMITONES, with_rise
from socialsig.extractors import prosody


@pytest.mark.models
def test_lines_sound_on_their_own_channel_when_the_truth_says(tmp_path):
    steps = (Say("Ana", "It is late."), Absence("trailing_off", "Ana"), Say("Ben", "I know.", after=1.0))
    truth = render(Scene((ANA, BEN), steps, audio="channels", video=False), tmp_path / "scene.flac")
    samples, rate = soundfile.read(tmp_path / "scene.flac")
    for channel, line in enumerate(truth["lines"]):
        loud = np.flatnonzero(np.abs(samples[:, channel]) > 0.01) / rate
        assert (loud[0], loud[-1]) == pytest.approx((line["start"], line["end"]), abs=0.08)
    assert truth["absences"][0]["start"] == truth["lines"][0]["end"]
    assert json.loads(truth_path(tmp_path / "scene.flac").read_text()) == truth


@pytest.mark.models
def test_a_level_voice_is_given_a_final_rise():
    times = np.arange(RATE) / RATE
    level = sum(np.sin(2 * np.pi * 150 * harmonic * times) / harmonic for harmonic in range(1, 9)) / 10
    f0 = prosody.pitch(with_rise(level), RATE).f0_hz
    semitones = 12 * np.log2(f0[np.isfinite(f0)] / 150)
    assert np.median(semitones) == pytest.approx(0, abs=1)
    assert semitones[-8:].max() == pytest.approx(RISE_SEMITONES, abs=1.5)


def test_a_hole_has_no_packets_and_a_hidden_face_is_covered(tmp_path):
    steps = (Hole(1.0, after=0.5), Hide("Ben", 1.0, after=0.5), Wait(2.0))
    render(Scene((ANA, BEN), steps, height=90, frame_rate=5), tmp_path / "scene.mkv")
    with av.open(str(tmp_path / "scene.mkv")) as container:
        times = np.array([frame.time for frame in container.decode(audio=0)])
    with av.open(str(tmp_path / "scene.mkv")) as container:
        pictures = [frame.to_ndarray(format="rgb24").astype(float) for frame in container.decode(video=0)]
    assert np.diff(times).max() == pytest.approx(1.0, abs=0.06)
    left, right = (half.mean() for half in np.split(np.abs(pictures[5] - pictures[0]), 2, axis=1))
    assert right > 5 * left


def test_a_scene_that_its_container_cannot_hold_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"Use \.mkv"):
        render(Scene((ANA,), (Hole(1.0),)), tmp_path / "scene.mp4")


def test_only_absent_scenes_plant_an_absence_and_the_sets_share_no_sentence(tmp_path):
    sets = [list(scenes([tmp_path] * count)) for scenes, count in ((tuning, 2), (held_out, 4), (final, 2))]
    for case in (*sets[0], *sets[1], *sets[2]):
        planted = [step.kind for step in case.scene.steps if isinstance(step, Absence)]
        assert planted == ([case.kind] if case.condition == "absent" else [])
    said = [{step.text for case in cases for step in case.scene.steps if isinstance(step, Say)} for cases in sets]
    assert said[0] & said[1] == said[0] & said[2] == said[1] & said[2] == {"Yeah."}
