"""Transcripts that are tables: RTTM, and a spreadsheet with start, end, and speaker or text."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path, PurePath
from statistics import median

from socialsig.errors import InputError
from socialsig.formats.segments import ParsedTranscript, Segment, interval
from socialsig.textfiles import Row, read_table
from socialsig.timeline import Span, Spans, Timeline
from socialsig.timeline.span import clock_seconds

_LONGEST_RTTM_PAUSE_SECONDS = 1.0

_START_COLUMNS = ("start", "start_time", "starttime", "begin", "begin_time", "onset")
_END_COLUMNS = ("end", "end_time", "endtime")
_TIME_COLUMNS = {**dict.fromkeys(_START_COLUMNS, "start"), **dict.fromkeys((*_END_COLUMNS, "stop", "offset"), "end")}
_MILLISECOND_COLUMNS = {
    f"{name}_{unit}": time for name, time in _TIME_COLUMNS.items() for unit in ("ms", "msec", "milliseconds")
}
ALIASES = {
    **_TIME_COLUMNS,
    **_MILLISECOND_COLUMNS,
    **dict.fromkeys(("person", "participant", "speaker_name", "name"), "speaker"),
    **dict.fromkeys(("transcript", "utterance", "word"), "text"),
}
_CLOCK = re.compile(r"(?:\d+:)?\d+:\d{1,2}(?:[.,]\d+)?")
_WHISPER_HEADER = "start\tend\ttext"
_WHISPER_ROW = re.compile(r"(\d{1,10})\t(\d{1,10})\t([^\t]*)")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# Nobody takes this many seconds for a letter, while in milliseconds it is ten times quicker than speech.
_IMPOSSIBLE_SECONDS_A_LETTER = 5


def read_rttm(path: Path, text: str) -> ParsedTranscript:
    recordings = by_recording(path, text)
    if len(recordings) > 1:
        raise InputError(f"{path} covers {len(recordings)} recordings. Give a file with this recording's lines only.")
    return ParsedTranscript([segment for recording in recordings.values() for segment in recording])


def by_recording(path: Path, text: str) -> dict[str, list[Segment]]:
    found: dict[str, list[Segment]] = {}
    for number, row in enumerate(text.split("\n"), 1):
        cells = row.split()
        if not cells or cells[0].upper() != "SPEAKER":
            continue
        try:
            start, duration = (float(cell.replace(",", ".")) for cell in cells[3:5])
            found.setdefault(cells[1], []).append(Segment(start, round(start + duration, 3), cells[7]))
        except (ValueError, IndexError) as error:
            raise InputError(
                f"{path}, line {number}: expected SPEAKER, file, channel, start, duration, <NA>, <NA> and a name."
            ) from error
    return found


def segments(speech: Iterable[Span]) -> Spans:
    """One speaker's stretches of speech as RTTM segments, which by custom run over short pauses."""
    return Spans(speech).bridged(_LONGEST_RTTM_PAUSE_SECONDS)


def write_rttm(timeline: Timeline) -> str:
    recording = _one_word(PurePath(timeline.media.path).stem) or "recording"
    rows = []
    for person in timeline.people:
        speech = timeline.cues("speech", person.name)
        # What the user gave goes out as it came.
        measured = segments(cue.span for cue in speech if cue.source == "measured") & timeline.heard(person.name)
        rows += [(span, person.name) for span in measured | Spans(cue.span for cue in speech)]
    return "".join(
        f"SPEAKER {recording} 1 {span.start:.3f} {span.duration:.3f} <NA> <NA> {_one_word(name)} <NA> <NA>\n"
        for span, name in sorted(rows)
    )


def _one_word(name: str) -> str:
    return "_".join(name.split())


def read_spreadsheet(path: Path, text: str) -> ParsedTranscript:
    segments = _whisper_rows(text)
    # One row alone is too little to judge a user's own table by.
    fewest_rows = 1 if segments else 2
    if not segments:
        rows = read_table(path, ("start", "end"), ("speaker", "text"), aliases=ALIASES)
        if rows and not any(row["speaker"] or row["text"] for row in rows):
            raise InputError(f"{path} has neither a speaker nor a text column with anything in it. Add one.")
        segments = [segment for segment in map(segment_of, rows) if segment.speaker or segment.text]
    if len(segments) < fewest_rows or not _counts_milliseconds(segments):
        return ParsedTranscript(segments)
    note = f"The times in {path.name} were read as milliseconds: in seconds, its lines would last far too long."
    return ParsedTranscript([_from_milliseconds(segment) for segment in segments], notes=(note,))


def _whisper_rows(text: str) -> list[Segment]:
    """The rows of Whisper's TSV. It quotes nothing, so a line that opens a quotation must not swallow the next."""
    header, *lines = text.strip("\n").split("\n")
    rows = [_WHISPER_ROW.fullmatch(line) for line in lines]
    if header != _WHISPER_HEADER or not all(rows):
        return []
    cells = ((float(row[1]), float(row[2]), row[3].strip()) for row in rows if row)
    return [interval(start, end, "", _unquoted(said)) for start, end, said in cells if said]


def _unquoted(cell: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(cell)) else cell


def segment_of(row: Row) -> Segment:
    start, end = _seconds(row, "start"), _seconds(row, "end")
    if not 0 <= start <= end:
        raise row.error(f"the times are {start} to {end}. They must be 0 or more and in order.")
    speaker, said = (" ".join(re.sub(r"^'(?=[=+@-])", "", row[key]).split()) for key in ("speaker", "text"))
    return interval(start, end, speaker, said, of_words=row.headings.get("text") == "word")


def _seconds(row: Row, column: str) -> float:
    if _CLOCK.fullmatch(row[column]):
        return clock_seconds(row[column])
    return row.number(column) / (1000 if row.headings[column] in _MILLISECOND_COLUMNS else 1)


def _counts_milliseconds(segments: list[Segment]) -> bool:
    paces = [(segment.end - segment.start) / len(segment.text) for segment in segments if segment.text]
    whole = all(segment.start.is_integer() and segment.end.is_integer() for segment in segments)
    return bool(paces) and whole and median(paces) >= _IMPOSSIBLE_SECONDS_A_LETTER


def _from_milliseconds(segment: Segment) -> Segment:
    words = tuple((start / 1000, end / 1000, text, estimated) for start, end, text, estimated in segment.words)
    return replace(segment, start=segment.start / 1000, end=segment.end / 1000, words=words)
