"""Typed transcripts without times, aligned to their recordings: turn starts, planted faults and speed.

python -m lab.validation.typed FOLDER

FOLDER keeps what the models heard, so a second run only aligns again.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from lab.validation import Row, print_rows, share
from lab.validation.voices import read_sound
from socialsig.errors import InputError
from socialsig.extractors.attribution import attribute
from socialsig.extractors.processor import Graph
from socialsig.extractors.speakers import SpeakerProcessor
from socialsig.extractors.speech import SpeechProcessor, arranged_blocks
from socialsig.extractors.words import LetterProcessor, letters
from socialsig.extractors.words.writing import split
from socialsig.formats import read_transcript
from socialsig.media.chunks import SAMPLE_RATE
from socialsig.settings import Extraction
from socialsig.timeline import Findings, Span, Spans, Speech

_ON_TIME_SECONDS = 0.5
_AT_ITS_PLACE_SECONDS = 3.0
_TUNED_SERVICE_CALLS = 6
_TUNED = ("MUL1423", "CAR0001", "CAR0004")
_PLACES = (0.2, 0.45, 0.7)
"""Where faults are planted, as shares of an interview's turns."""


class Turn(NamedTuple):
    speaker: str
    text: str
    start: float


@dataclass(frozen=True)
class Recording:
    path: Path
    folder: Path
    stereo: bool = False

    @cached_property
    def turns(self) -> list[Turn]:
        """Lines or words in the order of their starts, joined where one speaker goes on. Tags are left out."""
        files = (self.path.with_suffix(f".{name}.csv") for name in ("turns", "transcript", "words"))
        rows = pd.read_csv(next(filter(Path.exists, files)), keep_default_na=False, na_values={"start": ""})
        rows["text"] = rows["text"].str.replace(r"\[.*?\]|<.*?>", "", regex=True).str.strip()
        rows = rows[rows["text"] != ""].sort_values("start", kind="stable")
        runs = rows.groupby((rows["speaker"] != rows["speaker"].shift()).cumsum())
        return [Turn(run["speaker"].iloc[0], " ".join(run["text"]), run["start"].iloc[0]) for _, run in runs]

    @cached_property
    def heard(self) -> Findings:
        kept = self.folder / f"{self.path.stem}{'.stereo' if self.stereo else ''}.pickle"
        if not kept.exists():
            sound = read_sound(self.path)
            with Graph([SpeechProcessor(), SpeakerProcessor(2), LetterProcessor()]) as graph:
                for block in arranged_blocks(sound if self.stereo else sound.mean(axis=0), SAMPLE_RATE, 2):
                    graph.process(block)
                kept.write_bytes(pickle.dumps(graph.finish()))
        return pickle.loads(kept.read_bytes())

    @cached_property
    def found(self) -> Findings:
        return aligned(self.turns, self.heard)

    @cached_property
    def spans(self) -> list[Span | None]:
        """Where each turn was placed."""
        return turn_spans(self.turns, self.found)


def aligned(turns: Sequence[Turn], heard: Findings) -> Findings:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "typed.txt")
        path.write_text("\n".join(f"{turn.speaker}: {turn.text}" for turn in turns), encoding="utf-8")
        transcript = read_transcript(path)
    end = max(stretch.end for stretch in heard.speech)
    return attribute(transcript.aligned(heard, Extraction(language="en"), end))


def turn_spans(turns: Sequence[Turn], found: Findings) -> list[Span | None]:
    """Each turn from the start of its sound to the end of its last placed word."""
    spans: list[Span | None] = [None] * len(turns)
    for number, speaker in enumerate(dict.fromkeys(turn.speaker for turn in turns), 1):
        typed = [
            (index, text) for index, turn in enumerate(turns) if turn.speaker == speaker for text in split(turn.text)
        ]
        placed = [word for word in found.words if word.voice == f"voice{number}"]
        talk = Spans(stretch.span for stretch in found.speech if stretch.voice == f"voice{number}")
        wordless = talk - Spans(word.span for word in placed)
        # Sound before a turn's first word, such as an "uh" that was not typed, is a part of the turn.
        onsets = {span.end: span.start for span in wordless if any(span.start == whole.start for whole in talk)}
        matcher = SequenceMatcher(None, [text for _, text in typed], [word.text for word in placed], autojunk=False)
        for first, first_placed, count in matcher.get_matching_blocks():
            for (index, _), word in zip(typed[first : first + count], placed[first_placed:], strict=False):
                so_far = spans[index]
                spans[index] = Span(so_far.start if so_far else onsets.get(word.start, word.start), word.end)
    return spans


def on_time(recordings: Sequence[Recording]) -> list[bool]:
    """For each turn, whether it starts near its true time. One that was not placed does not."""
    return [
        span is not None and abs(span.start - turn.start) <= _ON_TIME_SECONDS
        for recording in recordings
        for turn, span in zip(recording.turns, recording.spans, strict=True)
    ]


def _events(found: Findings, kind: str) -> Spans:
    return Spans(event.span for event in found.events if event.kind == kind)


def _minute(recording: Recording, first: int) -> int:
    """The index after the turns that fill the minute from turn `first`."""
    starts = [(index, span.start) for index, span in enumerate(recording.spans) if span and index >= first]
    return next(index for index, start in starts if start >= starts[0][1] + 60)


def _gap(recording: Recording, first: int, last: int) -> Span:
    """From the end of the turns before `first` to the start of those from `last` on."""
    end = max(span.end for span in recording.spans[:first] if span)
    start = min(span.start for span in recording.spans[last:] if span)
    return Span(min(start, end), max(start, end))


def missing_minute(recording: Recording, first: int) -> bool:
    """Whether a minute that is cut from the text is reported from its start to its end, and nothing else is."""
    last = _minute(recording, first)
    found = aligned([*recording.turns[:first], *recording.turns[last:]], recording.heard)
    said = [span for span in recording.spans[first:last] if span]
    true, reported = Span(said[0].start, said[-1].end), _events(found, "untyped_speech")
    inner = true.padded(-_AT_ITS_PLACE_SECONDS)
    allowed = _events(recording.found, "untyped_speech") | Spans([_gap(recording, first, last)])
    return reported.coverage(inner) == 1 and not reported - allowed.padded(_AT_ITS_PLACE_SECONDS)


def extra_turns(recording: Recording, index: int, extra: Sequence[Turn]) -> bool:
    """Whether turns that are put into the text are reported there, with 90 % of their words or more left unplaced."""
    found = aligned([*recording.turns[:index], *extra, *recording.turns[index:]], recording.heard)
    there = _gap(recording, index, index).padded(_AT_ITS_PLACE_SECONDS)
    reported = [event for event in found.events if event.kind == "unplaced_text" and event.span.overlaps(there)]
    words = sum(len(split(turn.text)) for turn in extra)
    return sum(len(split(event.text)) for event in reported) >= 0.9 * words


def is_refused(recording: Recording, other: Recording) -> bool:
    try:
        aligned(other.turns, recording.heard)
    except InputError:
        return True
    return False


def _faults(interviews: Sequence[Recording], others: Sequence[Recording], name: str) -> Iterator[Row]:
    missing, minutes, pairs = [], [], []
    for recording, other in zip(interviews, others, strict=True):
        for place in _PLACES:
            index, theirs = round(place * len(recording.turns)), round((0.9 - place) * len(other.turns))
            missing.append(missing_minute(recording, index))
            minutes.append(extra_turns(recording, index, other.turns[theirs : _minute(other, theirs)]))
            pairs.append(extra_turns(recording, index, other.turns[theirs : theirs + 2]))
    yield Row("A minute cut from the text is reported at its place", name, "", share(missing))
    yield Row("An extra minute of text is reported at its place", name, "", share(minutes))
    yield Row("Two extra turns are reported at their place", name, "", share(pairs))
    yield Row("Another interview's transcript is refused", name, "", share([*map(is_refused, interviews, others)]))


def _placed(turns: Sequence[Turn], found: Findings) -> str:
    typed = sum(len(split(turn.text)) for turn in turns)
    return (
        f"{len(found.words)} of {typed} words placed, {sum(word.estimated for word in found.words)} estimated; "
        f"{_events(found, 'untyped_speech').duration:.0f} s untyped"
    )


def _in_a_row(interviews: Sequence[Recording]) -> Row:
    """The interviews as one long recording. Each keeps its own two speakers."""
    turns, speech, tables, start = list[Turn](), list[Speech](), [], 0.0
    for number, each in enumerate(interviews):
        turns += [turn._replace(speaker=f"{turn.speaker} {number}") for turn in each.turns]
        speech += [
            replace(one, start=one.start + start, end=one.end + start, voice=f"{one.voice}-{number}")
            for one in each.heard.speech
        ]
        table = each.heard.signals[letters.SIGNAL]
        tables.append(table.assign(time=table["time"] + start))
        start = speech[-1].end + 1
    heard = Findings(speech=tuple(speech), signals={letters.SIGNAL: pd.concat(tables)})
    began = time.process_time()
    found = aligned(turns, heard)
    seconds = time.process_time() - began
    tracemalloc.start()
    aligned(turns, heard)
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    result = f"{_placed(turns, found)}; the search takes {seconds:.0f} s and {megabytes:.0f} MB"
    return Row("Aligned as one recording", f"long_interviews, {start / 60:.0f} minutes", "", result)


def _processor_seconds(recording: Recording, *options: str) -> float:
    kept = recording.folder / f"{recording.path.stem}.{'aligned' if options else 'transcribed'}"
    if not (note := kept.with_name(f"{kept.name}.seconds")).exists():
        before = os.times()
        command = [sys.executable, "-m", "socialsig", "analyze", str(recording.path), "-o", str(kept), "--force"]
        subprocess.run([*command, *options], check=True)
        after = os.times()
        note.write_text(
            str(after.children_user + after.children_system - before.children_user - before.children_system)
        )
    return float(note.read_text())


def _speed(recording: Recording) -> Row:
    with_text = _processor_seconds(recording, "--transcript", str(recording.path.with_suffix(".turns.csv")))
    result = f"{with_text:.0f} s with the transcript, {_processor_seconds(recording):.0f} s without"
    return Row("Processor time of `analyze`", recording.path.stem, "", result)


def rows_kept_in(folder: Path, data: Path) -> Iterator[Row]:
    folder.mkdir(parents=True, exist_ok=True)

    def recordings(name: str) -> list[Recording]:
        return [Recording(path, folder) for path in sorted((data / name).iterdir()) if path.suffix in (".flac", ".mp3")]

    service, booking, interviews = map(recordings, ("service_calls", "booking_calls", "long_interviews"))
    sets = {
        "service_calls, tuned on": service[:_TUNED_SERVICE_CALLS],
        "service_calls, others": service[_TUNED_SERVICE_CALLS:],
        "booking_calls, tuned on": [each for each in booking if each.path.stem in _TUNED],
        "booking_calls, others": [each for each in booking if each.path.stem not in _TUNED],
        "sales_call": recordings("sales_call"),
    }
    sets["all, in mono"] = [each for some in sets.values() for each in some]
    sets["booking_calls in stereo"] = [replace(each, stereo=True) for each in booking]
    for name, some in sets.items():
        yield Row(f"Turns that start within {_ON_TIME_SECONDS} s", name, "", share(on_time(some)))
    for each in interviews:
        yield Row("Aligned with its own transcript", each.path.stem, "", _placed(each.turns, each.found))
    yield _in_a_row(interviews)
    tuned = [each for each in interviews if each.path.stem in _TUNED]
    others = [each for each in interviews if each.path.stem not in _TUNED]
    yield from _faults(tuned, tuned[::-1], "long_interviews, tuned on")
    yield from _faults(others, others[::-1], "long_interviews, others")
    yield _speed(min(interviews, key=lambda each: each.heard.speech[-1].end))


if __name__ == "__main__":
    print_rows(rows_kept_in, __doc__)
