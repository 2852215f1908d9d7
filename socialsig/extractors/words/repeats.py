"""Tells Whisper's repetition loops from what people repeat."""

from collections.abc import Iterator, Sequence
from itertools import count
from statistics import median

from socialsig.extractors.words.engine import Decoded, Piece
from socialsig.timeline import Span, Spans

_LOOP_TOKENS = 16
_LOOP_REPEATS = 4
_LONG_PHRASE = 10
_FEWEST_CHECKED = 3
_CHECKED_TWICE = 6
"""Words from which two rounds are checked too: Whisper can write a whole window again."""
_QUICKEST_WORD = 0.09
_QUICKEST_ROUND = 0.3
"""As a share of the first round's seconds."""
_WHEN_MISCOUNTED = 0.7


def before_loop(decoded: Decoded) -> list[int]:
    """The tokens up to the end of the first round of a loop: a repetition that only the token limit ended."""
    return _before_repeats(decoded.tokens) if decoded.cut_short else decoded.tokens


def mostly_repeats(decoded: Decoded) -> bool:
    """Whether a repetition takes the place of most of the text. A prompt can cause one that ends by itself."""
    return len(_before_repeats(decoded.tokens)) < len(decoded.tokens) / 2


def _before_repeats(tokens: list[int]) -> list[int]:
    """A repetition has at least four rounds and 16 tokens, or three rounds of a long phrase."""
    for start in range(len(tokens)):
        for size in range(1, (len(tokens) - start) // 3 + 1):
            rounds = 3 if size >= _LONG_PHRASE else max(_LOOP_REPEATS, -(-_LOOP_TOKENS // size))
            if tokens[start : start + size * rounds] == tokens[start : start + size] * rounds:
                return tokens[: start + size]
    return tokens


def loops(decoded: Decoded) -> bool:
    return before_loop(decoded) != decoded.tokens


def spoken(words: Sequence[Piece], speech: Spans) -> list[Piece]:
    """`words` without those rounds of a repetition for which there is too little sound."""
    unspoken: set[int] = set()
    for rounds in _repetitions(["".join(filter(str.isalnum, word.text.casefold())) for word in words]):
        seconds = [speech.within(Span(words[own[0]].start, words[own[-1]].end)).duration for own in rounds]
        least = max(_QUICKEST_WORD * len(rounds[0]), _QUICKEST_ROUND * seconds[0])
        if min(seconds) < least <= max(seconds):
            # Whisper lost count, and has spread the extra rounds over the true ones. The second try fills the gaps.
            least = max(least, _WHEN_MISCOUNTED * median(took for took in seconds if took >= least))
        for own, took in zip(rounds[1:], seconds[1:], strict=True):
            if took < least:
                unspoken.update(own)
    return [word for number, word in enumerate(words) if number not in unspoken]


def _repetitions(texts: list[str]) -> Iterator[list[range]]:
    """For each phrase that is written several times in a row, the numbers of the words in each round."""
    start = 0
    while start < len(texts):
        for size in range(1, (len(texts) - start) // 2 + 1):
            phrase = texts[start : start + size]
            end = next(at for at in count(start, size) if texts[at : at + size] != phrase)
            if end - start >= (2 if size >= _CHECKED_TWICE else _FEWEST_CHECKED) * size:
                yield [range(at, at + size) for at in range(start, end, size)]
                start = end - 1
                break
        start += 1
