"""The page's corrections as steps that can be taken back and made again, also after a restart.

A step holds only what it changed, so taking it back leaves what another tab or a command has done since.
"""

from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import msgspec

from socialsig.errors import Conflict
from socialsig.results.files import HISTORY, checksum
from socialsig.timeline import Cue, Edits
from socialsig.timeline.edits import Correction

_MOST_STEPS = 200
_CHANGED_AGAIN = "What it changed has been changed again, by a command or a new analysis."

Item = TypeVar("Item")
Entries = dict[str, tuple[str | None, str | None]]
"""For each key that changed, its value before and after. None where it had none."""


@dataclass(frozen=True)
class Splice(Generic[Item]):
    """The items that a step replaced in a sequence, from the place `at`."""

    at: int = 0
    old: tuple[Item, ...] = ()
    new: tuple[Item, ...] = ()

    @staticmethod
    def between(before: tuple[Item, ...], after: tuple[Item, ...]) -> "Splice[Item]":
        shortest = min(len(before), len(after))
        at = next((place for place in range(shortest) if before[place] != after[place]), shortest)
        same_end = next((n for n in range(shortest - at) if before[-1 - n] != after[-1 - n]), shortest - at)
        return Splice(at, before[at : len(before) - same_end], after[at : len(after) - same_end])

    def made_in(self, items: tuple[Item, ...], back: bool) -> tuple[Item, ...]:
        gone, come = (self.new, self.old) if back else (self.old, self.new)
        for at in sorted(range(len(items) - len(gone) + 1), key=lambda place: abs(place - self.at)):
            if items[at : at + len(gone)] == gone:
                return (*items[:at], *come, *items[at + len(gone) :])
        raise Conflict(_CHANGED_AGAIN)


@dataclass(frozen=True, kw_only=True)
class Step:
    id: str
    """The page chooses the id, so that a correction whose answer was lost can be sent again."""
    told: str
    names: Entries
    roles: Entries = field(default_factory=dict)
    owners: Entries
    corrections: Splice[Correction]
    added_cues: Splice[Cue]
    pins: dict[str, str]
    """The owners of voices and faces that it fixed as they were, as every first correction does."""
    after: str
    """A checksum of the edits that it left."""

    @staticmethod
    def of(step_id: str, told: str, before: Edits, after: Edits, pins: dict[str, str]) -> "Step":
        return Step(
            id=step_id,
            told=told,
            names=_entries(before.names, after.names),
            roles=_entries(before.roles, after.roles),
            owners=_entries(pins | before.owners, after.owners),
            corrections=Splice.between(before.corrections, after.corrections),
            added_cues=Splice.between(before.added_cues, after.added_cues),
            pins={part: owner for part, owner in pins.items() if part not in before.owners},
            after=_checksum(after),
        )

    def made_in(self, edits: Edits, *, back: bool) -> Edits:
        changed = replace(
            edits,
            names=_with_entries(edits.names, self.names, back),
            roles=_with_entries(edits.roles, self.roles, back),
            owners=_with_entries(edits.owners if back else self.pins | edits.owners, self.owners, back),
            corrections=self.corrections.made_in(edits.corrections, back),
            added_cues=self.added_cues.made_in(edits.added_cues, back),
        )
        if not back or _checksum(edits) != self.after:
            return changed
        # Nothing else has come to rest on the pins.
        return replace(changed, owners={part: owner for part, owner in changed.owners.items() if part not in self.pins})


@dataclass(frozen=True)
class History:
    done: list[Step] = field(default_factory=list)
    undone: list[Step] = field(default_factory=list)

    def with_step(self, step: Step) -> "History":
        return History([*self.done, step][-_MOST_STEPS:])

    def files(self) -> dict[str, bytes]:
        return {HISTORY: msgspec.json.encode(self)}


def _entries(before: dict[str, str], after: dict[str, str]) -> Entries:
    return {key: (before.get(key), after.get(key)) for key in before | after if before.get(key) != after.get(key)}


def _with_entries(values: dict[str, str], entries: Entries, back: bool) -> dict[str, str]:
    changed: dict[str, str | None] = {**values}
    for key, (before, after) in entries.items():
        if values.get(key) != (after if back else before):
            raise Conflict(_CHANGED_AGAIN)
        changed[key] = before if back else after
    return {key: value for key, value in changed.items() if value is not None}


def _checksum(edits: Edits) -> str:
    """A checksum of the edits. It ignores the order of names and owners, which undoing a step does not restore."""
    parts: list[object] = [edits.names, edits.owners, edits.corrections, edits.added_cues]
    if edits.roles:  # Without any, the checksums in a stored history stay right.
        parts.append(edits.roles)
    return checksum(msgspec.json.encode(parts, order="deterministic"))
