"""Small parts of sentences, and the references that they have cited."""

import tomllib
from collections.abc import Iterable, Sized
from dataclasses import dataclass, field
from importlib.resources import files

WORDING = tomllib.loads(files(__package__).joinpath("wording.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Prose:
    recordings: int
    _cited: set[str] = field(default_factory=set)

    def cite(self, key: str) -> str:
        short, full = WORDING["references"][key]
        self._cited.add(full)
        return short

    def cite_software(self, version: str) -> str:
        self._cited.add(f"The socialsig authors. socialsig (version {version}) [Computer software].")
        return f"socialsig {version}"

    @property
    def references(self) -> list[str]:
        return sorted(self._cited)

    def share(self, some: Sized) -> str:
        """Empty where `some` are all the recordings."""
        return "" if len(some) == self.recordings else f" in {len(some)} of the {self.recordings} recordings"


def listed(items: Iterable[str], joint: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {joint} {last}" if first else last


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def ranged(values: Iterable[float], form: str = "g") -> str:
    ordered = sorted(values)
    return " to ".join(dict.fromkeys(format(value, form) for value in (ordered[0], ordered[-1])))


def percent(part: float, whole: float) -> str:
    """A little is not rounded to nothing, nor most to all."""
    share = 100 * part / whole if whole else 0.0
    return (
        "under 0.1 %" if 0 < share < 0.1 else "over 99.9 %" if 99.9 < share < 100 - 1e-6 else f"{round(share, 1):g} %"
    )
