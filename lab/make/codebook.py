"""Writes the kinds and columns of docs/reference/codebook.md from the declarations that ship in the package."""

from pathlib import Path

from socialsig import results
from socialsig.timeline import KINDS

PAGE = Path(__file__).parents[2] / "docs" / "reference" / "codebook.md"
MARKER = "<!-- python -m lab.make.codebook writes what follows. -->\n"


def page() -> str:
    lines = [PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER]
    lines += ["| Kind | Needs | Counts as a response to | Meaning |", "|---|---|---|---|"]
    lines += [
        f"| `{name}` | {kind.channel} | {', '.join(kind.responds_to)} | {kind.meaning} |"
        for name, kind in KINDS.items()
    ]
    lines.append("")
    for table, columns in results.codebook().groupby("table", sort=False):
        lines += [f"## `{table!s}.csv`\n", "| Column | Unit | Meaning |", "|---|---|---|"]
        lines += [f"| `{row.column!s}` | {row.unit!s} | {row.meaning!s} |" for row in columns.itertuples()]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
