"""socialsig import"""

from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli.common import Result


def command(
    result: Result,
    file: Annotated[Path, typer.Argument(help="An ELAN file that `export --to eaf` wrote and you corrected.")],
) -> None:
    """Take corrections from an ELAN file. Turns, absences and answers follow them."""
    from socialsig import formats, results

    with results.changing(result):
        before = results.load(result)
        after = formats.import_elan(before, file)
        if after is not before:
            results.save(after, result)
    for what, old, new in (("words", before.words, after.words), ("cues", before.all_cues, after.all_cues)):
        print(f"{what}: {len({*new} - {*old})} new or changed, {len({*old} - {*new})} replaced or gone")
