"""The typed query that a model writes for a question, and that `facts` computes."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

import msgspec

from socialsig.llm.protocol import Schema
from socialsig.timeline import KINDS, CueKind, Timeline

Operation = Literal["list", "count", "duration", "average", "first", "last", "longest", "shortest", "compare"]

READINGS = ("content", "mood", "behaviour")
"""Kinds for which the script is read and little is computed."""
MEASURES = (
    *("speech", "word", "wait", "silence", "pitch", "loudness", "speed"),
    *("answer", "smile_back", "greeting_back", "absence", "face", "gaze"),
)
"""Kinds that are computed from several kinds of cue, or from none."""
_WITHIN_MEASURES = frozenset(
    [
        *("speech", "sentence", "untranscribed", "floor_transfer", "pause", "gap", "lapse", "possible_laugh"),
        *("unanswered_question", "unreturned_smile", "unreturned_greeting", "delayed_answer", "evaded_question"),
    ]
)
_TEXT = {"type": "string", "minLength": 1, "maxLength": 80}
_TEXTS = {"type": "array", "items": _TEXT, "minItems": 1, "maxItems": 6}
_FIELDS: Schema = {
    "op": {"type": "string", "enum": list(get_args(Operation))},
    "who": _TEXTS,
    "to": _TEXT,
    "words": _TEXTS,
    "over": {"type": "number", "minimum": 0, "maximum": 100_000},
} | dict.fromkeys(("at", "after", "before", "while_speaking"), _TEXT)


class Query(msgspec.Struct, frozen=True, omit_defaults=True):
    """docs/questions.md explains the fields. People are as the question calls them, until they have been found."""

    kind: str
    op: Operation = "list"
    who: tuple[str, ...] = ()
    to: str = ""
    words: tuple[str, ...] = ()
    over: float = 0.0
    at: str = ""
    after: str = ""
    before: str = ""
    while_speaking: str = ""

    @property
    def people(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (*self.who, self.to, self.while_speaking))))

    def to_dict(self) -> dict[str, Any]:
        return msgspec.json.decode(msgspec.json.encode(self))


def cue_kinds(timeline: Timeline | None = None) -> list[CueKind]:
    """The kinds of cue that a query can name: those declared, and any other that is on this timeline."""
    kinds = KINDS
    if timeline:
        kinds = timeline.kinds | {name: timeline.kind(name) for name in sorted({cue.kind for cue in timeline.all_cues})}
    others = (*_WITHIN_MEASURES, *READINGS, *MEASURES)
    return [kind for name, kind in kinds.items() if name not in others and kind.lane != "unobserved"]


def kind_names(kinds: Iterable[CueKind]) -> list[str]:
    return [*READINGS, *MEASURES, *(kind.name for kind in kinds)]


def schema(kinds: Iterable[CueKind]) -> Schema:
    return _object(kind_names(kinds), _FIELDS)


def narrow_schema(kinds: Iterable[CueKind]) -> Schema:
    """Each kind with only the fields that it has a use for, since a small model fills whatever it is offered."""
    others = [name for name in kind_names(kinds) if name not in (*READINGS, "word", "silence")]

    def fields(*names: str) -> Schema:
        return {name: _FIELDS[name] for name in ("op", "who", *names, "at", "after", "before")}

    return {
        "anyOf": [
            _object(READINGS, fields() | {"op": {"enum": ["first", "last"]}}),
            _object(["word"], fields("words")),
            _object(["silence"], fields("over")),
            _object(others, fields("to") | {"while_speaking": _TEXT}),
        ]
    }


def _object(kinds: Iterable[str], fields: Schema) -> Schema:
    properties = {"kind": {"type": "string", "enum": list(kinds)}} | fields
    return {"type": "object", "properties": properties, "required": ["kind"], "additionalProperties": False}
