"""Absences on real clips in which one response is replaced by the recording's own room noise."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
import soundfile
from numpy.typing import NDArray

from lab.validation import Row
from lab.validation.absences_scenes import NEAR
from lab.validation.absences_store import analyzed

Samples = NDArray[np.float32]

RATE = 16_000
SHORTEST_SILENCE, LONGEST_SILENCE = 2.5, 6.0
_NOISE_SECONDS = 0.25


@dataclass(frozen=True)
class Cut:
    """The clip is `start` to `asked`, noise for as long as was cut (within limits), and then `rest`."""

    file: str
    prompt: str
    start: float
    asked: float
    rest: tuple[float, float] | None = None
    kind: str = "unanswered_question"

    @property
    def name(self) -> str:
        return f"{Path(self.file).stem}-{self.asked:.0f}"


BANK, QUIZ = "calls/bank_call.flac", "calls/casual_dialogue.flac"
# The questions and the farewell that draw a response in these recordings. Where there is no reference transcript (the
# quiz and the interview), they are model-labelled.
CUTS = (
    Cut(BANK, "How can I help you today", 3.0, 9.9, (23.7, 30.2)),
    Cut(BANK, "Can you send me a new one", 6.5, 20.15, (27.7, 31.0)),
    Cut(BANK, "Which card would you like to replace", 17.0, 25.55, (31.6, 36.5)),
    Cut(BANK, "Can you repeat that please", 23.5, 32.9, (38.1, 44.6)),
    Cut(BANK, "Is there anything else I can help you with today", 31.4, 40.7, (45.6, 49.6)),
    Cut(BANK, "Have a great day", 38.0, 47.7, kind="unreturned_greeting"),
    Cut(QUIZ, "What do you exactly mean, like the", 5.3, 15.9, (25.7, 30.0)),
    Cut(QUIZ, "Like science", 20.0, 26.65, (33.0, 39.8)),
    Cut(QUIZ, "Would you be like the medical or", 80.4, 91.8, (102.85, 105.4)),
    Cut(QUIZ, "Health science", 92.0, 103.95, (111.3, 113.4)),
    Cut("video/blackjournal_interview.mp4", "Could you put in context how", 0.0, 11.3, (34.7, 44.0)),
    Cut("video/tears_of_steel_bridge.mp4", "Why don't you just admit", 0.0, 9.5),
    Cut("meetings/EN2001a.flac", "Does anyone want to see Steve's feedback", 3.0, 15.65, (21.4, 26.0)),
    Cut("meetings/EN2001a.flac", "Is there much more in it than he said yesterday", 10.0, 20.85),
    Cut("meetings/EN2002b.flac", "Who wants to take notes today", 4.0, 28.65),
    Cut("meetings/ES2003a.flac", "Would you like me to spell that", 2.0, 16.9, (20.57, 26.2)),
    Cut("meetings/ES2003a.flac", "And your role is", 13.2, 26.22, (28.45, 30.0)),
)


def rows(data: Path, work: Path) -> Iterator[Row]:
    found = {cut: is_found(cut, data, work) for cut in CUTS}
    parts = {"": list(CUTS), ", a channel for each person": [cut for cut in CUTS if cut.file in (BANK, QUIZ)]}
    parts[", mixed audio"] = [cut for cut in CUTS if cut.file not in (BANK, QUIZ)]
    for part, cuts in parts.items():
        count = sum(found[cut] for cut in cuts)
        result = f"{count / len(cuts):.2f} ({count}/{len(cuts)})"
        yield Row(f"Recall of a response cut out{part}", f"{len(cuts)} real clips", "", result)


def is_found(cut: Cut, data: Path, work: Path) -> bool:
    media = work / f"{cut.name}.flac"
    if not media.exists():
        work.mkdir(parents=True, exist_ok=True)
        soundfile.write(media, edited(decoded(data / cut.file), cut), RATE)
    absences = analyzed(media, work / cut.name).cues(cut.kind)
    return any(abs(cue.start - (cut.asked - cut.start)) <= NEAR for cue in absences)


def edited(sound: Samples, cut: Cut) -> Samples:
    """`sound` has shape (samples, channels)."""
    silence = np.clip(cut.rest[0] - cut.asked if cut.rest else np.inf, SHORTEST_SILENCE, LONGEST_SILENCE)
    before, after = (sound[round(a * RATE) : round(b * RATE)] for a, b in ((cut.start, cut.asked), cut.rest or (0, 0)))
    return np.concatenate([before, room_noise(sound, round(silence * RATE)), after])


def room_noise(sound: Samples, length: int) -> Samples:
    """Pieces from the quietest tenth of the recording, in a seeded order."""
    size = round(_NOISE_SECONDS * RATE)
    pieces = sound[: len(sound) // size * size].reshape(-1, size, sound.shape[1])
    quiet = np.argsort((pieces**2).mean(axis=(1, 2)))[: len(pieces) // 10]
    return np.concatenate(pieces[np.random.default_rng(0).choice(quiet, length // size + 1)])[:length]


def decoded(path: Path) -> Samples:
    with av.open(str(path)) as container:
        resampler = av.AudioResampler(format="fltp", rate=RATE)
        frames = [block for frame in container.decode(audio=0) for block in resampler.resample(frame)]
    return np.hstack([frame.to_ndarray() for frame in frames]).T.astype(np.float32)
