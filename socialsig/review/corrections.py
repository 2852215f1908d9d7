"""The requests by which the page asks `interaction.editing` for a correction.

People are given by id. A request says what it expects to find, so that one from a stale page is refused.
"""

from typing import Annotated

from msgspec import Meta, Struct

from socialsig.errors import Conflict, UsageError
from socialsig.formats.tiers import clean
from socialsig.interaction import editing
from socialsig.timeline import Span, Timeline

Name = Annotated[str, Meta(max_length=100)]
Text = Annotated[str, Meta(max_length=5000)]
Seconds = Annotated[float, Meta(ge=0, le=1e7)]


class Stretch(Struct):
    """Some of one person's talk: the words from the one that starts at `start` to the one that ends at `end`."""

    person: str
    start: Seconds
    end: Seconds
    was: Text
    """Those words as the page showed them. Empty for speech without words."""


class _Request(Struct, tag_field="do", tag=str.lower, forbid_unknown_fields=True):
    pass


class Give(_Request):
    stretches: Annotated[list[Stretch], Meta(min_length=1, max_length=2000)]
    to: str = ""
    newcomer: Name = ""
    """The name of someone new to give them to."""

    def made_in(self, timeline: Timeline) -> Timeline:
        stretches = [(_span(each), _name(timeline, each.person), each.was) for each in self.stretches]
        return editing.give_all(timeline, stretches, _name(timeline, self.to) or clean(self.newcomer), new=not self.to)


class Reword(_Request):
    stretch: Stretch
    text: Text

    def made_in(self, timeline: Timeline) -> Timeline:
        person = _name(timeline, self.stretch.person)
        return editing.reword(timeline, _span(self.stretch), person, clean(self.text), was=self.stretch.was)


class Strike(_Request):
    cue: str

    def made_in(self, timeline: Timeline) -> Timeline:
        # One key must not delete a line, as it can in Python.
        cue = timeline.cue(self.cue)
        if cue and cue.kind in ("sentence", "turn", "speech") and timeline.words_in(cue.span, cue.person):
            raise UsageError("This follows from the words and who says them. Correct those, and it changes with them.")
        return editing.strike(timeline, self.cue)


class Move(_Request):
    cue: str
    start: Seconds
    end: Seconds
    person: str

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.move(timeline, self.cue, _span(self), _name(timeline, self.person))


class Add(_Request):
    kind: Name
    start: Seconds
    end: Seconds
    person: str = ""
    target: str = ""

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.add(timeline, self.kind, _span(self), _name(timeline, self.person), _name(timeline, self.target))


class Check(_Request):
    cue: str
    checked: bool = True

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.check(timeline, self.cue, checked=self.checked)


class Rename(_Request):
    person: str
    name: Name

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.rename(timeline, {_name(timeline, self.person): clean(self.name)})


class Merge(_Request):
    person: str
    into: str

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.merge(timeline, _name(timeline, self.person), _name(timeline, self.into))


class Link(_Request):
    part: str
    person: str

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.link(timeline, self.part, _name(timeline, self.person))


class Unlink(_Request):
    part: str

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.unlink(timeline, self.part)


class Ignore(_Request):
    part: str

    def made_in(self, timeline: Timeline) -> Timeline:
        return editing.ignore(timeline, self.part)


Request = Give | Reword | Strike | Move | Add | Check | Rename | Merge | Link | Unlink | Ignore


def _name(timeline: Timeline, person_id: str) -> str:
    for name, known in editing.ids_by_name(timeline).items():
        if known == person_id:
            return name
    raise Conflict(f"{person_id} is no longer in this result: they were merged or forgotten elsewhere.")


def _span(timed: Stretch | Move | Add) -> Span:
    if timed.start > timed.end:
        raise UsageError("The start must come before the end.")
    return Span(timed.start, timed.end)
