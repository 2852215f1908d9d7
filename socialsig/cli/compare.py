"""socialsig compare"""

from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli.common import tell
from socialsig.errors import UsageError


def command(
    output: Annotated[Path, typer.Argument(metavar="OUT", help="A folder of results.")],
    measure: Annotated[
        str | None, typer.Argument(metavar="[MEASURE]", help="Such as latency_ms. Leave it out for the list.")
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="COLUMNS", help="Columns of the manifest, person or recording (the default)."),
    ] = None,
    save: Annotated[bool, typer.Option("--save", help="Write the tables and the figure in OUT.")] = False,
) -> None:
    """Compare a measure between conditions, roles or people, with 95 % intervals."""
    from socialsig import study

    if measure:
        comparison = study.compare(output, measure, by or "recording")
        print(comparison)
        if save:
            tell(f"Wrote {', '.join(map(str, comparison.save()))}.")
        return
    if by or save:
        raise UsageError(f"Name a measure, such as latency_ms. `socialsig compare {output}` lists them.")
    listed = study.measures(output).query("recordings > 0")
    for name, unit, meaning in listed[["measure", "unit", "meaning"]].to_numpy():
        print(f"{name:{listed['measure'].str.len().max()}}  {meaning} ({unit})")
    tell(f"--by takes {', '.join(study.design_table(output).columns)}.")
