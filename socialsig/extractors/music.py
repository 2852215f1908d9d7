"""Music, and other loud sound that is not speech. docs/methods/voices.md gives the method."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import fft, ndimage

from socialsig.extractors.processor import StreamProcessor, Utterance
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, Samples
from socialsig.timeline import Event, Findings, Span, Spans

_CELL_SAMPLES = 2048
_CELL_SECONDS = _CELL_SAMPLES / SAMPLE_RATE
_MEASURES = np.dtype([("level", "f4"), ("dip", "f4"), ("tonal", "f4")])
"""`level` is in dB, and `dip` is that of the quietest quarter. `tonal` is about 0 for noise, and up to 1 for notes."""
Cells = NDArray[np.void]

_TAPER = np.hanning(_CELL_SAMPLES).astype(np.float32)
_HERTZ = fft.rfftfreq(_CELL_SAMPLES, 1 / SAMPLE_RATE)
_BAND = (_HERTZ > 150) & (_HERTZ < 3500)
_PITCHED = _HERTZ[_BAND] < 2000
_SMOOTHED_BINS = 15
_NEAR_QUIETEST_DB = 4.0
_MEMORY_CELLS = round(8.0 / _CELL_SECONDS)

# Against the level of the speech: the least for any sound, and for music.
_LOUD_DB = -15.0
_AUDIBLE_DB = -27.0
_ABOVE_BACKGROUND_DB = 9.0
_MIN_TONALITY = 0.09
_MIN_TONALITY_BEHIND = 0.06
_SHORTEST_SECONDS = 1.5
_INTERLUDE_SECONDS = 8.0
"""Music without talk for this long is no background."""

_LEAST_SPEECH_SECONDS = 2.0
_FADE_SECONDS = 0.15
_LONGEST_NOTE_SECONDS = 0.5
_MIN_NOTE_SHARE = 0.25
_MUSIC_RANGE_DB = 15.0
_SHORTEST_PAUSE_SECONDS = 0.3
_REST_SECONDS = 1.0
_NEARBY_SECONDS = 20.0
_FAINTEST_DB = -70.0

_WORDING = {
    "music": "{:.1f} s of music.",
    "loud_sound": "{:.1f} s of loud sound that is not speech.",
    "background_music": "Music plays behind the talk.",
}
_AROUND_SECONDS = 0.4


class _CellMeter:
    """Measures how loud and how tonal a stream is, in cells of 128 ms.

    Notes show as spectral peaks that last from one cell to the next. Those of a steady hum are left out.
    """

    def __init__(self) -> None:
        self._waiting = np.empty(0, np.float32)
        self._levels: deque[float] = deque(maxlen=_MEMORY_CELLS)
        self._count = 0
        self._usual = np.zeros(_PITCHED.sum(), np.float32)
        self._last = self._usual.copy()

    def measure(self, samples: Samples) -> Cells:
        """The cells that `samples` complete."""
        sound = np.concatenate([self._waiting, samples])
        frames, self._waiting = np.split(sound, [len(sound) // _CELL_SAMPLES * _CELL_SAMPLES])
        frames = frames.reshape(-1, _CELL_SAMPLES)
        cells = np.zeros(len(frames), _MEASURES)
        quarters = _decibels(fft.irfft(fft.rfft(frames) * _BAND).reshape(-1, 4, _CELL_SAMPLES // 4).var(axis=2))
        cells["level"], cells["dip"] = _decibels((10 ** (quarters / 10)).mean(axis=1)), quarters.min(axis=1)
        spectra = _decibels(np.abs(fft.rfft(frames * _TAPER)[:, _BAND][:, _PITCHED]) ** 2)
        peaks = spectra - ndimage.uniform_filter1d(spectra, _SMOOTHED_BINS, axis=1)
        cells["tonal"] = [self._lasting(row, level) for row, level in zip(peaks, cells["level"], strict=True)]
        return cells

    def _lasting(self, peaks: Samples, level: float) -> float:
        steady = self._usual / (np.linalg.norm(self._usual) + 1e-6)
        now, before = (row - (row @ steady) * steady for row in (peaks, self._last))
        # Talk covers a hum, so it is learned from the quietest moments.
        self._levels.append(level)
        if level <= sorted(self._levels)[len(self._levels) // 10] + _NEAR_QUIETEST_DB:
            self._count += 1
            self._usual += (peaks - self._usual) / min(self._count, _MEMORY_CELLS)
        self._last = peaks
        return float(now @ before / (np.linalg.norm(now) * np.linalg.norm(before) + 1e-6))


def _decibels(power: Samples) -> Samples:
    return 10 * np.log10(power + np.float32(1e-10))


class _Scene:
    """Tells music and loud sound between the talk from the talk's background, over a whole recording's cells."""

    def __init__(self, cells: Cells, speech: Spans) -> None:
        # One note can pass for a hummed "mm", and must not cut its tune in two. Nor is a true "mm" a note.
        self._speech = speech.bridged(_FADE_SECONDS * 2).lasting(_LONGEST_NOTE_SECONDS)
        self._starts = np.arange(len(cells)) * _CELL_SECONDS
        self._cells = cells.copy()
        blips = (speech - self._speech).padded(_FADE_SECONDS).mask(self._starts + _CELL_SECONDS / 2)
        self._cells["tonal"][blips] = 0.0
        self._wordless = ~blips
        self._whole = Span(0.0, len(cells) * _CELL_SECONDS)
        self._speaking = self._speech.mask(self._starts + _CELL_SECONDS / 2)
        enough = self._speaking.sum() * _CELL_SECONDS >= _LEAST_SPEECH_SECONDS
        self._talk_level = float(np.percentile(cells["level"][self._speaking], 70)) if enough else None
        self._gaps = self._speech.padded(_FADE_SECONDS).gaps(self._whole).lasting(_CELL_SECONDS)

    def sounds(self, within: Span) -> Iterator[tuple[str, Span]]:
        """Each stretch with its kind of cue, in the gaps that end in `within`."""
        behind: list[Span] = []
        for gap in self._gaps.lasting(_SHORTEST_PAUSE_SECONDS):
            if within.start < gap.end <= within.end:
                found = list(self._in_front(gap)) if gap.duration >= _SHORTEST_SECONDS else []
                yield from found
                if not found and not self._at_an_end(gap) and self._has_music_behind(gap):
                    behind.append(gap)
        for span in Spans(behind).bridged(_NEARBY_SECONDS):
            yield "background_music", self._up_to_speech(span)

    def _in_front(self, gap: Span) -> Iterator[tuple[str, Span]]:
        music, least = self._music(gap), self._background(gap) + _ABOVE_BACKGROUND_DB
        loud = self._above(gap, max(least, self._relative(_LOUD_DB, np.inf)))
        alone = Spans(
            span
            for span in music
            if span.duration >= _INTERLUDE_SECONDS or self._at_an_end(gap) or self._level(span) > least
        )
        for span in (loud.lasting(_SHORTEST_SECONDS) | alone.lasting(_SHORTEST_SECONDS)).bridged(_REST_SECONDS):
            yield "music" if music.coverage(span) >= _MIN_NOTE_SHARE else "loud_sound", self._up_to_speech(span)

    def _music(self, gap: Span) -> Spans:
        """Where audible sound is tonal. Drums carry a tune across the bars in which it has no notes."""
        part = self._part(gap)
        width = round(2 * _SHORTEST_SECONDS / _CELL_SECONDS)
        tonal = ndimage.uniform_filter1d(self._cells["tonal"][part], width) > _MIN_TONALITY
        if not tonal.any():
            return Spans()
        notes = Spans.from_samples(self._starts[part], tonal, step=_CELL_SECONDS)
        faintest = np.percentile(self._cells["level"][part][tonal], 80) - _MUSIC_RANGE_DB
        audible = self._above(gap, max(float(faintest), self._relative(_AUDIBLE_DB, _FAINTEST_DB)))
        return Spans(span for span in audible if notes.coverage(span) >= _MIN_NOTE_SHARE) | (audible & notes)

    def _has_music_behind(self, gap: Span) -> bool:
        """Whether music plays in a pause. A single pause is too short to tell, so those near it count too."""
        pauses = [self._cells[self._part(pause)] for pause in self._pauses(gap.padded(_NEARBY_SECONDS))]
        least = self._relative(_AUDIBLE_DB, np.inf)
        if sum(map(len, pauses)) * _CELL_SECONDS < 2 * _SHORTEST_SECONDS or self._level(gap) < least:
            return False
        cells = np.concatenate(pauses)
        audible = np.median(cells["level"]) > least
        return bool(audible and np.median(cells["tonal"]) > _MIN_TONALITY_BEHIND)

    def _pauses(self, near: Span) -> list[Span]:
        inner = (pause for pause in self._gaps.within(near) if not self._at_an_end(pause))
        return [pause for pause in inner if _CELL_SECONDS <= pause.duration < _INTERLUDE_SECONDS]

    def _above(self, gap: Span, level: float) -> Spans:
        """Where the sound stays over `level`, with rests. Scattered clicks and knocks don't."""
        part = self._part(gap)
        over = Spans.from_samples(
            self._starts[part], (self._cells["level"][part] > level) & self._wordless[part], step=_CELL_SECONDS
        )
        return Spans(span for span in over.bridged(_REST_SECONDS) if over.coverage(span) >= 0.5).within(gap)

    def _background(self, gap: Span) -> float:
        """The level of what goes on under the talk near `gap`, and in its pauses."""
        near = gap.padded(_NEARBY_SECONDS)
        dips = self._cells["dip"][self._part(near)][self._speaking[self._part(near)]]
        pauses = [self._level(pause) for pause in self._pauses(near) if pause != gap]
        under_talk = float(np.percentile(dips, 10)) if len(dips) else -np.inf
        return max(under_talk, float(np.percentile(pauses, 40)) if len(pauses) > 1 else -np.inf)

    def _relative(self, decibels: float, without_talk: float) -> float:
        return without_talk if self._talk_level is None else self._talk_level + decibels

    def _level(self, span: Span) -> float:
        return float(np.percentile(self._cells["level"][self._part(span)], 70))

    def _at_an_end(self, gap: Span) -> bool:
        return gap.start <= self._whole.start or gap.end >= self._whole.end

    def _up_to_speech(self, span: Span) -> Span:
        """The span with the slivers beside the speech that were not examined."""
        reach = span.padded(_FADE_SECONDS + _CELL_SECONDS)
        free = self._speech.gaps(reach).within(self._whole)
        start = free[0].start if free[0].start > reach.start else span.start
        return Span(start, free[-1].end if free[-1].end < reach.end else span.end)

    def _part(self, span: Span) -> slice:
        first = min(max(0, round(span.start / _CELL_SECONDS)), len(self._cells) - 1)
        return slice(first, max(first + 1, round(span.end / _CELL_SECONDS)))


class MusicProcessor(StreamProcessor):
    """Follows a `SpeechProcessor`. It keeps three numbers for each 128 ms: a third of a megabyte an hour."""

    needs = (AudioBlock, Utterance)

    def __init__(self) -> None:
        self._meter = _CellMeter()
        self._cells = bytearray()
        self._speech: list[Span] = []
        self._until = 0.0
        self._so_far: tuple[Event, ...] = ()

    def process(self, chunk: AudioBlock | Utterance) -> None:
        if isinstance(chunk, AudioBlock):
            self._cells += self._meter.measure(chunk.samples.sum(axis=0)).tobytes()
        else:
            self._speech += chunk.speech

    def snapshot(self) -> Findings:
        """The events up to the latest utterance, since talk that has not ended would pass for loud sound."""
        until = max(self._until, self._speech[-1].end if self._speech else 0.0)
        if until > self._until:
            self._so_far += self._events(Span(self._until, until))
            self._until = until
        return Findings(events=self._so_far)

    def finish(self) -> Findings:
        return Findings(events=self._events(Span(0.0, len(self._cells) / _MEASURES.itemsize * _CELL_SECONDS)))

    def _events(self, within: Span) -> tuple[Event, ...]:
        cells = np.frombuffer(bytes(self._cells), _MEASURES)
        found = _Scene(cells, Spans(self._speech)).sounds(within) if len(cells) else []
        return tuple(
            Event(
                kind=kind, start=round(span.start, 3), end=round(span.end, 3), text=_WORDING[kind].format(span.duration)
            )
            for kind, span in sorted(found, key=lambda item: item[1])
        )


def reconciled(found: Findings) -> Findings:
    """`found` without wordless blips of speech amid music, and without loud sound that proved to be talk."""
    music = Spans(event.span for event in found.events if event.kind == "music")
    said = Spans(word.span for word in found.words)
    notes = {
        item
        for item in found.speech
        if music.coverage(item.span.padded(_AROUND_SECONDS)) > 0.99 and not said.within(item.span)
    }
    # Without a transcript, a note cannot be told from a word.
    speech = tuple(item for item in found.speech if not said or item not in notes)
    talk = Spans(item.span for item in speech)
    events = tuple(event for event in found.events if event.kind != "loud_sound" or talk.coverage(event.span) < 0.5)
    return replace(found, speech=speech, events=events)
