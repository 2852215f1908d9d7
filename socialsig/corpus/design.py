"""The manifest's own columns: whose each is, and where it stands in the corpus tables."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from socialsig.results.gathered import OF_PERSON, OF_RECORDING
from socialsig.results.tabular import as_text
from socialsig.timeline.study import Design

log = logging.getLogger(__name__)

Rows = Sequence[tuple[str, Mapping[str, str]]]
"""One recording's rows, each with its person."""

_SUBJECTS = ("person", "responder")
_OTHERS = ("partner", "asker")
"""The columns of a table that name whom a row is about, and whom they deal with."""


def one_line(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell)
    return " ".join("".join(" " if unicodedata.category(letter) == "Cc" else letter for letter in text).split())


def read_designs(path: Path, columns: Sequence[str], recordings: Sequence[Rows]) -> list[Design]:
    """Each recording's design. A column that is a person's in one recording is so in all."""
    recordings = [[(who, {name: one_line(row[name]) for name in columns}) for who, row in rows] for rows in recordings]
    filled = [name for name in columns if any(row[name] for rows in recordings for _, row in rows)]
    for name in filled:
        _respell(path, name, [row for rows in recordings for _, row in rows])
    personal = [name for name in filled if _is_personal(name, recordings)]
    for whose, names in (("person", personal), ("recording", [name for name in filled if name not in personal])):
        if names:
            log.info("%s gives each %s: %s.", path, whose, ", ".join(names))

    def cells(rows: Rows, owner: str) -> dict[str, str]:
        own = {name: [row[name] for who, row in rows if (who if name in personal else "") == owner] for name in filled}
        return {name: _joined(values) for name, values in own.items() if any(values)}

    return [
        Design(recording=cells(rows, ""), people={who: cells(rows, who) for who, _ in rows if who})
        for rows in recordings
    ]


def _respell(path: Path, column: str, rows: Sequence[dict[str, str]]) -> None:
    """A stray capital or full stop would make a condition of its own. Codes such as "A" and "a" may well be two."""
    first: dict[str, str] = {}
    slips = {}
    for row in (row for row in rows if len(row[column]) > 2):
        plain = unicodedata.normalize("NFKC", row[column]).casefold().removesuffix(".")
        if (usual := first.setdefault(plain, row[column])) != row[column]:
            slips[row[column]] = usual
            row[column] = usual
    for slip, usual in slips.items():
        log.warning("%s: in the column %s, %r was read as %r.", path, column, slip, usual)


def _is_personal(column: str, recordings: Sequence[Rows]) -> bool:
    values = [{(who, row[column]) for who, row in rows if who and row[column]} for rows in recordings]
    shared = [own for own in values if len({who for who, _ in own}) > 1]
    if shared:
        return any(len({frozenset(cell for name, cell in own if name == who) for who, _ in own}) > 1 for own in shared)
    # Nobody shares a value. On a recording's first row alone, that is how a spreadsheet saves merged cells.
    return any(own and not rows[0][1][column] for own, rows in zip(values, recordings, strict=True))


def _joined(values: Iterable[str]) -> str:
    return "; ".join(dict.fromkeys(filter(None, values)))


@dataclass(frozen=True)
class Column:
    """A design column of one corpus table."""

    heading: str
    name: str
    """In the manifest."""
    whose: str = ""
    """The table's column that names the person. Empty for a column of the recording."""

    def cell(self, design: Design, row: Mapping[str, str]) -> str:
        """`design` has its people by their names in the tables. Without a person, a row gets everyone's values."""
        if self.whose in row:
            value = design.people.get(row[self.whose], {}).get(self.name, "")
        else:
            value = _joined(own.get(self.name, "") for own in design.people.values())
        value = value or design.recording.get(self.name, "")
        return value if re.fullmatch(r"-\d+([.,]\d+)?", value) else str(as_text(value))

    @property
    def entry(self) -> tuple[str, str, str]:
        """Its column, unit and meaning in the codebook."""
        unit = OF_PERSON if self.whose else OF_RECORDING
        return (self.heading, unit, f"The manifest's {self.name}, of the {self.whose or 'recording'}")


def columns_for(table: Collection[str], designs: Collection[Design], ours: Collection[str]) -> list[Column]:
    """The design columns of a table with the columns `table`. One named like any of `ours` gets "design_" in front."""
    personal = dict.fromkeys(name for design in designs for own in design.people.values() for name in own)
    names = dict.fromkeys((*personal, *(name for design in designs for name in design.recording)))
    taken = {*ours, *names}

    def unused(heading: str) -> str:
        while heading in taken:
            heading = f"design_{heading}"
        taken.add(heading)
        return heading

    subject = next((column for column in _SUBJECTS if column in table), _SUBJECTS[0])
    found = [Column(unused(name) if name in ours else name, name, subject * (name in personal)) for name in names]
    others = (other for other in _OTHERS if other in table)
    return found + [Column(unused(f"{other}_{name}"), name, other) for other in others for name in personal]
