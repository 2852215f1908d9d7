"""The signs that a sentence asks something.

They are in its words alone, so that a question that goes unanswered is as easy to find as any other.
"""

from socialsig.interaction.lexicon import Lexicon, clauses, plain
from socialsig.interaction.sentences import has_question_mark, is_finished, is_unpunctuated

_PATTERNS = ("embedded_question", "unmarked_tag", "alternative", "inference", "about_listener")
_MARKED_PATTERNS = ("question_word", "about_listener", "alternative", "trouble")
_FRAGMENT, _LONG = 3, 20


def signs(text: str, words: Lexicon) -> list[str]:
    length, ordered = len(plain(text).split()), has_question_order(text, words)
    if has_question_mark(text):
        found = {name: words.matches(name, text) for name in _MARKED_PATTERNS}
        found |= {"question_order": ordered, "fragment": length <= _FRAGMENT}
        return ["mark", *(f"mark_and_{name}" for name, present in found.items() if present)]
    ending = "unpunctuated" if is_unpunctuated(text) else "full_stop" if is_finished(text) else "left_open"
    broken_off = ending != "full_stop" and words.matches("broken_off", text)
    found = {name: words.matches(name, text) for name in _PATTERNS} | {
        "question_order": ordered,
        "opens_as_question": words.matches("interrogative", text),
        "opens_with_question_word": words.matches("opening_question_word", text),
        "question_word": words.matches("question_word", text),
        "fragment": length <= _FRAGMENT,
        "long": length >= _LONG,
    }
    # A writer who uses question marks and left one out has said something. One who uses no marks has not.
    found |= {
        f"question_order_and_{name}": ordered and has for name, has in (("broken_off", broken_off), (ending, True))
    }
    return ["no_mark", ending, *(name for name, present in found.items() if present)]


def has_question_order(text: str, words: Lexicon) -> bool:
    """Whether any clause has the word order of a question."""
    return any(words.matches(name, clause) for clause in clauses(text) for name in ("interrogative", "inverted"))
