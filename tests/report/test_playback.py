"""What the page plays, and that the player's clock is the timeline's."""

import logging
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from socialsig import privacy, report, results
from socialsig.errors import MediaError, ResultError
from socialsig.interaction import derive
from socialsig.media import read_audio, read_frames
from socialsig.report import transcode
from socialsig.timeline import MediaPart
from tests import builders
from tests.media import clips
from tests.report.driving import next_frames, pixels, settled_time
from tests.report.results import facts_of, saved

LINES = [("Ana", 1.0, 1.5, "Hello."), ("Ben", 3.0, 3.5, "Hello there.")]


def _wide_pixels(stream):
    stream.codec_context.sample_aspect_ratio = Fraction(2)


_TURNED = {"stored": lambda image, time: np.rot90(image), "prepare": lambda stream: stream.set_display_rotation(-90)}
_SQUEEZED = {"stored": lambda image, time: image[:, ::2], "prepare": _wide_pixels}
# File name: how it is written, and whether it needs a copy.
CLIPS = {
    "plain.mp4": ({}, False),
    "turned.mp4": (_TURNED, False),
    "squeezed.mp4": (_SQUEEZED, False),
    "turned.mov": (_TURNED, True),
    "squeezed.avi": (_SQUEEZED | {"video": "mpeg4", "audio": "pcm_s16le"}, True),
    "camcorder.ts": ({"start": 3600, "audio": "ac3"}, True),
    "late_start.mp4": ({"start": 7}, True),
    "late_picture.mp4": ({"keep_frame": lambda time: time > 0.7}, True),
    "hole.webm": ({"video": "libvpx", "audio": "libopus", "keep_sound": lambda time: not 1.7 < time < 2.7}, True),
    "second_track.mp4": ({"tracks": [0 * clips.tone()[None], clips.tone()[None]]}, True),
}
# The player's times at which the lamp is first seen and the tone first heard.
_ONSETS = """async () => {
  const [video, sound] = [document.getElementById("media"), new AudioContext()];
  const pen = new OffscreenCanvas(100, 100).getContext("2d");
  const [ear, samples] = [new AnalyserNode(sound, { fftSize: 512 }), new Float32Array(512)];
  sound.createMediaElementSource(video).connect(ear).connect(sound.destination);
  await video.play();
  let lamp, tone;
  while (!(lamp && tone) && !video.ended) {
    await new Promise((done) => setTimeout(done, 10));
    pen.drawImage(video, 0, 0, 100, 100);
    ear.getFloatTimeDomainData(samples);
    lamp ||= pen.getImageData(97, 70, 1, 1).data[1] > 200 && video.currentTime;
    tone ||= Math.max(...samples) > 0.05 && video.currentTime;
  }
  return [lamp, tone];
}"""


def copies(folder):
    return sorted(folder.glob("report-*"))


def shown(page, time):
    """Whether the red corner and the lamp are lit where the timeline's picture has them."""
    page.evaluate("(time) => (document.getElementById('media').currentTime = time)", time)
    settled_time(page)
    next_frames(page)
    box = page.locator("#stage").bounding_box()
    width = box["height"] * clips.SIZE[0] / clips.SIZE[1]
    image = pixels(page, box["x"] + (box["width"] - width) / 2, box["y"], width, box["height"])
    corner, lamp = (image[int(y * image.shape[0]), int(x * image.shape[1])] for x, y in ((0.03, 0.3), (0.97, 0.7)))
    return bool(corner[0] > 200), bool(lamp[1] > 200)


@pytest.mark.parametrize("name", CLIPS)
def test_the_browser_shows_the_timelines_picture_at_its_time(visit, tmp_path, name):
    options, copied = CLIPS[name]
    folder = saved(tmp_path / "result", clips.write(tmp_path / name, **options))
    page = visit(report.write(folder))
    assert len(copies(folder)) == copied
    settled_time(page)
    assert [shown(page, time) for time in (1.92, 2.1)] == [(True, False), (True, True)]
    duration = page.evaluate("document.getElementById('media').duration")
    assert duration == pytest.approx(results.read_header(folder).media.duration, abs=0.1)
    for copy in copies(folder):
        assert clips.loud_spans(read_audio(copy)) == pytest.approx(np.array(clips.TONES), abs=0.04)


@pytest.mark.parametrize("name", ["camcorder.ts", "late_picture.mp4"])
def test_sound_and_picture_are_in_step_while_a_converted_copy_plays(serve, visit, tmp_path, name):
    options = CLIPS[name][0] | {"tracks": [clips.tone(spans=[(2.0, 3.0)])[None]]}
    folder = saved(tmp_path / "result", clips.write(tmp_path / name, **options))
    page = visit(serve(folder), "#t=1.5&speed=0.5")
    settled_time(page)
    page.click("h1")  # A page may listen only after a gesture.
    lamp, tone = page.evaluate(_ONSETS)
    assert len(copies(folder)) == 1
    assert (lamp, tone) == pytest.approx((2.0, 2.0), abs=0.2)


@pytest.mark.slow
def test_several_files_are_played_side_by_side_with_their_offsets(tmp_path):
    camera = facts_of(clips.write(tmp_path / "ana.mp4", tracks=[clips.tone(spans=[(1.0, 1.5)])[None]]))
    later = facts_of(clips.write(tmp_path / "ben.mp4", tracks=[clips.tone(spans=[(1.0, 1.5)], hertz=660)[None]]))
    parts = tuple(
        MediaPart(path=own.path, fingerprint=own.fingerprint, offset=offset, left=left, heard=True)
        for own, offset, left in ((camera, 0.0, 0), (later, 1.5, 128))
    )
    media = replace(camera, parts=parts, width=256, duration=5.5, fingerprint="0" * 32)
    folder = results.save(derive(replace(builders.observations(LINES, duration=5.5), media=media)), tmp_path / "both")
    report.write(folder)
    (copy,) = copies(folder)
    assert clips.loud_spans(read_audio(copy)) == pytest.approx(np.array([(1.0, 1.5), (2.5, 3.0)]), abs=0.04)
    frames = list(read_frames(copy, 25))
    for x, expected in ((112, (2.0, 3.0)), (240, (3.5, 4.5))):
        lit = [frame.time for frame in frames if frame.image[80, x, 1] > 200]
        assert (lit[0], lit[-1]) == pytest.approx(expected, abs=0.08)


@pytest.mark.slow
def test_a_moved_or_changed_recording_is_said_to_be_so(tmp_path, caplog):
    media = clips.write(tmp_path / "clip.mp4")
    folder = saved(tmp_path / "result", media)
    (tmp_path / "disk" / "site").mkdir(parents=True)
    moved = media.rename(tmp_path / "disk" / "site" / "clip.mp4")
    with caplog.at_level(logging.WARNING):
        assert "no longer at" in report.write(folder).read_text()
    assert "no longer at" in caplog.text
    for given in (moved, tmp_path / "disk"):
        html = report.write(folder, media=given).read_text()
        assert '<source src="../disk/site/clip.mp4">' in html and "no longer at" not in html

    clips.write(media, fps=10)
    html = report.write(folder).read_text()
    assert "has changed since it was analyzed" in html and "<source" not in html
    html = report.write(folder, media=media).read_text()
    assert "not the very file" in html and "<source" in html
    with pytest.raises(MediaError, match="does not exist"):
        report.write(folder, media=tmp_path / "misspelt.mp4")


@pytest.mark.slow
def test_a_copy_is_made_once_and_outlasts_its_original(tmp_path):
    media = clips.write(tmp_path / "clip.mkv")
    folder = saved(tmp_path / "result", media)
    report.write(folder)
    (copy,) = copies(folder)
    made = copy.stat().st_mtime_ns
    report.write(folder)
    report.write(folder, play=False)
    media.unlink()
    assert f'<source src="{copy.name}">' in report.write(folder).read_text()
    assert copy.stat().st_mtime_ns == made


def test_a_full_disk_leaves_no_half_copy(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    folder = saved(tmp_path / "result", clips.write(tmp_path / "clip.mkv"))
    monkeypatch.setattr(transcode.Mixer, "samples", full)
    with pytest.raises(ResultError, match="No space left"):
        report.write(folder)
    assert copies(folder) == []


@pytest.mark.slow
def test_a_forgotten_person_is_not_played(tmp_path):
    media = clips.write(tmp_path / "clip.mkv")
    folder = saved(tmp_path / "result", media, LINES)
    report.write(folder)
    privacy.forget(folder, "Ben")
    html = report.write(folder, embed=True).read_text()
    assert "someone who was forgotten" in html and copies(folder) == []
    assert not any(trace in html for trace in ("<source", 'id="embedded"', "Hello there", '"Ben"'))
    assert "may still hold their face and voice" in report.write(folder, media=media).read_text()
