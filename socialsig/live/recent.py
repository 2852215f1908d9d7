"""A timeline of the last moments, whose cost does not grow with the length of the run."""

from dataclasses import replace
from typing import TypeVar

from socialsig.interaction import derive
from socialsig.interaction.editing import pinned
from socialsig.settings import Settings
from socialsig.timeline import Edits, Findings, Observations, Span, Spans, Timeline

RECENT_SECONDS = 40.0
LINKING_SECONDS = 180.0
_RELINK_EVERY = 5.0

AnyFindings = TypeVar("AnyFindings", bound=Findings)


class Recent:
    """Who is who is settled now and then on a longer stretch, and held fixed in between."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._people = Edits()
        self._linked_at = 0.0

    def timeline(self, observations: Observations) -> Timeline:
        now = observations.media.duration
        if now - self._linked_at >= _RELINK_EVERY:
            self._people = pinned(derive(_since(observations, now - LINKING_SECONDS), None, self._settings))
            self._linked_at = now
        return derive(_since(observations, now - RECENT_SECONDS), self._people, self._settings)


def found_since(found: AnyFindings, start: float) -> AnyFindings:
    tables = {name: table[table["time"] >= start].reset_index(drop=True) for name, table in found.tables.items()}
    return replace(
        found.with_tables(tables),
        speech=tuple(item for item in found.speech if item.end > start),
        words=tuple(item for item in found.words if item.end > start),
        events=tuple(item for item in found.events if item.end > start),
    )


def _since(observations: Observations, start: float) -> Observations:
    kept = Span(max(0.0, start), observations.media.duration)
    audio, video = (tuple(Spans(spans).within(kept)) for spans in (observations.audio, observations.video))
    return replace(found_since(observations, start), audio=audio, video=video)
