"""The roles that the built-in model guesses, on people's transcripts of talks whose roles are known.

python -m lab.validation roles      the talks that were set aside
python -m lab.validation.roles      the talks on which the prompt was developed, one a line
"""

import random
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from pathlib import Path

import msgspec
import pandas as pd

from lab.validation import Row, data_folder, share
from socialsig.interaction import derive
from socialsig.llm import open_model
from socialsig.reasoning.cast import Cast, settle
from socialsig.timeline import MediaFacts, Observations, ObservedWord, Span, Speech, Timeline

_SECONDS_PER_WORD = 0.35
_MOST_WORDS = 2000


@dataclass(frozen=True)
class Talk:
    name: str
    turns: list[tuple[str, str]]
    """Each speaker and text."""
    roles: dict[str, str]
    """By speaker, the leading role first. Empty where the speakers are equals."""


def rows(data: Path) -> Iterator[Row]:
    outcomes: dict[bool, list[str]] = {True: [], False: []}
    for talk in _set_aside(data):
        outcomes[bool(talk.roles)].append(_outcome(talk, *_settled(talk)))
    counts = Counter(outcomes[True])
    talks = f"{counts.total()} interviews, calls and counselling sessions"
    yield Row("Both roles right", talks, "", share([each == "right" for each in outcomes[True]]))
    yield Row("Roles swapped", talks, "", share([each == "swapped" for each in outcomes[True]]))
    yield Row("Roles left empty", talks, "", share([each == "empty" for each in outcomes[True]]))
    equals = [each == "empty" for each in outcomes[False]]
    yield Row("Roles left empty", f"{len(equals)} chats between equals", "", share(equals))


def _development(data: Path) -> Iterator[Talk]:
    for name in ("CAR0001", "CAR0002", "CAR0004"):
        yield _talk(data / "long_interviews" / f"{name}.turns.csv", doctor="doctor", patient="patient")
    for path in sorted(data.glob("service_calls/*.transcript.csv"))[:4]:
        yield _talk(path, agent="agent", caller="caller")
    for path in sorted(data.glob("counselling/*.turns.csv"))[:12]:
        yield _talk(path, therapist="therapist", client="client")
    yield from _chats(data, slice(0, 6))


def _set_aside(data: Path) -> Iterator[Talk]:
    for name in ("CAR0003", "CAR0005", "MSK0001"):
        yield _talk(data / "long_interviews" / f"{name}.turns.csv", doctor="doctor", patient="patient")
    yield _talk(data / "sales_call" / "sales_call.words.csv", Roger="salesperson", Virgil="customer")
    for path in sorted(data.glob("service_calls/*.transcript.csv"))[-7:]:
        yield _talk(path, agent="agent", caller="caller")
    for path in sorted(data.glob("booking_calls/*.words.csv")):
        yield _talk(path, B="agent", A="caller")
    for path in sorted(data.glob("counselling/*.turns.csv"))[-10:]:
        yield _talk(path, therapist="therapist", client="client")
    yield from _chats(data, slice(-8, None))


def _talk(path: Path, **roles: str) -> Talk:
    table = pd.read_csv(path).dropna(subset="text")
    runs = table.groupby((table["speaker"] != table["speaker"].shift()).cumsum())
    turns = [(run["speaker"].iloc[0], " ".join(run["text"].astype(str))) for _, run in runs]
    return Talk(path.name.partition(".")[0], turns, roles)


def _chats(data: Path, which: slice) -> Iterator[Talk]:
    """Stretches of Switchboard's calls, in which two strangers chat about a topic."""
    items = msgspec.json.Decoder().decode_lines((data / "real_answers" / "items.jsonl").read_bytes())
    by_call = {item["id"].partition(".")[0]: item["context"] for item in items if len(item["context"].split()) > 60}
    for call, context in [*by_call.items()][which]:
        yield Talk(f"chat {call}", [(line[0], line[3:]) for line in context.split("\n")], {})


def _settled(talk: Talk) -> tuple[Cast, dict[str, str]]:
    """The cast, and the id of each speaker. Ids are dealt at random.

    The leading role nearly always speaks first in the data, so half of the talks begin with the other's first turn.
    """
    chance, turns = random.Random(talk.name), talk.turns
    if talk.roles and chance.random() < 0.5:
        turns = [*dropwhile(lambda turn: turn[0] == next(iter(talk.roles)), turns)]
    speakers = sorted({speaker for speaker, _ in turns})
    ids = {speaker: f"P{number}" for number, speaker in enumerate(chance.sample(speakers, len(speakers)), 1)}
    return settle(_timeline([(ids[speaker], text) for speaker, text in turns]), open_model), ids


def _timeline(turns: list[tuple[str, str]]) -> Timeline:
    """The turns at an even pace. Each speaker's name is the id of their voice."""
    words, speech, now = list[ObservedWord](), [], 0.0
    for voice, text in turns:
        start = now
        for word in text.split():
            words.append(ObservedWord(start=now, end=now + _SECONDS_PER_WORD, text=word, voice=voice))
            now += _SECONDS_PER_WORD
        speech.append(Speech(start=start, end=now, voice=voice))
        now += 0.3
        if len(words) > _MOST_WORDS:
            break
    media = MediaFacts(path="talk.wav", duration=now, has_audio=True, has_video=False)
    heard = Observations(media=media, streams=("speech", "words"), audio=(Span(0.0, now),), language="en")
    timeline = derive(replace(heard, speech=tuple(speech), words=tuple(words)))
    return derive(timeline.observations, replace(timeline.edits, owners={voice: voice for voice, _ in turns}))


def _outcome(talk: Talk, cast: Cast, ids: dict[str, str]) -> str:
    """Whom a question about each true role would be taken to mean."""
    if not any(member.role for member in cast.members):
        return "empty"
    matches = {ids[speaker]: cast.find(f"the {role}") for speaker, role in talk.roles.items()}
    if any(match and match.name != person for person, match in matches.items()):
        return "swapped"
    return "right" if matches and all(matches.values()) else "other roles"


if __name__ == "__main__":
    for each in _development(data_folder()):
        began = time.process_time()
        settled, dealt = _settled(each)
        seconds = time.process_time() - began
        print(each.name, _outcome(each, settled, dealt), settled.describe(), f"{seconds:.1f} s", sep=" | ", flush=True)
