"""Small tools for English text: words, numbers, quotations and sentences."""

import re
from collections.abc import Iterable, Iterator

from text_to_num import alpha2digit

QUOTATION = re.compile(r'["\u201c]([^"\u201c\u201d]+)["\u201d]|(?<!\w)\'(\w(?:[^\']|(?<=\w)\'(?=\w))+)\'(?!\w)')

# Words that say nothing of what a passage is about.
_EMPTY_WORDS = """
a about actually after again all also am an and another any anybody anyone anything are around as at away back be
because been before being between both but by can cause come could d did do does doing don done during each else
ever for from get gets go goes going gonna good got had has have having he her here him his hmm how i if in into is
it its just kay kind know let like little ll m make many maybe me mean mm more much my no not now of off oh okay on
once one or other our out over people person probably quite re really right s said say says see she should so some
somebody someone something sort t take tell than that the their them then there these they thing things think this
those to too uh um up us ve very want was way we well were what when where whether which while who whom whose why
will with would yeah yep yes you your
"""
_EMPTY = frozenset(_EMPTY_WORDS.split())
_OPEN = re.compile(
    r"(?:^|[,;:] |\b(?:and|so|then|about|at|in|to|for|of|by|over|on|with|during|after) )"
    r"(?:who|whom|whose|what|when|where|why|which|how)\b"
    r"|^(?:please )?(?:list|tell|give|describe|summari[sz]e|explain|show|name|count|compare|(?:can|could) you)\b"
    r"|^(?:roughly|approximately) ",
    re.IGNORECASE,
)
_INVERTED = re.compile(
    r"(?:.*, |and |so |but )?(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would)(?:n't)? (?!you\b)",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r'(?<!\b[A-Z][rs])(?<!\bMrs)[.!?]["\u201d)\]]*\s+(?=[^a-z\s\[(])|\n+')


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def spaced(text: str) -> str:
    """The words with a space on each side, so that `in` finds only whole ones."""
    return f" {' '.join(words_of(text))} "


def _stem(word: str) -> str:
    """Enough of a word for its inflections to match."""
    return re.sub(r"(?<=\w{3})(ing|ed|es|e|s|ly)$", "", word)[:6]


def content(text: str) -> list[str]:
    """The words that say what a text is about."""
    return [word for word in words_of(text) if word not in _EMPTY]


def stems(text: str) -> set[str]:
    return set(map(_stem, content(text)))


def in_digits(text: str) -> str:
    return alpha2digit(text, "en", threshold=0)


def numbers_in(text: str) -> list[float]:
    """The amounts in a text, in digits or words. The pronoun "one", times on the clock and ids are none."""
    spelt = re.sub(r"\btwice\b", "2", re.sub(r"(?<=than )once\b", "1", text))
    return [
        float(number)
        for number in re.findall(r"(?<![\w:.])\d+(?:\.\d+)?(?![\d:%])", alpha2digit(spelt, "en", threshold=2))
    ]


def is_yes_or_no(question: str) -> bool:
    """Whether a question asks for a yes or a no. Casual ones, such as "any overlap?", do."""
    last = re.split(r"(?<=[.!]) ", QUOTATION.sub("it", question).strip())[-1]
    return bool(_INVERTED.match(last)) or not _OPEN.search(last)


def quoted(text: str, longest: int = 18) -> str:
    """Speech in quotation marks that it cannot close, shortened visibly if it is long."""
    words = text.replace('"', "'").split()
    return f'"{" ".join(words[:longest])}{" ..." if len(words) > longest else ""}"'


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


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
