"""The costly first steps for a batch of windows: encoding, a first decoding, and its rough times."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, TypeVar

from socialsig.extractors.words import repeats
from socialsig.extractors.words.engine import MAX_TOKENS, Decoded, Engine, Piece
from socialsig.extractors.words.window import Window
from socialsig.models import hardware
from socialsig.timeline import Span

_TOKENS_A_SECOND, _ENGLISH_TOKENS_A_SECOND = 25, 9
_STEP = MAX_TOKENS // 4
"""Only windows with the same limit share a batch."""
_SPARE_TOKENS = 16
_AGREED = 0.8
SHORT = 12.0

Result = TypeVar("Result")


class Attempt(NamedTuple):
    """The arguments of `Engine.decode`."""

    language: str
    prompt: str
    limit: int
    tags: bool
    timestamps: bool


@dataclass(eq=False)
class Draft:
    """A window, and what the models have made of it so far."""

    whisper: Engine
    window: Window
    encoded: object
    detected: dict[str, float] = field(default_factory=dict)
    """The probability of each language. Empty where the language is known."""
    phrases: dict[Span, dict[str, float]] = field(default_factory=dict)
    """The same for each phrase."""
    attempts: dict[Attempt, Decoded] = field(default_factory=dict)
    _pieces: dict[tuple[str, tuple[int, ...]], list[Piece]] = field(default_factory=dict)

    def attempt(self, language: str, prompt: str, tags: bool) -> Attempt:
        """How to decode at first. A loop takes all the tokens that it is allowed, so they are limited by the speech."""
        window = self.window
        most = min(MAX_TOKENS, _SPARE_TOKENS + round(_TOKENS_A_SECOND * window.spoken))
        if language != "en":
            return Attempt(language, prompt, most, tags, timestamps=True)
        limit = min(most, _STEP * math.ceil((_SPARE_TOKENS + _ENGLISH_TOKENS_A_SECOND * window.spoken) / _STEP))
        # Timestamps keep Whisper from skipping in a long window or among scraps. Elsewhere they only make it loop.
        return Attempt(language, prompt, limit, tags, timestamps=window.duration > SHORT or not window.flows)

    def decoded(self, language: str, prompt: str, tags: bool) -> Decoded:
        decoded = self._tried(first := self.attempt(language, prompt, tags))
        # Some scripts take several tokens for each letter.
        if decoded.cut_short and language != "en" and not repeats.loops(decoded):
            return self._tried(first._replace(limit=MAX_TOKENS))
        return decoded

    def _tried(self, how: Attempt) -> Decoded:
        if how not in self.attempts:
            self.keep(how, self.whisper.decode([self.encoded], *how)[0])
        return self.attempts[how]

    def keep(self, how: Attempt, decoded: Decoded) -> None:
        """Whisper leaves a last segment for a next window, which never holds it. Without timestamps it goes on."""
        if decoded.unfinished and not decoded.cut_short:
            (whole,) = self.whisper.decode([self.encoded], *how._replace(timestamps=False), prefix=decoded.tokens)
            decoded = decoded if whole.cut_short else replace(decoded, tokens=whole.tokens)
        self.attempts[how] = decoded

    def pieces(self, language: str, tokens: list[int]) -> list[Piece]:
        if (key := (language, tuple(tokens))) not in self._pieces:
            self._pieces[key] = self.whisper.pieces(self.encoded, language, tokens, self.window.duration)
        return self._pieces[key]


def encode(whisper: Engine, windows: Sequence[Window], *, detect: bool, whole: bool = True) -> list[Draft]:
    """With `detect`, the language of each phrase is found too, and with `whole` also that of the window."""

    def draft(window: Window) -> Draft:
        encoded = whisper.encode(window.samples)
        if not detect:
            return Draft(whisper, window, encoded)
        phrases = {phrase: whisper.languages(encoded, phrase) for phrase in window.phrases}
        detected = (_agreed(phrases) or whisper.languages(encoded)) if whole and not window.language else {}
        return Draft(whisper, window, encoded, detected, phrases)

    return _run([partial(draft, window) for window in windows], _lanes(whisper))


def work_ahead(whisper: Engine, languages: dict[Draft, str], prompt: Callable[[Window, str], str]) -> None:
    """Decode the drafts together, each in its likely language, and time those that will probably be kept."""
    attempts = {draft: draft.attempt(code, prompt(draft.window, code), True) for draft, code in languages.items()}
    groups: dict[Attempt, list[Draft]] = defaultdict(list)
    for draft, how in attempts.items():
        groups[how].append(draft)

    def decode(group: list[Draft], how: Attempt) -> None:
        for draft, decoded in zip(group, whisper.decode([draft.encoded for draft in group], *how), strict=True):
            draft.keep(how, decoded)

    def time(draft: Draft, how: Attempt) -> None:
        decoded = draft.attempts[how]
        if decoded.tokens and not decoded.cut_short and not repeats.mostly_repeats(decoded):
            draft.pieces(how.language, decoded.tokens)

    lanes = _lanes(whisper)
    shares = [(group[lane::lanes], how) for how, group in groups.items() for lane in range(min(lanes, len(group)))]
    _run([partial(decode, *share) for share in shares], lanes)
    _run([partial(time, *each) for each in attempts.items()], _lanes(whisper))


def _agreed(phrases: dict[Span, dict[str, float]]) -> dict[str, float]:
    """The phrases' mean where that is clear, which saves a detection on the whole window."""
    seconds = sum(phrase.duration for phrase in phrases)
    mean: dict[str, float] = defaultdict(float)
    for phrase, detected in phrases.items():
        for code, probability in detected.items():
            mean[code] += probability * phrase.duration / seconds
    return dict(mean) if max(mean.values(), default=0.0) >= _AGREED else {}


def _lanes(whisper: Engine) -> int:
    return min(whisper.lanes, hardware.lanes(now=True))


def _run(tasks: Sequence[Callable[[], Result]], lanes: int) -> list[Result]:
    if min(lanes, len(tasks)) <= 1:
        results = [task() for task in tasks]
    else:
        with ThreadPoolExecutor(lanes, thread_name_prefix="socialsig-words") as pool:
            results = list(pool.map(lambda task: task(), tasks))
    hardware.release_memory()
    return results
