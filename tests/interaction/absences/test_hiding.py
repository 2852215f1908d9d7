"""Hiding a channel never adds an absence that is claimed in that channel."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from socialsig.interaction import derive
from socialsig.settings import AbsenceRules, Settings, TurnRules
from socialsig.timeline import Span, Spans
from tests.builders import observations
from tests.interaction.absences.conversations import absences, with_looks

pytestmark = pytest.mark.slow


# A recording's own pace is estimated from what was heard, so a hole can move it. The preset's is used here.
SETTINGS = Settings(turns=TurnRules(own_pace=False), absences=AbsenceRules(long_telling=6, prolonged_silence=12))
TEXTS = [
    "Will you come with me?",
    "Where did you put it?",
    "She said, will you come with me?",
    "It is late, isn't it?",
    "Hello there.",
    "Goodbye then.",
    "I meant to say it but",
    "Because it is late.",
    "Never mind.",
    "Yeah.",
    "",
    *["We walked along the harbour and knocked on every door until a fisherman gave us the room above his shed."] * 4,
]
CONVERSATIONS = 30


def random_spans(chance, count, duration, longest):
    starts = [chance.uniform(3, duration) for _ in range(count)]
    return Spans(Span(round(start, 2), round(start + chance.uniform(0.7, longest), 2)) for start in starts)


def random_conversation(chance):
    """Observations, and when Ben looks away. Both speak in the first 3 s, which are never hidden."""
    lines, events, time = [("Ana", 0.2, 1.2, "So here we are."), ("Ben", 1.4, 2.6, "Here we are.")], [], 3.0
    while time < 60:
        speaker, listener = chance.sample(["Ana", "Ben"], 2) if chance.random() < 0.5 else ("Ana", "Ben")
        text = chance.choice(TEXTS)
        start = round(time + chance.choice([0.2, 0.3, 0.4, 1.0, 2.5, 5.5]), 2)
        time = round(start + 0.35 * max(1, len(text.split())), 2)
        lines.append((speaker, start, time, text))
        if time - start > 5 and chance.random() < 0.6:
            lines += [(listener, start + after, start + after + 0.3, "Yeah.") for after in (1.5, 3, 4.5)]
        if chance.random() < 0.3:
            kind, who = chance.choice([("laugh", speaker), ("laugh", listener), ("nod", listener)])
            events.append((kind, who, time + 0.1, time + 0.9))
    faces = {name: {"smile": [(s.start, s.end) for s in random_spans(chance, 3, time, 3)]} for name in ("Ana", "Ben")}
    return observations(lines, faces=faces, events=events), random_spans(chance, 2, time, 15)


def without_sound(seen, holes):
    speech = [replace(s, start=part.start, end=part.end) for s in seen.speech for part in holes.gaps(s.span)]
    return replace(
        seen,
        audio=tuple(Spans(seen.audio) - holes),
        speech=tuple(speech),
        words=tuple(word for word in seen.words if not holes.coverage(word.span)),
        events=tuple(event for event in seen.events if event.kind != "laugh" or not holes.coverage(event.span)),
    )


def without_face(seen, holes, track):
    hidden = (seen.faces["track"] == track) & holes.mask(seen.faces["time"])
    lost = [
        event for event in seen.events if (event.kind, event.track) == ("nod", track) and holes.coverage(event.span)
    ]
    return replace(seen, faces=seen.faces[~hidden], events=tuple(event for event in seen.events if event not in lost))


def found(seen, away):
    return absences(with_looks(derive(seen, settings=SETTINGS), "Ben", "Ana", away))


def test_hiding_a_channel_never_adds_an_absence_claimed_in_it():
    kinds, removed = Counter(), 0
    for seed in range(CONVERSATIONS):
        chance = random.Random(seed)
        seen, away = random_conversation(chance)
        before = found(seen, away)
        kinds.update(cue.kind for cue in before)
        holes = random_spans(chance, 3, seen.media.duration, 3)
        face = chance.choice(["face1", "face2"])
        for channels, hidden in (
            ({"audio"}, without_sound(seen, holes)),
            ({"face", "gaze"}, without_face(seen, holes, face)),
        ):
            after = found(hidden, away)
            removed += len(after) < len(before)
            for cue in (cue for cue in after if channels & set(cue.label.split("+"))):
                same = [old for old in before if (old.kind, old.person) == (cue.kind, cue.person)]
                assert any(old.span.shared(cue.span) > 0.9 * cue.duration for old in same), (seed, cue)
    assert len(kinds) == 9, "the conversations must exercise every kind"
    assert removed >= CONVERSATIONS / 2
