"""Times words in digits. "$7,462" is one written word and seven spoken ones, with pauses among them."""

from collections.abc import Sequence

from socialsig.extractors.words.engine import Piece
from socialsig.extractors.words.window import Window
from socialsig.timeline import Span, Spans

# Seconds.
_USUAL_DIGIT, _SLOWEST_DIGIT = 0.7, 1.5
_CLAIMED = 0.2


def longest(text: str) -> float:
    """The seconds that the digits of a word can take to dictate."""
    return _SLOWEST_DIGIT * _digits(text)


def widened(
    window: Window, words: Sequence[Piece], rough: Sequence[Span], fitted: Sequence[Span | None]
) -> list[Span | None]:
    """`fitted`, with each number given all of its sound. Otherwise the second try writes a part of it again."""
    spans, speech = list(fitted), Spans(window.speech)
    for number, (word, own) in enumerate(zip(words, fitted, strict=True)):
        if own is None or not _digits(word.text):
            continue
        start = max((span.end for span in spans[:number] if span), default=0.0)
        end = min((span.start for span in spans[number + 1 :] if span), default=window.duration)
        free = speech.within(Span(min(start, own.start), max(end, own.end)))
        claimed = [own, *free.within(rough[number]).lasting(_CLAIMED)]
        stretches = [span for span in free if any(map(span.overlaps, claimed))]
        # The stretches may go on with speech that Whisper skipped, which must stay free for the second try.
        plausible = Spans(stretches).duration <= max(_USUAL_DIGIT * _digits(word.text), Spans(claimed).duration + 0.3)
        parts = Spans([own, *(stretches if plausible else claimed)])
        wide = Span(parts[0].start, parts[-1].end)
        if window.on_clock(wide)[1].duration <= longest(word.text):
            spans[number] = wide
    return spans


def _digits(text: str) -> int:
    return sum(character.isdigit() for character in text)
