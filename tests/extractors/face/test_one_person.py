"""One person stays one person: behind a profile photo, beside a self-view, in other light and from another camera."""

import numpy as np
import pytest

from lab.fitting.faces import picture
from lab.validation.faces_identity import LIGHTS, relit, tracks_in
from socialsig.extractors.face import occlusion
from socialsig.interaction import derive, faces
from socialsig.pipeline import analysis
from socialsig.settings import Extraction, FaceRules, Settings
from socialsig.timeline import Span
from socialsig.timeline.observations import COVERED
from tests.interaction.test_faces import FIRST, SECOND, SWAY, TIMES, links, observed, talking, times, track, within

FACES = Settings(extraction=Extraction(only=("faces",)))


def noise(seed, size):
    return np.random.default_rng(seed).normal(0, size, len(TIMES))


def with_photo(name, shown, *, jitter=0.0, **changed):
    """A track in which a smaller, smiling photo stands in for the face during `shown`."""
    live = {"yaw": SWAY + noise(1, 0.3), "height": 200, "smile": 0.02, "mouth_opening": 0} | changed
    photo = {"yaw": 5 + noise(2, jitter), "height": 140, "smile": 0.95, "mouth_opening": 0}
    return track(name, **(live | {key: np.where(within(shown), value, live[key]) for key, value in photo.items()}))


@pytest.mark.parametrize("jitter", [0, 0.04], ids=["clean", "noisy"])
@pytest.mark.parametrize("shown", [(3, 30), (0, 25), (12, 15)])
def test_a_profile_photo_is_unobserved_and_does_not_smile(shown, jitter):
    smiling = track("face1", smile=0.02 + 0.95 * within((12.5, 15)), mouth_width=0.54 + 0.1 * within((12.5, 15)))
    timeline = derive(observed(smiling, with_photo("face2", shown, jitter=jitter, x=800)))
    assert times(timeline, "unobserved_video", "P2") == [shown]
    assert [cue.label for cue in timeline.cues("unobserved_video")] == ["frozen"]
    assert [cue.person for cue in timeline.cues("smile")] == ["P1"]
    assert timeline.face_signal("P2").within(Span(12.5, 14.5))["smile"].size
    assert np.isnan(timeline.face_signal("P2").within(Span(12.5, 14.5))["smile"]).all()
    assert not timeline.cues("unreturned_smile")


def test_a_listener_who_grows_calm_stays_observed():
    yaw = np.where(TIMES < 8, 4 * SWAY + noise(1, 0.6), noise(2, 0.12))
    assert not derive(observed(track("face1", yaw=yaw, shot=1 + (TIMES >= 8)))).cues("unobserved_video")


def test_a_photo_that_is_shown_briefly_is_nobody():
    seen = observed(track("face1"), track("face2", [(0, 10), (13.5, 30)], x=800), track("face3", [(10, 13.5)], yaw=0))
    assert faces.participants(seen, FaceRules()) == ["face1", "face2"]


def test_talk_behind_a_photo_does_not_part_the_voice_from_its_face():
    behind = with_photo("face2", (10, 30), x=800, mouth_opening=talking(*SECOND))
    seen = observed(track("face1", mouth_opening=talking(*FIRST)), behind, voice1=FIRST, voice2=SECOND)
    assert links(seen) == [("voice1", "face1"), ("voice2", "face2")]
    assert all(person.link_confidence > 0.9 for person in derive(seen).people)


def lively(name, seed, *, mirrored=False, delay=0, **changed):
    sizes = {"yaw": 2, "roll": 1, "pitch": 2, "eye_opening": 0.01, "brow_height": 0.01}
    rest = {"eye_opening": 0.1, "brow_height": 0.24}
    moves = {
        key: rest.get(key, 0) + np.roll(noise([seed, place], size), delay) + noise([int(name[-1]), place], size / 3)
        for place, (key, size) in enumerate(sizes.items())
    }
    return track(name, **(moves | {key: -moves[key] for key in ("yaw", "roll") if mirrored} | changed))


@pytest.mark.parametrize(("mirrored", "delay", "height"), [(True, 0, 190), (False, 4, 150), (True, 2, 60)])
def test_a_self_view_is_nobody_else_and_takes_no_voice(mirrored, delay, height):
    lips = talking(*FIRST)
    small = lively("face1", 10, mirrored=mirrored, delay=delay, x=800, height=height, mouth_opening=lips)
    timeline = derive(observed(small, lively("face2", 10, mouth_opening=np.roll(lips, -delay)), voice1=FIRST))
    assert [(person.voices, person.tracks) for person in timeline.people] == [(("voice1",), ("face2",))]


def test_two_people_who_sway_and_talk_together_are_two():
    one, other = (lively(f"face{n}", 10 * n, x=400 * n, yaw=SWAY, mouth_opening=talking(*FIRST)) for n in (1, 2))
    assert len(faces.participants(observed(one, other), FaceRules())) == 2


def test_one_reading_of_a_small_face_must_be_clearer_to_count_as_a_cover():
    assert occlusion.unconfirmed(0.85, 40) < COVERED < occlusion.unconfirmed(0.95, 40)
    assert occlusion.unconfirmed(0.75, 100) == pytest.approx(0.75)


@pytest.mark.parametrize("light", LIGHTS[:2], ids=["orange", "blue"])
def test_other_light_keeps_one_person_one_and_two_people_two(data, light):
    neutral, smiling = (sorted(data.glob(f"portraits/*_{kind}.jpg")) for kind in ("neutral", "smiling"))
    assert tracks_in(picture(neutral[3]), relit(picture(smiling[3]), light)) == 1
    assert tracks_in(picture(neutral[3]), relit(picture(neutral[4]), light)) == 2


def test_a_camera_that_goes_off_gives_no_absence(data):
    timeline = analysis.analyze(data / "reported/camera_off.mp4", FACES)
    _, right = sorted(timeline.people, key=lambda person: timeline.face_signal(person.name)["x"].mean())
    assert times(timeline, "unobserved_video") == times(timeline, "unobserved_video", right.name) == [(4, 12)]
    assert not timeline.cues("unreturned_smile")


@pytest.mark.parametrize("name", ["other_light", "self_view"])
def test_reported_recordings_of_one_person(data, name):
    timeline = analysis.analyze(data / f"reported/{name}.mp4", FACES)
    (person,) = timeline.people
    assert [timeline.seen(person.name).coverage(Span(start, start + 2)) for start in (1, 7.5)] == [1, 1]


def test_a_sitcom_scene_has_two_faces_through_all_its_cameras(data):
    timeline = analysis.analyze(data / "sitcom_scenes/dia29.mp4", FACES)
    assert len(timeline.people) == 2
    shown = [
        {person.name for person in timeline.people if timeline.in_view(person.name).coverage(Span(at, at + 0.5)) > 0.5}
        for at in (0.3, 8, 22, 5, 10, 17)
    ]
    assert shown == [{"P1"}] * 3 + [{"P2"}] * 3


def test_a_small_blurred_face_is_not_covered(data):
    timeline = analysis.analyze(data / "video/blackjournal_interview.mp4", FACES)
    assert len(timeline.people) == 2
    assert not [cue for cue in timeline.cues("unobserved_video") if cue.label == "covered"]
