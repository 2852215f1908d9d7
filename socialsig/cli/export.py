"""socialsig export"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli.common import Result
from socialsig.errors import ResultError, UsageError


def command(
    result: Result,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="eaf, textgrid, vtt, srt, rttm, jefferson or a plug-in's.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="The file. Default: standard output.")] = None,
    anonymize: Annotated[bool, typer.Option("--anonymize", help="Replace people's names and file paths.")] = False,
    redact: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Another name for --anonymize.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a file that may hold corrections.")] = False,
) -> None:
    """Write a result for ELAN, Praat, a video player or a conversation analyst."""
    from socialsig import formats, results
    from socialsig.formats.corrections import is_unchanged_export

    if redact and not anonymize:
        raise UsageError("--redact adds to --anonymize. Give both.")
    timeline = loaded = results.load(result)
    if anonymize:
        timeline = formats.anonymized(timeline, redact or ())
    if output is None:
        print(formats.export(timeline, to), end="")
        return
    if output.is_file() and output.stat().st_size and not force:
        same = output.read_bytes() == formats.export(timeline, to).encode()
        if not same and not (to.lower() == "eaf" and is_unchanged_export(output)):
            raise ResultError(f"{output} exists and may hold your own changes. Choose another name, or add --force.")
    inside = output.resolve().is_relative_to(result.resolve())
    with results.changing(result, since=loaded) if inside else nullcontext():
        formats.export(timeline, to, output)
