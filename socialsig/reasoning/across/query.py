"""The typed query about a corpus."""

from collections.abc import Sequence

import msgspec

from socialsig.llm.protocol import Schema
from socialsig.study.reading import PERSON, RECORDING, Study

_MOST_SHOWN = 8


class CorpusQuery(msgspec.Struct, frozen=True, omit_defaults=True):
    """docs/questions.md explains the fields."""

    kind: str
    about: str = ""
    by: tuple[str, ...] = ()
    only: tuple[str, ...] = ()


def values_of(study: Study) -> dict[str, list[str]]:
    """Each column that can be compared by, with its values."""
    cells = [study.cells(result, person.name) for result in study.results for person in result.outline.people]
    columns = (*study.columns, PERSON, RECORDING)
    return {column: list(dict.fromkeys(own[column] for own in cells if column in own)) for column in columns}


def described(values: dict[str, list[str]]) -> str:
    def some(own: Sequence[str], most: int) -> str:
        return ", ".join(own[:most]) + ", ..." * (len(own) > most)

    return "; ".join(
        f"{column} ({some(own, 1 if column in (PERSON, RECORDING) else _MOST_SHOWN)})" for column, own in values.items()
    )


def schema(measures: Sequence[str], cues: Sequence[str], columns: Sequence[str], *, narrow: bool) -> Schema:
    """A `narrow` one offers each kind only the fields that it has a use for."""
    text = {"type": "string", "minLength": 1, "maxLength": 80}
    by = {"type": "array", "items": {"type": "string", "enum": list(columns)}, "minItems": 1, "maxItems": 2}

    def shape(kinds: Sequence[str], required: Sequence[str] = (), **fields: Schema) -> Schema:
        only = {"type": "array", "items": text, "minItems": 1, "maxItems": 3}
        properties = {"kind": {"type": "string", "enum": list(kinds)}, **fields, "only": only}
        return {
            "type": "object",
            "properties": properties,
            "required": ["kind", *required],
            "additionalProperties": False,
        }

    if not narrow:
        return shape(["said", "cue", "recordings", *measures], about=text, by=by)
    shapes = [shape(["said"], ["about"], about=text), shape(["cue"], ["about"], about={"enum": list(cues)})]
    return {"anyOf": [*shapes, shape(["recordings", *measures], by=by)]}
