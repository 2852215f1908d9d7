"""Syllables counted from spelling: an estimate that is good enough for rates."""

import re
import unicodedata
from functools import lru_cache

_VOWELS = re.compile("[aeiouyæøœıəαεηιουωаеиоуыэюяієї]+")  # noqa: RUF001
_ONE_EACH = re.compile("(?![ぁぃぅぇぉゃゅょァィゥェォャュョ])[ぁ-ゖァ-ヺー\u4e00-\u9fff\uac00-\ud7a3]")
_KANJI = re.compile("[\u4e00-\u9fff]")
_SPELLED_OUT = ("LATIN", "GREEK", "CYRILLIC", "HIRAGANA", "KATAKANA", "CJK", "HANGUL", "IDEOGRAPHIC")
_SILENT_IN_ENGLISH = re.compile(
    r"(?:[aeiouy][^aeiouy]*[^aeiouyl]|[aeiouyl]l)e$"
    r"|[aeiouy][^aeiouy]*(?<![aeiouytd])(?<![^aeiouylr]l)(?<![^aeiouyr]r)ed$"
    r"|[aeiouy][^aeiouy]*(?<![aeiouyszxcgh])(?<![^aeiouyl]l)es$"
    r"|[aeiouy][^aeiouy]e(?:ly|ment|ful|less|ness|thing|time|where|how|what)s?$"
    r"|[gq]ues?$|^ev(?=ery)"
)
_EXTRA_IN_ENGLISH = re.compile(
    r"[^cgstlnx]i[ao]|[^qg]u[ao]|[aeiouy]ing$|[^aeiouy]n't$(?<!an't)|sms?$|.[^y]dea$|eo$|iet"
)


@lru_cache(maxsize=2**14)
def syllables(text: str, language: str | None) -> int | None:
    """The syllables in one written word (morae in Japanese). None for digits and for scripts that hide vowels."""
    letters = [character for character in text if character.isalnum()]
    if not letters or not all(unicodedata.name(character, "").startswith(_SPELLED_OUT) for character in letters):
        return None
    signs = len(_ONE_EACH.findall(text)) + (len(_KANJI.findall(text)) if language == "ja" else 0)
    plain = "".join(part for part in unicodedata.normalize("NFD", text.lower()) if not unicodedata.combining(part))
    if signs:
        return signs + len(_VOWELS.findall(plain))
    parts = re.findall(r"[^\W\d_][\w']*", plain.replace("\u2019", "'"))
    return sum(max(1, _in_english(part) if language == "en" else len(_VOWELS.findall(part))) for part in parts)


def _in_english(word: str) -> int:
    stem = re.sub(r"'(?:s|d|ll|re|ve|m)?$", "", word)
    return len(_VOWELS.findall(stem)) - bool(_SILENT_IN_ENGLISH.search(stem)) + len(_EXTRA_IN_ENGLISH.findall(stem))
