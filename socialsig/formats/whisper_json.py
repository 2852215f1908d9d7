"""The JSON of WhisperX and of Whisper itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import msgspec

from socialsig.errors import InputError
from socialsig.formats.segments import Segment, spread


@dataclass
class _Word:
    word: str
    start: float | None = None
    end: float | None = None
    speaker: str | None = None


@dataclass
class _Segment:
    start: float
    end: float
    text: str
    speaker: str | None = None
    words: list[_Word] | None = None


@dataclass
class _File:
    segments: list[_Segment]
    language: str | None = None


def read(path: Path, text: str) -> list[Segment]:
    try:
        file = _parsed(text)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is not the JSON of Whisper or WhisperX ({error}). Export it again.") from error
    return [part for segment in file.segments for part in _by_speaker(segment)]


def language(text: str) -> str | None:
    stated = (_parsed(text).language or "").lower()
    # OpenAI's service writes the language's name, where the others write its code.
    return "en" if stated == "english" else stated or None


def _parsed(text: str) -> _File:
    return msgspec.json.decode(text, type=_File, strict=False)


def _by_speaker(segment: _Segment) -> Iterator[Segment]:
    words = [word for word in segment.words or () if word.word.strip()]
    if not words:
        if segment.text.strip():
            yield Segment(segment.start, segment.end, segment.speaker or "", " ".join(segment.text.split()))
        return
    speakers = [word.speaker or segment.speaker or "" for word in words]
    for speaker, run in groupby(zip(speakers, _timed(segment, words), strict=True), key=lambda pair: pair[0]):
        own = tuple(word for _, word in run)
        yield Segment(own[0][0], max(word[1] for word in own), speaker, " ".join(word[2] for word in own), own)


def _timed(segment: _Segment, words: list[_Word]) -> Iterator[tuple[float, float, str, bool]]:
    """WhisperX leaves numbers untimed: they share the time between their neighbours."""
    time, waiting = segment.start, list[str]()
    for word in words:
        if word.start is None or word.end is None:
            waiting.append(word.word.strip())
            continue
        yield from ((*guess, True) for guess in spread(min(time, word.start), word.start, waiting))
        yield word.start, word.end, word.word.strip(), False
        time, waiting = word.end, []
    yield from ((*guess, True) for guess in spread(time, max(time, segment.end), waiting))
