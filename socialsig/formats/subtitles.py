"""Writes SubRip and WebVTT."""

import html
import re

from socialsig.formats.tiers import clean
from socialsig.interaction.sentences import joined
from socialsig.timeline import Timeline, Word

# SubRip has no escapes. This invisible character keeps a player from taking text for a tag or a time.
JOINER = "\N{WORD JOINER}"
_LONGEST_CAPTION, _MOST_LETTERS = 7.0, 80


def write_vtt(timeline: Timeline) -> str:
    blocks = ["WEBVTT\n"]
    for words in _captions(timeline):
        voice = f"<v {html.escape(clean(words[0].person), quote=False)}>" if words[0].person else ""
        blocks.append(f"{_timing(words, '.')}\n{voice}{html.escape(clean(joined(words)), quote=False)}\n")
    return "\n".join(blocks)


def write_srt(timeline: Timeline) -> str:
    blocks = []
    for number, words in enumerate(_captions(timeline), 1):
        said = clean(f"{words[0].person}: {joined(words)}".removeprefix(": "))
        safe = re.sub(r"[<{&\\]|--(?=>)", lambda mark: mark[0] + JOINER, said)
        blocks.append(f"{number}\n{_timing(words, ',')}\n{safe}\n")
    return "\n".join(blocks)


def _captions(timeline: Timeline) -> list[list[Word]]:
    """Sentences, cut where they are too long to read at once."""
    sentence_starts = {(cue.person, cue.start) for cue in timeline.cues("sentence")}
    captions: list[list[Word]] = []
    current: dict[str, list[Word]] = {}
    for word in timeline.words:
        caption = current.get(word.person)
        if (
            not caption
            or (word.person, word.start) in sentence_starts
            or word.end - caption[0].start > _LONGEST_CAPTION
            or len(joined([*caption, word])) > _MOST_LETTERS
        ):
            captions.append(caption := [])
            current[word.person] = caption
        caption.append(word)
    return captions


def _timing(words: list[Word], mark: str) -> str:
    start = round(words[0].start * 1000)
    times = (start, max(start + 1, *(round(word.end * 1000) for word in words)))
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}" for ms in times
    )
