"""Words and speech with the corrections applied to them, one after another."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from socialsig.interaction.corrections.retyping import retyped
from socialsig.interaction.sentences import SHORTEST_UNTRANSCRIBED, WORD_SLACK, plain
from socialsig.timeline import Cue, Observations, Person, Span, Spans, Timeline, Word
from socialsig.timeline.edits import Add, Correction, Give, Reword, Strike
from socialsig.timeline.items import TimeIndex

_RETIMED_SECONDS = 0.2
"""How far outside its stretch a new analysis may put the middle of a corrected word."""
_SLIVER_SECONDS = 0.3
"""Less speech than this beside a corrected stretch is the same sound, with its edge found elsewhere."""
_WORD_GAP_SECONDS = 0.3
_MILLISECOND = 0.001
_BY_TIME = attrgetter("start", "end")


class Talk:
    """Who says what, and when.

    Each word and stretch of speech has a holder: the voice in which it was heard, or the person to whom the user gave
    it. A correction of a voice's talk thus means the same after that voice is merged or linked to someone else.
    People are given by id.
    """

    def __init__(self, observations: Observations, people: Iterable[Person], added: Iterable[Cue] = ()) -> None:
        self._observations = observations
        self._owners = {voice: person.id for person in people for voice in person.voices}
        heard = (
            Word(
                start=round(word.start, 3),
                end=round(word.end, 3),
                person=word.voice if word.voice in self._owners else "",
                text=word.text,
                confidence=round(word.confidence, 3),
                estimated=word.estimated,
                speaker_confidence=word.speaker_confidence,
                language=word.language or observations.language or "",
            )
            for word in observations.words
        )
        self._words = sorted(heard, key=_middle)
        self._speech = [
            Cue(
                kind="speech",
                start=round(each.start, 3),
                end=round(each.end, 3),
                person=each.voice,
                confidence=each.confidence,
                source=each.source,
            )
            for each in observations.speech
            if each.voice in self._owners
        ]
        self._speech += (cue for cue in added if cue.kind == "speech")
        self._changed: list[Span] = []
        self._stated: list[Span] = []

    @classmethod
    def of(cls, timeline: Timeline) -> "Talk":
        """The talk of a timeline that has its people, with its corrections."""
        talk = cls(timeline.observations, timeline.people, timeline.edits.added_cues)
        for correction in timeline.edits.corrections:
            talk.apply(correction)
        return talk

    def words(self, names: Mapping[str, str] | None = None) -> list[Word]:
        """In time order, under the ids of their people or under their `names`."""
        return sorted((replace(word, person=self._called(word.person, names)) for word in self._words), key=_BY_TIME)

    def speech(self, names: Mapping[str, str] | None = None) -> list[Cue]:
        """As `words`. Pieces of one stretch are joined again, but given talk is kept apart from speech beside it."""
        changed, stated = (Spans(spans).padded(_MILLISECOND) for spans in (self._changed, self._stated))

        def is_one(earlier: Cue, later: Cue) -> bool:
            seam = Span(later.start, min(earlier.end, later.end)).padded(_MILLISECOND)
            is_alike = later.start < earlier.end or later.source == earlier.source
            return stated.touches(seam) or (is_alike and changed.touches(seam))

        cues: list[Cue] = []
        latest: dict[str, int] = {}
        for cue in sorted(self._speech, key=_BY_TIME):
            cue = replace(cue, person=self._called(cue.person, names))
            earlier = cues[latest[cue.person]] if cue.person in latest else None
            if earlier and cue.start <= earlier.end and is_one(earlier, cue):
                cues[latest[cue.person]] = _united(earlier, cue)
            else:
                latest[cue.person] = len(cues)
                cues.append(cue)
        return cues

    def words_of(self, person: str, span: Span, was: str = "") -> list[Word]:
        """A person's words in a stretch. `was` tells whether a word at its very edge is meant."""
        return self._chosen(self._holders(person), span, [was])

    def speech_of(self, person: str) -> Spans:
        return self._spans(self._holders(person))

    # Making corrections. Each is applied here too, so that the next one finds the talk as it then is.

    def give(self, person: str, span: Span, to: str, was: str = "") -> list[Correction]:
        words = self.words_of(person, span, was)
        wordless = self.speech_of(person).within(span) - Spans(word.span for word in words).padded(WORD_SLACK)
        parts = [*(word.span for word in words), *wordless.lasting(SHORTEST_UNTRANSCRIBED if words else 0)]
        return self._made(Give(**self._about(person, _hull(parts or [span])), to=to, was=_said(words)))

    def reword(self, person: str, span: Span, text: str, was: str = "") -> list[Correction]:
        old = self.words_of(person, span, was)
        return self.write(person, span, old, retyped(text, old, span, self.speech_of(person)))

    def write(self, person: str, span: Span, old: Sequence[Word], new: Sequence[Word]) -> list[Correction]:
        """Put timed words in place of `old`. Where their speaker was not heard at all, they are speech as well."""
        worded, heard = Spans(word.span for word in old), self.speech_of(person).padded(WORD_SLACK)
        fresh = Spans(word.span for word in new if not worded.touches(word.span)).bridged(_WORD_GAP_SECONDS)
        unheard = (each for each in fresh if heard.coverage(each) < 0.5) if person else ()
        made = [
            correction
            for each in unheard
            for correction in self.add(Cue(kind="speech", start=each.start, end=each.end, person=person))
        ]
        stretch = _hull([span, *(word.span for word in (*old, *new))])
        words = tuple(replace(word, person="") for word in new)
        return made + self._made(Reword(**self._about(person, stretch), words=words, was=_said(old)))

    def add(self, speech: Cue) -> list[Correction]:
        """Add speech. Where that only redraws a voice's speech, it stays that voice's."""
        cue = replace(speech, source="corrected", confidence=1.0)
        part = self._about(cue.person, cue.span)["part"]
        redrawn = part if self._spans({part}).coverage(cue.span) >= 0.5 else ""
        return self._made(Add(start=cue.start, end=cue.end, person=cue.person, part=redrawn, cue=cue))

    def strike(self, person: str, span: Span) -> list[Correction]:
        return self._made(Strike(**self._about(person, span), kind="speech"))

    def match_words(self, wanted: Sequence[Word], within: Spans | None = None) -> list[Correction]:
        """The smallest corrections after which the words are `wanted`, everywhere or `within` some stretches."""
        return self.match_speakers(wanted, within) + self.match_wording(wanted, within)

    def match_speakers(self, wanted: Sequence[Word], within: Spans | None = None) -> list[Correction]:
        """Give each run of words away in whose time `wanted` has new words of another person, and none of theirs."""
        now, runs = self.words(), list[tuple[str, list[Word]]]()
        staying, present = {*map(_place, wanted)}, {*map(_place, now)}
        new = TimeIndex(word for word in wanted if _place(word) not in present)

        def taker_of(word: Word) -> str | None:
            if _place(word) in staying or not (within is None or within.mask([_middle(word)])[0]):
                return None
            there = new.overlapping(Span(_middle(word), _middle(word)).padded(_MILLISECOND))
            takers = [each.person for each in sorted(there, key=lambda each: _place(each)[1:] != _place(word)[1:])]
            return takers[0] if takers and word.person not in takers else None

        for person in dict.fromkeys(word.person for word in now):
            previous: str | None = None
            for word in (word for word in now if word.person == person):
                taker = taker_of(word)
                if (
                    taker is not None
                    and taker == previous
                    and word.start - runs[-1][1][-1].end < SHORTEST_UNTRANSCRIBED
                ):
                    runs[-1][1].append(word)
                elif taker is not None:
                    runs.append((taker, [word]))
                previous = taker
        return [
            correction
            for taker, run in runs
            for correction in self.give(run[0].person, _hull(word.span for word in run), taker, _said(run))
        ]

    def match_wording(self, wanted: Sequence[Word], within: Spans | None = None) -> list[Correction]:
        """Reword each stretch in which a person's words differ from those `wanted`."""
        now, made = self.words(), []
        differing = {_place(word) for word in now} ^ {_place(word) for word in wanted}
        for person in sorted({person for person, *_ in differing}):
            stretches = Spans(Span(start, end + _MILLISECOND) for who, start, end, _ in differing if who == person)
            for stretch in stretches.bridged(_WORD_GAP_SECONDS):
                if within is None or within.touches(stretch):
                    new = [word for word in wanted if word.person == person and _middle(word) in stretch]
                    old = self.words_of(person, stretch)
                    made += self.write(person, _hull(word.span for word in (*old, *new)), old, new)
        return made

    def _made(self, correction: Correction) -> list[Correction]:
        self.apply(correction)
        return [correction]

    def _about(self, person: str, span: Span) -> dict[str, Any]:
        """The fields by which a correction finds this person's talk in `span` again."""
        present = self._present(span)
        theirs = present & self._holders(person)
        part = min(theirs) if len(theirs) == 1 and theirs <= self._owners.keys() else ""
        return {"start": span.start, "end": span.end, "person": person, "part": part, "alone": present == theirs}

    # Applying them.

    def apply(self, correction: Correction) -> None:
        match correction:
            case Give():
                self._give(correction)
            case Reword():
                self._reword(correction)
            case Strike(kind="speech"):
                self._strike(correction)
            case Add(cue=Cue(kind="speech")):
                if correction.replaces:
                    self._cut(self._sources(correction.replaces), correction.replaces.span, worded=False)
                holder = self._holder(correction)
                self._cut(self._holders(self._called(holder)), correction.span, worded=None)
                self._speech.append(replace(correction.cue, person=holder))
                self._stated.append(correction.span)

    def _give(self, give: Give) -> None:
        holders = self._sources(give)
        if give.alone and not self._has_talk(holders, give.span):
            holders = self._present(give.span)
        words = self._chosen(holders, give.span, [give.was])
        strays = self._strays(give, holders, words, give.was)
        self._move(holders, words, give.span, give.to)
        for word in strays:
            self._move({word.person}, [word], word.span, give.to)
        if not (words or self.speech_of(give.to).coverage(give.span) >= 0.5):
            self.add(Cue(kind="speech", start=give.start, end=give.end, person=give.to))

    def _reword(self, reword: Reword) -> None:
        holders, typed = self._sources(reword), _said(reword.words)
        holder = self._holder(reword)
        if reword.alone and not self._has_talk(holders, reword.span):
            # The user corrected the words, and not their speaker, so the words go where the talk has gone.
            holders = self._present(reword.span)
            holder = max(sorted(holders), key=lambda each: self._spans({each}).coverage(reword.span), default=holder)
        old = self._chosen(holders, reword.span, [reword.was, typed])
        for word in self._strays(reword, holders, old, f"{reword.was} {typed}"):
            old += self._move({word.person}, [word], word.span, holder)
        self._remove(old)
        language = self._language_at(reword.span)
        words = self._in_order(reword.words, holders, old)
        self._insert(replace(word, person=holder, language=word.language or language) for word in words)

    def _strike(self, strike: Strike) -> None:
        holders, span = self._sources(strike), strike.span
        if strike.alone and not self._has_talk(holders, span):
            holders = self._present(span) - {word.person for word in self._near(span)}
        self._cut(holders, span, worded=False)
        left = self._spans(holders).padded(WORD_SLACK - _MILLISECOND)
        near = (word for word in self._near(span.padded(WORD_SLACK)) if word.person in holders)
        self._remove([word for word in near if not left.coverage(word.span)])

    def _move(self, holders: Collection[str], words: Sequence[Word], span: Span, to: str) -> list[Word]:
        """Hand words and the speech around them to the holder `to`, and return the words as they then are."""
        self._remove(words)
        sound = self._cut(holders, _hull([span, *(word.span for word in words)]), worded=bool(words))
        heard = Spans(cue.span for cue in sound)
        given = Spans(word.span for word in words if self._called(word.person) != self._called(to))
        unheard = (each for each in given.bridged(_WORD_GAP_SECONDS) if not heard.touches(each))
        sound += (Cue(kind="speech", start=each.start, end=each.end) for each in unheard)
        for cue in sound if to else ():
            if self._called(cue.person) != self._called(to):
                cue = replace(cue, source="corrected")
            self._speech.append(replace(cue, person=to, confidence=1.0))
        moved = [replace(word, person=to, speaker_confidence=1.0) for word in words]
        self._insert(moved)
        return moved

    def _cut(self, holders: Collection[str], span: Span, *, worded: bool | None) -> list[Cue]:
        """Take the holders' speech in `span` away, and return it.

        The stretch widens by the sound that belongs to it: that of its words if `worded`, and otherwise by slivers.
        With None it is exact.
        """
        touched = [cue for cue in self._speech if cue.start < span.end and span.start < cue.end]
        touched = [cue for cue in touched if cue.person in holders]
        if touched and worded is not None:
            span = self._widened(span, _hull(cue.span for cue in touched), holders, worded)
        self._changed.append(span)
        gone = set(map(id, touched))
        self._speech = [cue for cue in self._speech if id(cue) not in gone]
        self._speech += (_within(cue, piece) for cue in touched for piece in Spans([span]).gaps(cue.span))
        return [_within(cue, piece) for cue in touched for piece in Spans([span]).within(cue.span)]

    def _widened(self, span: Span, speech: Span, holders: Collection[str], worded: bool) -> Span:
        staying = [word for word in self._near(_hull([span, speech]).padded(WORD_SLACK)) if word.person in holders]
        before = max((word.end for word in staying if _middle(word) <= span.start), default=-math.inf)
        after = min((word.start for word in staying if _middle(word) >= span.end), default=math.inf)
        start = span.start - _margin(span.start - speech.start, span.start - before, worded)
        end = span.end + _margin(speech.end - span.end, after - span.end, worded)
        if not worded:
            stated = Spans(self._stated)
            start = span.start if start < span.start and stated.touches(Span(start, span.start)) else start
            end = span.end if end > span.end and stated.touches(Span(span.end, end)) else end
        return Span(round(min(start, end), 3), round(end, 3))

    def _in_order(self, typed: Sequence[Word], holders: Collection[str], old: Sequence[Word]) -> Sequence[Word]:
        """Typed words in the time of the `old` ones, if a new analysis has moved those past a neighbour."""
        if not (typed and old):
            return typed
        stated, heard = _hull(word.span for word in typed), _hull(word.span for word in old)
        around = [word for word in self._near(_hull([stated, heard]).padded(1.0)) if word.person in holders]
        if all((word.start < stated.start) == (_middle(word) < heard.middle) for word in around) and not any(
            stated.start < word.start < typed[-1].start for word in around
        ):
            return typed
        scale = heard.duration / stated.duration if stated.duration else 0.0

        def moved(time: float) -> float:
            return round(heard.start + (time - stated.start) * scale, 3)

        return [replace(word, start=moved(word.start), end=moved(word.end), estimated=True) for word in typed]

    # Finding the talk that a correction means.

    def _chosen(self, holders: Collection[str], span: Span, texts: Sequence[str]) -> list[Word]:
        """The words whose middle lies in `span`, with or without those at its edges so that they read as a text."""
        near = (word for word in self._near(span.padded(_RETIMED_SECONDS)) if word.person in holders)
        words = sorted(near, key=_BY_TIME)
        plains, inside = (
            [plain(word.text) for word in words],
            {at for at, word in enumerate(words) if _middle(word) in span},
        )
        runs: list[tuple[float, int, range]] = []
        for wanted in filter(None, ([*map(plain, text.split())] for text in texts)):
            for run in (range(first, first + len(wanted)) for first in range(len(words) - len(wanted) + 1)):
                if plains[run.start : run.stop] == wanted:
                    offsets = [_from_edge(words[at], span) for at in inside.symmetric_difference(run)]
                    if max(offsets, default=0.0) <= _RETIMED_SECONDS:
                        runs.append((sum(offsets), len(runs), run))
        return [words[at] for at in (min(runs)[2] if runs else sorted(inside))]

    def _strays(self, about: Give | Reword, holders: Collection[str], found: Sequence[Word], text: str) -> list[Word]:
        """Words of the corrected talk that a new analysis has given to someone else."""
        if not about.alone:
            return []
        known, worded = {*map(plain, text.split())}, Spans(word.span for word in found)
        others = (word for word in self._near(about.span) if word.person not in holders)
        return [word for word in others if plain(word.text) in known and worded.coverage(word.span) < 0.5]

    def _holder(self, about: Correction) -> str:
        return about.part if about.part in self._owners else about.person

    def _sources(self, about: Correction) -> set[str]:
        return {about.part} if about.part else self._holders(about.person)

    def _holders(self, person: str) -> set[str]:
        return {person, *(voice for voice, owner in self._owners.items() if owner == person)}

    def _present(self, span: Span) -> set[str]:
        """The holders that have words in `span`, or more speech than its edge."""
        speech = (cue for cue in self._speech if cue.start < span.end and span.start < cue.end)
        heard = (cue for cue in speech if 2 * cue.span.shared(span) >= min(cue.duration, span.duration))
        return {cue.person for cue in heard} | {word.person for word in self._near(span)}

    def _has_talk(self, holders: Collection[str], span: Span) -> bool:
        return not self._present(span).isdisjoint(holders)

    def _spans(self, holders: Collection[str]) -> Spans:
        return Spans(cue.span for cue in self._speech if cue.person in holders)

    def _called(self, holder: str, names: Mapping[str, str] | None = None) -> str:
        person = self._owners.get(holder, holder)
        return person if names is None else names.get(person, "")

    def _language_at(self, span: Span) -> str:
        """A typed word is in the language of the talk that it corrects."""
        heard = self._observations.words
        begun = bisect_right(heard, span.middle, key=lambda word: word.start)
        nearest = min(heard[max(0, begun - 1) : begun + 1], key=lambda word: word.span.distance(span), default=None)
        return (nearest and nearest.language) or self._observations.language or ""

    def _near(self, span: Span) -> list[Word]:
        """The words whose middle lies in `span` or on its edge."""
        first = bisect_left(self._words, span.start, key=_middle)
        return self._words[first : bisect_right(self._words, span.end, key=_middle)]

    def _remove(self, words: Iterable[Word]) -> None:
        for word in words:
            del self._words[self._words.index(word, bisect_left(self._words, _middle(word), key=_middle))]

    def _insert(self, words: Iterable[Word]) -> None:
        for word in words:
            self._words.insert(bisect_right(self._words, _middle(word), key=_middle), word)


def _margin(to_edge: float, to_word: float, worded: bool) -> float:
    """Seconds of speech beyond one end of a stretch that go with it, given the way to the speech's edge and next word.

    Words take their sound along, up to the edge or halfway to the next word, but leave what counts as untranscribed.
    """
    if to_word < to_edge:
        if not worded:
            return min(to_word, 0.0)
        return to_word / 2 if to_word < SHORTEST_UNTRANSCRIBED + 2 * WORD_SLACK else WORD_SLACK
    if not worded:
        return max(to_edge, 0.0) if to_edge < _SLIVER_SECONDS else 0.0
    return max(to_edge, 0.0) if to_edge < SHORTEST_UNTRANSCRIBED + WORD_SLACK else WORD_SLACK


def _from_edge(word: Word, span: Span) -> float:
    """Seconds from a word's middle to the nearer edge of `span`. A word that lies across an edge is always near."""
    seconds = min(abs(_middle(word) - edge) for edge in (span.start, span.end))
    return min(seconds, _RETIMED_SECONDS) if word.start < span.start or word.end > span.end else seconds


def _middle(word: Word) -> float:
    return (word.start + word.end) / 2


def _place(word: Word) -> tuple[str, float, float, str]:
    return word.person, word.start, word.end, word.text


def _said(words: Iterable[Word]) -> str:
    return " ".join(word.text for word in words)


def _hull(spans: Iterable[Span]) -> Span:
    spans = [*spans]
    return Span(round(min(span.start for span in spans), 3), round(max(span.end for span in spans), 3))


def _within(cue: Cue, piece: Span) -> Cue:
    return cue if piece == cue.span else replace(cue, start=piece.start, end=piece.end, id="")


def _united(earlier: Cue, later: Cue) -> Cue:
    """One stretch of speech, which is corrected if either part is."""
    seconds = [max(cue.duration, _MILLISECOND) for cue in (earlier, later)]
    confidence = (earlier.confidence * seconds[0] + later.confidence * seconds[1]) / sum(seconds)
    leading = later if later.source == "corrected" and earlier.source != "corrected" else earlier
    return replace(leading, start=earlier.start, end=max(earlier.end, later.end), confidence=confidence, id="")
