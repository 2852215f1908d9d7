"""Times for typed words. Words that stay keep theirs, and new ones share the speech that is free for them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise

from socialsig.interaction.sentences import is_finished, plain
from socialsig.timeline import Span, Spans, Word

_FASTEST_LETTER_SECONDS = 0.035
"""Half of what a letter takes in ordinary talk."""
_SHORTEST_WORD_SECONDS = 0.06
_BREATH_SECONDS = 0.3


@dataclass
class _Untimed:
    """New words in a row, and the time of those that they replace."""

    texts: list[str]
    replaced: Spans


def retyped(text: str, old: Sequence[Word], span: Span, speech: Spans) -> list[Word]:
    """The words of `text` in place of the `old` ones of `span`, in which their speaker has `speech`."""
    runs = [*_compared(old, text.split())]
    while (place := next((at for at, run in enumerate(runs) if isinstance(run, _Untimed)), None)) is not None:
        run = runs[place]
        assert isinstance(run, _Untimed)
        before, after = (runs[at] if 0 <= at < len(runs) else None for at in (place - 1, place + 1))
        start = before.end if isinstance(before, Word) else min([span.start, *(each.start for each in run.replaced)])
        end = after.start if isinstance(after, Word) else max([span.end, *(each.end for each in run.replaced)])
        free = Span(start, max(start, end))
        room = _room(run, free, speech, at_edge=before is None or after is None)
        if room.duration >= _SHORTEST_WORD_SECONDS * len(run.texts) or len(runs) == 1:
            runs[place : place + 1] = _spread(run.texts, room or [free])
        elif isinstance(before, Word) and (after is None or not is_finished(before.text)):
            runs[place - 1 : place + 1] = [_joined(before, run)]
        else:
            # The word after the one that lends its time can be new as well.
            last = place + 3 if any(isinstance(each, _Untimed) for each in runs[place + 2 : place + 3]) else place + 2
            runs[place:last] = [_joined(*runs[place:last])]
    return [run for run in runs if isinstance(run, Word)]


def _compared(old: Sequence[Word], texts: list[str]) -> Iterator[Word | _Untimed]:
    matcher = SequenceMatcher(None, [plain(word.text) for word in old], [*map(plain, texts)], autojunk=False)
    for _, first, last, new_first, new_last in matcher.get_opcodes():
        gone, written = old[first:last], texts[new_first:new_last]
        if len(gone) == len(written):
            for word, text in zip(gone, written, strict=True):
                yield word if text == word.text else replace(word, text=text, confidence=1.0)
        elif written:
            yield _Untimed(written, Spans(word.span for word in gone))


def _joined(*runs: Word | _Untimed) -> _Untimed:
    texts = [text for run in runs for text in ([run.text] if isinstance(run, Word) else run.texts)]
    return _Untimed(
        texts, Spans(span for run in runs for span in ([run.span] if isinstance(run, Word) else run.replaced))
    )


def _room(run: _Untimed, free: Span, speech: Spans, *, at_edge: bool) -> Spans:
    """The least that can hold the words: the time of those replaced, the free speech too, or also silence.

    Silence is used only at an edge of the stretch, where the user chose to include it.
    """
    needed = _FASTEST_LETTER_SECONDS * sum(len(text) + 1 for text in run.texts)
    choices = [run.replaced.within(free), (run.replaced | speech).within(free)]
    if at_edge:
        choices.append(Spans([free]))
    return next((choice for choice in choices if choice.duration >= needed), choices[-1]).bridged(_BREATH_SECONDS)


def _spread(texts: list[str], room: Spans | list[Span]) -> list[Word]:
    """Words share the room by their length. Each lies within one piece of it, so that none spans a silence."""
    letters = [0, *accumulate(len(text) + 1 for text in texts)]
    piece_ends = [*accumulate(piece.duration for piece in room)]
    by_piece: dict[int, list[str]] = {}
    for text, (first, last) in zip(texts, pairwise(letters), strict=True):
        middle = piece_ends[-1] * (first + last) / 2 / letters[-1]
        by_piece.setdefault(next(at for at, end in enumerate(piece_ends) if middle <= end), []).append(text)
    words = []
    for place, held in by_piece.items():
        piece, letters = room[place], [0, *accumulate(len(text) + 1 for text in held)]
        edges = [round(piece.start + piece.duration * count / letters[-1], 3) for count in letters]
        for text, (start, end) in zip(held, pairwise(edges), strict=True):
            words.append(Word(start=start, end=end, person="", text=text, estimated=True))
    return words
