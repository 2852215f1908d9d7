"""The signs that a sentence without a question mark asks something.

They are in its words alone, so that a question that goes unanswered is as easy to find as any other.
"""

from itertools import groupby

from socialsig.interaction.acts import Signs, present
from socialsig.interaction.lexicon import Lexicon, clauses, plain
from socialsig.interaction.sentences import is_finished, is_unpunctuated

_PATTERNS = (
    "about_listener",
    "alternative",
    "choice",
    "embedded_question",
    "inference",
    "invitation",
    "names_a_question",
    "opinion",
    "polar_answer",
    "question_word",
    "unmarked_tag",
)
_CLAUSE_PATTERNS = ("opening_question_word", "opening_auxiliary", "opening_any", "opening_you")
_FRAGMENT_WORDS = 3
_LONG_WORDS = 20


def signs(text: str, words: Lexicon) -> Signs:
    ending = "unpunctuated" if is_unpunctuated(text) else "full_stop" if is_finished(text) else "left_open"
    said = fluent(text, words)
    if not said or words.is_only("backchannels", words.unopened(said)):
        return present({"sentence": True, ending: True, "no_content": True})
    parts, length, ordered = clauses(said), len(plain(said).split()), has_question_order(said, words)
    found = {name: words.matches(name, said) for name in _PATTERNS}
    found |= {name: any(words.matches(name, part) for part in parts) for name in _CLAUSE_PATTERNS}
    found |= {
        "sentence": True,
        ending: True,
        "fragment": length <= _FRAGMENT_WORDS,
        "long": length >= _LONG_WORDS,
        "question_order": ordered,
        "opens_as_question": words.matches("interrogative", said),
        # A writer who uses question marks and left one out has said something. One who uses no marks has not.
        f"question_order_and_{ending}": ordered,
        "question_order_and_broken_off": ordered and ending != "full_stop" and words.matches("broken_off", text),
    }
    return present(found)


def fluent(text: str, words: Lexicon) -> str:
    """`text` without filled pauses, broken words and repeats: "do do uh y- you" becomes "do you"."""
    hesitations = words.lists.get("hesitations", [])
    kept = (word for word in text.split() if plain(word) not in hesitations and not word.endswith("-"))
    return " ".join(list(repeats)[-1] for _, repeats in groupby(kept, key=plain))


def has_question_order(text: str, words: Lexicon) -> bool:
    """Whether any clause has the word order of a question."""
    return any(words.matches(name, clause) for clause in clauses(text) for name in ("interrogative", "inverted"))
