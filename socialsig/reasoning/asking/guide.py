"""Has a model fill in a schema for a question, after a guide with examples."""

from typing import Any, TypeVar

import msgspec

from socialsig.llm import LanguageModel, Message
from socialsig.llm.protocol import Schema, filled, with_examples

_Query = TypeVar("_Query")

_MOST_QUERIES = 4
_QUERY_TOKENS, _TURN_TOKENS = 100, 8
_EARLIER_WORDS = 45
_SEVERAL = f'Reply with {{"queries": [...]}}, which holds as many queries as the question needs, up to {_MOST_QUERIES}.'


class Guide:
    def __init__(self, model: LanguageModel, text: str, particulars: str, schema: Schema) -> None:
        """`text` ends in examples, each a question and its query on one line. `particulars` differ between uses."""
        self._model = model
        several = {"queries": {"type": "array", "items": schema, "minItems": 1, "maxItems": _MOST_QUERIES}}
        self._schema = schema if model.small else {"type": "object", "properties": several, "required": ["queries"]}
        self._reply_tokens = _QUERY_TOKENS * (1 if model.small else 3)
        self.opening = self._opening(text, particulars)
        """The same for every question, so that a local model reads it once."""

    def queries(self, question: str, shape: type[_Query]) -> list[_Query]:
        """Empty where the model writes no valid query, or has no room for the task."""
        messages: list[Message] = [*self.opening, {"role": "user", "content": question}]
        if sum(self._cost(each["content"]) for each in messages) + self._reply_tokens > self._model.context_tokens:
            return []
        reply = filled(self._model, messages, self._schema, max_tokens=self._reply_tokens)
        try:
            fields = msgspec.json.decode(reply, type=dict[str, Any])
            listed = msgspec.convert(fields.get("queries", [fields]), list[dict[str, Any]])
            return [msgspec.convert(each, shape) for each in listed[:_MOST_QUERIES]]
        except msgspec.DecodeError:
            return []

    def _opening(self, text: str, particulars: str) -> list[Message]:
        """With as many examples as fit. The particulars come last, so that new ones cost little reading."""
        task, _, rest = text.partition("\nExamples:\n")
        *examples, last = rest.splitlines()
        room = self._model.context_tokens - 2 * self._reply_tokens - self._cost(task + particulars + last + _SEVERAL)
        kept = [example for example in examples if (room := room - self._cost(example) - _TURN_TOKENS) > 0]
        if not self._model.small:
            return [{"role": "system", "content": "\n".join([task, "Examples:", *kept, last, particulars, _SEVERAL])}]
        parted = (example.rpartition(" {") for example in (*kept, f"{particulars}\n{last}"))
        return with_examples(task, {question: f"{{{query}" for question, _, query in parted})

    def _cost(self, text: str) -> int:
        return self._model.count(text) + _TURN_TOKENS


def following(earlier: tuple[str, str] | None, question: str) -> str:
    """A question with the exchange before it, as the examples write that."""
    if not earlier:
        return question
    return f"Earlier: {earlier[0]} {' '.join(earlier[1].split()[:_EARLIER_WORDS])} Now: {question}"
