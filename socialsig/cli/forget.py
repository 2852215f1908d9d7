"""socialsig forget"""

from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli import common


def command(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A result folder, or a folder of them.")],
    person: Annotated[str, typer.Argument(metavar="PERSON", help="A name, or in one result an id such as P2.")],
    redact: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Another name by which the others call the person.")
    ] = None,
) -> None:
    """Erase a person from a result or a whole corpus, for good. The recordings themselves are not touched."""
    from socialsig import privacy, results

    folders = [result] if results.is_result(result) else results.find(result) or [result]
    if folders == [result]:
        left = privacy.forget(result, person, also=redact or ())
        remaining = ", ".join(other.name for other in left.people) or "nobody"
        common.tell(f"{person} is forgotten in {result}, which now has {remaining}. The recording still holds them.")
        return
    changed = privacy.forget_everywhere(result, person, also=redact or ())
    common.tell(
        f"{person} is forgotten in {result}, where they were in {len(changed)} of {len(folders)} results. "
        "The recordings and any manifest still hold them, and a recording that has no result yet would bring them back."
    )
