"""What a measure is called on the corpus page and in figures, for a reader who has not learnt the codebook."""

import tomllib
from importlib.resources import files
from typing import NamedTuple

PER_MINUTE = "_per_min"
ABOUT_THE_RECORDING = "What was recorded"
"""The topic of the measures that tell of coverage, and not of behaviour."""
_OTHER = "Other cues"


class PlainWords(NamedTuple):
    title: str
    explanation: str
    topic: str
    rank: int
    """Its place in a menu."""


def _built_in() -> dict[str, PlainWords]:
    topics = tomllib.loads(files(__package__).joinpath("plain_words.toml").read_text(encoding="utf-8"))
    entries = [(name, topic, *words) for topic, measures in topics.items() for name, words in measures.items()]
    return {name: PlainWords(title, text, topic, rank) for rank, (name, topic, title, text) in enumerate(entries)}


BUILT_IN = _built_in()


def plain_words(measure: str, meaning: str) -> PlainWords:
    """A plug-in's measure is called after its column, and explained by its `meaning` in the codebook."""
    count = measure.removesuffix(PER_MINUTE)
    if count not in BUILT_IN:
        return PlainWords(
            measure.replace(PER_MINUTE, " per minute").replace("_", " ").capitalize(), meaning, _OTHER, len(BUILT_IN)
        )
    words = BUILT_IN[count]
    if count == measure:
        return words
    explanation = f"{words.explanation}. They are counted for each minute in which the person was observed"
    return words._replace(title=f"{words.title} per minute", explanation=explanation)
