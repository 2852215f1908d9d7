"""Who said what on mixed audio, in whole analyses: python -m lab.validation.one_microphone FOLDER

FOLDER keeps the sound and its observations, so that a second run only applies the rules again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import soundfile
from scipy.optimize import linear_sum_assignment

from lab.validation import Row, print_rows, share
from lab.validation.absences_scenes import NEAR
from lab.validation.absences_store import analyzed
from lab.validation.mixdowns import EXCERPT, Mixdown, calls
from lab.validation.voices import Talk, diarization_error, diarize, overlap_found, read_truth
from lab.validation.words import annotations
from socialsig.interaction.sentences import plain
from socialsig.media.chunks import SAMPLE_RATE
from socialsig.timeline import Span, Timeline

ONE_PERSON = (
    "cafeteria_background_people.mp4",
    "chinese_tv_dubbed.mp4",
    "statement_speaker_and_listener.mp4",
    "vlog_expressive.mp4",
    "webcam_english.mp4",
)
"""The videos in which one person talks, model-labelled."""
_SAME_WORD = 0.6


def rows(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as work:
        yield from rows_kept_in(Path(work), data)


def rows_kept_in(work: Path, data: Path) -> Iterator[Row]:
    whole = calls(data)
    yield from _meetings(data / "meetings", work)
    yield from _whole_calls(whole, work)
    yield from _muted_replies(whole, work)
    yield from _counts(whole)
    voices = [len(_talk(analyzed(data / "video" / name, work / name))) for name in ONE_PERSON]
    yield _row("One voice found", "videos in which one person talks", share([count == 1 for count in voices]))


def _meetings(folder: Path, work: Path) -> Iterator[Row]:
    found = {path: analyzed(path, work / path.stem) for path in sorted(folder.glob("*.flac"))}
    scored = [(read_truth(path.with_suffix(".rttm")), _talk(own), own.media.duration) for path, own in found.items()]
    yield _row("Diarization error", "meetings", f"{100 * diarization_error(scored):.1f} %")
    yield _row("Overlap, 10 ms frames", "meetings", overlap_found(scored))
    yield _right_speakers("meetings", [(own, annotations(path)) for path, own in found.items()])


def _whole_calls(whole: Sequence[Mixdown], work: Path) -> Iterator[Row]:
    found, data = [_analyzed(call, work) for call in whole], "service_calls as mono"
    yield _row("Exactly two people", data, share([len(own.people) == 2 for own in found]))
    error = diarization_error((call.truth, _talk(own), call.part.end) for call, own in zip(whole, found, strict=True))
    yield _row("Diarization error", data, f"{100 * error:.1f} %")
    said = (pd.read_csv(call.path.with_suffix(".words.csv"), keep_default_na=False) for call in whole)
    yield _right_speakers(data, [*zip(found, said, strict=True)])
    false = sum(len(own.cues("unanswered_question")) for own in found)
    yield _row("Questions called unanswered", f"{data}, unedited", str(false))


def _muted_replies(whole: Sequence[Mixdown], work: Path) -> Iterator[Row]:
    cases = [case for call in whole for case in call.hanging_questions()]
    short = [
        (replace(call, part=Span(max(0.0, asked - EXCERPT), min(call.part.end, asked + EXCERPT))), asked)
        for call, asked in cases
    ]
    for data, edited in (("whole calls", cases), ("15 s on either side", short)):
        found = {
            call: any(
                abs(cue.start - (asked - call.part.start)) <= NEAR
                for cue in _analyzed(call, work).cues("unanswered_question")
            )
            for call, asked in edited
        }
        both = [hit for call, hit in found.items() if len(call.truth) == 2]
        result = f"{share(list(found.values()))}; {share(both)} where both people are still heard"
        yield _row("Unanswered question found", f"service_calls as mono, a reply muted, {data}", result)


def _counts(whole: Sequence[Mixdown]) -> Iterator[Row]:
    """From the sound alone."""
    sets = {
        "15 s excerpts that hold both people": (2, [part for call in whole for part in call.excerpts()]),
        "the caller left with a word at a time": (2, [call.with_a_brief_caller() for call in whole]),
        "one person's channel": (1, [call.alone(person) for call in whole for person in call.truth]),
    }
    for name, (people, clips) in sets.items():
        right = [len(diarize(clip.sound())) == people for clip in clips if len(clip.truth) == people]
        yield _row("Right number of voices", f"service_calls, {name}", share(right))


def _right_speakers(data: str, recordings: Sequence[tuple[Timeline, pd.DataFrame]]) -> Row:
    """Over the written words that someone said at about that time, with people matched one to one."""
    sure, unsure = list[bool](), list[bool]()
    for timeline, said in recordings:
        middles, texts = (said["start"] + said["end"]) / 2, said["text"].astype(str).map(plain)
        pairs = []
        for word in timeline.words:
            distances = (middles - word.span.middle).abs()[texts == plain(word.text)]
            if len(distances) and distances.min() <= _SAME_WORD:
                pairs.append((word, said["speaker"][distances.index[int(distances.argmin())]]))
        if pairs:
            table = pd.crosstab(pd.Series([word.person for word, _ in pairs]), pd.Series([name for _, name in pairs]))
            ours, theirs = linear_sum_assignment(table, maximize=True)
            names = dict(zip(table.index[ours], table.columns[theirs], strict=True))
            for word, name in pairs:
                (unsure if word.speaker_unsure else sure).append(names.get(word.person) == name)
    return _row(
        "Words with the right speaker", data, f"{share(sure + unsure)}; of those marked unsure, {share(unsure)}"
    )


def _analyzed(call: Mixdown, work: Path) -> Timeline:
    edges = [edge for span in (call.part, *call.muted) for edge in (span.start, span.end)]
    name = "-".join([call.path.stem, *(f"{edge:.0f}" for edge in edges)])
    if not (media := work / f"{name}.flac").exists():
        work.mkdir(parents=True, exist_ok=True)
        soundfile.write(media, call.sound()[0], SAMPLE_RATE)
    return analyzed(media, work / name)


def _talk(timeline: Timeline) -> Talk:
    return {person.name: list(timeline.spans("speech", person.name)) for person in timeline.people if person.voices}


def _row(measure: str, data: str, result: str) -> Row:
    return Row(measure, data, "", result)


if __name__ == "__main__":
    print_rows(rows_kept_in, __doc__)
