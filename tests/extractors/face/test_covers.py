"""A covered mouth or covered eyes are unobserved, a poster is nobody, and the dark hides no face."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from lab.fitting.faces import picture
from lab.validation.covers_drawn import COVERS, covered
from socialsig import script
from socialsig.extractors import face
from socialsig.extractors.face import occlusion
from socialsig.extractors.face.crops import Region
from socialsig.extractors.face.tracking import Flatness, Sighting
from socialsig.extractors.processor import Graph
from socialsig.interaction import derive, faces, measures
from socialsig.media.chunks import Frame
from socialsig.pipeline import analysis
from socialsig.settings import Extraction, FaceRules, Settings
from socialsig.timeline import Span
from tests.builders import observations
from tests.interaction.test_faces import FIRST, SECOND, TIMES, observed, talking, track

FACES = Extraction(only=("faces",), face_rate=4)


@pytest.mark.parametrize("cover", COVERS)
def test_a_cover_hides_its_part_for_as_long_as_it_is_there(data, cover):
    bare = picture(sorted(data.glob("portraits/*_smiling.jpg"))[3])
    hidden = covered(bare, face.measure(bare)[0].landmarks, cover, 1)
    with Graph(face.processors(FACES)) as graph:
        for index in range(24):
            graph.process(Frame(index / 6, hidden if 8 <= index < 16 else bare))
        table = graph.finish().faces
    lost, kept = ("smile", "eye_opening") if COVERS[cover] == "mouth" else ("eye_opening", "smile")
    assert table[lost][8:16].isna().all() and table[lost].isna().sum() <= 11
    assert table[kept].notna().all()


def with_cover(start, end, mouth, eyes):
    built = observations(faces={"Ana": {"smile": [(5, 8)]}, "Ben": {}}, duration=16.0)
    table = built.faces.assign(
        **dict.fromkeys(face.Face.__annotations__.keys() - {*built.faces, "box", "landmarks"}, 0.1)
    )
    read = [
        occlusion.Sample(2, 0, start, 0, 0),
        occlusion.Sample(2, start, end, mouth, eyes),
        occlusion.Sample(2, end, 16, 0, 0),
    ]
    return derive(replace(built, faces=occlusion.marked(table, read, "face{}".format)))


def test_a_masked_person_does_not_fail_to_smile():
    assert with_cover(0, 16, 0.1, 0.1).cues("unreturned_smile")
    masked = with_cover(0, 16, 0.9, 0.1)
    assert not masked.cues("unreturned_smile")
    assert masked.in_view("Ben").duration == 16 and not masked.observed("face", "Ben")
    assert measures.summary_table(masked).set_index("person").loc["Ben", ["smiles", "smile_share"]].isna().all()
    assert "Ben (on the right, mouth covered 100% of the time)" in script.render(masked)


def test_a_mask_leaves_the_gaze_and_dark_glasses_the_smile():
    mask, glasses = with_cover(4, 12, 0.9, 0.1), with_cover(4, 12, 0.1, 0.9)
    assert mask.observed("gaze", "Ben").coverage(Span(4, 12)) == 1
    assert [glasses.observed(channel, "Ben").coverage(Span(4.1, 11.9)) for channel in ("gaze", "eyes")] == [0, 0]
    assert glasses.cues("unreturned_smile") and "Ben's eyes are covered for 8." in script.render(glasses)


def test_a_masked_speaker_gets_the_voice_that_is_left():
    masked = track("face2", x=800, smile=np.nan, mouth_opening=np.nan, mouth_covered=0.9)
    timeline = derive(observed(track("face1", mouth_opening=talking(*FIRST)), masked, voice1=FIRST, voice2=SECOND))
    assert [(*person.voices, *person.tracks) for person in timeline.people] == [
        ("voice1", "face1"),
        ("voice2", "face2"),
    ]


@pytest.mark.models
def test_a_flat_picture_does_not_deform_however_it_is_filmed(stills):
    region, noise = Region.around(face.measure(stills["rest"])[0].landmarks), np.random.default_rng(0)
    square = np.float32(region.to_image(np.array([(0, 0), (1, 0), (1, 1), (0, 1)])))

    def deformation(names):
        flatness, found = Flatness(), []
        for time, name in enumerate(names):
            corners = np.float32(square + noise.uniform(-0.05, 0.05, (4, 2)) * region.side)
            view = cv2.warpPerspective(
                stills[name], cv2.getPerspectiveTransform(square, corners), stills[name].shape[1::-1]
            )
            view = (view * noise.uniform(0.7, 1) + noise.normal(0, 3, view.shape)).clip(0, 255).astype(np.uint8)
            found += flatness.update(Frame(time, view), [Sighting(0, None, region)], {0}).values()
        return found

    assert max(deformation(["rest"] * 4)) < 0.06 < min(deformation(["rest", "smile", "smile"]))


@pytest.mark.parametrize(("deformation", "blink", "people"), [(0.02, 0, 1), (0.1, 0, 2), (0.02, 0.06, 2)])
@pytest.mark.parametrize("shown", [(0, 30), (15, 30)], ids=["beside", "after a pan"])
def test_a_wavering_mesh_is_a_poster_where_its_picture_is_flat(deformation, blink, people, shown):
    eyes = 0.1 - blink * (TIMES % 5 < 0.2)
    other = track("face2", [shown], x=800, eye_opening=eyes, deformation=np.where(TIMES % 1 < 0.1, deformation, np.nan))
    assert len(faces.participants(observed(track("face1", [(0, shown[0] or 30)]), other), FaceRules())) == people


@pytest.mark.parametrize(
    ("name", "people", "hole"),
    [("mask", 2, "unobserved_video"), ("dark_glasses", 2, "unobserved_eyes"), ("poster_handheld", 1, "")],
)
def test_reported_recordings(data, name, people, hole):
    timeline = analysis.analyze(data / f"reported/{name}.mp4", Settings(extraction=FACES))
    assert len(timeline.people) == people and not timeline.cues("unreturned_smile")
    right = max(timeline.people, key=lambda person: timeline.face_signal(person.name)["x"].mean())
    holes = [cue for kind in ("unobserved_video", "unobserved_eyes") for cue in timeline.cues(kind)]
    assert [(cue.kind, cue.person, round(cue.duration)) for cue in holes] == [(hole, right.name, 16)] * bool(hole)


@pytest.mark.models
def test_faces_are_found_in_the_dark_and_none_in_noise(stills):
    noise = np.random.default_rng(0).normal(0, 2, stills["rest"].shape)
    assert len(face.measure((0.04 * stills["rest"] + noise).clip(0, 255).astype(np.uint8))) == 2
    assert not face.measure((10 + noise).clip(0, 255).astype(np.uint8))
