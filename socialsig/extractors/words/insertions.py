"""Checks the words that a second try would put between those of the first.

Whisper has already heard such a gap in its context, and wrote nothing. Heard alone, the gap is often the drawn-out
end of the word before it, or noise, and Whisper then repeats that word or makes one up.
"""

from collections.abc import Sequence

from socialsig.extractors.processor import Utterance
from socialsig.timeline import ObservedWord, Span

_TOUCHING_SECONDS = 0.05
_NEARBY_SECONDS = 1.0
_LONGEST_ECHO_WORDS = 2


def credible(
    words: Sequence[ObservedWord], gaps: Sequence[Utterance], earlier: Sequence[ObservedWord], *, aligned: bool
) -> list[ObservedWord]:
    """`words`, which were written for `gaps`, less the doubtful ones in a gap that touches an `earlier` word.

    With `aligned`, English words that are not `estimated` are those whose letters were heard.
    """
    doubtful: set[ObservedWord] = set()
    for gap in gaps:
        span = Span(gap.speech[0].start, gap.speech[-1].end)
        near = [word for word in earlier if word.channel == gap.channel and word.span.distance(span) <= _NEARBY_SECONDS]
        own = [word for word in words if word.channel == gap.channel and word.span.middle in span]
        is_between = any(word.span.distance(span) <= _TOUCHING_SECONDS for word in near)
        if own and is_between and (_echoes(own, near) or (aligned and _is_unheard(own))):
            doubtful.update(own)
    return [word for word in words if word not in doubtful]


def _echoes(words: Sequence[ObservedWord], near: Sequence[ObservedWord]) -> bool:
    return len(words) <= _LONGEST_ECHO_WORDS and bool({*map(_letters, words)} & {*map(_letters, near)})


def _is_unheard(words: Sequence[ObservedWord]) -> bool:
    """Whether the sound lacks the letters of half the words or more. Numbers in digits have none to hear."""
    spelled = [word for word in words if word.language == "en" and _letters(word).isalpha()]
    return bool(spelled) and 2 * sum(word.estimated for word in spelled) >= len(spelled)


def _letters(word: ObservedWord) -> str:
    return "".join(filter(str.isalnum, word.text.casefold()))
