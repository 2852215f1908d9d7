"""What a question can be about, found by its words or by its meaning. The kinds and topics.toml give the words."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from socialsig.reasoning.embedding import Vectors, embed, similarities
from socialsig.timeline import KINDS, Cue, CueKind, Timeline

Nature = Literal["behaviour", "interpretation", "detail"]

_VOCABULARY: dict[str, Any] = tomllib.loads(files(__package__).joinpath("topics.toml").read_text(encoding="utf-8"))
_BEHAVIOUR = _VOCABULARY["behaviour"]
_IRREGULAR = {"is": "be", "has": "have"}
_NEAR_BEHAVIOUR = 0.45
# What else is in these lanes, nobody asks for by its name.
_UNASKED_LANES = ("speech", "talk", "unobserved")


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
    meaning: Sequence[str] = ()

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


def _topic(kind: CueKind, own: dict[str, Any]) -> Topic:
    """The topic of a kind, with `own` in place of what its declaration says."""
    does = own.get("does", kind.does or f"has a {kind.noun}")
    verb, *rest = does.split() or [""]
    verb = _IRREGULAR.get(verb) or re.sub(r"(?<=ss|sh|ch)es$|(?<=[xo])es$|s$", "", re.sub(r"(?<=..)ies$", "y", verb))
    words = [*kind.asked_as]
    if not words or kind.name not in KINDS:
        words += [f"{kind.noun}*", kind.name, f"{kind.name.replace('_', ' ')}*"]
        # "Shrugs their shoulders" is also "shrugged his shoulders" and "shrugging".
        words += [" ~ ".join([f"{verb.removesuffix('e')}*", *rest[-1:]])] if kind.does else []
    fields = {
        "kinds": [kind.name],
        "noun": kind.noun,
        "needs": kind.channel or "anything",
        "does": does,
        "do": " ".join([verb, *rest]),
        "shared": kind.mutual,
        "meaning": kind.described_as,
    } | own
    opposite, exchange = own.get("opposite", []), own.get("exchange")
    fields["words"] = phrases([*own.get("words", words), *opposite])
    fields["opposite"] = phrases(opposite) if opposite else None
    fields["exchange"] = exchange and Exchange(**exchange)
    return Topic(name=kind.name, **fields)


TOPICS = {
    name: _topic(KINDS.get(name, CueKind(name)), _BEHAVIOUR.get(name, {}))
    for name in (*_BEHAVIOUR, *(name for name, kind in KINDS.items() if kind.does))
}


def topics_of(timeline: Timeline) -> list[Topic]:
    """The built-in topics, and one for each other kind that this timeline declares or holds."""
    known = {kind for topic in TOPICS.values() for kind in topic.kinds}
    known |= {topic.exchange.unmet for topic in TOPICS.values() if topic.exchange}
    held = {cue.kind for cue in timeline.all_cues if cue.source != "interpreted"}
    held = {name for name in held if timeline.kind(name).lane not in _UNASKED_LANES}
    others = sorted({*held, *(kind.name for kind in timeline.observations.kinds)} - known)
    return [*TOPICS.values(), *(_topic(timeline.kind(name), {}) for name in others)]


def nearest(*texts: str, topics: Iterable[Topic] = TOPICS.values()) -> tuple[Nature, Topic | None, float]:
    """What a question without the vocabulary's words, given in one or more forms, is about, and how near that is."""
    asked, described = embed(texts).mean(axis=0), [topic for topic in topics if topic.meaning]

    def nearness(descriptions: Sequence[str]) -> float:
        return float((_embedded(*descriptions) @ asked).max())

    topic = max(described, key=lambda topic: nearness(topic.meaning))
    judged, detail = (nearness(_VOCABULARY[name]["meaning"]) for name in ("interpretation", "detail"))
    if (score := nearness(topic.meaning)) >= max(_NEAR_BEHAVIOUR, judged, detail):
        return "behaviour", topic, score
    return ("interpretation" if judged >= detail else "detail"), None, max(judged, detail)


def snubs(text: str) -> bool:
    """Whether a verb for what someone does with a prompt means to leave it unmet: "brush off", unlike "deal with"."""
    taking, leaving = (similarities(text, _VOCABULARY["meeting"][side]).max() for side in ("taking", "leaving"))
    return bool(leaving > taking)


@cache
def _embedded(*texts: str) -> Vectors:
    return embed(texts)
