"""Names the voice of each word and of each row that was measured on a channel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from socialsig.extractors.attribution.choosing import with_speakers
from socialsig.extractors.attribution.following import following
from socialsig.extractors.attribution.stretches import Stretches, each_channel, joined
from socialsig.timeline import Findings, ObservedWord, Spans, Speech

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
