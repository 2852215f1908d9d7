"""The order of the values in a design column, and of a person's visits."""

import re
from collections.abc import Collection, Mapping, Sequence

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")
_YEAR_FIRST = re.compile(r"\d{4}([-/.]\d\d?){1,2}([ T].*)?")
_VISIT = re.compile(r"(visit|session|wave|time_?point|occasion|date|week|day|time)(_(no|nr|number|id|date))?")
_PHASES = ("baseline", "pre", "pretest", "before", "mid", "during", "post", "posttest", "after", "followup")


def natural(cell: str) -> tuple[float, int, list[str | int], str]:
    """A key that puts -1 before 0.5, "visit 2" before "visit 10", and "pre" before "post"."""
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else float("inf")
    pieces = re.split(r"(\d{1,18})", cell.casefold())
    return number, _phase(cell), [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], cell


def visits(designs: Mapping[str, Mapping[str, str]], listed: Sequence[str]) -> list[tuple[str, list[str]]]:
    """One person's occasions in order: what each is called from the next, and its recordings.

    `designs` has their cells by recording, and `listed` the recordings in the manifest's order. That order counts
    where no column gives one, and the wording then says so.
    """
    columns = dict.fromkeys(column for design in designs.values() for column in design if _VISIT.fullmatch(column))
    cells = {column: {name: own[column] for name, own in designs.items() if column in own} for column in columns}
    telling = [column for column in columns if len({*cells[column].values()}) > 1]
    if not telling:
        return [] if columns else [(f"their recording listed before ({name})", [name]) for name in listed]
    ordered = [column for column in telling if _are_ordered({*cells[column].values()})]
    column = (ordered or telling)[0]
    own = cells[column]
    if ordered:
        values, what = sorted({*own.values()}, key=natural), "their previous visit"
    else:
        values, what = [*dict.fromkeys(own[name] for name in listed if name in own)], "their visit listed before"
    return [(f"{what} ({column}: {value})", [name for name in own if own[name] == value]) for value in values]


def _are_ordered(cells: Collection[str]) -> bool:
    """Not so dates like 03/04/2024, whose day and month cannot be told apart."""
    if all(_NUMBER.fullmatch(cell) for cell in cells) or all(_YEAR_FIRST.fullmatch(cell) for cell in cells):
        return True
    numbered = {re.sub(r"\d+", "", cell.casefold(), count=1) for cell in cells}
    return (len(numbered) == 1 and not re.search(r"\d", numbered.pop())) or max(map(_phase, cells)) < len(_PHASES)


def _phase(cell: str) -> int:
    word = re.sub(r"[-_ ]", "", cell.casefold())
    return _PHASES.index(word) if word in _PHASES else len(_PHASES)
