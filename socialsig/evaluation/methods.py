"""The ways of answering that are compared, and of judging a free reply. None knows which set a question is from."""

from collections.abc import Callable, Sequence

from socialsig.evaluation.sets import Item
from socialsig.llm import LanguageModel, chat, complete
from socialsig.reasoning.choices import about, lettered, weigh

Method = Callable[[LanguageModel, Item], str]
_JUDGE = "You compare two answers to a question about a social situation. Length and order do not matter."


def answered(model: LanguageModel, item: Item) -> str:
    """Choices are weighed as `ask --choice` weighs them. Open questions gain nothing from examples or hints."""
    if item.choices:
        return _likeliest(item, weigh(model, about(item.context, item.question), item.choices))
    return complete(
        model, about(item.context, f"{item.question}\nAnswer briefly."), max_tokens=48 if item.exact else 120
    )[0]


def plain(model: LanguageModel, item: Item) -> str:
    """The baseline for choices: one prompt that lists them."""
    return _likeliest(item, lettered(model, about(item.context, item.question), item.choices))


def _likeliest(item: Item, shares: Sequence[float]) -> str:
    return item.choices[shares.index(max(shares))]


def preference(judge: LanguageModel, item: Item, reply: str) -> float:
    """1 if `reply` wins in both orders, 0 if it loses in both, and 0.5 if the verdict follows the order."""
    return (_first_wins(judge, item, reply, item.answer) + 1 - _first_wins(judge, item, item.answer, reply)) / 2


def _first_wins(judge: LanguageModel, item: Item, first: str, second: str) -> float:
    prompt = (
        f"{item.context}\n\nQuestion: {item.question}\n\n"
        f"Answer A: {first}\nAnswer B: {second}\n\nWhich answer is more accurate and insightful, A or B?"
    )
    for_first, for_second = judge.choose(chat(_JUDGE, prompt), ["A", "B"])
    return 0.5 if for_first == for_second else float(for_first > for_second)
