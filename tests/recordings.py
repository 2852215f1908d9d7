"""Small recordings and the command line, for tests of whole runs."""

import csv
import json
import sys
import wave
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from socialsig import privacy, results
from socialsig.interaction import editing
from socialsig.media import SAMPLE_RATE
from socialsig.media.opening import fingerprint
from socialsig.settings import Extraction, Settings
from socialsig.timeline import MediaPart, Span
from socialsig.timeline.observations import TRANSCRIPT_READER
from tests import builders

SAMPLE = Path(__file__).parents[1] / "sample_media" / "conversation.mp4"
LINES = json.loads(SAMPLE.with_suffix(".truth.json").read_text())["lines"]
COMMAND = [sys.executable, "-c", "from socialsig.cli import main; main()"]
# The cheapest real analysis: speech detection alone.
QUICK = Settings(extraction=Extraction(only=("speech",), speakers=1))
QUICK_FLAGS = ["--only", "speech", "--speakers", "1"]


def wav(path, samples, start=0.0, end=None):
    piece = samples[round(start * SAMPLE_RATE) : None if end is None else round(end * SAMPLE_RATE)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        file.writeframes((np.clip(piece, -1, 1) * 32767).astype("<i2").tobytes())
    return path


def microphone(talk, person, leak):
    """What one person's own microphone picks up, with the other's voice at `leak` times its amplitude."""
    gains = np.full(len(talk), leak, np.float32)
    for line in LINES:
        if line["person"] == person:
            gains[round((line["start"] - 0.1) * SAMPLE_RATE) : round((line["end"] + 0.1) * SAMPLE_RATE)] = 1
    return talk * gains + np.random.default_rng(len(person) + ord(person[0])).normal(0, 1e-4, len(talk))


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    """Every file below `folder`, hidden ones too."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


SCRIPT = [
    ("a", 1.0, 4.0, "Did you find the house?"),
    ("b", 4.3, 9.0, "Yes, by the zeppelin hangar."),
    ("c", 9.4, 12.0, "Is that quite far?"),
]
MARKS = {"a": "house", "b": "zeppelin", "c": "quite"}
"""A word that only that person says."""


class Extractor:
    """Stands in for `extraction.extract` in tests of logic. Each call numbers the voices and faces in another way."""

    def __init__(self):
        self.asked = []
        self.meanwhile = lambda: None

    def __call__(self, path, extraction, transcript=None, **_):
        self.asked.append(extraction.streams)
        streams, turn = extraction.streams, len(self.asked) - 1
        built = builders.observations(SCRIPT, faces={name: {} for name in "abc"}, duration=14.0)
        keys = {f"{kind}{n + 1}": f"{kind}{(n + turn) % 3 + 1}" for kind in ("voice", "face") for n in range(3)}
        speech = tuple(replace(item, voice=keys[item.voice]) for item in built.speech)
        pitch = pd.DataFrame({"time": [2.0, 5.0, 10.0], "voice": [item.voice for item in speech]})
        pitch = pitch.assign(f0_hz=[100.0, 200.0, 300.0], loudness_db=-20.0)
        self.meanwhile()
        return replace(
            built,
            media=replace(built.media, path=str(Path(path).absolute()), fingerprint=fingerprint(Path(path))),
            streams=streams,
            names={},
            models=(TRANSCRIPT_READER,) if transcript else (),
            audio=built.audio * ("speech" in streams),
            video=built.video * ("faces" in streams),
            speech=speech * ("speech" in streams),
            words=tuple(replace(word, voice=keys[word.voice]) for word in built.words if "words" in streams),
            voice=pitch if "prosody" in streams else built.voice,
            faces=built.faces.assign(track=built.faces["track"].replace(keys))[: None if "faces" in streams else 0],
        )


class Calls:
    """Stands in for `extraction.extract` on a manifest's recordings: the first person asks, and any second answers."""

    def __init__(self, answer=lambda file: (0.4, 3.0)):
        """`answer` gives, for a file's stem, the seconds before each answer and its length."""
        self.calls, self.answer = 0, answer

    def __call__(self, parts, extraction, **_):
        self.calls += 1
        (wait, length), lines = self.answer(parts[0].file.stem), []
        for start in np.arange(6) * (2.3 + wait + length) + 1:
            lines.append((parts[0].person, start, start + 2, "Where do you live now?"))
            answer = (start + 2 + wait, start + 2 + wait + length, "In the old town.")
            lines += [(part.person, *answer) for part in parts[1:]]
        built = builders.observations([(who, round(a, 3), round(b, 3), text) for who, a, b, text in lines])
        files = [
            MediaPart(path=str(each.file), fingerprint=fingerprint(each.file), person=each.person) for each in parts
        ]
        media = replace(built.media, path=files[0].path, fingerprint=files[0].fingerprint, parts=tuple(files))
        return replace(built, media=media, streams=extraction.streams)


def speaker(timeline, who):
    """The person who speaks the line of `who` in `SCRIPT`, or None."""
    _, start, end, _ = next(line for line in SCRIPT if line[0] == who)
    return next((timeline.person(cue.person) for cue in timeline.cues("speech", span=Span(start, end))), None)


def name(folder, who, new):
    timeline = results.load(folder)
    results.save(editing.rename(timeline, {speaker(timeline, who).id: new}), folder)


def forget(folder, who):
    privacy.forget(folder, speaker(results.load(folder), who).id)


def holds(folder, word):
    return any(word.encode() in content for content in contents(folder).values())
