"""What holds for the whole recording: who is there, their totals, and what could not be observed."""

from collections.abc import Iterator

from socialsig import script
from socialsig.reasoning.asking.index import Index
from socialsig.reasoning.english import counted
from socialsig.timeline import Timeline

_TOTALLED = ("turn", "question", "interruption", "smile", "laugh", "nod")


def overview(index: Index) -> str:
    """For a model that cannot count, or that sees only a part. Without cues it only names the people."""
    timeline = index.timeline
    called = [f'{name} gives the name "{own}".' for name, own in index.people.own_names().items()]
    if not index.cues:
        return "\n".join([f"People: {', '.join(index.people.names) or 'none found'}.", *called])
    # The notes on how the file was read are for the user.
    heading = [row for row in script.header(timeline).split("\n") if not row.startswith("Note: ")]
    if timeline.heard() and not timeline.voice["f0_hz"].notna().any():
        heading.append("The tone of the voices was not measured.")
    return "\n".join([*heading, *called, *_totals(timeline)])


def _totals(timeline: Timeline) -> Iterator[str]:
    for person in timeline.people:
        talk = timeline.spans("speech", person.name).duration
        totals = [f"talks {talk:.0f} s"] * bool(talk)
        totals += [counted(words, "word")] if (words := len(timeline.words_in(timeline.span, person.name))) else []
        totals += [counted(count, kind) for kind in _TOTALLED if (count := len(timeline.cues(kind, person.name)))]
        if totals:
            yield f"{person.name} in all: {', '.join(totals)}."
