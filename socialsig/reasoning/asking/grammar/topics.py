"""What a question can be about, found by its words or by its meaning. topics.toml holds the vocabulary."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from socialsig.reasoning.embedding import Vectors, embed, similarities
from socialsig.timeline import Cue, Timeline

Nature = Literal["behaviour", "interpretation", "detail"]

_VOCABULARY: dict[str, Any] = tomllib.loads(files(__package__).joinpath("topics.toml").read_text(encoding="utf-8"))
_NEAR_BEHAVIOUR = 0.45
# Cues that the vocabulary leaves out because nobody asks for them by these names.
_PLUMBING = {"speech", "sentence", "untranscribed", "floor_transfer", "unobserved_audio", "unobserved_gaze"}


def phrases(words: Iterable[str]) -> re.Pattern[str]:
    """A pattern for any of `words`, in which * is any ending, a|b either word, and ~ up to three other words."""

    def pattern(phrase: str) -> str:
        parts = (re.escape(word).replace(r"\*", r"\w*").replace(r"\|", "|") for word in phrase.split())
        return "[ -]".join(f"(?:{part})" for part in parts).replace(r"[ -](?:\~)", r"(?: [\w']+){0,3}?")

    return re.compile(rf"\b(?:{'|'.join(map(pattern, sorted(words, key=len, reverse=True)))})\b", re.IGNORECASE)


WORDS = {name: phrases(words) for name, words in _VOCABULARY["words"].items()}
ASPECTS = {name: phrases(words) for name, words in _VOCABULARY["aspects"].items()}
CHANNELS = {name: phrases(words) for name, words in _VOCABULARY["channels"].items()}
VOICE = {column: (phrases(entry["words"]), entry["wording"]) for column, entry in _VOCABULARY["voice"].items()}
INTERPRETING = phrases(_VOCABULARY["interpretation"]["words"])


@dataclass(frozen=True, kw_only=True)
class Exchange:
    unmet: str
    """The kind of cue that marks a missing response."""
    responses: list[str]
    does: str = "returns"
    do: str = "return"


@dataclass(frozen=True, kw_only=True, eq=False)
class Topic:
    """One kind of behaviour."""

    name: str
    kinds: list[str]
    noun: str
    needs: str
    words: re.Pattern[str]
    opposite: re.Pattern[str] | None = None
    """Those of `words` that say that it does not happen."""
    does: str = ""
    """Empty for what nobody in particular does."""
    do: str = ""
    label: str = ""
    shortest: float = 0.0
    shared: bool = False
    """Whether the cue's target does it too."""
    exchange: Exchange | None = None

    def cues(self, timeline: Timeline, person: str = "") -> list[Cue]:
        if self.kinds:
            found = sorted((cue for kind in self.kinds for cue in timeline.cues(kind)), key=lambda cue: cue.start)
        else:
            found = [cue for cue in timeline.all_cues if cue.is_absence]
        return [
            cue
            for cue in found
            if self.label in ("", cue.label)
            and cue.duration >= self.shortest
            and (not person or not self.does or cue.person == person or (self.shared and cue.target == person))
        ]


def _topic(name: str, entry: dict[str, Any]) -> Topic:
    exchange, opposite = _VOCABULARY["exchange"].get(name), entry.get("opposite", [])
    fields = {"kinds": [name], "noun": name, **entry, "words": phrases([*entry["words"], *opposite])}
    fields["opposite"] = phrases(opposite) if opposite else None
    fields.pop("meaning", None)
    return Topic(name=name, exchange=exchange and Exchange(**exchange), **fields)


TOPICS = {name: _topic(name, entry) for name, entry in _VOCABULARY["behaviour"].items()}


def topics_of(timeline: Timeline) -> list[Topic]:
    """The built-in topics, and one for each other kind of cue on this timeline, such as a user's own."""
    known = {kind for topic in TOPICS.values() for kind in topic.kinds}
    known |= {topic.exchange.unmet for topic in TOPICS.values() if topic.exchange} | _PLUMBING
    others = sorted({cue.kind for cue in timeline.all_cues if cue.source != "interpreted"} - known)
    return [*TOPICS.values(), *map(_own_topic, others)]


def _own_topic(kind: str) -> Topic:
    noun = kind.replace("_", " ")
    entry = {"noun": noun, "does": f"has a {noun}", "do": f"have a {noun}", "needs": "anything"}
    return _topic(kind, entry | {"words": [f"{noun}*", kind]})


def nearest(*texts: str) -> tuple[Nature, Topic | None, float]:
    """What a question without the vocabulary's words, given in one or more forms, is about, and how near that is."""
    names, vectors = _meanings()
    ranked = sorted(zip((vectors @ embed(texts).mean(axis=0)).tolist(), names, strict=True), reverse=True)
    score, name = next((score, name) for score, name in ranked if name not in TOPICS or score >= _NEAR_BEHAVIOUR)
    if name in TOPICS:
        return "behaviour", TOPICS[name], score
    return ("interpretation" if name == "interpretation" else "detail"), None, score


def snubs(text: str) -> bool:
    """Whether a verb for what someone does with a prompt means to leave it unmet: "brush off", unlike "deal with"."""
    taking, leaving = (similarities(text, _VOCABULARY["meeting"][side]).max() for side in ("taking", "leaving"))
    return bool(leaving > taking)


@cache
def _meanings() -> tuple[list[str], Vectors]:
    entries = _VOCABULARY["behaviour"] | {name: _VOCABULARY[name] for name in ("interpretation", "detail")}
    described = [(name, text) for name, entry in entries.items() for text in entry.get("meaning", ())]
    return [name for name, _ in described], embed([text for _, text in described])
