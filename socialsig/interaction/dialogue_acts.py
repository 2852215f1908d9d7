"""Logistic regressions that weigh the signs of a question and of a backchannel."""

import math
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from itertools import groupby

from socialsig.interaction.sentences import (
    Lexicon,
    clauses,
    continues,
    has_question_mark,
    is_finished,
    is_unpunctuated,
    plain,
)
from socialsig.timeline import Cue, Span, Timeline

Signs = Mapping[str, float]
"""The value of each sign: 1 for one that is present, or a share from 0 to 1."""

Weights = Mapping[str, Mapping[str, float]]
"""For each act, the log-odds that each sign adds."""

MIN_CHANCE = {"question": 0.45, "backchannel": 0.4}
"""The chance from which each act is reported, chosen by cross-validation by team."""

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

_SORTS = ("backchannels", "continuers", "agreements", "receipts", "fillers")
_NEAR_SECONDS = 1.0
_SOON_SECONDS = 3.0
_EARLIER_SECONDS = 10.0
_QUESTION_SECONDS = 4.0


@cache
def weights(language: str) -> Weights:
    """The weights of a language. Empty for one that has none, whose word lists then decide alone."""
    for file in files(__package__).joinpath("act_weights").iterdir():
        if file.name == f"{language}.toml":
            return tomllib.loads(file.read_text(encoding="utf-8"))
    return {}


def is_fitted(language: str) -> bool:
    return bool(weights(language))


def _present(found: Mapping[str, bool]) -> Signs:
    return {sign: 1.0 for sign, is_present in found.items() if is_present}


def chance(act: str, language: str, signs: Signs) -> float:
    known = weights(language)[act]
    return 1 / (1 + math.exp(-math.fsum(known.get(sign, 0.0) * value for sign, value in signs.items())))


def question_signs(text: str, words: Lexicon) -> Signs:
    """The signs that a sentence without a question mark asks something.

    They are in its words alone, so that a question that goes unanswered is as easy to find as any other.
    """
    ending = "unpunctuated" if is_unpunctuated(text) else "full_stop" if is_finished(text) else "left_open"
    said = _fluent(text, words)
    if not said or words.is_only("backchannels", words.unopened(said)):
        return _present({"sentence": True, ending: True, "no_content": True})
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
    return _present(found)


def _fluent(text: str, words: Lexicon) -> str:
    """`text` without filled pauses, broken words and repeats: "do do uh y- you" becomes "do you"."""
    hesitations = words.lists.get("hesitations", [])
    kept = (word for word in text.split() if plain(word) not in hesitations and not word.endswith("-"))
    return " ".join(list(repeats)[-1] for _, repeats in groupby(kept, key=plain))


def has_question_order(text: str, words: Lexicon) -> bool:
    """Whether any clause has the word order of a question."""
    return any(words.matches(name, clause) for clause in clauses(text) for name in ("interrogative", "inverted"))


def backchannel_signs(timeline: Timeline, remark: Cue, words: Lexicon) -> Signs:
    """The signs that a listener's brief `remark` only shows attention. Its target is the speaker."""
    return {
        "brief_remark": 1.0,
        **_wording(remark, words),
        **_floor(timeline, remark),
        **_sequence(timeline, remark, words),
    }


def _wording(remark: Cue, words: Lexicon) -> Signs:
    text = remark.text
    listed = (word for word in plain(text).split() if word in words.lists["backchannels"] + words.lists["fillers"])
    found = {f"word_{word}": True for word in listed} | {f"among_{sort}": words.is_only(sort, text) for sort in _SORTS}
    found |= {
        "one_word": len(text.split()) == 1,
        "three_words_or_more": len(text.split()) >= 3,
        "question_mark": has_question_mark(text),
        "left_open": not continues(text) and not is_finished(text),
    }
    return _present(found)


def _floor(timeline: Timeline, remark: Cue) -> Signs:
    """The share of each window in which the speaker talks, and the listener."""
    speaker, listener = timeline.spans("speech", remark.target), timeline.spans("speech", remark.person)
    before = Span(remark.start - _EARLIER_SECONDS, remark.start)
    just_before = Span(remark.start - _SOON_SECONDS, remark.start)
    just_after = Span(remark.end, remark.end + _SOON_SECONDS)
    return {
        "speaker_share_before": speaker.coverage(before),
        "speaker_share_during": speaker.coverage(remark.span),
        "speaker_share_just_after": speaker.coverage(just_after),
        "listener_share_just_before": listener.coverage(just_before),
        "listener_share_just_after": listener.coverage(just_after),
    }


def _sequence(timeline: Timeline, remark: Cue, words: Lexicon) -> Signs:
    asked = timeline.cues("question", span=Span(remark.start - _QUESTION_SECONDS, remark.start))
    near = timeline.words_in(remark.span.padded(_NEAR_SECONDS))
    thirds = (word for word in near if word.person not in (remark.person, remark.target))
    found = {
        "after_a_question": any(cue.person != remark.person for cue in asked),
        "others_join_in": any(words.is_only("backchannels", word.text) for word in thirds),
    }
    return _present(found)
