"""Scores one coding of a recording against another, over the time and the people that both can speak of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from socialsig.agreement.coding import DER, WER, Coding, Mark, is_personal, spans_of
from socialsig.agreement.events import event_tally
from socialsig.agreement.people import Found, matched_people
from socialsig.agreement.references.files import Reference
from socialsig.agreement.speech import speech_tally
from socialsig.agreement.tallies import Stretches, Tally
from socialsig.agreement.words import word_tally
from socialsig.errors import InputError
from socialsig.timeline import KINDS, CueKind, Span, Spans, clock

_OBSERVED = 0.5
"""The share of an event that must have been observed for it to count."""
_LONG_BLANK, _BLANK_SHARE = 120.0, 0.2
_SHORTEST_BLANK = 4.0
_PAST_THE_END = 2.0


@dataclass(frozen=True, kw_only=True)
class Options:
    people: Mapping[str, str] = field(default_factory=dict)
    named_only: bool = False
    """Whether kinds were coded only for the people whom the reference names."""
    within: Spans | None = None
    english: bool = False


@dataclass
class Score:
    seconds: float
    """The time that was compared."""
    tallies: dict[str, Tally] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    may_be_partial: bool = False
    """Whether long stretches without any annotation were taken as coded."""


def score(found: Coding, source: Reference, whole: Span, kinds: Mapping[str, CueKind], options: Options) -> Score:
    reference, name = source.coding, " with ".join(map(str, source.files))
    if late := [mark.start for mark in reference.marks if mark.start > whole.end + _PAST_THE_END]:
        raise InputError(
            f"{name} goes on until {max(late):.1f} s, but the recording ends at {whole.end:.1f} s. Check that "
            "they belong together, and that the times are in seconds or in columns start_ms and end_ms."
        )
    limits = [own for own in (options.within, found.covered, reference.covered) if own is not None]
    scored = Spans([whole])
    for limit in limits:
        scored &= limit
    if not scored:
        raise InputError(f"{name}: the recording ends at {whole.end:.1f} s, and none of it is among the coded time.")
    scorer = _Scorer(found, reference, whole, scored, options)
    scorer.talk()
    scorer.events(kinds)
    if not limits:
        scorer.warn_of_blanks()
    return scorer.score


class _Scorer:
    def __init__(self, found: Coding, reference: Coding, whole: Span, scored: Spans, options: Options) -> None:
        self.found, self.reference, self.scored, self.options = found, reference, scored, options
        self.whole, self.stretches = whole, Stretches(scored)
        self.score = Score(scored.duration, notes=[*found.notes, *reference.notes])
        self._compared: list[Mark] = []

    def talk(self) -> None:
        found, reference, notes = self.found, self.reference, self.score.notes
        heard = self._watched(KINDS["speech"], "")
        if reference.speech is not None and found.speech is not None:
            self.score.tallies[DER] = speech_tally(found.speech, reference.speech, heard, self.stretches)
            self._compared += found.speech
        elif reference.speech is not None:
            notes.append("Diarization error is left out: only the reference says who speaks when.")
        if reference.words is not None and found.words is not None:
            # A word that is timed a little past the end of the sound is still a word.
            near = heard | (heard.padded(_PAST_THE_END) - Spans([self.whole]))
            self.score.tallies[WER] = word_tally(
                found.words, reference.words, near, self.stretches, english=self.options.english
            )
            self._compared += found.words
        elif reference.words is not None:
            notes.append("Word error is left out: only the reference has words.")
        unheard = (spans_of(reference.speech or reference.words or ()) & (self.scored - heard)).duration
        if self.score.tallies and unheard >= 0.05:
            notes.append(f"{unheard:.1f} s of the reference's talk lie where no sound was observed, and are left out.")

    def events(self, kinds: Mapping[str, CueKind]) -> None:
        shared = [name for name in self.reference.events if name in self.found.events]
        if unsought := [name for name, own in self.reference.events.items() if own and name not in shared]:
            self.score.notes.append(f"Left out, as only the reference looks for them: {', '.join(unsought)}.")
        told: Found = {}
        for visible in (False, True):
            own = [name for name in shared if kinds[name].audible != visible]
            personal = [name for name in own if is_personal(kinds[name])]
            people = matched_people(self.found, self.reference, personal, self.options.people, visible=visible)
            for name in own:
                self._kind(kinds[name], {theirs: ours for theirs, (ours, _) in people.items()})
            told |= people if any(mark.person for name in personal for mark in self.reference.events[name]) else {}
        if guessed := [f"{name} is {ours} ({how})" for name, (ours, how) in told.items() if "name" not in how]:
            self.score.notes.append(f"In the reference, {', '.join(guessed)}. --person changes that.")

    def warn_of_blanks(self) -> None:
        """Whether they were coded cannot be told from the file, so they are scored, and the user is told."""
        blanks = Spans(mark.span.padded(0.001) for mark in self.reference.marks).gaps(self.whole)
        blanks = blanks.lasting(max(_SHORTEST_BLANK, min(_LONG_BLANK, _BLANK_SHARE * self.whole.duration)))
        if count := sum(blanks.coverage(mark.span) > _OBSERVED for mark in self._compared):
            places = " and ".join(f"from {clock(span.start)} to {clock(span.end)}" for span in [*blanks][:3])
            self.score.may_be_partial = True
            self.score.notes.append(
                f"The reference has nothing {places}{' and later' * (len(blanks) > 3)}, so the {count} cues or words "
                "there count as false alarms. If only part was coded, give that part with --within START-END; if all "
                "was, say --within all."
            )

    def _kind(self, kind: CueKind, people: Mapping[str, str]) -> None:
        ours, theirs = (self._cut_at_the_end(side.events[kind.name]) for side in (self.found, self.reference))
        if is_personal(kind) and all(mark.person for mark in theirs):
            # The colon keeps someone who is matched to nobody apart from a namesake on the other side.
            theirs = [mark._replace(person=people.get(mark.person, f":{mark.person}")) for mark in theirs]
            coded = self._coded(kind, people)
            if left := [mark for mark in ours if mark.person and mark.person not in coded]:
                whose = ", ".join(dict.fromkeys(mark.person for mark in left))
                self.score.notes.append(f"{kind.name} is not coded for {whose}, whose {len(left)} cues are left out.")
            watched = {person: self._watched(kind, person) for person in coded}
            ours = [mark for mark in ours if mark not in left]
            theirs = [mark for mark in theirs if mark.person in coded]
        else:
            watched = {"": self._watched(kind, "")}
        if "" in watched or not all(mark.person for mark in ours):
            watched = {"": Spans(span for own in watched.values() for span in own)}
            ours, theirs = ([mark._replace(person="") for mark in marks] for marks in (ours, theirs))
        # A cue shows that its own time was observed.
        watched = {person: own | (spans_of(ours, person) & self.scored) for person, own in watched.items()}
        ours, theirs = ([m for m in marks if self.scored.coverage(m.span) >= _OBSERVED] for marks in (ours, theirs))
        seen = [mark for mark in theirs if watched[mark.person].coverage(mark.span) >= _OBSERVED]
        if len(seen) < len(theirs):
            self.score.notes.append(
                f"{kind.name}: {len(theirs) - len(seen)} of the reference's {len(theirs)} events lie where the "
                "analysis could not observe them, and are left out."
            )
        if any(watched.values()):
            self.score.tallies[kind.name] = event_tally(ours, seen, watched, self.stretches)
            self._compared += ours

    def _cut_at_the_end(self, marks: Sequence[Mark]) -> list[Mark]:
        """A coder's last event often runs on past the last frame. What the recording shows of it counts."""
        end = self.whole.end
        return [
            mark._replace(start=min(mark.start, end - 0.001), end=end) if mark.end >= end else mark for mark in marks
        ]

    def _coded(self, kind: CueKind, people: Mapping[str, str]) -> list[str]:
        """Whom a kind is scored for, by our names."""
        reference = self.reference
        theirs = reference.coded.get(kind.name, reference.people)
        coded = [people.get(name, f":{name}") for name in theirs]
        others = [name for name in self.found.people if name not in people.values()]
        # Where the reference codes all who speak, anyone else whom the analysis found is its mistake.
        everyone = kind.name not in reference.coded or (reference.speech and {*theirs} >= {*reference.people})
        if everyone and not self.options.named_only:
            coded += others
            if not reference.speech and (
                extra := [m.person for m in self.found.events[kind.name] if m.person in others]
            ):
                self.score.notes.append(
                    f"The reference never mentions {', '.join(dict.fromkeys(extra))}, whose {len(extra)} {kind.name} "
                    "cues count as false alarms. If they were not coded, say --named-only."
                )
        return [name for name in coded if name in self.found.coded.get(kind.name, [name])]

    def _watched(self, kind: CueKind, person: str) -> Spans:
        if not self.found.observed:
            return self.scored
        if person.startswith(":"):
            # A speaker who was not told apart was still heard, but a face that was not found was not seen.
            return self.found.observed(kind, "") & self.scored if kind.audible else Spans()
        return self.found.observed(kind, person) & self.scored
