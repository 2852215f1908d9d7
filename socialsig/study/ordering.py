"""The order of the values in a design column."""

import re

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def natural(cell: str) -> tuple[float, list[str | int], str]:
    """A key that puts -1 before 0.5, and "visit 2" before "visit 10"."""
    number = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else float("inf")
    pieces = re.split(r"(\d{1,18})", cell.casefold())
    return number, [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)], cell
