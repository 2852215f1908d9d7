"""The JSON of Whisper and its variants: WhisperX, whisper.cpp, OpenAI's service and transformers."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import msgspec

from socialsig.errors import InputError
from socialsig.formats.segments import UNSPACED, ParsedTranscript, Segment, TimedWord, latest_end, of_words, spread

_Speaker = str | int | None


@dataclass
class _Word:
    word: str = ""
    text: str = ""
    """whisper-timestamped's name for `word`."""
    start: float | None = None
    end: float | None = None
    speaker: _Speaker = None


@dataclass
class _Segment:
    start: float
    end: float
    text: str
    speaker: _Speaker = None
    words: list[_Word] | None = None


@dataclass
class _Chunk:
    timestamp: tuple[float, float | None]
    text: str
    speaker: _Speaker = None


class _Milliseconds(msgspec.Struct, rename={"start": "from", "end": "to"}):
    start: float
    end: float


@dataclass
class _CppSegment:
    offsets: _Milliseconds
    text: str
    speaker: _Speaker = None


@dataclass
class _CppResult:
    language: str | None = None


@dataclass
class _File:
    segments: list[_Segment] | None = None
    language: str | None = None
    words: list[_Word] | None = None
    """OpenAI's service, when it is asked for words alone."""
    chunks: list[_Chunk] | None = None
    transcription: list[_CppSegment] | None = None
    result: _CppResult = field(default_factory=_CppResult)


def read(path: Path, text: str) -> ParsedTranscript:
    try:
        # Python's own writer, which WhisperX uses, puts NaN for a score or time that is missing.
        written = json.loads(text, parse_constant=lambda _: None)
        file = msgspec.convert(_layout(written), _File, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not the JSON of Whisper or a variant of it ({error}). Export it again.") from error
    segments = file.segments or [*_from_chunks(file.chunks or []), *_from_cpp(file.transcription or [])]
    if not segments and file.words:
        segments = [_Segment(w.start, w.end, "", None, [w]) for w in file.words if w.start is not None and w.end]
    parts = [part for segment in segments for part in _by_speaker(segment)]
    return ParsedTranscript(parts, file.language or file.result.language)


def _layout(written: object) -> dict[str, object]:
    """The one list of timed text that is best, and the language. Other keys mean other things in other tools."""
    if isinstance(written, list):
        return {"segments": written}
    if not isinstance(written, dict):
        raise ValueError("it holds a single value")
    # insanely-fast-whisper repeats its chunks with their speakers.
    best = next((key for key in ("segments", "transcription", "speakers", "chunks", "words") if written.get(key)), None)
    if best is None and "segments" not in written:
        raise ValueError("it has no timed segments, chunks or words; from OpenAI's service, ask for verbose_json")
    timed = {"chunks" if best == "speakers" else best: written[best]} if best else {}
    language_keys = ("language", "result") if best == "transcription" else ("language",)
    return timed | {key: written[key] for key in language_keys if key in written}


def _from_chunks(chunks: list[_Chunk]) -> Iterator[_Segment]:
    for chunk in chunks:
        start, end = chunk.timestamp
        yield _Segment(start, latest_end(start, chunk.text) if end is None else end, chunk.text, chunk.speaker)


def _from_cpp(transcription: list[_CppSegment]) -> list[_Segment]:
    segments: list[_Segment] = []
    spaced = any(each.text.startswith(" ") for each in transcription)
    for each in transcription:
        start, end = each.offsets.start / 1000, each.offsets.end / 1000
        # With --max-len, a segment can be the rest of a word.
        if spaced and segments and segments[-1].text and each.text[:1].strip() and not UNSPACED.match(each.text):
            segments[-1] = replace(segments[-1], end=end, text=segments[-1].text + each.text)
        else:
            segments.append(_Segment(start, end, each.text, None if each.speaker == "?" else each.speaker))
    return segments


def _by_speaker(segment: _Segment) -> Iterator[Segment]:
    words = [replace(word, word=" ".join((word.word or word.text).split())) for word in segment.words or ()]
    words = [word for word in words if word.word]
    if not words:
        if segment.text.strip():
            yield Segment(segment.start, segment.end, _name(segment.speaker), " ".join(segment.text.split()))
        return
    speakers = [_name(word.speaker) or _name(segment.speaker) for word in words]
    for speaker, run in groupby(zip(speakers, _timed(segment, words), strict=True), key=lambda pair: pair[0]):
        yield of_words(speaker, [word for _, word in run])


def _name(speaker: _Speaker) -> str:
    return "" if speaker is None else " ".join(str(speaker).split())


def _timed(segment: _Segment, words: list[_Word]) -> Iterator[TimedWord]:
    """The words with their times. WhisperX leaves numbers untimed: they share the time between their neighbours."""
    time, waiting = segment.start, list[str]()
    for word in words:
        if word.start is None or word.end is None:
            waiting.append(word.word)
            continue
        yield from ((*guess, True) for guess in spread(min(time, word.start), word.start, waiting))
        yield word.start, word.end, word.word, False
        time, waiting = word.end, []
    yield from ((*guess, True) for guess in spread(time, max(time, segment.end), waiting))
