"""socialsig forget"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli import common
from socialsig.errors import ResultError


def command(
    result: Annotated[Path, typer.Argument(metavar="RESULT", help="A result folder, or a folder of them.")],
    person: Annotated[str, typer.Argument(metavar="PERSON", help="A name, or in one result an id such as P2.")],
) -> None:
    """Erase a person from a result or a whole corpus, for good. The recordings themselves are not touched."""
    from socialsig import privacy, results
    from socialsig.results.gathered import corpora_above, indexes_above

    folders = [result] if results.is_result(result) else results.find(result) or [result]
    corpora, indexes = ({path for each in folders for path in above(each)} for above in (corpora_above, indexes_above))
    if folders == [result]:
        remaining = ", ".join(other.name for other in privacy.forget(result, person).people) or "nobody"
        _write_again(corpora, indexes)
        common.tell(f"{person} is forgotten in {result}, which now has {remaining}. The recording still holds them.")
        return
    try:
        changed = privacy.forget_everywhere(result, person)
    except ResultError:
        _write_again(corpora, indexes)
        raise
    _write_again(corpora, indexes)
    common.tell(
        f"{person} is forgotten in {result}, where they were in {len(changed)} of {len(folders)} results. "
        "The recordings and any manifest still hold them, and a recording that has no result yet would bring them back."
    )


def _write_again(corpora: Iterable[Path], indexes: Iterable[Path]) -> None:
    from socialsig import corpus

    for output in sorted(corpora, reverse=True):
        corpus.write_tables(output)
        common.tell(f"Wrote the corpus tables in {output} again.")
    for index in sorted(indexes, reverse=True):
        from socialsig.report.index import write_index

        common.tell(f"Wrote {write_index(index.parent)} again.")
