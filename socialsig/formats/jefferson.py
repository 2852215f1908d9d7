"""A conversation-analytic transcript: timed silences, aligned overlaps, latching, and marks for delivery."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

from socialsig.formats.tiers import clean
from socialsig.interaction.delivery import Deliveries
from socialsig.interaction.turns import ESTIMATED
from socialsig.timeline import Cue, Span, Spans, Timeline, Word
from socialsig.timeline.items import TimeIndex

_LINE_CHARACTERS = 62
_MICROPAUSE_SECONDS = 0.25
_LATCHED_SECONDS = 0.06
_SHORTEST_OVERLAP_SECONDS = 0.06
_LOUD_DB = 6.0
_PITCH_STEP_ST = 5.0
_FAST_RELATIVE_RATE = 1.35
_FULL_RISE_ST = 4.0
_UNCLEAR_CONFIDENCE = 0.3
_PUNCTUATION = '.,?!;:…"“”¿¡'


@dataclass
class _Overlap:
    span: Span
    words: dict[str, list[Word]]
    """Each speaker's words, starting with the speaker who was already talking."""


@dataclass
class _Page:
    rows: list[list[str]] = field(default_factory=list)
    """Each row's speaker and text. A row without a speaker is a silence or a comment."""

    def say(self, person: str, text: str, *, latched: bool = False) -> int:
        """Add talk, and return the column where it starts."""
        same = self.rows and self.rows[-1][0] == person
        if same and len(self.rows[-1][1]) + len(text) < _LINE_CHARACTERS:
            self.rows[-1][1] += f" {text}"
        elif latched and not same and self.rows and self.rows[-1][0]:
            self.rows[-1][1] += "="
            self.rows.append([person, f"={text}"])
        else:
            self.rows.append([person, text])
        return len(self.rows[-1][1]) - len(text)


def write(timeline: Timeline) -> str:
    words = list(_marked_words(timeline))
    overlaps = _overlaps(timeline, words)
    in_overlap = {id(word) for overlap in overlaps for said in overlap.words.values() for word in said}
    wordless = {name for name, kind in timeline.kinds.items() if kind.lane == "silence" or kind.hides_talk}
    told = [cue for cue in timeline.all_cues if cue.kind in wordless or cue.is_absence]
    items: list[tuple[float, Word | _Overlap | Cue]] = [
        *((word.span.middle, word) for word in words if id(word) not in in_overlap),
        *((min(word.span.middle for said in each.words.values() for word in said), each) for each in overlaps),
        *((_place(timeline, cue), cue) for cue in told),
    ]
    page = _Page()
    for _, item in sorted(items, key=lambda pair: pair[0]):
        if isinstance(item, Word):
            page.say(item.person or "?", item.text, latched=_is_latched(timeline, item))
        elif isinstance(item, _Overlap):
            _add_overlap(page, item)
        else:
            _add_cue(page, item)
    return _numbered(page.rows)


def _place(timeline: Timeline, cue: Cue) -> float:
    """The time at which a cue is written. A comment waits for the end of the turn in which its cue begins."""
    if not cue.is_absence:
        return cue.span.middle
    talk = timeline.cues("turn", span=Span(cue.start, cue.start + 0.3))
    lapse = timeline.cues("lapse", span=Span(cue.start, cue.start + 0.5))
    return max([cue.start, *(turn.end for turn in talk), *(silence.span.middle + 1e-3 for silence in lapse)])


def _overlaps(timeline: Timeline, words: list[Word]) -> list[_Overlap]:
    speech = [timeline.spans("speech", person.name) for person in timeline.people]
    together = Spans(span for one, other in combinations(speech, 2) for span in one & other)
    index, taken, overlaps = TimeIndex(words), set[int](), []
    for span in together.lasting(_SHORTEST_OVERLAP_SECONDS).bridged(0.2):
        by_person = defaultdict(list)
        for word in index.overlapping(span):
            if id(word) not in taken:
                by_person[word.person].append(word)
        said = {}
        for person, theirs in by_person.items():
            inside = [word for word in theirs if word.span.middle in span]
            said[person] = inside or [max(theirs, key=lambda word: word.span.shared(span))]
        if len(said) > 1:
            before = Span(span.start - 0.05, span.start)
            order = sorted(said, key=lambda person: -timeline.spans("speech", person).coverage(before))
            overlaps.append(_Overlap(span, {person: said[person] for person in order}))
            taken |= {id(word) for theirs in said.values() for word in theirs}
    return overlaps


def _is_latched(timeline: Timeline, word: Word) -> bool:
    nearby = timeline.cues("floor_transfer", word.person, word.span.padded(0.3))
    return any(abs(cue.value or 0) <= _LATCHED_SECONDS * 1000 and cue.label != ESTIMATED for cue in nearby)


def _add_overlap(page: _Page, overlap: _Overlap) -> None:
    texts = {person or "?": " ".join(word.text for word in words) for person, words in overlap.words.items()}
    width = max(map(len, texts.values()))
    first, *others = texts
    column = page.say(first, f"[{texts[first].ljust(width)}]")
    page.rows += [[person, f"{' ' * column}[{texts[person].ljust(width)}]"] for person in others]


def _add_cue(page: _Page, cue: Cue) -> None:
    if cue.kind not in ("pause", "gap", "lapse"):
        page.rows.append(["", f"(({clean(cue.text)}))"])
        return
    silence = "(.)" if cue.duration < _MICROPAUSE_SECONDS else f"({cue.duration:.1f})"
    if cue.kind == "pause" and page.rows and page.rows[-1][0] == cue.person:
        page.say(cue.person, silence)
    else:
        page.rows.append(["", silence])


def _numbered(rows: list[list[str]]) -> str:
    digits = max(2, len(str(len(rows))))
    margin = max((len(clean(person)) for person, _ in rows), default=0) + 2
    lines, last = [], ""
    for number, (person, text) in enumerate(rows, 1):
        label = f"{clean(person)}:" if person and person != last else ""
        lines.append(f"{number:0{digits}}  {label.ljust(margin)}{text}\n")
        last = person
    return "".join(lines)


def _marked_words(timeline: Timeline) -> Iterator[Word]:
    """The words with marks for delivery in place of the transcriber's punctuation. Unheard words are brackets."""
    deliveries = Deliveries(timeline)
    for sentence in timeline.cues("sentence"):
        words = timeline.words_in(Span(sentence.start, sentence.end + 1e-4), sentence.person)
        if not words:
            continue
        said = deliveries.of(sentence.person, sentence.span)
        loudness, rate = said.relative_loudness_db or 0.0, said.relative_rate or 1.0
        texts = []
        for word in words:
            text = clean(word.text).strip(_PUNCTUATION) or clean(word.text)
            text = text.upper() if loudness >= _LOUD_DB else text
            text = f"_{text}_" if word in said.emphasised else text
            step = (deliveries.of(word.person, word.span).pitch_st or 0.0) if len(timeline.voice) else 0.0
            text = ("↑" if step >= _PITCH_STEP_ST else "↓" if step <= -_PITCH_STEP_ST else "") + text
            texts.append(f"({text})" if word.confidence < _UNCLEAR_CONFIDENCE else text)
        if said.ending == "rising":
            texts[-1] += "?" if (said.final_st or 0) >= _FULL_RISE_ST else ","
        elif said.ending == "falling":
            texts[-1] += "."
        for applies, opening, closing in (
            (rate >= _FAST_RELATIVE_RATE, ">", "<"),
            (rate <= 1 / _FAST_RELATIVE_RATE, "<", ">"),
            (loudness <= -_LOUD_DB, "°", "°"),
        ):
            if applies:
                texts[0] = opening + texts[0]
                texts[-1] += closing
        yield from (replace(word, text=text) for word, text in zip(words, texts, strict=True))
    for cue in timeline.cues("untranscribed" if timeline.transcribed else "speech"):
        yield Word(
            start=cue.start, end=cue.end, person=cue.person, text=f"({' ' * min(20, 2 + round(4 * cue.duration))})"
        )
