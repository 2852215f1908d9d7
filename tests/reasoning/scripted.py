"""A small conversation, and a model that says what it is told to."""

import json

from socialsig.llm import CutOff
from tests.builders import conversation

LINES = [
    ("Ana", 0.8, 2.7, "Hi Ben, it's so good to see you!"),
    ("Ben", 3.0, 5.5, "Hi Ana! It's good to see you too."),
    ("Ana", 6.0, 7.6, "How is the new job going?"),
    ("Ben", 7.9, 11.2, "Really well, thanks. I like the people a lot."),
    ("Ana", 11.6, 14.9, "I have some news. I am moving to London in June."),
    ("Ana", 15.4, 16.3, "Will you come with me?"),
    ("Ana", 20.4, 22.0, "Okay. Never mind."),
    ("Ben", 22.5, 24.8, "Sorry. I need some time to think."),
    ("Ana", 25.2, 29.7, "Of course. We can talk about it tomorrow."),
]
FACES = {"Ana": {"smile": [(1.0, 5.9), (25.0, 28.0)]}, "Ben": {"smile": [(1.75, 6.0)]}}


def london(**options):
    defaults = {"faces": FACES, "events": [("nod", "Ana", 10.3, 11.3)], "duration": 30.4}
    return conversation(LINES, **defaults | options)


class Scripted:
    """Writes its query, gives its replies in turn, and keeps the prompts. A reply that ends in ~ is cut off."""

    name = "scripted"

    def __init__(self, *replies, query=None, picks=None, yes_if="", small=False, context_tokens=7000):
        """It says Yes to a question under any statement that holds `yes_if`."""
        self.replies, self.small, self.context_tokens, self.yes_if = list(replies), small, context_tokens, yes_if
        self.query, self.picks = query or {"kind": "content"}, picks
        self.prompts, self.asked_for_queries = [], []

    def fill(self, messages, schema, *, max_tokens):
        self.asked_for_queries.append("\n".join(message["content"] for message in messages))
        return json.dumps(self.query(messages[-1]["content"]) if callable(self.query) else self.query)

    def count(self, text):
        return len(text) // 3 + 1

    def stream(self, messages, *, max_tokens):
        self.prompts.append("\n".join(message["content"] for message in messages))
        assert self.count(self.prompts[-1]) + max_tokens <= self.context_tokens
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        yield from reply.rstrip("~")
        if reply.endswith("~"):
            raise CutOff

    def choose(self, messages, choices):
        if "\nStatement: " in messages[-1]["content"]:  # It leans toward Yes.
            return (
                [0.9999, 0.0001] if self.yes_if in messages[-1]["content"].partition("Statement: ")[2] else [0.7, 0.3]
            )
        return [0.7 if choice == (self.picks or choices[0]) else 0.3 / (len(choices) - 1) for choice in choices]
