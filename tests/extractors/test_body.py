"""The pose model itself, on the sample and on real recordings."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import socialsig
from socialsig.errors import UsageError
from socialsig.extractors import body, face, head
from socialsig.extractors.face import mesh
from socialsig.extractors.face.crops import Region
from socialsig.extractors.face.mesh import Networks
from socialsig.extractors.face.turned_heads import TurnedHeads
from socialsig.extractors.processor import Graph
from socialsig.media import Frame, Recording, read_frames
from socialsig.settings import Extraction, Settings

pytestmark = pytest.mark.models


SAMPLE = Path(__file__).parents[2] / "sample_media/conversation.mp4"


def watched(frames):
    with Graph([*face.processors(Extraction()), *body.processors()]) as graph:
        for frame in frames:
            graph.process(frame)
        return graph.finish()


def test_each_body_is_beneath_its_own_face():
    picture = next(read_frames(SAMPLE)).image
    found = watched(Frame(index / 5, picture) for index in range(3))
    rows = found.signals["body"].merge(found.faces)
    assert sorted(rows["track"]) == ["face1"] * 3 + ["face2"] * 3
    assert (rows["right_shoulder_x"] < rows["x"] + rows["width"] / 2).all()
    assert (rows["left_shoulder_x"] > rows["x"] + rows["width"] / 2).all()
    assert [each.face is not None for each in body.measure(picture)] == [True, True]


def test_an_empty_picture_has_nobody_and_a_grey_one_is_refused():
    assert body.measure(np.zeros((120, 160, 3), np.uint8)) == []
    with pytest.raises(UsageError, match="RGB"):
        body.measure(np.zeros((120, 160), np.uint8))


def test_an_interviewer_in_profile_keeps_his_track_after_the_cut(data):
    with Recording(data / "video/blackjournal_interview.mp4") as recording:
        found = watched(recording.decode(4, wanted=lambda time: 9.5 < time < 14))
    close_up, wide = found.faces.query("time < 11"), found.faces.query("time > 12 and x < 200")
    assert set(wide["track"]) == set(close_up["track"])
    assert len(wide) >= 7
    assert wide["turned_yaw"].between(60, 120).all()
    assert wide["smile"].isna().all()
    assert found.signals["body"].query("time > 12")["track"].nunique() == 2


def test_an_ear_in_profile_is_not_taken_for_a_face(data):
    with Recording(data / "video/blackjournal_interview.mp4") as recording:
        frames = list(recording.decode(12, wanted=lambda time: 31 < time < 33.5))
    networks, turned = Networks(), TurnedHeads(lambda *_: None)
    for frame in frames[:-1]:
        turned.update(frame, 1, [])
    image, false = frames[-1].image, Region(123.0, 154.0, 44.0)
    on_the_ear = mesh.fit(networks, image, false)
    assert abs(head.pose(on_the_ear.landmarks).yaw) < 35 and turned.contradicts(image, on_the_ear)
    guest = mesh.new_faces(networks, image, mesh.detect(networks, image, [Region(340.0, 130.0, 200.0)]))[0]
    assert not turned.contradicts(image, guest)


def test_the_stream_is_stored_by_person_and_hands_below_the_picture_are_unobserved(data, tmp_path):
    settings = Settings(extraction=Extraction(only=("faces",), also=("body",)))
    socialsig.analyze(data / "video/neutral_to_smile.mp4", settings, output=tmp_path / "out")
    table = pd.read_parquet(tmp_path / "out/body.parquet")
    assert (list(table.columns[:3]), set(table["person"])) == (["time", "person", "nose_x"], {"P1"})
    assert not socialsig.load(tmp_path / "out").observed("hands", "P1")
