"""A timeline without the names and paths that it knows of."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

from socialsig.timeline import Edits, Observations, Timeline


def anonymized(timeline: Timeline, also: Iterable[str] = ()) -> Timeline:
    """A copy for export in which people are P1, P2, ..., also where their names are spoken.

    Each word of the names in `also` becomes "[name]". docs/formats.md says what this cannot catch.

    >>> [person.name for person in anonymized(timeline, also=["London"]).people]
    ['P1', 'P2']
    """
    ids = {person.name: person.id for person in timeline.people} | {"": ""}
    known = [(name, "[name]") for name in also]
    for person in timeline.people:
        given = (timeline.observations.names.get(part, "") for part in (*person.voices, *person.tracks))
        known += [(name, person.id) for name in (person.name, *given) if name != person.id]
    parts = {part.casefold(): new for name, new in known for part in re.findall(r"[^\W\d_]{2,}", name)}
    replacements = parts | {name.casefold(): new for name, new in known if name.strip()}
    spellings = {*replacements, *(name for name, _ in known if name.strip())}
    either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "(?!)"
    # Scripts without spaces have no word boundary to find.
    pattern = re.compile(rf"(?<![0-9A-Za-z\u00c0-\u052f])(?:{either})(?![0-9A-Za-z\u00c0-\u052f])", re.IGNORECASE)

    def scrubbed(text: str) -> str:
        return pattern.sub(lambda found: replacements.get(found[0].casefold(), "[name]"), text)

    observations = timeline.observations
    tables = {name: table.assign(person=table["person"].map(ids)) for name, table in timeline.tables.items()}
    return replace(
        timeline.with_tables(tables),
        observations=Observations(
            media=replace(timeline.media, path=f"recording{PurePath(timeline.media.path).suffix}", parts=()),
            streams=observations.streams,
            kinds=observations.kinds,
            language=observations.language,
            overlap_heard=observations.overlap_heard,
        ),
        edits=Edits(),
        people=tuple(replace(person, name=person.id) for person in timeline.people),
        words=tuple(replace(word, person=ids[word.person], text=scrubbed(word.text)) for word in timeline.words),
        all_cues=tuple(
            replace(
                cue, person=ids[cue.person], target=ids[cue.target], text=scrubbed(cue.text), label=scrubbed(cue.label)
            )
            for cue in timeline.all_cues
        ),
        notes=(),
    )
