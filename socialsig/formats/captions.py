"""Reads SubRip, WebVTT and YouTube's SBV. pysubs2 drops WebVTT's voices and takes Teams' cue names for text."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from socialsig.errors import InputError
from socialsig.formats.labels import Line, with_speakers
from socialsig.formats.segments import Reading, Segment, spread
from socialsig.formats.subtitles import JOINER
from socialsig.timeline.clock import clock_seconds

_TIME = r"((?:\d{1,4}:)?\d{1,2}:\d{1,2}(?:[.,]\d{1,9})?)"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s|$)")
_SBV_TIMING = re.compile(rf"^{_TIME},{_TIME} *$", re.MULTILINE)
# As Whisper and whisper.cpp print them, with the text on the same line.
_PRINTED_TIMING = re.compile(rf"^\[{_TIME} --> {_TIME}\] *(.*)", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]+)?\s++([^<>]+)>")
_TAG = re.compile(r"<rt>[^<]*</rt>|</?(?:[biuvc]|font|lang|ruby|rt|span)(?:[\s.][^<>]*)?>|<[\d:.]+>", re.IGNORECASE)
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_HIGHLIGHT = re.compile(r"<(?:u|font)\b", re.IGNORECASE)
_SUBRIP_STYLE = re.compile(r"\{\\[^{}]*\}")
_LANGUAGE = re.compile(r"^Language: *(\S+)", re.MULTILINE)
_MOMENT = 0.1


@dataclass(frozen=True)
class _Cue:
    start: float
    end: float
    lines: tuple[Line, ...]
    highlight: int | None
    """How many letters come before a highlighted word."""


def fits(text: str) -> bool:
    return bool(re.search(rf"^\[?{_TIME} --> ", text, re.MULTILINE))


def read(path: Path, text: str) -> Reading:
    text = _PRINTED_TIMING.sub(r"\1 --> \2\n\3\n", text)
    if path.suffix.lower() == ".sbv":
        text = _SBV_TIMING.sub(r"\1 --> \2", text)
    cues = _unrolled(_without_highlights([cue for cue in _cues(path, text) if cue.lines]))
    turns, notes = with_speakers([cue.lines for cue in cues])
    segments = []
    for cue, own in zip(cues, turns, strict=True):
        times = spread(cue.start, cue.end, [turn.text for turn in own])
        segments += [Segment(*time[:2], turn.speaker, turn.text) for time, turn in zip(times, own, strict=True)]
    stated = _LANGUAGE.search(text.partition("-->")[0])
    return Reading(_one_at_a_time(segments), stated[1] if stated else None, notes)


def _cues(path: Path, text: str) -> Iterator[_Cue]:
    rows = text.split("\n")
    timed = [index for index, row in enumerate(rows) if "-->" in row and re.match(r"\s*-?\d+:", row)]
    for index, following in zip(timed, [*timed[1:], len(rows) + 1], strict=False):
        if not (timing := _TIMING.match(rows[index])):
            raise InputError(f"{path}, line {index + 1}: the times cannot be read. Write them like 00:01:02,500.")
        body = [row.strip() for row in rows[index + 1 : following]]
        # The line before the next times is that cue's number or name.
        if following <= len(rows) and body and (body[-1].isdigit() or body[-2:-1] == [""]):
            body.pop()
        paragraphs = "\n".join(body).split("\n\n")
        written = "\n".join(part for part in paragraphs if not re.match(r"\s*(NOTE|STYLE|REGION)(\s|$)", part))
        if path.suffix.lower() == ".srt":
            written = _SUBRIP_STYLE.sub("", written)
        marked = _HIGHLIGHT.search(written)
        highlight = len(_TAG.sub("", written[: marked.start()])) if marked else None
        yield _Cue(clock_seconds(timing[1]), clock_seconds(timing[2]), tuple(_lines(written)), highlight)


def _lines(written: str) -> Iterator[Line]:
    before, *voiced = _VOICE.split(_LINE_BREAK.sub("\n", written))
    for voice, said in (("", before), *zip(voiced[::2], voiced[1::2], strict=True)):
        for row in html.unescape(_TAG.sub("", said)).replace(JOINER, "").split("\n"):
            if row.strip():
                yield Line(" ".join(html.unescape(voice).split()), " ".join(row.split()))


def _without_highlights(cues: list[_Cue]) -> list[_Cue]:
    """Whisper's --highlight_words shows a line again for each of its words."""
    kept: list[_Cue] = []
    for cue in cues:
        if kept and kept[-1].lines == cue.lines and _moves_on(kept[-1].highlight, cue.highlight):
            place = kept[-1].highlight if cue.highlight is None else cue.highlight
            kept[-1] = replace(kept[-1], end=cue.end, highlight=place)
        else:
            kept.append(cue)
    return kept


def _moves_on(before: int | None, now: int | None) -> bool:
    return before != now and (before is None or now is None or now > before)


def _unrolled(cues: list[_Cue]) -> list[_Cue]:
    """Rolling captions, such as YouTube's own, show each line again above the next."""
    repeats = [0, *(_repeated(before, cue) for before, cue in pairwise(cues))][: len(cues)]
    rolls = any(0 < count < len(cue.lines) for cue, count in zip(cues, repeats, strict=True))
    held = any(count and cue.end - cue.start < _MOMENT for cue, count in zip(cues, repeats, strict=True))
    if not held and not (rolls and 2 * sum(map(bool, repeats)) >= len(cues)):
        return cues
    fresh = (replace(cue, lines=cue.lines[count:]) for cue, count in zip(cues, repeats, strict=True))
    return [cue for cue in fresh if cue.lines]


def _repeated(before: _Cue, cue: _Cue) -> int:
    if cue.start - before.end > _MOMENT:
        return 0
    # A cue of several lines that stays to be read has a new last line, even where it is the same again.
    most = len(cue.lines) - (len(cue.lines) > 1 and cue.end - cue.start >= _MOMENT)
    return next((count for count in range(min(most, 4), 0, -1) if before.lines[-count:] == cue.lines[:count]), 0)


def _one_at_a_time(lines: list[Segment]) -> list[Segment]:
    """In YouTube's downloads, each line stays up while the next is said."""
    lingers = [a.speaker == b.speaker and a.start < b.start < a.end <= b.end for a, b in pairwise(lines)]
    if sum(lingers) < max(2, len(lines) / 2):
        return lines
    pairs = zip(pairwise(lines), lingers, strict=True)
    return [*(replace(line, end=after.start) if cut else line for (line, after), cut in pairs), lines[-1]]
