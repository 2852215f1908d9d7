"""The chance that the speaker changes between two sentences, from what sort of sentences they are.

"No." after a question is someone else's. "Okay." before a question is usually the asker's own.
`lab/fitting/sequence.py` fits the weights of this logistic regression on transcripts.
"""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from importlib.resources import files

WEIGHTS: dict[str, float] = json.loads(files(__package__).joinpath("sequence.json").read_text(encoding="utf-8"))

Sentence = Sequence[str]
"""Words as they are written, with their punctuation."""

QUESTION_ENDS = tuple("?？؟")  # noqa: RUF001
SENTENCE_ENDS = (*".!…。！।", *QUESTION_ENDS)  # noqa: RUF001
TITLES = ("Mr.", "Mrs.", "Ms.", "Dr.", "Prof.")
CLOSING_MARKS = "\"')]”’»」"  # noqa: RUF001

_BRIEF_WORDS = 3
_NOT_A_LETTER = re.compile(r"[^\w']")
_SORTS = {
    "yes": "yes yeah yep yup ya yea sure absolutely definitely exactly correct",
    "no": "no nope not never none nothing",
    "receipt": "okay ok kay alright all right good great perfect gotcha excellent fine cool",
    "continuer": "mmhmm mhm uhhuh mm hmm hm",
    "filler": "um uh er erm uhm",
    "surprise": "oh ah wow ooh",
    "link": "and but so or because 'cause cause then like now",
    "self": "i i'm i've i'd i'll my me",
    "well": "well",
    "thanks": "thank thanks",
}
_SORT_OF_WORD = {word: sort for sort, words in _SORTS.items() for word in words.split()}
"""English only. In other languages, question marks and lengths are all there is to go by."""


def ends_sentence(word: str) -> bool:
    return word.rstrip(CLOSING_MARKS).endswith(SENTENCE_ENDS) and word not in TITLES


def chances_of_change(sentences: Sequence[Sentence]) -> list[float]:
    """For each sentence but the last, the chance that someone else says the next."""
    return [1 / (1 + math.exp(-sum(WEIGHTS.get(sign, 0.0) for sign in own))) for own in signs(sentences)]


def signs(sentences: Sequence[Sentence]) -> Iterator[list[str]]:
    """What is weighed at the end of each sentence but the last."""
    forms = [_form(sentence) for sentence in sentences]
    for number, following in enumerate(sentences[1:]):
        this, after, opening = forms[number], forms[number + 1], _opening(following)
        ending = "reply" if number and forms[number - 1] == "question" and this != "question" else this
        yield [
            "constant",
            f"after {this}",
            f"before {after}",
            f"before one that opens with {opening}",
            f"after {this}, before {after}",
            f"after {this}, before one that opens with {opening}",
            *(
                [f"after a reply, before {after}", f"after a reply, before one that opens with {opening}"]
                if ending == "reply"
                else []
            ),
        ]


def _form(sentence: Sentence) -> str:
    """A question, one sort of brief remark such as "Okay.", a few other words, or a statement."""
    if sentence[-1].rstrip(CLOSING_MARKS).endswith(QUESTION_ENDS):
        return "question"
    if len(sentence) > _BRIEF_WORDS:
        return "statement"
    sorts = list(_sorts(sentence))
    return "few words" if "other" in sorts else next((sort for sort in reversed(sorts) if sort != "filler"), "filler")


def _opening(sentence: Sentence) -> str:
    return next((sort for sort in _sorts(sentence) if sort != "filler"), "filler")


def _sorts(words: Iterable[str]) -> Iterator[str]:
    return (_SORT_OF_WORD.get(_NOT_A_LETTER.sub("", word.lower()), "other") for word in words)
