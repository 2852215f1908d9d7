"""From Whisper's tokens to written words."""

import re
from dataclasses import replace

from socialsig.extractors.words import numerals
from socialsig.extractors.words.engine import Piece
from socialsig.extractors.words.languages import UNSPACED

_OPENING = tuple("¿¡“«„([「『")
_BEFORE_SIGN = re.compile("(?=[\u3041-\u30fa\u4e00-\u9fff])")
_LONGEST_WORD = 1.2
_ECHO_WORDS = 4


def echoes(pieces: list[Piece], prompt: str) -> bool:
    """Whether the pieces repeat so much of the prompt that nobody is likely to have said them."""
    written = "".join(piece.text for piece in pieces).lower()
    said = prompt.lower().split()
    return any(" ".join(said[at : at + _ECHO_WORDS]) in written for at in range(len(said) - _ECHO_WORDS + 1))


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
            start = max(spoken[0].start, spoken[-1].end - max(numerals.longest(text), _LONGEST_WORD))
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
