"""Tables that are known by their shape: ELAN's tab-delimited text, and Audacity's labels."""

import csv
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from statistics import median

from socialsig.errors import InputError
from socialsig.formats import subtitles
from socialsig.formats.segments import ParsedTranscript, Segment, interval
from socialsig.formats.tiers import Tier
from socialsig.formats.transcript_tables import CLOCK
from socialsig.textfiles import DELIMITERS, records
from socialsig.timeline.span import clock_seconds

_Record = tuple[int, list[str]]
"""A line's number and its cells."""

_TIME = re.compile(rf"{CLOCK.pattern}|\d{{1,10}}(?:[.,]\d+)?")
_ELAN_TIME_HEADING = re.compile(r"(begin time|end time|duration) - (.+)", re.IGNORECASE)
_ELAN_TIME_FORMATS = ("msec", "ss.msec", "hh:mm:ss.ms")
_TIME_NAME = re.compile(r"(?<![a-z])(?:start|begin|end|stop|onset|offset)(?![a-z:])", re.IGNORECASE)
_OPENING_LINES = 20
# A spreadsheet shows a time to a tenth of a second, and saves it so.
_SAME_TIME_SECONDS = 0.11
# Whole numbers are milliseconds where annotations last this many: few last over a minute, or under 60 ms.
_SHORTEST_MILLISECONDS = 60
_MOST_LABELLED_SPEAKERS = 8


def _body(text: str, starts: Callable[[list[str]], bool]) -> list[_Record]:
    """The rows from the first that `starts` such a table. Empty where a header, and not just a title, is above it."""
    opening = "\n".join(line[:20_000] for line in text.split("\n", _OPENING_LINES)[:_OPENING_LINES])
    for delimiter in sorted(DELIMITERS, key=lambda mark: mark != "\t"):
        rows = _rows(opening, delimiter)
        titles = [cells for _, cells in takewhile(lambda row: not starts(row[1]), rows)]
        if len(titles) == len(rows):
            continue
        return _rows(text, delimiter)[len(titles) :] if all(map(_is_title, titles)) else []
    return []


def _is_title(cells: Sequence[str]) -> bool:
    """Whether a row is neither a header nor a damaged row of the table."""
    names_times = len(_TIME_NAME.findall(" ".join(cells))) > 1
    return sum(map(bool, cells)) <= 2 and not names_times and not any(map(_is_time, cells))


def _rows(text: str, delimiter: str) -> list[_Record]:
    try:
        return list(records(text, delimiter, strict=True))
    except csv.Error:
        # Neither program quotes its text, so a quotation mark can stand alone.
        rows = ([*map(str.strip, line.split(delimiter))] for line in text.split("\n"))
        return [(number, cells) for number, cells in enumerate(rows, 1) if any(cells)]


def _is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def _seconds(path: Path, row: _Record, column: int) -> float:
    cell = _cell(row, column)
    if not _is_time(cell):
        raise InputError(f"{path}, line {row[0]}: {cell[:40]!r} stands where the other lines have a time. Correct it.")
    return clock_seconds(cell)


def _span(path: Path, row: _Record, first: int, last: int) -> tuple[float, float]:
    start, end = _seconds(path, row, first), _seconds(path, row, last)
    if start > end:
        raise InputError(f"{path}, line {row[0]}: {start} and {end} must be a start and an end, in order.")
    return start, end


def _cell(row: _Record, column: int) -> str:
    return row[1][column] if column < len(row[1]) else ""


# ELAN: a row for each annotation, or under a header a column for each tier.


def elan_tiers(path: Path, text: str) -> list[Tier]:
    """The tiers of ELAN's "Export as > Tab-delimited Text". Empty for any other text."""
    if rows := _body(text, _is_elan_header):
        return _tiers_in_columns(path, rows[0][1], rows[1:])
    if rows := _body(text, _is_elan_row):
        return _tiers_in_rows(path, rows)
    return []


def _is_elan_header(cells: Sequence[str]) -> bool:
    names = {cell.lower() for cell in cells}
    is_plain_table = "begin time - msec" in names and not names.isdisjoint(("speaker", "person", "kind"))
    return any(name.startswith("begin time - ") for name in names) and not is_plain_table


def _is_elan_row(cells: list[str]) -> bool:
    """Whether the cells are a tier, perhaps its participant, two times or more, and a text."""
    if len(cells) < 4 or not cells[0] or _is_time(cells[0]):
        return False
    return all(map(_is_time, cells[1:3])) or (len(cells) > 4 and all(map(_is_time, cells[2:4])))


def _tiers_in_columns(path: Path, header: list[str], rows: list[_Record]) -> list[Tier]:
    names = [cell.lower() for cell in header]
    for form in _ELAN_TIME_FORMATS:
        if f"begin time - {form}" in names and f"end time - {form}" in names:
            break
    else:
        raise InputError(f"{path} has no begin and end time in seconds. Export it again with both, as ss.msec.")
    first, last = names.index(f"begin time - {form}"), names.index(f"end time - {form}")
    for column in (column for column, name in enumerate(names) if name in ("file", "file path")):
        _check_one_file(path, rows, column)
    columns = [
        column
        for column, name in enumerate(names)
        if name not in ("", "file", "file path", "tier", "participant") and not _ELAN_TIME_HEADING.fullmatch(name)
    ]
    unit = 1000 if form == "msec" else 1
    entries = defaultdict(list)
    for row in rows:
        start, end = _span(path, row, first, last)
        participant = _cell(row, names.index("participant")) if "participant" in names else ""
        for column in (column for column in columns if _cell(row, column)):
            tier = _cell(row, names.index("tier")) if "tier" in names else header[column]
            entries[tier, participant].append((start / unit, end / unit, _cell(row, column)))
    return [Tier(name, found, participant) for (name, participant), found in entries.items()]


def _tiers_in_rows(path: Path, rows: list[_Record]) -> list[Tier]:
    width = max(len(cells) for _, cells in rows)
    timed = [2 * sum(_is_time(_cell(row, column)) for row in rows) > len(rows) for column in range(width)]
    # An export of several files ends with their names.
    while width > 4 and all(not _cell(row, width - 1) or _cell(row, width - 1).endswith(".eaf") for row in rows):
        if timed[width - 2] and not any(_cell(row, width - 1) for row in rows):
            break  # The annotations have no text.
        _check_one_file(path, rows, width - 1)
        width -= 1
    first = 1 if timed[1] else 2
    if not all(timed[first : width - 1]):
        return []
    # Each of begin, end and duration comes in the same one to three formats.
    columns = range(first, width - 1)
    formats = len([*takewhile(lambda column: _is_same_time(path, rows, first, column), columns)])
    if len(columns) not in (2 * formats, 3 * formats):
        return []
    # A spreadsheet rounds a clock's time, and leaves a number as it is.
    begin = next((column for column in columns[:formats] if ":" not in _cell(rows[0], column)), first)
    spans = [_span(path, row, begin, begin + formats) for row in rows]
    whole = all(_cell(row, column).isdigit() for row in rows for column in (begin, begin + formats))
    if begin == first:
        in_milliseconds = whole and median(end - start for start, end in spans) >= _SHORTEST_MILLISECONDS
    else:
        in_milliseconds = spans[-1][1] > 100 * _seconds(path, rows[-1], first + formats)
    unit = 1000 if in_milliseconds else 1
    entries = defaultdict(list)
    for row, (start, end) in zip(rows, spans, strict=True):
        participant = _cell(row, 1) if first == 2 else ""
        entries[_cell(row, 0), participant].append((start / unit, end / unit, _cell(row, width - 1)))
    return [Tier(name, found, participant) for (name, participant), found in entries.items()]


def _is_same_time(path: Path, rows: Sequence[_Record], first: int, column: int) -> bool:
    pairs = [(_seconds(path, row, first), _seconds(path, row, column)) for row in rows]
    return any(all(abs(one - other / unit) < _SAME_TIME_SECONDS for one, other in pairs) for unit in (1, 1000))


def _check_one_file(path: Path, rows: Sequence[_Record], column: int) -> None:
    if len(files := {_cell(row, column) for row in rows} - {""}) > 1:
        raise InputError(f"{path} was exported from {len(files)} ELAN files. Give each recording's own .eaf instead.")


# Audacity: a start, an end and a label.


def audacity_labels(path: Path, text: str) -> list[Segment]:
    """The labels of Audacity's "Export Labels". Empty for any other text."""
    rows = _body(text, lambda cells: len(cells) > 2 and all(map(_is_time, cells[:2])))
    # A label with a range of frequencies has a second line, which starts with a backslash.
    rows = [row for row in rows if row[1][0] != "\\"]
    if any(any(cells[3:]) for _, cells in rows) or all(_is_time(_cell(row, 2) or "0") for row in rows):
        return []
    labels = [interval(*_span(path, row, 0, 1), "", _cell(row, 2)) for row in rows]
    return [label for label in labels if label.text]


def talk_of_labels(labels: Sequence[Segment]) -> ParsedTranscript:
    """Labels as lines, as timed words, or, where they are a few names over and over, as who speaks when."""
    stretches = [label for label in labels if label.start < label.end]
    points = len(labels) - len(stretches)
    notes: tuple[str, ...] = (f"Labels that mark a moment and not a stretch are left out: {points}.",) if points else ()
    times = Counter(label.text for label in stretches)
    are_few = len(times) <= _MOST_LABELLED_SPEAKERS and len(times) < len(stretches)
    if are_few and all(subtitles.is_heading(text, count) and not text.islower() for text, count in times.items()):
        note = f"The labels were read as the speakers' names, and not as words: {', '.join(times)}."
        speech = [Segment(label.start, label.end, label.text) for label in stretches]
        return ParsedTranscript(speech, notes=(*notes, note))
    if all(label.words and ":" not in label.text for label in stretches):
        return ParsedTranscript(stretches, notes=notes)
    lines = subtitles.read_labelled(stretches)
    return replace(lines, notes=(*notes, *lines.notes))
