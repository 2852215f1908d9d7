"""A program written against any release keeps working. Never edit a release's list: deprecate instead."""

import re
import subprocess
import sys
import warnings
from itertools import takewhile
from pathlib import Path

import pytest

from socialsig.deprecation import deprecated, renamed_argument
from socialsig.errors import UsageError
from tests.promises.surface import parameters, surface


def accepts(now, then):
    """Whether every call that fitted the parameters `then` fits those of `now`."""
    ordered_now, ordered_then = ([n.rstrip("=") for n in takewhile("*".__ne__, each)] for each in (now, then))
    kept = all(name in now or f"{name}=" in now for name in then if name != "*")
    no_new_duty = all(name in then or name.endswith("=") for name in now if name != "*")
    return kept and no_new_duty and ordered_now[: len(ordered_then)] == ordered_then


@pytest.mark.parametrize("release", sorted(Path(__file__).parent.glob("*.txt")), ids=lambda path: path.stem)
def test_names_parameters_and_flags_are_kept(release):
    now, lines, broken = surface(), release.read_text(encoding="utf-8").splitlines(), []
    assert lines
    for line in lines:
        name, is_called, then = line.partition("(")
        if name not in now:
            broken.append(f"{name} is gone")
        elif is_called and (now[name] is None or not accepts(now[name], re.findall(r"[^\s,)]+", then))):
            broken.append(f"{line} now takes {now[name]}")
    assert not broken, "\n".join(broken)


@pytest.mark.parametrize(
    ("now", "fits"),
    [
        (lambda a, b=1, new=2, *, c=1, newer=3: None, True),
        (lambda a=0, b=1, c=1: None, True),
        (lambda a, new=2, b=1, *, c=1: None, False),
        (lambda a, b, *, c=1: None, False),
        (lambda a, *, b=1, c=1: None, False),
        (lambda a, b=1, *, c=1, new: None, False),
        (lambda a, b=1, *, d=1: None, False),
    ],
)
def test_a_break_is_told_from_an_addition(now, fits):
    assert accepts(parameters(now), parameters(lambda a, b=1, *, c=1: None)) == fits


def test_functions_stay_functions_when_their_packages_come_first():
    script = """
import socialsig.reasoning.asking.inquiry, socialsig.reasoning.rating.tiers, socialsig.reasoning.replying.turns
from socialsig import ask, reasoning
assert all(map(callable, (ask, reasoning.ask, reasoning.rate, reasoning.reply)))
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_deprecated_function_warns_its_caller_and_works():
    @deprecated(since="0.2", instead="double")
    def twice(value):
        return 2 * value

    with pytest.warns(FutureWarning, match="twice is deprecated since socialsig 0.2. Use double") as caught:
        assert twice(3) == 6
    assert caught[0].filename == __file__ and parameters(twice) == ["value"]


def test_a_renamed_argument_warns_its_caller_and_works():
    @renamed_argument("secs", "seconds", since="0.2")
    def window(*, seconds=1):
        return seconds

    with pytest.warns(FutureWarning, match=r"window\(secs=\) is deprecated .* Use seconds=") as caught:
        assert window(secs=3) == 3
    assert caught[0].filename == __file__ and accepts(parameters(window), ["*", "secs="])
    with warnings.catch_warnings(action="error"):
        assert window(seconds=2) == 2
    with pytest.raises(UsageError, match="not both"):
        window(secs=1, seconds=2)
