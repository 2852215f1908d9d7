"""Reads a user's transcript or diarization in any supported format, and puts it in the place of ours."""

import math
import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from socialsig.errors import InputError
from socialsig.extractors import StreamProcessor
from socialsig.formats import (
    chat,
    elan,
    segments,
    subtitles,
    tab_exports,
    textgrid,
    transcript_tables,
    typed,
    whisper_json,
)
from socialsig.formats.segments import ParsedTranscript, Segment, Tag, notes_on_tags, separate_tags, spread
from socialsig.formats.tiers import talk_of
from socialsig.settings import Extraction
from socialsig.textfiles import WORKBOOK_SUFFIXES, MissingColumnsError, read_one_sheet
from socialsig.timeline import NOBODY, Event, Findings, Observations, ObservedWord, Span, Spans, Speech
from socialsig.timeline.observations import TRANSCRIPT_READER

# Subtitles begin and end up to this far from the sound.
_SLACK_SECONDS = 0.3
_SHORTEST_STRAY_SECONDS = 0.25
_SLIVER_SECONDS = 0.05
_PAST_THE_END_SECONDS = 2.0
_LONGEST_OVERRUN_SECONDS = 60.0

MAX_SPEAKERS = 64
"""Measures and absences are worked out for each pair of people."""


@dataclass(frozen=True)
class Transcript:
    """A user's transcript or diarization, as `read_transcript` gives it."""

    path: Path
    segments: tuple[Segment, ...]
    stated_language: str | None = None
    sounds: tuple[Tag, ...] = ()
    """Laughs, music and other sounds that the file names."""
    notes: tuple[str, ...] = ()
    timed: bool = True
    """False for a typed transcript. Its segments and sounds are then on a nominal clock, which is never shown."""

    @cached_property
    def voices(self) -> dict[str, str]:
        """The voice of each speaker's name, in any letter case. Empty where the file names nobody."""
        names = dict.fromkeys(segment.speaker.casefold() for segment in self.segments if segment.speaker)
        return {name: f"voice{number}" for number, name in enumerate(names, 1)}

    @property
    def has_words(self) -> bool:
        return any(segment.text for segment in self.segments)

    def remaining(self, extraction: Extraction) -> Extraction:
        """The extraction without what the transcript already gives."""
        left = [name for name in extraction.streams if not (name == "words" and self.has_words)]
        speakers = extraction.speakers
        if self.timed and self.voices:
            speakers = 1  # This spares the work of telling voices apart.
        elif len(self.voices) > 1:
            speakers = speakers or len(self.voices)
        return replace(extraction.limited(left), speakers=speakers)

    def processors(self, extraction: Extraction) -> list[StreamProcessor]:
        """The processor that times the words which the file gives only by the line, or with no times at all."""
        from socialsig.extractors import words

        if not self.timed:
            # Only English has a model of its letters. In other languages, Whisper's words stand in for them.
            if self._language(extraction) == "en":
                return [words.LetterProcessor()]
            return [words.WordProcessor(replace(extraction, align=False))]
        untimed = [(s.start, s.end, s.text, self._voice(s)) for s in self.segments if s.text and not s.words]
        return [words.TextAligner(untimed, self._language(extraction) if extraction.align else None)] if untimed else []

    def merged(self, found: Findings, extraction: Extraction) -> Findings:
        """`found` with the file's words and speakers."""
        if self.has_words:
            found = replace(found, words=self._words(found), language=self._language(extraction))
        found = replace(found, events=(*found.events, *map(self._event, self.sounds)))
        if self.voices or not found.speech:
            found = self._with_speakers(found)
        return self._credited(found, extraction)

    def aligned(self, found: Findings, extraction: Extraction, end: float) -> Findings:
        """`found` with the words and speakers of a file without times, placed in the sound, which lasts until `end`."""
        from socialsig.formats import typed_alignment

        turns = [replace(segment, speaker=self._voice(segment)) for segment in self.segments]
        found = replace(found, language=self._language(extraction) or found.language)
        found = typed_alignment.aligned(self.path, turns, [*map(self._event, self.sounds)], found, end)
        return self._credited(found, extraction)

    def named(self, observations: Observations) -> Observations:
        """`observations` with the speakers' names, once the transcript is known to fit the recording."""
        if self.timed:
            self._check_length(observations.media.duration)
        elif not (observations.audio or observations.media.text_only):
            raise InputError(
                f"{self.path} has no times, and there is no sound to align it to. Give a recording with sound, and "
                "keep speech among the streams of --only."
            )
        names = {self._voice(segment): segment.speaker for segment in reversed(self.segments) if segment.speaker}
        return replace(observations, names=dict(sorted(names.items())))

    def _check_length(self, duration: float) -> None:
        last, end = max(segment.start for segment in self.segments), max(segment.end for segment in self.segments)
        if last > duration + _PAST_THE_END_SECONDS or end > 2 * duration + _LONGEST_OVERRUN_SECONDS:
            raise InputError(
                f"{self.path} has speech until {end:.1f} s, but the recording ends at {duration:.1f} s. "
                "Check that they belong together, and that the times are in seconds or in columns start_ms and end_ms."
            )

    def _credited(self, found: Findings, extraction: Extraction) -> Findings:
        notes = [f"The {'words' if self.has_words else 'speakers'} come from the transcript {self.path.name}."]
        if self.has_words and not (extraction.language or self.stated_language):
            guess = f"reads as the language {found.language}" if found.language else "is in no clear language"
            notes.append(f"The transcript {guess}. --language sets its language.")
        return replace(found, models=(*found.models, TRANSCRIPT_READER), notes=(*found.notes, *notes, *self.notes))

    def _voice(self, segment: Segment) -> str:
        if not self.voices:
            return ""
        # Beside one name, the rest is the other side of the talk. Beside several, it could be any of them.
        return self.voices.get(segment.speaker.casefold(), "voice2" if len(self.voices) == 1 else NOBODY)

    def _event(self, tag: Tag) -> Event:
        # Music and noises are written into someone's line without being theirs.
        voice = self.voices.get(tag.speaker.casefold(), "") if tag.kind in ("laugh", "inaudible") else ""
        text = {"sound": tag.text, "inaudible": "Some words could not be made out."}.get(tag.kind, "")
        return Event(kind=tag.kind, start=tag.start, end=tag.end, voice=voice, text=text)

    def _language(self, extraction: Extraction) -> str | None:
        return extraction.language or self.stated_language or self._detected_language

    @cached_property
    def _detected_language(self) -> str | None:
        return segments.detected_language(self.segments)

    def _words(self, found: Findings) -> tuple[ObservedWord, ...]:
        from socialsig.extractors.words.writing import split

        words = list(found.words)
        for segment in self.segments:
            # Without sound, nothing has timed the words of a line.
            guessed = [] if found.words else spread(segment.start, segment.end, split(segment.text))
            words += [
                ObservedWord(start=start, end=end, text=text, voice=self._voice(segment), estimated=estimated)
                for start, end, text, estimated in segment.words or [(*word, True) for word in guessed]
            ]
        return tuple(sorted(words, key=lambda word: word.start))

    def _with_speakers(self, found: Findings) -> Findings:
        heard: dict[int, list[Span]] = defaultdict(list)
        for stretch in found.speech:
            heard[stretch.channel].append(stretch.span)
        channels = {channel: Spans(spans) for channel, spans in heard.items()} or {0: Spans()}
        stated = sorted(self._speech(channels), key=lambda stretch: stretch.start)
        speech = [stretch for stretch in stated if stretch.voice != NOBODY]
        laughs = [Span(tag.start, tag.end) for tag in self.sounds if tag.kind == "laugh"]
        # Talk that the file leaves out is nobody's, and must not read as silence.
        covered = Spans([*(stretch.span for stretch in stated), *laughs]).padded(_SLACK_SECONDS)
        stray = (Spans(stretch.span for stretch in found.speech) - covered).lasting(_SHORTEST_STRAY_SECONDS)
        unnamed = Spans(stretch.span for stretch in stated if stretch.voice == NOBODY)
        events = tuple(Event(kind="speech", start=span.start, end=span.end) for span in stray | unnamed)
        notes: tuple[str, ...] = (
            (f"{stray.duration:.1f} s of speech are not in the transcript and have no speaker.",) if stray else ()
        )
        if unnamed:
            notes += (f"The transcript names no speaker for {unnamed.duration:.1f} s of its speech.",)
        return replace(found, speech=tuple(speech), events=found.events + events, notes=found.notes + notes)

    def _speech(self, channels: dict[int, Spans]) -> Iterator[Speech]:
        stated: dict[str, list[Span]] = defaultdict(list)
        for segment in self.segments:
            stated[self._voice(segment) or "voice1"].append(Span(segment.start, segment.end))
        for voice, spans in stated.items():
            talk = Spans(spans)
            channel = max(channels, key=lambda number: (channels[number] & talk).duration)
            if self.has_words:
                # Lines of text run over pauses, so the silences come from the sound.
                others = Spans(span for other, theirs in stated.items() if other != voice for span in theirs)
                taken = others.padded(_SLACK_SECONDS if len(channels) == 1 else 0.0)
                audible = channels[channel] & (talk | (talk.padded(_SLACK_SECONDS) - taken))
                # A line's edge can cut a sliver from the sound beside it.
                audible = audible.lasting(_SLIVER_SECONDS)
                talk = audible | Spans(span for span in spans if not audible.within(span))
            starts, ends = {span.start for span in channels[channel]}, {span.end for span in channels[channel]}
            for span in talk:
                speech = Speech(start=span.start, end=span.end, voice=voice, channel=channel, source="imported")
                yield replace(speech, start_measured=span.start in starts, end_measured=span.end in ends)


def _read_plain_text(path: Path, text: str) -> ParsedTranscript:
    if subtitles.is_captions(text):
        return subtitles.read_captions(path, text)
    if subtitles.is_otter(text) and not typed.is_typed(text):
        return subtitles.read_otter(path, text)
    if subtitles.is_stamped(text):
        return subtitles.read_stamped(path, text)
    # Excel's "Unicode text" is a table with this extension.
    if transcript_tables.names_speaker_and_text(path, text):
        return _read_table(path, text)
    try:
        return _read_timed_table(path, text)
    except MissingColumnsError:
        if typed.is_table_of_numbers(text):
            raise
    return typed.read(path, text)


def _read_table(path: Path, text: str) -> ParsedTranscript:
    try:
        return _read_timed_table(path, text)
    except InputError as error:
        if table := transcript_tables.read_untimed(path, text):
            return typed.with_speakers(path, table)
        if not isinstance(error, MissingColumnsError):
            raise
        if lines := typed.cells_as_lines(text):
            return typed.read(path, lines)
        raise MissingColumnsError(f"{error} A table without times needs the columns speaker and text.") from error


def _read_timed_table(path: Path, text: str) -> ParsedTranscript:
    if tiers := tab_exports.elan_tiers(path, text):
        return talk_of(tiers)
    if labels := tab_exports.audacity_labels(path, text):
        return tab_exports.talk_of_labels(labels)
    return transcript_tables.read_spreadsheet(path, text)


_READERS = {
    ".srt": subtitles.read_captions,
    ".vtt": subtitles.read_captions,
    ".sbv": subtitles.read_captions,
    ".json": whisper_json.read,
    ".textgrid": textgrid.read_talk,
    ".eaf": elan.read_talk,
    ".rttm": transcript_tables.read_rttm,
    ".cha": chat.read,
    **dict.fromkeys((".csv", ".tsv", *WORKBOOK_SUFFIXES), _read_table),
    ".txt": _read_plain_text,
    ".docx": _read_plain_text,
}
SUFFIXES = tuple(_READERS)


def read_transcript(path: str | os.PathLike[str]) -> Transcript:
    """A transcript or diarization in one of the formats of docs/guide/formats.md, told by its extension."""
    path = Path(path)
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path} is not a transcript format that is known. Give one of: {', '.join(_READERS)}.")
    if path.suffix.lower() == ".docx":
        return parse_transcript(path, typed.document_text(path))
    return read_one_sheet(path, partial(parse_transcript, path))


def parse_transcript(path: Path, text: str) -> Transcript:
    """The transcript in the text of a file, or of one of its sheets."""
    return transcript_of(path, _READERS[path.suffix.lower()](path, text))


def transcript_of(path: Path, parsed: ParsedTranscript) -> Transcript:
    """A parsed transcript, checked, and with its tags taken out of the words."""
    _check(path, parsed)
    talk, sounds = separate_tags(sorted(parsed.segments, key=lambda segment: segment.start))
    if not talk:
        advice = " ".join(parsed.notes) or "Check that it is the right file."
        raise InputError(f"{path} holds no {'timed ' if parsed.timed else ''}speech. {advice}")
    notes = (*parsed.notes, *notes_on_tags(sounds))
    language = segments.credible_language(parsed.language, talk)
    return Transcript(path, tuple(talk), language, tuple(sounds), notes, parsed.timed)


def _check(path: Path, parsed: ParsedTranscript) -> None:
    for segment in parsed.segments:
        for start, end in ((segment.start, segment.end), *(word[:2] for word in segment.words)):
            if not (math.isfinite(end) and 0 <= start <= end):
                raise InputError(f"{path} has speech from {start} to {end} s. Times must be 0 or more and in order.")
    speakers = list(dict.fromkeys(segment.speaker.casefold() for segment in parsed.segments if segment.speaker))
    if len(speakers) > MAX_SPEAKERS:
        raise InputError(
            f"{path} has {len(speakers)} speakers ({', '.join(speakers[:3])}, ...); the limit is {MAX_SPEAKERS}. "
            "Check that these are people's names, and give minor speakers one name together."
        )
