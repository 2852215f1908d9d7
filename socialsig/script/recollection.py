"""Tells how people differ from their other recordings, and from their previous visit."""

from collections.abc import Iterator, Mapping

from socialsig.interaction.measures import summary_table
from socialsig.interaction.traits import TRAITS, traits
from socialsig.timeline import Timeline
from socialsig.timeline.study import Memory


def recollections(timeline: Timeline) -> Iterator[str]:
    """Lines for the heading. This recording's side is measured now, so it follows every correction."""
    for person in timeline.people:
        if memory := timeline.memory_of(person.name):
            row = summary_table(timeline).set_index("person").loc[person.name].to_dict()
            now = traits(row)
            if memory.recordings > 1 or not memory.previous:
                others = f"{memory.recordings} other recordings" if memory.recordings > 1 else "other recording"
                yield f"{person.name} here, against their {others}: {_against_usual(now, memory)}."
            if memory.previous:
                yield f"{person.name} here, against {memory.previous}: {_since(now, memory)}."


def _against_usual(now: Mapping[str, float], memory: Memory) -> str:
    """To be called unusual, a value must also lie outside the person's own range."""
    departures = {
        each.column: each.departure(now[each.column], usual.median) * (not usual.low <= now[each.column] <= usual.high)
        for each in TRAITS
        if each.column in now and (usual := memory.usual.get(each.column))
    }
    medians = {column: usual.median for column, usual in memory.usual.items()}
    when, alike = ("usually", "as usual in") if memory.recordings > 1 else ("there", "much the same in")
    return _told(departures, now, medians, when, alike)


def _since(now: Mapping[str, float], memory: Memory) -> str:
    shared = (each for each in TRAITS if each.column in now and each.column in memory.then)
    departures = {each.column: each.departure(now[each.column], memory.then[each.column]) for each in shared}
    return _told(departures, now, memory.then, "then", "little change in", brief=memory.recordings > 1)


def _told(
    departures: Mapping[str, str],
    now: Mapping[str, float],
    other: Mapping[str, float],
    when: str,
    alike: str,
    *,
    brief: bool = False,
) -> str:
    """What differs comes first. With `brief`, the rest goes without its figures, which the line before has."""
    changed, same = [], []
    for trait in (each for each in TRAITS if each.column in departures):
        figures = f"{trait.form.format(now[trait.column])}, {when} {trait.form.format(other[trait.column])}"
        if departures[trait.column]:
            changed.append(f"{departures[trait.column]} ({trait.noun} {figures})")
        else:
            same.append(trait.noun if brief else f"{trait.noun} ({figures})")
    return "; ".join(changed + [f"{alike} {', '.join(same)}"] * bool(same)) or "too little was observed to compare"
