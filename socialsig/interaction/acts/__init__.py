"""Logistic regressions that weigh the signs of a question and of a backchannel. `lab/fitting/acts.py` fits them."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files

Weights = Mapping[str, Mapping[str, float]]
"""For each act, the log-odds that each sign adds."""

LIKELY = 0.4
"""The chance from which an act is reported. Misses and false alarms weigh alike at about half the F1."""


@cache
def weights(language: str) -> Weights:
    """Empty for a language that has none, whose word lists then decide alone."""
    for file in files(__package__).iterdir():
        if file.name == f"{language}.toml":
            return tomllib.loads(file.read_text(encoding="utf-8"))
    return {}


def is_fitted(language: str) -> bool:
    return bool(weights(language))


def chance(act: str, language: str, signs: Iterable[str]) -> float:
    known = weights(language)[act]
    return 1 / (1 + math.exp(-math.fsum(known.get(sign, 0.0) for sign in signs)))
