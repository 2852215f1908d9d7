"""One conversation from a microphone or a camera for each person."""

import shutil

import av
import numpy as np
import pytest

from socialsig import corpus, privacy, results
from socialsig.media import read_frames
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Span, Spans
from tests.recordings import LINES, SAMPLE, contents, microphone, wav

pytestmark = pytest.mark.models


HEADER = "recording,file,person,offset\n"


def analyzed(folder, manifest, only=("speech",), **options):
    (folder / "list.csv").write_text(HEADER + manifest)
    settings = Settings(extraction=Extraction(only=only))
    (outcome,) = corpus.analyze(folder / "list.csv", folder / "out", settings, **options)
    assert not outcome.error
    return results.load(folder / "out" / "d1")


def agreement(timeline, person, within=Span(0, 31)):  # noqa: B008
    truth = Spans(Span(line["start"], line["end"]) for line in LINES if line["person"] == person).within(within)
    found = timeline.spans("speech", person).bridged(0.5)
    return (found & truth).duration / (found | truth).duration


def test_microphones_are_put_on_one_clock_and_crosstalk_is_rejected(tmp_path, talk):
    wav(tmp_path / "ana.wav", np.concatenate([np.zeros(32_000), microphone(talk, "Ana", 0.1)]))
    wav(tmp_path / "ben.wav", microphone(talk, "Ben", 0.1) / 4, start=2.8)
    timeline = analyzed(tmp_path, "d1,ana.wav,Ana,-2\nd1,ben.wav,Ben,2.8\n")
    assert [person.name for person in timeline.people] == ["Ana", "Ben"]
    assert agreement(timeline, "Ana") > 0.85 and agreement(timeline, "Ben") > 0.85
    assert [(cue.person, cue.start, cue.end) for cue in timeline.cues("unobserved_audio")] == [("Ben", 0, 2.8)]

    privacy.forget(tmp_path / "out" / "d1", "Ana")
    moved = shutil.move(tmp_path / "ben.wav", tmp_path / "b.wav")
    for force in (False, True):
        again = analyzed(tmp_path, "d1,ana.wav,Ana,-2\nd1,b.wav,Ben,2.8\n", force=force)
        assert [person.name for person in again.people] == ["Ben"] and agreement(again, "Ben") > 0.85
        assert again.media.path == str(moved)
        held = {name: content for name, content in contents(tmp_path / "out").items() if "inputs.json" not in name}
        assert not [name for name, content in held.items() if b"Ana" in content or b"ana.wav" in content]


def test_a_persons_files_follow_each_other_and_the_gap_is_unobserved(tmp_path, talk):
    wav(tmp_path / "ana.wav", microphone(talk, "Ana", 0.0))
    wav(tmp_path / "ben1.wav", microphone(talk, "Ben", 0.0), end=15)
    wav(tmp_path / "ben2.wav", microphone(talk, "Ben", 0.0), start=21)
    timeline = analyzed(tmp_path, "d1,ana.wav,Ana,\nd1,ben1.wav,Ben,0\nd1,ben2.wav,ben,21\n")
    assert agreement(timeline, "Ben") > 0.85
    assert timeline.heard("Ben").coverage(Span(15, 21)) == 0 and timeline.heard("Ana").coverage(Span(15, 21)) == 1


def test_microphones_that_hear_alike_fall_back_on_the_voices_and_say_so(tmp_path, talk):
    wav(tmp_path / "ana.wav", microphone(talk, "Ana", 0.6), end=15)
    wav(tmp_path / "ben.wav", microphone(talk, "Ben", 0.6) / 3, end=15)
    timeline = analyzed(tmp_path, "d1,ben.wav,Ben,\nd1,ana.wav,Ana,\n")
    assert any("much the same" in note for note in timeline.notes)
    assert min(agreement(timeline, person, Span(0, 15)) for person in ("Ana", "Ben")) > 0.8


def camera(path, frames, side):
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 5, width=480, height=540, options={"preset": "ultrafast"})
        for frame in frames:
            half = np.ascontiguousarray(frame.image[:, 480 * side : 480 * (side + 1)])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(half, "rgb24")))
        container.mux(stream.encode())


def test_each_cameras_face_is_its_owners_and_joins_their_voice(tmp_path, talk):
    frames = []
    for frame in read_frames(SAMPLE, 5):
        if frame.time >= 8:
            break
        frames.append(frame)
    camera(tmp_path / "ana.mp4", frames, 0)
    camera(tmp_path / "ben.mp4", frames[5:], 1)
    for person in ("Ana", "Ben"):
        wav(tmp_path / f"{person}.wav", microphone(talk, person, 0.05), end=8)
    manifest = "d1,ana.mp4,Ana,\nd1,ben.mp4,Ben,1\nd1,Ana.wav,Ana,\nd1,Ben.wav,Ben,\n"
    timeline = analyzed(tmp_path, manifest, only=("faces", "speech"))
    assert [(one.name, len(one.voices), len(one.tracks)) for one in timeline.people] == [("Ana", 1, 1), ("Ben", 1, 1)]
    assert timeline.seen("Ben")[0].start == pytest.approx(1.0, abs=0.25)
    smiles = {cue.person: cue.start for cue in timeline.cues("smile")}
    assert smiles == pytest.approx({"Ana": 1.0, "Ben": 1.7}, abs=0.5)
    assert timeline.face_signal("Ana")["x"].max() < 480 < timeline.face_signal("Ben")["x"].min()
    assert timeline.media.width == 960
    assert [(part.left, part.heard) for part in timeline.media.parts] == [(0, False), (480, False), *[(None, True)] * 2]


@pytest.mark.parametrize(("first", "second"), [(0, 80_000), (0, 1420), (36_000, 36_001.5)])
def test_offsets_in_milliseconds_or_times_of_day_are_refused_before_anything_is_read(
    tmp_path, talk, monkeypatch, first, second
):
    wav(tmp_path / "a.wav", talk)
    wav(tmp_path / "b.wav", talk)
    (tmp_path / "list.csv").write_text(f"{HEADER}d1,a.wav,Ana,{first}\nd1,b.wav,Ben,{second}")
    monkeypatch.setattr("socialsig.media.Recording.spool_sound", None)
    (outcome,) = corpus.analyze(tmp_path / "list.csv", tmp_path / "out")
    assert f"offset of {first or second} s" in outcome.error and "in seconds" in outcome.error
