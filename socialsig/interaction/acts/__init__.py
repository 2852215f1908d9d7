"""Logistic regressions that weigh the signs of a question and of a backchannel. `lab/fitting/acts.py` fits them."""

import math
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files

Signs = Mapping[str, float]
"""The value of each sign: 1 for one that is present, or a share from 0 to 1."""

Weights = Mapping[str, Mapping[str, float]]
"""For each act, the log-odds that each sign adds."""

MIN_CHANCE = {"question": 0.45, "backchannel": 0.4}
"""The chance from which each act is reported, chosen by cross-validation by team."""


@cache
def weights(language: str) -> Weights:
    """Empty for a language that has none, whose word lists then decide alone."""
    for file in files(__package__).iterdir():
        if file.name == f"{language}.toml":
            return tomllib.loads(file.read_text(encoding="utf-8"))
    return {}


def is_fitted(language: str) -> bool:
    return bool(weights(language))


def present(found: Mapping[str, bool]) -> Signs:
    return {sign: 1.0 for sign, is_present in found.items() if is_present}


def chance(act: str, language: str, signs: Signs) -> float:
    known = weights(language)[act]
    return 1 / (1 + math.exp(-math.fsum(known.get(sign, 0.0) * value for sign, value in signs.items())))
