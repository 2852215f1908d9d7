"""Puts a typed transcript on its recording's clock, and tells where the two part ways."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from socialsig.errors import InputError
from socialsig.extractors.words import letters, turn_alignment, windows, writing
from socialsig.extractors.words.turn_alignment import TypedWord, Unplaced
from socialsig.formats.segments import Segment, spread
from socialsig.timeline import NOBODY, Event, Findings, ObservedWord, Span, Spans, clock

_MIN_MATCHED_SHARE = 0.3
"""A transcript is another recording's if it matches less than this share of both its own text and the speech."""
_SHORTEST_MARK_SECONDS = 1.0
_TAG_SECONDS = 0.5
_MOST_PLACES_NOTED = 5
_UNTYPED = "The talk of the next {:.1f} s is not in the transcript."
_NOT_MADE_OUT = "[inaudible]"


def aligned(path: Path, turns: Sequence[Segment], sounds: Sequence[Event], found: Findings, end: float) -> Findings:
    """`found` with the words and speakers of `turns`. The turns and the typed `sounds` are on the nominal clock.

    The speakers are given as voices. `end` is the time at which the recording's sound ends.
    """
    by_letters = letters.SIGNAL in found.signals
    words, nominal, tags = [], [], Spans(sound.span for sound in sounds)
    for number, turn in enumerate(turns):
        texts, whole = writing.split(turn.text) or [""], Span(turn.start, turn.end)
        words += [TypedWord(text, turn.speaker, number, letters.spoken(text, english=by_letters)) for text in texts]
        nominal += windows.spread([len(text) + 1 for text in texts], list(tags.gaps(whole)) or [whole])
    if not found.speech:
        raise InputError(f"{path} has no times, and no speech was found in the recording to align it to.")
    speech = turn_alignment.align(words, found)
    talk, untyped = Spans(stretch.span for stretch in speech), turn_alignment.untyped(words, speech)
    _check_match(path, words, talk, found.language)

    wordless = talk - Spans(word.span for word in words if word.span)
    events = [
        *_unplaced_events(words, end),
        *(
            Event(kind="untyped_speech", start=span.start, end=span.end, text=_UNTYPED.format(span.duration))
            for span in untyped
        ),
        *(event for sound in sounds for event in _placed(sound, words, bisect_right(nominal, sound.span), wordless)),
    ]
    if any(word.voice for word in words):
        unknown = Spans(stretch.span for stretch in speech if stretch.voice == NOBODY)
        events += [Event(kind="speech", start=span.start, end=span.end) for span in unknown]
        found = replace(found, speech=tuple(stretch for stretch in speech if stretch.voice != NOBODY))
    observed = [
        ObservedWord(
            start=round(word.span.start, 3),
            end=round(word.span.end, 3),
            text=word.text,
            voice=word.voice,
            channel=word.channel,
            estimated=not (by_letters and word.is_heard),
        )
        for word in words
        if word.span and word.text
    ]
    return replace(
        found,
        words=tuple(sorted(observed, key=lambda word: word.start)),
        events=(*found.events, *events),
        signals={name: table for name, table in found.signals.items() if name != letters.SIGNAL},
        notes=(*found.notes, *_notes(path, turns, words, untyped, end)),
    )


def _check_match(path: Path, words: Sequence[TypedWord], speech: Spans, language: str | None) -> None:
    heard = [word.span for word in words if word.span and word.is_heard]
    of_text, of_speech = len(heard) / len(words), Spans(heard).duration / speech.duration
    if max(of_text, of_speech) < _MIN_MATCHED_SHARE:
        hard = "the sound is too unclear" if language == "en" else "Whisper writes that language otherwise, or poorly"
        raise InputError(
            f"{path} does not match the recording: only {of_text:.0%} of its words were found in the sound. Check that "
            f"they belong together, and that the language is {language or 'set'} (--language). If so, {hard}: give "
            "each turn a start and an end, or analyze the transcript alone."
        )


def _unplaced_events(words: Sequence[TypedWord], end: float) -> Iterator[Event]:
    """An event with each turn's text that has no place. In their order, they fill the time where they belong."""
    for run in turn_alignment.unplaced(words):
        parts = list(turn_alignment.by_turn(run.words))
        texts = [" ".join(word.text or _NOT_MADE_OUT for word in part) for part in parts]
        span = _mark(run, end)
        for part, (first, last, text) in zip(parts, spread(span.start, span.end, texts), strict=True):
            voice = "" if part[0].voice == NOBODY else part[0].voice
            yield Event(kind="unplaced_text", start=first, end=last, voice=voice, text=text)


def _mark(run: Unplaced, end: float) -> Span:
    """The time between two placed words, in which no absence is claimed for the text between them."""
    last = run.gap.end if run.after else max(run.gap.end, end)
    first = min(run.gap.start, last - _SHORTEST_MARK_SECONDS) if run.before else 0.0
    return Span(max(0.0, first), last)


def _placed(sound: Event, words: Sequence[TypedWord], index: int, wordless: Spans) -> Iterator[Event]:
    """A tag that was typed before the word at `index`: on the wordless sound there, or else after the last word."""
    before = next((word for word in words[max(index - 1, 0) : index] if word.span), None)
    after = next((word for word in words[index : index + 1] if word.span), None)
    if before or after:
        gap = Unplaced(before, [], after).gap
        there = wordless.within(gap) or [Span(gap.start, gap.start + _TAG_SECONDS)]
        yield replace(sound, start=round(there[0].start, 3), end=round(there[-1].end, 3))


def _notes(
    path: Path, turns: Sequence[Segment], words: Sequence[TypedWord], untyped: Spans, end: float
) -> Iterator[str]:
    """The notes give lines and quote no words, which would outlast the erasing of their speaker."""

    def place(run: Sequence[TypedWord]) -> str:
        # A Word document and a CHAT file have no line numbers to go by.
        by_line = all(turn.line for turn in turns) and path.suffix.lower() != ".docx"
        one, other = (turns[word.turn].line if by_line else word.turn + 1 for word in (run[0], run[-1]))
        unit = "line" if by_line else "turn"
        return f"{unit} {one}" if one == other else f"{unit}s {one} to {other}"

    if unplaced := turn_alignment.unplaced(words):
        places = [
            (len(run.words), f"{place(run.words)} ({_counted(len(run.words))}) at {clock(_mark(run, end).start)}")
            for run in unplaced
        ]
        yield (
            f"Some text of {path.name} was not found in the sound: {_largest(places)}. It is kept in cues of the kind "
            "unplaced_text, and not among the words. No absence is claimed there."
        )
    whole_turns = turn_alignment.by_turn(words)
    if unheard := [turn for turn in whole_turns if all(word.span and word.text and not word.is_heard for word in turn)]:
        yield (
            f"Some short turns of {path.name} could not be made out, and were placed by their order and by the voices: "
            f"{_largest([(len(turn), place(turn)) for turn in unheard])}. Their words' times are marked as estimated."
        )
    if untyped:
        stretches = []
        for span in untyped:
            earlier = [word for word in words if word.span and word.span.start < span.start]
            where = f"after {place(earlier[-1:])}" if earlier else "before its first words"
            stretches.append((span.duration, f"{clock(span.start)} to {clock(span.end)} ({where})"))
        yield (
            f"Some speech is not in {path.name}: {_largest(stretches)}. It has no words, and is marked by cues of the "
            "kind untyped_speech. No absence is claimed there."
        )


def _counted(words: int) -> str:
    return "1 word" if words == 1 else f"{words} words"


def _largest(places: Sequence[tuple[float, str]]) -> str:
    """The largest few of some places, which are given by their size and their description, in their order."""
    largest = sorted(places, reverse=True)[:_MOST_PLACES_NOTED]
    listed = "; ".join(place[1] for place in places if place in largest)
    return listed if len(places) == len(largest) else f"{listed}; and {len(places) - len(largest)} more, none larger"
