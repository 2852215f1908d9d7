"""Finds names, places and numbers in talk, and puts tags in their place."""

import difflib
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from socialsig import models
from socialsig.interaction.lexicon import lexicon

NAME = "[name]"
_TAG_OF_ENTITY = {"PER": NAME, "LOC": "[place]", "ORG": "[organisation]"}
_LETTERS = re.compile(r"[^\W\d_]{2,}")
# Scripts without spaces have no word boundary to find.
_IN_WORD = r"[0-9A-Za-z\u00c0-\u052f]"
_LEAST_LIKENESS = 0.8
_PASSAGE_WORDS = 60
_ADDRESS = re.compile(r"\S+@\S*\w|\b[\w-]+(?:\.[\w-]+)*\.(?:com|org|net|edu|gov|[a-z]{2})\b(?:/\S*\w)?")
_DIGITS = re.compile(r"\w*\d(?:[\w:./,-]*\w)?")
_SPELT_OUT = re.compile(r"\b[A-Za-z](?:(?:[-.] ?|,? )[A-Za-z]\b){2,}")
_INNER_CAPITAL = re.compile(r"(?<=[\w,] )(?!I\b|OK\b)[A-Z][^\W\d_]+")
_INTRODUCED = re.compile(r"\b(?:name is|name's|mr|mrs|ms|miss|dr)\.? ([^\W\d_]{2,})", re.IGNORECASE)


class Masker:
    """Replaces each of some phrases wherever it stands, in any letter case."""

    def __init__(self, tags: Mapping[str, str]) -> None:
        self._tags = {phrase.casefold(): tag for phrase, tag in tags.items() if phrase.strip()}
        spellings = sorted({*self._tags, *filter(str.strip, tags)}, key=len, reverse=True)
        either = "|".join(map(re.escape, spellings)) or "(?!)"
        # What is a tag already stays one, though someone be called Name.
        self._pattern = re.compile(rf"\[\w+\]|(?<!{_IN_WORD})(?:{either})(?!{_IN_WORD})", re.IGNORECASE)
        self.masked: dict[str, str] = {}
        """The tag of each phrase that has been replaced, as it was written."""

    def __call__(self, text: str) -> str:
        return self._pattern.sub(self._tag, text)

    def finds(self, text: str) -> bool:
        return self(text) != text

    def _tag(self, found: re.Match[str]) -> str:
        if found[0].startswith("[") and found[0].casefold() not in self._tags:
            return found[0]
        return self.masked.setdefault(found[0], self._tags.get(found[0].casefold(), NAME))


def spellings_of(names: Iterable[str], talk: str, spared: Collection[str] = ()) -> set[str]:
    """The names, each of their words, and what looks like another spelling of one in `talk`: Anna for Ana.

    The words of the names that are `spared`, such as a shared surname, are left out.
    """
    names, others = {*names}, {part.casefold() for name in spared for part in _LETTERS.findall(name)}
    parts = {part.casefold() for name in names for part in _LETTERS.findall(name)} - others
    said = {*_LETTERS.findall(talk)}
    proper = {word.casefold() for word in said if word[0].isupper() and word.lower() not in said} - others
    alike = (
        word for part in parts for word in difflib.get_close_matches(part, proper, len(proper) or 1, _LEAST_LIKENESS)
    )
    return {*names, *parts, *alike}


def entities_in(sentences: Sequence[str]) -> dict[str, str]:
    """The tag of each word in English talk that may identify someone. It errs toward masking too much."""
    talk = "\n".join(sentences)
    tags = {word: NAME for pattern in (_INNER_CAPITAL, _INTRODUCED) for word in pattern.findall(talk)}
    tags |= dict(_named_entities(sentences))
    tags |= dict.fromkeys((*_DIGITS.findall(talk), *_number_words(talk)), "[number]")
    # Words are masked one at a time, so the letters of "S M I T H" each need their tag.
    spelt = (piece.strip(",.") for letters in _SPELT_OUT.findall(talk) for piece in letters.split())
    tags |= {piece: "[letters]" for piece in spelt if piece.lower() not in ("a", "i")}
    return tags | dict.fromkeys(_ADDRESS.findall(talk), "[address]")


def _named_entities(sentences: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The model goes by capitals. A sentence with none is put in title case, and searched for people and places."""
    cased = [sentence for sentence in sentences if not sentence.islower()]
    titled = [sentence.title() for sentence in sentences if sentence.islower()]
    ordinary = {word for word in _LETTERS.findall(" ".join(cased)) if word.islower()}
    for texts, wanted in ((cased, ("PER", "LOC", "ORG")), (titled, ("PER", "LOC"))):
        for word, entity in _recognised(" ".join(texts).split()):
            is_ordinary = word.lower() in ordinary or lexicon("en").is_only("backchannels", word)
            if entity in wanted and word[0].isupper() and not is_ordinary:
                yield word, _TAG_OF_ENTITY[entity]


def _recognised(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each word of an entity, with its class. The passages overlap, so that none cuts every reading of a name."""
    for start in range(0, len(words), _PASSAGE_WORDS // 2):
        passage = " ".join(words[start : start + _PASSAGE_WORDS])
        for found in _recogniser()(passage):
            yield from (
                (word, found["entity_group"]) for word in _LETTERS.findall(passage[found["start"] : found["end"]])
            )


def _number_words(talk: str) -> Iterator[str]:
    from text_to_num import alpha2digit

    for word in {*_LETTERS.findall(talk.lower())}:
        if alpha2digit(word, "en", threshold=0) != word:
            yield word


@cache
def _recogniser() -> Any:
    from transformers import pipeline
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return pipeline("token-classification", str(models.fetch("entities")), aggregation_strategy="max", device="cpu")
