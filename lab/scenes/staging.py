"""Put a written scene on the clock: speak its lines, time its steps and mix its sound."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lab.scenes.cast import Voice
from lab.scenes.script import Absence, Act, Hole, Laugh, Look, Say, Scene, Wait
from lab.scenes.voices import RATE, Samples, recorded, speak
from socialsig.timeline import Span

TAIL = 0.5


@dataclass(frozen=True)
class Staged:
    scene: Scene
    duration: float
    lines: list[tuple[Say, Span]]
    laughs: list[tuple[Laugh, Span]]
    acts: list[tuple[Act, Span]]
    holes: list[Span]
    absences: list[tuple[Absence, float]]
    tracks: Samples
    """Each person's clean speech, shape (people, samples)."""

    def sound(self) -> Samples:
        """What the microphones record, shape (channels, samples)."""
        speech = self.tracks if self.scene.audio == "channels" else self.tracks.sum(axis=0, keepdims=True)
        white = np.random.default_rng(self.scene.seed).standard_normal(speech.shape)
        # Pink above 80 Hz, like a ventilated room.
        slope = np.maximum(np.fft.rfftfreq(speech.shape[1], 1 / RATE), 80) ** -0.5
        noise = np.fft.irfft(np.fft.rfft(white) * slope, speech.shape[1])
        return np.clip(speech + noise / noise.std() * 10 ** (self.scene.noise_db / 20), -1, 1).astype(np.float32)

    def truth(self) -> dict[str, Any]:
        events = [
            {"kind": act.kind, "person": act.person, **_times(span)}
            | ({"direction": act.direction} if isinstance(act, Look) else {})
            for act, span in self.acts
        ]
        events += [{"kind": "laugh", "person": laugh.person, **_times(span)} for laugh, span in self.laughs]
        events += [{"kind": "unobserved_audio", "person": "", **_times(hole)} for hole in self.holes]
        return {
            "synthetic": True,
            "duration": round(self.duration, 3),
            "audio": self.scene.audio,
            "video": self.scene.video,
            "people": [{"name": person.name, "voice": person.voice.model} for person in self.scene.people],
            "lines": [{"person": line.person, **_times(span), "text": line.text} for line, span in self.lines],
            "events": sorted(events, key=lambda event: event["start"]),
            "absences": [
                {"kind": absence.kind, "person": absence.person, "start": round(start, 3)}
                for absence, start in self.absences
            ],
        }


def stage(scene: Scene) -> Staged:
    voices = {person.name: person.voice for person in scene.people}
    cursor = 0.0
    spoken: list[tuple[Say | Laugh, Span, Samples]] = []
    started: list[tuple[Act, float, int]] = []
    line_ends: list[float] = []
    holes, absences = [], []
    for step in scene.steps:
        if isinstance(step, Wait):
            cursor += step.seconds
            continue
        start = cursor + step.after
        if start < 0:
            raise ValueError(f"{step} starts {-start:.2f} s before the scene does. Put a Wait in front of it.")
        if isinstance(step, Say | Laugh):
            samples = _sound_of(step, voices[step.person])
            spoken.append((step, Span(start, start + len(samples) / RATE), samples))
            if not step.aside:
                cursor = spoken[-1][1].end
                line_ends.append(cursor)
        elif isinstance(step, Act):
            started.append((step, start, len(line_ends)))
        elif isinstance(step, Hole):
            holes.append(Span(start, start + step.seconds))
        else:
            absences.append((step, start))

    acts = [(act, _act_span(act, start, line_ends[lines_before:])) for act, start, lines_before in started]
    lines = [(line, span) for line, span, _ in spoken if isinstance(line, Say)]
    laughs = [(laugh, span) for laugh, span, _ in spoken if isinstance(laugh, Laugh)]
    duration = max([cursor, *(span.end for _, span in (*lines, *laughs, *acts)), *(hole.end for hole in holes)]) + TAIL
    tracks = np.zeros((len(voices), round(duration * RATE)), np.float32)
    for line, span, samples in spoken:
        first = round(span.start * RATE)
        tracks[list(voices).index(line.person), first : first + len(samples)] += samples
    return Staged(scene, duration, lines, laughs, acts, holes, absences, tracks)


def _sound_of(line: Say | Laugh, voice: Voice) -> Samples:
    if isinstance(line, Laugh):
        return recorded(line.file, line.seconds)
    rise = line.text.endswith("?") if line.rise is None else line.rise
    return speak(voice, line.text, rise) * np.float32(10 ** (line.gain_db / 20))


def _act_span(act: Act, start: float, later_line_ends: list[float]) -> Span:
    if act.lines > len(later_line_ends):
        raise ValueError(f"{act} lasts through {act.lines} lines, but only {len(later_line_ends)} follow it.")
    return Span(start, (later_line_ends[act.lines - 1] if act.lines else start) + act.seconds)


def _times(span: Span) -> dict[str, float]:
    return {"start": round(span.start, 3), "end": round(span.end, 3)}
