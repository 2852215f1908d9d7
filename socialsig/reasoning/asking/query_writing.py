"""Has the model write the query for a question. It sees the question and not the recording."""

import re
from collections.abc import Sequence
from importlib.resources import files

import msgspec

from socialsig.llm import LanguageModel
from socialsig.reasoning.asking.guide import Guide, following
from socialsig.reasoning.asking.query import Query, kind_names, narrow_schema, schema
from socialsig.reasoning.english import spaced, stems
from socialsig.timeline import KINDS, CueKind

_TELLS_TIME = re.compile(r"\b\d|\b(?:half|third|quarter|middle|minute|second|end|start|beginning)", re.IGNORECASE)


class QueryWriter:
    def __init__(self, model: LanguageModel, kinds: Sequence[CueKind]) -> None:
        self._small, self._known = model.small, kind_names(kinds)
        text = files(__package__).joinpath("query_guide.txt").read_text("utf-8")
        cues = f"The cues are: {', '.join(map(_glossed, kinds))}."
        self._guide = Guide(model, text, cues, (narrow_schema if model.small else schema)(kinds))
        self.opening = self._guide.opening

    def write(self, question: str, earlier: tuple[str, str] | None) -> list[Query]:
        question = following(earlier, question)
        queries = [query for query in self._guide.queries(question, Query) if query.kind in self._known]
        return [_without_invented(query, question) if self._small else query for query in queries]


def _without_invented(query: Query, question: str) -> Query:
    """A small model adds people and times that nobody asked about."""

    def person(reference: str) -> str:
        return reference * (spaced(reference).replace(" the ", " ", 1) in spaced(question))

    def moment(text: str) -> str:
        is_time = re.search(r"\d[:%]", text)
        return text * bool(_TELLS_TIME.search(question) if is_time else stems(text) & stems(question))

    return msgspec.structs.replace(
        query,
        who=tuple(filter(person, query.who)),
        **{field: person(getattr(query, field)) for field in ("to", "while_speaking")},
        **{field: moment(getattr(query, field)) for field in ("at", "after", "before")},
    )


def _glossed(kind: CueKind) -> str:
    """A name with the wording that adds to it. A kind of the user's own brings its meaning."""
    gloss = kind.noun if kind.name in KINDS else kind.meaning.partition(". ")[0] or kind.does
    return kind.name if gloss in ("", kind.name.replace("_", " ")) else f"{kind.name} ({gloss})"
