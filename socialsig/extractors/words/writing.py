"""From a model's tokens, or from running text, to written words."""

import re
from collections.abc import Sequence
from dataclasses import replace

from socialsig.extractors.words.whisper import UNSPACED, Piece
from socialsig.extractors.words.windows import Window
from socialsig.timeline import Span, Spans

_OPENING = tuple("¿¡“«„([「『")
_BEFORE_SIGN = re.compile("(?=[\u3041-\u30fa\u4e00-\u9fff])")
_LONGEST_WORD_SECONDS = 1.2


def written_words(pieces: list[Piece], language: str) -> list[Piece]:
    """Whole words with their punctuation, timed by their letters: Whisper gives a pause to the comma before it."""
    groups: list[list[Piece]] = []
    for piece in pieces:
        if groups and not _opens_word(piece, groups[-1], language):
            groups[-1].append(piece)
        else:
            groups.append([piece])
    words = []
    for group in groups:
        spoken = [piece for piece in group if _is_spoken(piece)]
        text = "".join(piece.text for piece in group).replace("\ufffd", "").strip()
        if spoken:
            probability = sum(piece.probability for piece in spoken) / len(spoken)
            # A leading dash is a subtitler's mark for a new speaker.
            text = text.lstrip("-. ")
            # Whisper starts a word where the last one ended, however much sound it skipped in between.
            start = max(spoken[0].start, spoken[-1].end - max(_dictation_seconds(text), _LONGEST_WORD_SECONDS))
            words.append(Piece(text, start, spoken[-1].end, probability))
        elif words and text and not text.startswith(_OPENING):
            words[-1] = replace(words[-1], text=words[-1].text + text)
    return words


def split(text: str) -> list[str]:
    """The words of running text. Lone punctuation joins a neighbour, and each Chinese or Japanese sign is a word."""
    words: list[str] = []
    waiting = ""
    for word in _BEFORE_SIGN.sub(" ", text).split():
        if any(character.isalnum() for character in word):
            words.append(waiting + word)
            waiting = ""
        elif words and not waiting and not word.startswith(_OPENING):
            words[-1] += word
        else:
            waiting += word
    return [*words[:-1], "".join(words[-1:]) + waiting] if words or waiting else []


def _opens_word(piece: Piece, current: list[Piece], language: str) -> bool:
    if current[-1].text.strip().endswith(_OPENING):
        return False
    if piece.text.startswith((" ", *_OPENING)):
        return True
    return _is_spoken(piece) and (language in UNSPACED or current[-1].text.endswith(("...", "—", "?", "!")))


def _is_spoken(piece: Piece) -> bool:
    return any(character.isalnum() for character in piece.text)


# Numbers in digits. "$7,462" is one written word and seven spoken ones, with pauses among them.

_USUAL_DIGIT_SECONDS = 0.7
_SLOWEST_DIGIT_SECONDS = 1.5
_CLAIMED_SECONDS = 0.2


def _dictation_seconds(text: str) -> float:
    """The seconds that the digits of a word can take to dictate."""
    return _SLOWEST_DIGIT_SECONDS * _digits(text)


def widened(
    window: Window, words: Sequence[Piece], rough: Sequence[Span], fitted: Sequence[Span | None]
) -> list[Span | None]:
    """`fitted`, with each number given all of its sound. Otherwise the second try writes a part of it again."""
    spans, speech = list(fitted), Spans(window.speech)
    for number, (word, placed) in enumerate(zip(words, fitted, strict=True)):
        if placed is None or not _digits(word.text):
            continue
        start = max((span.end for span in spans[:number] if span), default=0.0)
        end = min((span.start for span in spans[number + 1 :] if span), default=window.duration)
        free = speech.within(Span(min(start, placed.start), max(end, placed.end)))
        claimed = [placed, *free.within(rough[number]).lasting(_CLAIMED_SECONDS)]
        stretches = [span for span in free if any(map(span.overlaps, claimed))]
        # The stretches may go on with speech that Whisper skipped, which must stay free for the second try.
        usual = _USUAL_DIGIT_SECONDS * _digits(word.text)
        plausible = Spans(stretches).duration <= max(usual, Spans(claimed).duration + 0.3)
        parts = Spans([placed, *(stretches if plausible else claimed)])
        wide = Span(parts[0].start, parts[-1].end)
        if window.on_clock(wide)[1].duration <= _dictation_seconds(word.text):
            spans[number] = wide
    return spans


def _digits(text: str) -> int:
    return sum(character.isdigit() for character in text)
