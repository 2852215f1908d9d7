"""Finds the phrases of a window that are in another language, which Whisper would translate or skip."""

from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache
from math import inf

from socialsig.extractors.words import drafting, repeats
from socialsig.extractors.words.drafting import Draft
from socialsig.extractors.words.languages import likeliest
from socialsig.timeline import Span

# Probabilities of a language in a phrase.
_RULED_OUT, _DOUBTED, _CLEAR, _VERY_CLEAR = 0.1, 0.25, 0.5, 0.8
# The mean log-probability of a token in the other language: its least value, and its least lead.
_FLUENT, _BETTER = -0.9, 0.1
_LONG_PHRASE = 3.0
"""Seconds. On shorter phrases, a detection alone is often wrong."""


def suspects(draft: Draft, usual: str) -> list[Span]:
    """The phrases that do not sound like `usual`."""
    return [
        phrase
        for phrase, detected in draft.phrases.items()
        if detected.get(usual, 0.0) < (_DOUBTED if max(detected.values()) >= _CLEAR else _RULED_OUT)
    ]


def clearly_other(draft: Draft, usual: str) -> Counter[str]:
    """The whole seconds of speech that clearly sound like each language but `usual`."""
    seconds: Counter[str] = Counter()
    for phrase in suspects(draft, usual):
        code = likeliest(draft.phrases[phrase])
        if phrase.duration >= _LONG_PHRASE and draft.phrases[phrase][code] >= _CLEAR:
            seconds[code] += round(phrase.duration)
    return seconds


def by_language(draft: Draft, usual: str, known: Collection[str]) -> list[tuple[Draft, str]]:
    """The draft with the language `usual`, or else one draft for each language in it.

    A language needs less proof when it is `known` to be spoken in the recording.
    """
    window = draft.window
    labels = {phrase: usual for phrase, detected in draft.phrases.items() if detected.get(usual, 0.0) >= _CLEAR}
    alike: dict[tuple[str, bool], list[Span]] = defaultdict(list)
    for phrase in suspects(draft, usual):
        code = likeliest(draft.phrases[phrase])
        alike[code, draft.phrases[phrase][code] >= _CLEAR].append(phrase)

    @cache
    def alone(*speech: Span) -> Draft:
        if list(speech) == window.scraps:
            return draft
        return drafting.encode(draft.whisper, [window.only(speech, None)], detect=False)[0]

    for (code, _), phrases in alike.items():
        if code in known and all(draft.phrases[phrase][code] >= _VERY_CLEAR for phrase in phrases):
            labels |= dict.fromkeys(phrases, code)
            continue
        speech = (span for span in window.scraps if any(map(span.overlaps, phrases)))
        labels |= dict.fromkeys(phrases, _other_language(alone(*speech), usual) or usual)
    if set(labels.values()) <= {usual}:
        return [(draft, usual)]

    # An unclear phrase is in one of the languages found. What is too short to tell goes with the nearest phrase.
    found = dict.fromkeys([usual, *labels.values()])
    for phrase, detected in draft.phrases.items():
        labels.setdefault(phrase, likeliest({code: detected.get(code, 0.0) for code in found}))
    groups: dict[str, list[Span]] = defaultdict(list)
    when = {span: window.on_clock(span)[1] for span in (*labels, *window.scraps)}
    for span in window.scraps:
        nearest = min(labels, key=lambda phrase: when[phrase].distance(when[span]) - phrase.shared(span))
        groups[labels[nearest]].append(span)
    return [(alone(*speech), code) for code, speech in groups.items()]


def _other_language(alone: Draft, usual: str) -> str | None:
    """An accent or a murmur can mislead the detection, so Whisper must also write the other language more readily."""
    detected = alone.whisper.languages(alone.encoded)
    other = likeliest(detected)
    if other == usual or detected[other] < _CLEAR:
        return None
    written = (alone.decoded(code, "", False) for code in (other, usual))
    # Whisper is very sure of its loops.
    in_other, in_usual = (-inf if repeats.loops(decoded) else decoded.log_probability for decoded in written)
    return other if in_other > max(_FLUENT, in_usual + _BETTER) else None
