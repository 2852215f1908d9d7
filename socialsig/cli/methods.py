"""socialsig methods"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    result: Annotated[Path, typer.Argument(metavar="RESULT_OR_OUT", help="A result folder, or a folder of them.")],
) -> None:
    """Print the methods for a paper: the models, thresholds, coverage and corrections of this run, with references."""
    from socialsig.study import methods

    print(methods(result), end="")
