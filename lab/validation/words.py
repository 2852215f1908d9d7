"""Word error, fillers, short turns, word times, other languages and laughter."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import jiwer
import numpy as np
import pandas as pd
import soundfile
from praatio import textgrid
from whisper.normalizers import BasicTextNormalizer, EnglishTextNormalizer

from lab.validation import Row
from socialsig.extractors import words
from socialsig.extractors.laughter import LaughterProcessor
from socialsig.extractors.processor import Graph, mono_16k
from socialsig.extractors.speech import SpeechProcessor, arranged_blocks
from socialsig.settings import Extraction
from socialsig.timeline import Findings, ObservedWord, Span, Spans

_FILLER = re.compile(r"u+[mh]+|e+r+m*|m+|h+m+|m+-?h+m+|uh-huh")
_OTHER_LANGUAGES = {"13697_*.opus": "es", "common_voice_ja_*.mp3": "ja", "se10x016*.flac": "sv"}
_ALONE_SECONDS = 0.3
_SHORT_TURN_WORDS = 3

Transcripts = dict[Path, Sequence[ObservedWord]]


def rows(data: Path) -> Iterable[Row]:
    clips = sorted((data / "meetings").glob("*.flac"))
    found = {clip: heard(clip) for clip in clips}
    ours: Transcripts = {clip: own.words for clip, own in found.items()}
    yield Row("Word error", "meetings", "faster-whisper small 36.0 % (quoted)", word_error(ours))
    yield Row("Fillers written", "meetings", "none", fillers_kept(ours))
    yield Row("Lone short turns with a word", "meetings", "none", short_turns_kept(ours))
    yield Row("Laughter F1, by bout", "meetings", "none", laughs_found(found))
    yield from _call(data)
    grids = sorted((data / "speech").glob("*.TextGrid"))
    for measure, align in (("", True), (" with align off", False)):
        timed: Transcripts = {grid: heard(grid.with_suffix(".flac"), align=align).words for grid in grids}
        measure = f"Median word-boundary error{measure}"
        yield Row(measure, "speech TextGrids", "Whisper small 70 ms (quoted)", boundary_error(timed))
    yield from _other_languages(data)
    yield from _vocal_sounds(data)
    base: Transcripts = {clip: heard(clip, whisper="base").words for clip in clips}
    yield Row("Word error with Whisper base", "meetings", "none", word_error(base))


def heard(clip: Path, *, whisper: str = "small", align: bool = True, language: str | None = None) -> Findings:
    transcriber = words.WordProcessor(Extraction(whisper=whisper, align=align, language=language))
    with Graph([SpeechProcessor(), transcriber, LaughterProcessor()]) as graph:
        for block in arranged_blocks(_sound(clip), 16_000):
            graph.process(block)
        return graph.finish()


def word_error(found: Transcripts) -> str:
    """Against everyone's words in order of their start. The normaliser drops fillers on both sides."""
    normalised = EnglishTextNormalizer()
    truth = [normalised(" ".join(_spoken(clip)["text"])) for clip in found]
    written = [normalised(" ".join(word.text for word in own)) for own in found.values()]
    return f"{100 * jiwer.wer(truth, written):.1f} %"


def fillers_kept(found: Transcripts) -> str:
    """A written filler counts where one was spoken within half a second, and each counts once."""
    counts: Counter[str] = Counter()
    for clip, own in found.items():
        unused = [word.span for word in own if _FILLER.fullmatch(_plain(word.text))]
        for start, end, text in _spoken(clip)[["start", "end", "text"]].to_numpy():
            if _FILLER.fullmatch(_plain(text)):
                counts["spoken"] += 1
                if near := [span for span in unused if span.distance(Span(start, end)) <= 0.5]:
                    unused.remove(near[0])
                    counts["kept"] += 1
        counts["extra"] += len(unused)
    return f"{counts['kept']} of {counts['spoken']}, {counts['extra']} extra"


def short_turns_kept(found: Transcripts) -> str:
    """Up to three words with silence on both sides, as a lone "mm-hm" has."""
    kept = []
    for clip, own in found.items():
        spoken = _spoken(clip)
        written = Spans(word.span for word in own)
        for turn in Spans(map(Span, spoken["start"], spoken["end"])).bridged(_ALONE_SECONDS):
            if spoken["start"].between(turn.start, turn.end).sum() <= _SHORT_TURN_WORDS:
                kept.append(written.coverage(turn) > 0)
    return f"{sum(kept)} of {len(kept)}"


def boundary_error(found: Transcripts) -> str:
    """Over the starts and ends of the words that were written as the TextGrid has them."""
    errors = []
    for grid, own in found.items():
        truth = textgrid.openTextgrid(str(grid), includeEmptyIntervals=False).tiers[0].entries
        texts = (" ".join(_plain(item.label) for item in truth), " ".join(_plain(word.text) for word in own))
        for chunk in jiwer.process_words(*texts).alignments[0]:
            if chunk.type == "equal":
                pairs = zip(truth[chunk.ref_start_idx : chunk.ref_end_idx], own[chunk.hyp_start_idx :], strict=False)
                errors += [(abs(word.start - item.start), abs(word.end - item.end)) for item, word in pairs]
    median, worst = 1000 * np.percentile(errors, [50, 90])
    return f"{median:.0f} ms (90th percentile {worst:.0f} ms, {len(errors)} words)"


def laughs_found(found: dict[Path, Findings]) -> str:
    """Half of the marked laughs have no length, so each is widened by half a second. Those that touch are one bout."""
    right, events, hit, bouts = 0, 0, 0, 0
    for clip, own in found.items():
        marked = annotations(clip).query("kind == 'vocalsound' and text == 'laugh'")
        truth = Spans(Span(start - 0.5, end + 0.5) for start, end in zip(marked["start"], marked["end"], strict=True))
        right += sum(truth.coverage(event.span) > 0 for event in own.events)
        hit += sum(any(event.span.overlaps(bout) for event in own.events) for bout in truth)
        events, bouts = events + len(own.events), bouts + len(truth)
    return _f1(right, events, hit, bouts)


def _call(data: Path) -> Iterator[Row]:
    """Its transcript has no punctuation, so a line counts as a question by its first words."""
    lines = pd.read_csv(data / "calls" / "bank_call.tsv", sep="\t")
    found, normalised = heard(data / "calls" / "bank_call.flac").words, EnglishTextNormalizer()
    error = jiwer.wer(normalised(" ".join(lines["text"])), normalised(" ".join(word.text for word in found)))
    yield Row("Word error", "bank_call as mono", "none", f"{100 * error:.1f} %")
    ends = lines["end"][lines["text"].str.match("how can|can you|which|is there")]
    marks = [word.end for word in found if word.text.endswith("?")]
    kept = sum(any(abs(mark - end) < 0.5 for mark in marks) for end in ends)
    result = f"{kept} of {len(ends)}, {len(marks) - kept} extra"
    yield Row("Question marks in place", "bank_call as mono", "none", result)


def _vocal_sounds(data: Path) -> Iterator[Row]:
    """The language is set, as it would be known from the talk around such a sound."""
    found = {clip: heard(clip, language="en") for clip in sorted(data.glob("vocal_sounds/*/*.flac"))}
    truth = {clip for clip in found if clip.parent.name == "laughing"}
    called = {clip for clip, own in found.items() if own.events}
    result = _f1(len(truth & called), len(called), len(truth & called), len(truth))
    yield Row("Laughter F1, by clip", "vocal_sounds", "none", result)
    result = f"{sum(bool(own.words) for own in found.values())} of {len(found)}"
    yield Row("Laughs, coughs, cries and yawns that got a word", "vocal_sounds", "none", result)


def _f1(right: int, found: int, hit: int, true: int) -> str:
    precision, recall = right / max(found, 1), hit / true
    f1 = 2 * precision * recall / (precision + recall) if right else 0.0
    return f"{f1:.2f} ({right} of {found} right, {hit} of {true} found)"


def _other_languages(data: Path) -> Iterator[Row]:
    normalised = BasicTextNormalizer()
    for pattern, language in _OTHER_LANGUAGES.items():
        clips = sorted((data / "speech").glob(pattern))
        found = [words.transcribe(_sound(clip), 16_000) for clip in clips]
        truth = [normalised(clip.with_suffix(".lab").read_text(encoding="utf-8")).strip() for clip in clips]
        error = jiwer.cer(truth, [normalised(item.text).strip() for item in found])
        result = f"{', '.join(str(item.language) for item in found)}; {100 * error:.0f} %"
        yield Row("Language detected; character error", f"speech, {language}", "none", result)


def _sound(clip: Path) -> np.ndarray:
    samples, rate = soundfile.read(clip, dtype="float32", always_2d=True)
    return mono_16k(samples.mean(axis=1), rate)


def annotations(clip: Path) -> pd.DataFrame:
    return pd.read_csv(clip.with_suffix(".words.tsv"), sep="\t", keep_default_na=False, quoting=csv.QUOTE_NONE)


def _spoken(clip: Path) -> pd.DataFrame:
    return annotations(clip).query("kind == 'word'").sort_values("start", kind="stable")


def _plain(text: str) -> str:
    return re.sub(r"[^\w'-]", "", text.lower()) or "_"
