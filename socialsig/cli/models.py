"""socialsig models"""

from importlib.util import find_spec
from typing import Annotated

import typer

from socialsig.cli.common import progress_bars, tell
from socialsig.errors import UsageError


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[MODEL]...", help="Models from the list, or all. Default: those marked *."),
    ] = None,
    download: Annotated[bool, typer.Option("--download", help="Download and prepare them for offline use.")] = False,
) -> None:
    """List the models with their sizes and licences, or download them."""
    from socialsig.models import MODELS
    from socialsig.models.downloads import announce, is_damaged, is_here

    keys = list(MODELS) if names == ["all"] else names
    if unknown := [key for key in keys or () if key not in MODELS]:
        raise UsageError(f"There is no model {unknown[0]!r}. Choose from: {', '.join(MODELS)}, all.")
    if download:
        wanted = keys or [key for key, model in MODELS.items() if model.default]
        if any(key.startswith("whisper-") for key in wanted):  # For --transcript, which must work offline too.
            wanted = [*dict.fromkeys([*wanted, "aligner"])]
        announce((MODELS[key] for key in wanted), "For offline use")
        for key in wanted:
            _prepare(key)
    rows = [("model", "for", "from", "MB", "licence", "state")]
    for model in (MODELS[key] for key in keys or MODELS):
        state = "installed" if not model.files else "downloaded" if is_here(model) else "not downloaded"
        state = "damaged" if is_damaged(model) else state
        rows.append(
            (model.key + "*" * model.default, model.purpose, model.source, str(model.megabytes), model.licence, state)
        )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())
    print("* used with the default settings")


def _prepare(key: str) -> None:
    from socialsig import models
    from socialsig.extractors.face import appearance, image_text
    from socialsig.extractors.words import convert
    from socialsig.llm.loading import prepare_built_in
    from socialsig.reasoning.asking.inquiry import learn_instructions

    if not models.MODELS[key].files:
        return
    if key.startswith("whisper-"):
        if find_spec("whisper"):  # The engine openai-whisper runs the original weights.
            models.fetch(key)
        convert.whisper_int8(key)
    elif key == "aligner":
        convert.aligner_int8()
    elif key == "appearance":
        appearance.prepare()
    elif key == "expression":
        models.fetch(key)  # Its text half is converted only when someone gives phrases of their own.
        image_text.prepare()
    elif key.startswith("chat"):
        prepare_built_in(key)
    else:
        models.fetch(key)
    if key == "chat":
        with progress_bars() as progress:
            learn_instructions(progress)
    tell(f"{key} is ready.")
