"""Layer 2: what the user changed. People are given by `Person.id`, so that edits outlast renaming."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count

from socialsig.timeline.items import Cue, Word
from socialsig.timeline.span import Span


@dataclass(frozen=True, kw_only=True)
class Forgotten:
    """A person whose data was erased. Only when they spoke and where their face was is kept, to erase it again."""

    person: str
    speech: tuple[Span, ...] = ()
    sightings: tuple[tuple[float, float, float], ...] = ()
    """Time, x and y of the face's centre, about once a second."""
    streams: tuple[str, ...] = ()
    """What had been extracted. In any other stream, the person could not be looked for."""
    mentions: tuple[Span, ...] = ()
    """When others said their name."""


@dataclass(frozen=True, kw_only=True)
class Edits:
    """The user's names, links and corrections, which no rerun can make again."""

    names: dict[str, str] = field(default_factory=dict)
    """Person id to name."""
    owners: dict[str, str] = field(default_factory=dict)
    """Voice or face track to person id, overruling the automatic link. An empty id leaves a face out."""
    words: tuple[Word, ...] | None = None
    """A corrected transcript, which replaces the observed words."""
    added_cues: tuple[Cue, ...] = ()
    """Corrected, interpreted and the user's own cues. Turns and absences take them into account."""
    removed_cues: tuple[str, ...] = ()
    """Ids of cues that the user struck out."""
    forgotten: tuple[Forgotten, ...] = ()
    revisions: dict[str, tuple[str, str]] = field(default_factory=dict, compare=False, repr=False)
    """Not stored. For each result folder, its state when these edits, or those that they were made from, were read
    from it or saved to it. It tells a stale save."""

    def __post_init__(self) -> None:
        # Two changes of the same edits know nothing of each other.
        object.__setattr__(self, "revisions", dict(self.revisions))

    def unused_ids(self, also_taken: Iterable[str] = ()) -> Iterator[str]:
        """P1, P2, ... without the ids that own a face or voice, or belonged to someone forgotten."""
        taken = {*self.owners.values(), *(gone.person for gone in self.forgotten), *also_taken}
        return (f"P{number}" for number in count(1) if f"P{number}" not in taken)
