"""The files that one camera wrote in a row."""

from itertools import islice

import av
import numpy as np
import pytest

from socialsig import corpus, results
from socialsig.media import Recording, read_frames
from socialsig.media.chunks import Part
from socialsig.pipeline.cameras import by_camera
from socialsig.settings import Extraction, Settings
from tests.recordings import SAMPLE

FACES = Settings(extraction=Extraction(only=("faces",)))


def film(path, images):
    with av.open(path, "w") as container:
        height, width, _ = images[0].shape
        stream = container.add_stream("libx264", 5, width=width, height=height, options={"preset": "ultrafast"})
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        container.mux(stream.encode())
    return path


def analyzed(manifest, output):
    (outcome,) = corpus.analyze(manifest, output, FACES)
    assert not outcome.error
    return results.load(*results.find(output))


@pytest.mark.models
def test_people_are_followed_through_chapters_and_known_again_in_other_seats(tmp_path):
    images = [frame.image for frame in islice(read_frames(SAMPLE, 5), 30)]
    film(tmp_path / "a.mp4", images[:10])
    film(tmp_path / "b.mp4", images[8:20])
    film(tmp_path / "c.mp4", [np.roll(image, 480, axis=1) for image in images[20:]])
    (tmp_path / "list.csv").write_text("recording,file,offset\nd,c.mp4,10\nd,a.mp4,0\nd,b.mp4,1.6\n")
    timeline = analyzed(tmp_path / "list.csv", tmp_path / "out")
    assert len(timeline.people) == 2 and timeline.media.width == 960
    for person in timeline.people:
        face = timeline.face_signal(person.name)
        assert [(round(span.start), round(span.end)) for span in timeline.seen(person.name)] == [(0, 4), (10, 12)]
        assert (face["x"][0] < 480) != (face["x"][-1] < 480)


@pytest.mark.parametrize(
    ("person", "offset", "width", "cameras"), [("", 2, 64, 1), ("Ana", 2, 64, 2), ("", 0.5, 64, 2), ("", 2, 96, 2)]
)
def test_a_chapter_has_the_same_owner_and_size_and_comes_afterwards(tmp_path, person, offset, width, cameras):
    first = Part(film(tmp_path / "a.mp4", [np.zeros((48, 64, 3), np.uint8)] * 10))
    second = Part(film(tmp_path / "b.mp4", [np.zeros((48, width, 3), np.uint8)] * 10), person, offset)
    with Recording(first.file) as one, Recording(second.file) as other:
        assert len(by_camera({first: one, second: other})) == cameras


def test_the_reported_chapters_show_one_person(data, tmp_path):
    timeline = analyzed(data / "reported/chapters/chapters.csv", tmp_path)
    (person,) = timeline.people
    assert timeline.in_view(person.name).coverage(timeline.span) > 0.9
