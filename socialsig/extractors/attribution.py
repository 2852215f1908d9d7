"""Speaker attribution: gives words and voice measurements to the voice that spoke them."""

import json
import math
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from importlib.resources import files
from itertools import accumulate, groupby, pairwise
from statistics import fmean
from typing import TypeVar

import numpy as np
import pandas as pd

from socialsig.extractors.hmm import Floats, smoothed
from socialsig.timeline import Findings, ObservedWord, Span, Spans, Speech

# Looks up and joins stretches of speech.


class Stretches:
    """Finds stretches by time. They may overlap."""

    def __init__(self, speech: Iterable[Speech]) -> None:
        self._speech = sorted(speech, key=lambda stretch: stretch.start)
        self._starts = [stretch.start for stretch in self._speech]
        self._latest_ends = list(accumulate((stretch.end for stretch in self._speech), max))

    def during(self, span: Span) -> list[Speech]:
        near = self._speech[bisect_right(self._latest_ends, span.start) : bisect_right(self._starts, span.end)]
        return [stretch for stretch in near if span.overlaps(stretch.span) or span.start in stretch.span]

    def covering(self, span: Span) -> Speech | None:
        """The stretch that holds most of `span`."""
        return max(self.during(span), key=lambda stretch: stretch.span.shared(span), default=None)

    def nearest(self, span: Span) -> Speech | None:
        after = bisect_left(self._starts, span.start)
        before = [self._speech[bisect_left(self._latest_ends, self._latest_ends[after - 1])]] if after else []
        around = before + self._speech[after : after + 1]
        return min(around, key=lambda stretch: stretch.span.distance(span), default=None)


def each_channel(speech: Iterable[Speech]) -> dict[int, list[Speech]]:
    grouped = defaultdict(list)
    for stretch in sorted(speech, key=lambda stretch: stretch.start):
        grouped[stretch.channel].append(stretch)
    return grouped


def joined(speech: Iterable[Speech], apart: Callable[[Speech], Hashable] = lambda stretch: None) -> list[Speech]:
    """Measured stretches of one voice that touch as one, with their mean confidence, unless `apart` parts them."""
    result: list[Speech] = []
    for stretch in sorted(speech, key=lambda stretch: (stretch.channel, stretch.voice, stretch.start)):
        last = result[-1] if result else None
        same = last and (last.channel, last.voice, apart(last)) == (stretch.channel, stretch.voice, apart(stretch))
        if last and same and stretch.start <= last.end and stretch.source == last.source == "measured":
            sure = (last.confidence * last.duration + stretch.confidence * stretch.duration) / max(
                last.duration + stretch.duration, 1e-9
            )
            result[-1] = replace(last, end=max(last.end, stretch.end), confidence=round(sure, 3))
        else:
            result.append(stretch)
    return sorted(result, key=lambda stretch: (stretch.start, stretch.channel, stretch.voice))


# The chance that the speaker changes between two sentences, from what sort of sentences they are.
# "No." after a question is someone else's. "Okay." before a question is usually the asker's own.
# `lab/fitting/sequence.py` fits the weights of this logistic regression on transcripts.

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("speaker_changes.json").read_text(encoding="utf-8"))

Sentence = Sequence[str]
"""Words as they are written, with their punctuation."""

QUESTION_ENDS = tuple("?？؟")  # noqa: RUF001
SENTENCE_ENDS = (*".!…。！।", *QUESTION_ENDS)  # noqa: RUF001
TITLES = ("Mr.", "Mrs.", "Ms.", "Dr.", "Prof.")
CLOSING_MARKS = "\"')]”’»」"  # noqa: RUF001

_BRIEF_WORDS = 3
_NOT_A_LETTER = re.compile(r"[^\w']")
_SORTS = {
    "yes": "yes yeah yep yup ya yea sure absolutely definitely exactly correct",
    "no": "no nope not never none nothing",
    "receipt": "okay ok kay alright all right good great perfect gotcha excellent fine cool",
    "continuer": "mmhmm mhm uhhuh mm hmm hm",
    "filler": "um uh er erm uhm",
    "surprise": "oh ah wow ooh",
    "link": "and but so or because 'cause cause then like now",
    "self": "i i'm i've i'd i'll my me",
    "well": "well",
    "thanks": "thank thanks",
}
_SORT_OF_WORD = {word: sort for sort, words in _SORTS.items() for word in words.split()}
"""English only. In other languages, question marks and lengths are all there is to go by."""


def ends_sentence(word: str) -> bool:
    return word.rstrip(CLOSING_MARKS).endswith(SENTENCE_ENDS) and word not in TITLES


def chances_of_change(sentences: Sequence[Sentence]) -> list[float]:
    """For each sentence but the last, the chance that someone else says the next."""
    return [1 / (1 + math.exp(-sum(WEIGHTS.get(sign, 0.0) for sign in own))) for own in signs(sentences)]


def signs(sentences: Sequence[Sentence]) -> Iterator[list[str]]:
    """What is weighed at the end of each sentence but the last."""
    forms = [_form(sentence) for sentence in sentences]
    for number, following in enumerate(sentences[1:]):
        this, after, opening = forms[number], forms[number + 1], _opening(following)
        ending = "reply" if number and forms[number - 1] == "question" and this != "question" else this
        yield [
            "constant",
            f"after {this}",
            f"before {after}",
            f"before one that opens with {opening}",
            f"after {this}, before {after}",
            f"after {this}, before one that opens with {opening}",
            *(
                [f"after a reply, before {after}", f"after a reply, before one that opens with {opening}"]
                if ending == "reply"
                else []
            ),
        ]


def _form(sentence: Sentence) -> str:
    """A question, one sort of brief remark such as "Okay.", a few other words, or a statement."""
    if sentence[-1].rstrip(CLOSING_MARKS).endswith(QUESTION_ENDS):
        return "question"
    if len(sentence) > _BRIEF_WORDS:
        return "statement"
    sorts = list(_sorts(sentence))
    return "few words" if "other" in sorts else next((sort for sort in reversed(sorts) if sort != "filler"), "filler")


def _opening(sentence: Sentence) -> str:
    return next((sort for sort in _sorts(sentence) if sort != "filler"), "filler")


def _sorts(words: Iterable[str]) -> Iterator[str]:
    return (_SORT_OF_WORD.get(_NOT_A_LETTER.sub("", word.lower()), "other") for word in words)


# Chooses who says each word on a shared channel, from who is heard there and from where speakers usually change.

# The chance that the next word is someone else's. docs/accuracy.md says what these were tuned on.
IN_CLAUSE, AFTER_CLAUSE, BEFORE_CAPITAL = 0.005, 0.05, 0.1
REPEATED, _FEWEST_REPEATED = 0.1, 3
"""Before the very same sentence: people say again in the clear what they said under another's talk."""
HANDOVER, SURE = 0.08, 0.9
"""At least, between two voices that are so sure: Whisper can run two people's words into one sentence."""
PAUSES, AFTER_PAUSE = (0.05, 0.2, 1.0), (0.0, 0.15, 0.5)
"""Seconds of silence, and the least chance after them within a sentence."""
LONGEST_SEQUEL = 5.0
"""Seconds. After a longer silence anyone may speak, whatever was said before it, and the voice alone decides."""

FULL_EVIDENCE = 1.0
"""Seconds. The words within so much of one stretch share its evidence between them."""
IN_OVERLAP = 0.5
"""What is left of the evidence where two speak: Whisper need not follow the clearer voice."""
LEAST_CHANCE = 0.01
NEWCOMER, ONSET = 4.4, 0.3
"""A sentence that starts within so many seconds of a voice's cutting in is so many times as likely to be theirs."""
UNDER_OVERLAP = 0.65
"""The most that a word's speaker can be trusted where two speak: Whisper passes from one to the other unmarked."""

_CLAUSE_ENDS = tuple(",;:-–—、，،")  # noqa: RUF001


def with_speakers(words: Sequence[ObservedWord], speech: Sequence[Speech]) -> list[ObservedWord]:
    """`words`, which are in spoken order and lie in `speech`, each with a voice and a `speaker_confidence`."""
    voices, index = sorted({stretch.voice for stretch in speech}), Stretches(speech)
    heard = [index.during(word.span) for word in words]
    if len(voices) == 1:
        chances = np.array([[max(stretch.confidence for stretch in own)] for own in heard])
    else:
        changes = np.maximum(_changes(words), HANDOVER * _handovers(words, heard))
        entries = Stretches(joined(speech))
        evidence = np.array([_evidence(word, own, entries, voices) for word, own in zip(words, heard, strict=True)])
        for number in np.flatnonzero(np.append(1, changes) >= BEFORE_CAPITAL).tolist():
            start = words[number].start
            around = entries.during(Span(start, start).padded(ONSET))
            for stretch in around:
                cuts_in = any(other.start + ONSET < stretch.start < other.end for other in around)
                if cuts_in and stretch.start >= start - ONSET:
                    evidence[number, voices.index(stretch.voice)] += np.log(NEWCOMER)
        chances = smoothed(evidence, changes)
    most = [UNDER_OVERLAP if _is_overlapped(word, own) else 1.0 for word, own in zip(words, heard, strict=True)]
    return [
        replace(word, voice=voices[row.argmax()], speaker_confidence=round(min(float(row.max()), limit), 3))
        for word, row, limit in zip(words, chances, most, strict=True)
    ]


def _evidence(word: ObservedWord, heard: Sequence[Speech], entries: Stretches, voices: list[str]) -> Floats:
    """The log-likelihood of each voice."""
    shared = np.array([max(stretch.span.shared(word.span), 1e-3) for stretch in heard])
    chances = np.zeros(len(voices))
    for stretch, seconds in zip(heard, shared, strict=True):
        chances[voices.index(stretch.voice)] += stretch.confidence * seconds / shared.max()
    unheard = np.isin(voices, [stretch.voice for stretch in heard], invert=True)
    chances[unheard] = (1 - chances.sum()) / max(unheard.sum(), 1)
    longest = max(stretch.duration for stretch in entries.during(word.span))
    weight = min(max(word.duration, 1e-3) / min(max(longest, 1e-3), FULL_EVIDENCE), 1.0)
    return np.asarray(weight * (IN_OVERLAP if _is_overlapped(word, heard) else 1) * np.log(chances.clip(LEAST_CHANCE)))


def _handovers(words: Sequence[ObservedWord], heard: Sequence[Sequence[Speech]]) -> Floats:
    """For each word but the last, 1 where one voice is surely heard in it and another in the next."""
    sure = [
        {stretch.voice for stretch in own if stretch.confidence >= SURE and word.span.middle in stretch.span}
        for word, own in zip(words, heard, strict=True)
    ]
    return np.array([bool(before and after and before.isdisjoint(after)) for before, after in pairwise(sure)], float)


def _is_overlapped(word: ObservedWord, heard: Sequence[Speech]) -> bool:
    return len({stretch.voice for stretch in heard if stretch.span.shared(word.span) > word.duration / 2}) > 1


def _changes(words: Sequence[ObservedWord]) -> Floats:
    """The chance of a change of speaker after each word but the last."""
    pauses = [after.start - before.end for before, after in pairwise(words)]
    within = [_within_sentence(before.text, after.text) for before, after in pairwise(words)]
    changes = np.maximum(within, np.interp(pauses, PAUSES, AFTER_PAUSE))
    ends = [number for number, word in enumerate(words[:-1]) if ends_sentence(word.text)]
    edges = [0, *(number + 1 for number in ends), len(words)]
    sentences = [[word.text for word in words[first:last]] for first, last in pairwise(edges)]
    for number, chance, (sentence, following) in zip(
        ends, chances_of_change(sentences), pairwise(sentences), strict=True
    ):
        is_repeated = sentence == following and len(sentence) >= _FEWEST_REPEATED
        changes[number] = REPEATED if is_repeated else chance
    return np.where(np.array(pauses) > LONGEST_SEQUEL, 0.5, changes)


def _within_sentence(before: str, after: str) -> float:
    # Whisper often leaves an interrupted sentence without a stop, but starts the next with a capital.
    if after[:1].isupper() and after.partition("'")[0] != "I" and before not in TITLES:
        return BEFORE_CAPITAL
    return AFTER_CLAUSE if before.rstrip(CLOSING_MARKS).endswith(_CLAUSE_ENDS) else IN_CLAUSE


# Makes the stretches of speech follow their words, where those went to another voice than was heard.

_REACH = 0.4
"""Seconds of wordless sound that go with the word beside them."""


def following(speech: Sequence[Speech], words: Sequence[ObservedWord]) -> list[Speech]:
    """`words` are in spoken order, and have their voices."""
    index, inside = Stretches(speech), defaultdict(list)
    for word in words:
        heard = index.during(Span(word.span.middle, word.span.middle))
        own = next((stretch for stretch in heard if stretch.voice == word.voice), None)
        if home := own or min(heard, key=lambda stretch: stretch.confidence, default=None):
            inside[home].append(word)
    return [part for stretch in speech for part in _divided(stretch, inside[stretch])]


def _divided(stretch: Speech, words: Sequence[ObservedWord]) -> Iterator[Speech]:
    kept = stretch.start
    edges = [stretch.start, *((before.end + after.start) / 2 for before, after in pairwise(words)), stretch.end]
    for voice, group in groupby(enumerate(words), key=lambda item: item[1].voice):
        numbers, run = zip(*group, strict=True)
        start, end = edges[numbers[0]], edges[numbers[-1] + 1]
        start = max(kept, round(start if run[0].start - start <= _REACH else run[0].start, 3))
        end = min(stretch.end, round(end if end - run[-1].end <= _REACH else run[-1].end, 3))
        if voice != stretch.voice and start < end:
            if kept < start:
                yield replace(stretch, start=kept, end=start)
            sure = round(fmean(word.speaker_confidence for word in run), 3)
            yield replace(stretch, start=start, end=end, voice=voice, confidence=sure)
            kept = end
    if kept < stretch.end:
        yield replace(stretch, start=kept)


# Names the voice of each word and of each row that was measured on a channel.

AnyFindings = TypeVar("AnyFindings", bound=Findings)


def attribute(findings: AnyFindings, *, speakers: int | None = None) -> AnyFindings:
    """`findings` with a voice for every word, and with `voice` in place of `channel` in the tables.

    Where voices share a channel, the words and their punctuation settle where the speaker changes, and the stretches of
    speech follow them. No voice is lost that way where the number of `speakers` is known. A table's rows
    outside speech are dropped. Words that already have a voice keep it.
    """
    words, speech, everyone = list(findings.words), list[Speech](), Stretches(findings.speech)
    for channel, heard in each_channel(findings.speech).items():
        own = Stretches(heard)
        numbers = [number for number, word in enumerate(words) if word.channel == channel and not word.voice]
        # An imported word may lie outside its channel's speech, and then goes by what is heard on any.
        numbers = [number for number in numbers if own.during(words[number].span)]
        numbers.sort(key=lambda number: words[number].start)
        said = with_speakers([words[number] for number in numbers], heard) if numbers else []
        fitted = following(heard, said) if all(stretch.source == "measured" for stretch in heard) else heard
        if fitted is heard or (speakers and {each.voice for each in fitted} != {each.voice for each in heard}):
            fitted, said = heard, [_as_heard(word, own) for word in said]
        speech += fitted
        for number, word in zip(numbers, said, strict=True):
            words[number] = word
    named = tuple(word if word.voice else _as_heard(word, everyone) for word in words)
    speech = joined(speech)
    tables = {name: _voice_table(table, speech) for name, table in findings.tables.items()}
    return replace(findings.with_tables(tables), speech=tuple(speech), words=named)


def _as_heard(word: ObservedWord, stretches: Stretches) -> ObservedWord:
    """`word` with the voice that is heard there, or else nearest to there."""
    heard = stretches.during(word.span)
    if any(stretch.voice == word.voice and word.span.middle in stretch.span for stretch in heard):
        return word
    found = stretches.covering(word.span) or stretches.nearest(word.span)
    if not found:
        return replace(word, voice=f"voice{word.channel + 1}")
    return replace(word, voice=found.voice, speaker_confidence=found.confidence)


def _voice_table(table: pd.DataFrame, speech: Sequence[Speech]) -> pd.DataFrame:
    if "channel" not in table:
        return table
    spans = defaultdict(list)
    for stretch in speech:
        spans[stretch.channel, stretch.voice].append(stretch.span)
    times, channels = table["time"].to_numpy(), table["channel"].to_numpy()
    voices, speaking = np.full(len(table), "", object), np.zeros(len(table), int)
    for (channel, voice), own in spans.items():
        rows = (channels == channel) & Spans(own).mask(times)
        voices[rows] = voice
        speaking += rows
    named = table.drop(columns=["channel", "voice"], errors="ignore")
    named.insert(1, "voice", pd.Series(voices, index=table.index, dtype="str"))
    # Where two voices share a channel at once, the pitch and loudness are neither's.
    return named[speaking == 1].sort_values("time", kind="stable", ignore_index=True)
