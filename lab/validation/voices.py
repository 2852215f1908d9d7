"""Speech activity and diarization against people's labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np
from praatio import textgrid
from pyannote.core import Annotation, Segment, Timeline
from pyannote.metrics.diarization import DiarizationErrorRate

from lab.validation import Row
from socialsig.extractors import speakers, speech
from socialsig.formats import transcript_tables
from socialsig.media import Recording
from socialsig.media.chunks import SAMPLE_RATE, Samples
from socialsig.timeline import Span, Spans

Talk = dict[str, list[Span]]
"""Each speaker's stretches of speech."""

SHORT_TURN = 0.6
CLEAR_PAUSE = 0.3


def rows(data: Path) -> Iterable[Row]:
    yield from _calls(data / "calls")
    yield from _silences(data / "speech_activity")
    yield _edges(data / "speech")


def read_sound(path: Path) -> Samples:
    with Recording(path) as recording:
        recording.spool_sound()
        if recording.sound is None:
            raise SystemExit(f"error: {path} has no sound.")
        return np.array(recording.sound.samples())


def read_truth(path: Path) -> Talk:
    talk = defaultdict(list)
    for cells in map(str.split, path.read_text().splitlines()):
        talk[cells[7]].append(Span(float(cells[3]), float(cells[3]) + float(cells[4])))
    return talk


def diarize(audio: Samples) -> Talk:
    talk = defaultdict(list)
    for stretch in speakers.diarize(audio, SAMPLE_RATE):
        talk[stretch.voice].append(stretch.span)
    return talk


def diarization_error(recordings: Iterable[tuple[Talk, Talk, float]]) -> float:
    """Over (truth, found, duration) triples, with a collar of 0.25 s on each side and overlap scored."""
    metric = DiarizationErrorRate(collar=0.5)
    for truth, found, duration in recordings:
        metric(_annotation(truth), _annotation(found), uem=Timeline([Segment(0, duration)]))
    return float(abs(metric))


def overlap_found(recordings: Iterable[tuple[Talk, Talk, float]]) -> str:
    """Over (truth, found, duration) triples: the frames in which two or more speak, with no collar."""
    frames = [
        [_speaking(talk, np.arange(0.005, duration, 0.01)) > 1 for talk in (truth, found)]
        for truth, found, duration in recordings
    ]
    true, called = np.hstack(frames)
    return (
        f"precision {(true & called).sum() / max(called.sum(), 1):.2f}, recall {(true & called).sum() / true.sum():.2f}"
    )


def _speaking(talk: Talk, times: np.ndarray) -> np.ndarray:
    return sum((Spans(own).mask(times) for own in talk.values()), np.zeros(len(times)))


def _annotation(talk: Talk) -> Annotation:
    annotation = Annotation()
    for name, spans in talk.items():
        for span in spans:
            annotation[Segment(span.start, span.end), name] = name
    return annotation


def _as_exported(found: Talk) -> Talk:
    return {voice: list(transcript_tables.segments(spans)) for voice, spans in found.items()}


def _calls(folder: Path) -> Iterator[Row]:
    stereo, truth = read_sound(folder / "bank_call.flac"), read_truth(folder / "bank_call.rttm")
    duration = stereo.shape[1] / SAMPLE_RATE
    for form, audio, baseline in (
        ("stereo", stereo, "none"),
        ("mono", stereo.mean(axis=0, keepdims=True), "senko 3 speakers (quoted)"),
    ):
        found = diarize(audio)
        exported, bare = (100 * diarization_error([(truth, talk, duration)]) for talk in (_as_exported(found), found))
        result = f"{len(found)}; {exported:.1f} % (`speech` cues {bare:.1f} %)"
        yield Row("Speakers found; diarization error", f"bank_call as {form}", baseline, result)
        yield Row("Short turns given to the right voice", f"bank_call as {form}", "none", _kept(truth, found))


def _kept(truth: Talk, found: Talk) -> str:
    mapping = DiarizationErrorRate().optimal_mapping(
        _annotation(truth), _annotation(found), Timeline([Segment(0, 1e6)])
    )
    heard = {mapping.get(voice): spans for voice, spans in found.items()}
    short = [(name, turn) for name, turns in truth.items() for turn in turns if turn.duration < SHORT_TURN]
    kept = [sum(span.shared(turn) for span in heard.get(name, ())) > turn.duration / 2 for name, turn in short]
    return f"{sum(kept)} of {len(kept)}"


def _silences(folder: Path) -> Iterator[Row]:
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    silero_defaults = VadOptions(min_speech_duration_ms=250, min_silence_duration_ms=100, speech_pad_ms=30)
    files = []
    for path in sorted(folder.glob("*.flac")):
        audio = read_sound(path)
        labels = np.array(path.with_suffix(".scv").read_text().strip().split(",")[1:], float).reshape(-1, 3)
        times = np.arange(0.005, labels[-1, 1], 0.01)
        stamps = get_speech_timestamps(audio[0], silero_defaults)
        truth = Spans(Span(start, end) for start, end, spoken in labels if spoken)
        baseline = Spans(Span(stamp["start"] / SAMPLE_RATE, stamp["end"] / SAMPLE_RATE) for stamp in stamps)
        files.append(
            [~spans.mask(times) for spans in (truth, baseline, speech.detect(audio, SAMPLE_RATE), _cues(audio))]
        )
    for name, part in (("all", files), ("not used for thresholds", files[1::2])):
        silent, *found = np.hstack(part)
        theirs, ours, cues = (2 * (silent & mask).sum() / (silent.sum() + mask.sum()) for mask in found)
        data = f"speech_activity, {len(part)} files: {name}"
        yield Row(
            "Silence F1, 10 ms frames",
            data,
            f"Silero defaults {theirs:.3f}",
            f"{ours:.3f}; `speech` cues {cues:.3f}",
        )


def _cues(audio: Samples) -> Spans:
    return Spans(span for own in diarize(audio).values() for span in own)


def _edges(folder: Path) -> Row:
    """The error in each clear pause's length, which is how the edges of speech bear on a floor transfer offset."""
    errors = []
    for path in sorted(folder.glob("*.TextGrid")):
        grid = textgrid.openTextgrid(str(path), includeEmptyIntervals=False)
        words = grid.getTier(next(name for name in grid.tierNames if "word" in name.lower())).entries
        phrases = list(Spans(Span(word.start, word.end) for word in words).bridged(CLEAR_PAUSE))
        found = list(_cues(read_sound(path.with_suffix(".flac"))))
        for before, after in pairwise(phrases):
            end = min((span.end - before.end for span in found), key=abs)
            start = min((span.start - after.start for span in found), key=abs)
            errors.append(1000 * abs(start - end))
    within = np.mean(np.array(errors) <= 100)
    result = f"{np.median(errors):.0f} ms; {100 * within:.0f} % of {len(errors)} within 100 ms"
    return Row("Median error in a silence's length", "speech TextGrids", "none", result)
