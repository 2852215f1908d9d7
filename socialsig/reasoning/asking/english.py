"""Small tools for English text: content words, quotations and sentences."""

import re
from collections.abc import Iterable, Iterator

QUOTATION = re.compile(r'["\u201c]([^"\u201c\u201d]+)["\u201d]|(?<!\w)\'(\w(?:[^\']|(?<=\w)\'(?=\w))+)\'(?!\w)')

# Grammar, and words for the recording and its people that any question may use without narrowing itself.
_EMPTY_WORDS = """
a about actually again all along also am an and another any anybody anyone anything anywhere approximately are
around as at audio away be been began begin begins being between both briefly but by call came can case catch chat
clearly clip come comes conversation could course detect detected dialogue did discussion display displays do does
doing done duration during each either else end event ever every evidence exactly exchange far find first footage
for from gave get gets give given gives go goes going gone got had happen happened happens has have having he hear
heard her here him his how i if in instance instances interaction into is it its just kind last lasted lasts least
leave leaves left length let locate long made make makes many me moment much my no not noticeably number observe
observed occasion occur occurred occurs of off often on once one onset or other others out over own participant
participants partner people period person place please point pose posed poses precisely produce produces put really
record recorded recording roughly s scene second seconds see seen session she show showed shown shows sign so some
somebody someone something somewhere speaker speakers stage start started starts stretch such t take takes tell than
that the their them then there these they thing things this those time times timestamp to too took total toward
towards two up us video visible visibly was we went were what whats when where whether which while who whom whose
will with yes you your
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
_SENTENCE_END = re.compile(r'(?<!\b[A-Z][rs])(?<!\bMrs)[.!?]["\u201d)\]]*\s+(?=[^a-z\s\[(])|\n+')
_LONGEST_QUOTE = 24


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def spaced(text: str) -> str:
    """The words with a space on each side, so that `in` finds only whole ones."""
    return f" {' '.join(words_of(text))} "


def stem(word: str) -> str:
    """Enough of a word for its inflections to match."""
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|s|ly)$", "", word)[:6]


def content(text: str) -> list[str]:
    """The words that say what a text is about."""
    return [word for word in words_of(text) if word not in _EMPTY]


def stems(text: str) -> set[str]:
    return set(map(stem, content(text)))


def spelled_out(text: str) -> str:
    """The text with plain apostrophes, and "not" as a word of its own."""
    text = text.replace("\u2019", "'")
    return re.sub(r"n't\b|(?<=\bcan)not\b", " not", re.sub(r"\bcan't", "can not", text))


def quoted(text: str) -> str:
    """Speech in quotation marks that it cannot close, shortened visibly if it is long."""
    words = text.replace('"', "'").split()
    return f'"{" ".join(words[:_LONGEST_QUOTE])}{" ..." if len(words) > _LONGEST_QUOTE else ""}"'


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def sentences(pieces: Iterable[str]) -> Iterator[str]:
    """Each sentence of a stream once it is complete. A stop inside a quotation ends none."""
    held = ""
    for piece in pieces:
        held += piece
        while end := next((end for end in _SENTENCE_END.finditer(held) if _is_closed(held[: end.end()])), None):
            sentence, held = held[: end.end()].strip(), held[end.end() :]
            if sentence:
                yield sentence
    if held.strip():
        yield held.strip()


def _is_closed(text: str) -> bool:
    return len(re.findall('["\u201c\u201d]', text)) % 2 == 0 and not re.fullmatch(r"\s*\d+\.\s*", text)
