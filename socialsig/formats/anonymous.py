"""A timeline and its tables for sharing: without names, paths or, unless they are asked for, spoken words."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath

import pandas as pd

from socialsig import results
from socialsig.errors import UsageError
from socialsig.formats.masking import NAME, Masker, entities_in, spellings_of
from socialsig.timeline import KINDS, Cue, Edits, Observations, Timeline

log = logging.getLogger(__name__)

ANONYMOUS = "anonymous"
"""Stands for the recording's checksum, which would tell anyone who has the recording that an export is of it."""
NO_WORD = "xxx"
"""Stands for each spoken word, as for an unintelligible one in CHAT transcripts."""
_NAME_COLUMNS = ["person", "target", "previous", "asker", "responder", "partner"]
_SPOKEN_COLUMNS = ["text", "response_text", "emphasised"]


def anonymized(timeline: Timeline, also: Iterable[str] = (), *, keep_words: bool = False) -> Timeline:
    """A copy for export in which people are P1, P2, ..., and each spoken word is "xxx".

    With `keep_words`, English talk stays, with tags in place of names, places, numbers and the names in `also`.
    What was masked is logged. docs/formats.md says what that cannot catch.

    >>> shared = anonymized(timeline)
    >>> [person.name for person in shared.people], {word.text for word in shared.words}
    (['P1', 'P2'], {'xxx'})
    """
    return Anonymizer(timeline, also, keep_words).timeline()


class Anonymizer:
    def __init__(self, timeline: Timeline, also: Iterable[str], keep_words: bool) -> None:
        self._timeline, self._keep_words = timeline, keep_words
        self._ids = {person.name: person.id for person in timeline.people} | {"": ""}
        self._names = Masker({name: person_id for name, person_id in self._ids.items() if name != person_id})
        self._mask = Masker(self._tags(also) if keep_words else {})

    def timeline(self) -> Timeline:
        timeline, ids, observations = self._timeline, self._ids, self._timeline.observations
        tables = {name: table.assign(person=table["person"].map(ids)) for name, table in timeline.tables.items()}
        path = f"recording{PurePath(timeline.media.path).suffix}"
        shared = replace(
            timeline.with_tables(tables),
            observations=Observations(
                media=replace(timeline.media, path=path, fingerprint=ANONYMOUS, parts=(), transcript=""),
                streams=observations.streams,
                kinds=observations.kinds,
                language=observations.language,
                overlap_heard=observations.overlap_heard,
            ),
            edits=Edits(),
            people=tuple(replace(person, name=person.id) for person in timeline.people),
            words=tuple(
                replace(word, person=ids[word.person], text=self._spoken(word.text)) for word in timeline.words
            ),
            all_cues=tuple(map(self._cue, timeline.all_cues)),
            notes=(),
        )
        if self._keep_words:
            listed = ", ".join(f"{phrase} as {tag}" for phrase, tag in sorted(self._mask.masked.items()))
            log.warning("Masked: %s. Read the export before you share it.", listed or "nothing")
        return shared

    def tables(self) -> dict[str, pd.DataFrame]:
        """The measures are those of the real words."""
        tables, shared = results.tables(self._timeline), self.timeline()
        for table in tables.values():
            for column in table.columns.intersection(_NAME_COLUMNS):
                table[column] = table[column].map(self._ids)
            for column in table.columns.intersection(_SPOKEN_COLUMNS):
                table[column] = table[column].map(self._mask, na_action="ignore") if self._keep_words else ""
        tables["cues"]["label"] = [cue.label for cue in shared.all_cues]
        tables["cues"]["text"] = [
            cue.text if self._keep_words or _is_description(cue) else "" for cue in shared.all_cues
        ]
        return tables

    def _tags(self, also: Iterable[str]) -> dict[str, str]:
        timeline = self._timeline
        if others := ", ".join(language or "unknown" for language in sorted(timeline.languages - {"en"})):
            raise UsageError(
                f"--keep-words can find names in English only, and this talk has another language ({others}). "
                "Leave it out, and the export holds no words."
            )
        texts = [cue.text for cue in timeline.all_cues if cue.kind == "sentence" or not _is_derived(cue)]
        talk, tags = " ".join(texts), entities_in([*filter(None, texts)])
        listed = {*timeline.observations.design.people, *timeline.observations.names.values(), *also}
        tags |= dict.fromkeys(spellings_of(listed, talk), NAME)
        for person in timeline.people:
            given = (timeline.observations.names.get(part, "") for part in (*person.voices, *person.tracks))
            tags |= dict.fromkeys(spellings_of({person.name, *given} - {person.id}, talk), person.id)
        return tags

    def _spoken(self, text: str) -> str:
        return self._mask(text) if self._keep_words else " ".join(NO_WORD for _ in text.split())

    def _cue(self, cue: Cue) -> Cue:
        if _is_description(cue):
            text = self._names(cue.text)
        else:
            text = self._spoken(cue.text) if self._keep_words or _is_derived(cue) else ""
        label = self._names(cue.label)
        if cue.kind not in KINDS and cue.source != "interpreted":  # A label of the user's own can be any text.
            label = self._mask(label) if self._keep_words else ""
        return replace(cue, person=self._ids[cue.person], target=self._ids[cue.target], text=text, label=label)


def _is_derived(cue: Cue) -> bool:
    """Whether socialsig's own rules made it, so that its text is either talk or one of their sentences."""
    return cue.kind in KINDS and cue.kind != "sound" and cue.source in ("derived", "measured")


def _is_description(cue: Cue) -> bool:
    """Whether its text is one of socialsig's own sentences, which holds names but no talk."""
    return _is_derived(cue) and KINDS[cue.kind].lane not in ("talk", "speech", "other")
