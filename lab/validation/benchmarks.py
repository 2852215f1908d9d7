"""The built-in model on public question sets, each beside a plain prompt on the same items.

Replies are kept in the cache, as `socialsig eval` keeps them, so only the first run needs the model's time.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lab.validation import Row
from socialsig.evaluation import evaluate

_CHOICES = (
    ("socialiqa", "SocialIQa", 500),
    ("kokomind", "KokoMind's ToMi part as two choices", 150),
    ("tomi", "ToMi as two choices", 100),
    ("meld", "MELD", 100),
)
_OPEN = (("kokomind", "KokoMind's ToMi part", 150, "45 % (quoted)"), ("tomi", "ToMi", 100, ""))


def rows(data: Path) -> Iterator[Row]:
    for name, title, limit in _CHOICES:
        figures = evaluate(name, data / "questions", limit=limit, as_choices=name in ("kokomind", "tomi"))
        plain, sample = figures["compared"]["plain"], f"{title}, {figures['n']} questions"
        yield Row("Right choice", sample, f"plain prompt {_share(plain)}", _share(figures))
        yield Row("Points above the plain prompt", sample, "", _difference(plain))
        if "weighted_f1" in figures:
            scores = (f"{100 * scored['weighted_f1']:.1f}" for scored in (plain, figures))
            yield Row("Weighted F1", sample, f"plain prompt {next(scores)}", next(scores))
    for name, title, limit, baseline in _OPEN:
        figures = evaluate(name, data / "questions", limit=limit)
        yield Row("Right open answer, plain prompt", f"{title}, {figures['n']} questions", baseline, _share(figures))


def _share(figures: dict[str, Any]) -> str:
    low, high = figures["interval"]
    return f"{100 * figures['accuracy']:.1f} % ({100 * low:.1f} to {100 * high:.1f})"


def _difference(compared: dict[str, Any]) -> str:
    bounds = " to ".join(f"{100 * bound:+.1f}" for bound in compared["difference_interval"] or ())
    return f"{100 * compared['difference']:+.1f} ({bounds or 'no interval'})"
