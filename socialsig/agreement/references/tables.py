"""A reference as a table: a transcript, a list of events, or both, of one recording or of many."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from socialsig.agreement.coding import Coding
from socialsig.agreement.references.gathering import Gathered
from socialsig.agreement.references.vocabulary import WORDS, Vocabulary
from socialsig.formats import spreadsheet
from socialsig.formats.segments import Segment
from socialsig.textfiles import Row, read_table

_KIND = ("kind", "cue", "behavior", "behaviour", "event", "code", "class", "category", "type", "tier", "label")
_MEDIA = ("file", "filename", "file_name", "media_file", "media_file_name", "media_file_path", "media", "video")
_RECORDING = ("recording", "result", "observation_id", "observation", *_MEDIA)
_ALIASES = spreadsheet.ALIASES | dict.fromkeys(("subject", "actor", "who"), "speaker")
_ALIASES |= {f"{name}s": name for name in ("kind", "recording")}


def codings_in(path: Path, vocabulary: Vocabulary) -> dict[str, Coding] | None:
    """By the recording that the rows name, or by "". None for a plain transcript."""
    rows = read_table(path, ("start", "end"), ("speaker", "text"), aliases=_ALIASES)
    column = next((name for name in _KIND if any(row.get(name) for row in rows)), "")
    column = column or "text" * _texts_are_kinds(rows, vocabulary)
    recording = next((name for name in _RECORDING if any(row.get(name) for row in rows)), "")
    if not column and not recording:
        return None
    by_recording = defaultdict(list)
    for row in rows:
        if recording and not row[recording]:
            raise row.error(f"the {recording} is missing. Give it in every row.")
        by_recording[row[recording] if recording else ""].append(row)
    gathered = {name: _gathered(path, own, column, vocabulary) for name, own in by_recording.items()}
    # A table cannot hold an empty tier, so a kind that it has anywhere was looked for everywhere.
    found = {kind for own in gathered.values() for kind in own.kinds}
    for own in gathered.values():
        for kind in found:
            own.declare(kind, "")
    media = {name: next(filter(None, map(own[0].get, _MEDIA)), "") for name, own in by_recording.items()}
    return {name: replace(own.coding(), media=media[name]) for name, own in gathered.items()}


def _texts_are_kinds(rows: Sequence[Row], vocabulary: Vocabulary) -> bool:
    return bool(rows) and all(vocabulary.of_label(row["text"]) in vocabulary.kinds for row in rows)


def _gathered(path: Path, rows: Sequence[Row], column: str, vocabulary: Vocabulary) -> Gathered:
    gathered, lines = Gathered(path), list[Segment]()
    for row in rows:
        segment = spreadsheet.segment_of(row)
        name = row.get(column, "") if column else ""
        person, kind = (vocabulary.of_tier(name) or ("", "")) if name else ("", WORDS)
        # In a table "fake smile" is a code, where on a tier it might be a person and a kind.
        if person and ":" not in name and not vocabulary.mapped(name):
            person, kind = "", ""
        if not kind and vocabulary.of_label(row["text"]) in vocabulary.kinds:
            kind = vocabulary.of_label(row["text"])
        if kind == WORDS:
            (gathered.talk if segment.words or not name else lines).append(segment)
        elif kind:
            gathered.add(kind, segment.start, segment.end, person or segment.speaker)
            if kind == "speech" and segment.text:
                lines.append(segment)
        else:
            gathered.unmatched[name] += 1
    # Lines beside timed words say the same again.
    worded = len(gathered.talk) > len(lines) and sum(len(each.text.split()) for each in lines) >= len(gathered.talk) / 2
    gathered.talk += [] if worded else lines
    gathered.talk = [segment for segment in gathered.talk if segment.speaker or segment.text]
    return gathered
