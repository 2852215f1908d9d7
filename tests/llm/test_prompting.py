import pytest

from socialsig.errors import ModelError
from socialsig.llm import chat
from socialsig.llm.prompting import TEMPLATE_OPTIONS, PromptedModel, chat_template, task_of


class Spelling(PromptedModel):
    """Each letter is a token, and like SentencePiece it puts a space before any text. It likes early letters."""

    def __init__(self, template):
        self.context_tokens, self.small, self.control_strings = 1000, True, ["<s>"]
        self._template, self.scored = chat_template(template), []
        super().__init__("speller", self, "")

    def render(self, messages):
        return self._template.render(messages=messages, **TEMPLATE_OPTIONS)

    def encode(self, text):
        return list(f" {text}".encode())

    def _logits(self, messages, tokens, candidates):
        self.scored.append(bytes(tokens).decode())
        return [-float(token) for token in candidates]


@pytest.mark.parametrize(
    ("ending", "closed"),
    [("<think>\n\n", "</think>"), ("<|start|>assistant", "<|start|>assistant<|channel|>final<|message|>")],
)
def test_a_template_that_would_make_the_model_think_leads_straight_to_the_answer(ending, closed):
    assert Spelling("{{ messages[-1].content }}" + ending)._render(chat("Rules.", "Hi")).rstrip().endswith(closed)


def test_a_template_that_wants_only_alternating_turns_gets_all_the_text():
    model = Spelling(
        "{% for m in messages %}{% if m.role != loop.cycle('user', 'assistant') %}{{ raise_exception('No.') }}"
        "{% endif %}{%- generation -%}[{{ m.content }}]{%- endgeneration -%}{% endfor %}"
    )
    messages = [*chat("Rules.", "Script."), {"role": "user", "content": "Why?"}]
    assert model._render(messages) == "[Rules.\n\nScript.\n\nWhy?]"
    assert messages[0]["content"] == "Rules."
    assert bytes(model._opening(messages[:2])) == b" [Rules.\n\nScript.\n\n"


def test_a_template_cannot_run_code():
    with pytest.raises(ModelError, match=r"chat template of speller fails.*unsafe"):
        Spelling("{{ raise_exception.__globals__.keys() }}")._render(chat("Rules.", "Hi"))


def test_choices_are_scored_as_they_would_be_written():
    model = Spelling("{{ messages[-1].content }} ")
    assert model.choose(chat("Rules.", "Which?"), ["b", "a"]) == pytest.approx([0.269, 0.731], abs=0.001)
    assert model.scored == [" Which? Answer: "]


def test_instructions_alone_belong_to_the_same_task_as_a_prompt_that_starts_with_them():
    assert task_of(chat("Rules.", "Hi")[:1]) == task_of(chat("Rules.", "Hi")) != task_of(chat("Others.", "Hi"))
