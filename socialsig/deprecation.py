"""Retires a public name: it warns and keeps working. FutureWarning is the kind that Python shows to everyone."""

import functools
import inspect
import warnings
from collections.abc import Callable
from typing import Any

import typing_extensions

from socialsig.errors import UsageError

_NOTICE = "{} is deprecated since socialsig {}. Use {} instead."


def deprecated(*, since: str, instead: str) -> Callable[[Any], Any]:
    """For a function, method or class."""

    def decorate(old: Any) -> Any:
        return typing_extensions.deprecated(_NOTICE.format(old.__name__, since, instead), category=FutureWarning)(old)

    return decorate


def renamed_argument(old: str, new: str, *, since: str) -> Callable[[Any], Any]:
    """For a function whose keyword `old` is now called `new`. Its signature lists both."""

    def decorate(function: Any) -> Any:
        @functools.wraps(function)
        def accepting(*arguments: Any, **keywords: Any) -> Any:
            if old in keywords:
                if new in keywords:
                    raise UsageError(f"Give {function.__name__} {new}= or {old}=, not both.")
                notice = _NOTICE.format(f"{function.__name__}({old}=)", since, f"{new}=")
                warnings.warn(notice, FutureWarning, stacklevel=2)
                keywords[new] = keywords.pop(old)
            return function(*arguments, **keywords)

        signature = inspect.signature(function)
        alias = inspect.Parameter(old, inspect.Parameter.KEYWORD_ONLY, default=None)
        listed = sorted([*signature.parameters.values(), alias], key=lambda parameter: parameter.kind)
        vars(accepting)["__signature__"] = signature.replace(parameters=listed)
        return accepting

    return decorate
