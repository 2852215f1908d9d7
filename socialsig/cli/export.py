"""socialsig export"""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli.common import names
from socialsig.errors import ResultError, UsageError

_Many = list[str] | None


def command(
    result: Annotated[
        Path, typer.Argument(metavar="RESULT", help="A result folder. For tables, a folder of them too.")
    ],
    to: Annotated[
        str, typer.Option(metavar="FORMAT", help="eaf, textgrid, vtt, srt, rttm, jefferson, tables or a plug-in's.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The file, or for tables a folder. Default: standard output.")
    ] = None,
    anonymize: Annotated[bool, typer.Option("--anonymize", help="Leave out names, paths and spoken words.")] = False,
    keep_words: Annotated[
        bool, typer.Option("--keep-words", help="With --anonymize: keep the words, and mask names, places and numbers.")
    ] = False,
    redact: Annotated[_Many, typer.Option(metavar="NAME", help="Another name for --anonymize to mask.")] = None,
    keep_column: Annotated[
        _Many, typer.Option(metavar="COLUMN", help="A design column whose values anonymous tables keep.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite a file that may hold corrections.")] = False,
) -> None:
    """Write a result for ELAN, Praat, a video player or a conversation analyst, or its tables for sharing."""
    from socialsig import formats, results
    from socialsig.formats.corrections import is_unchanged_export

    for flag, given in (("--redact", redact), ("--keep-words", keep_words), ("--keep-column", keep_column)):
        if given and not anonymize:
            raise UsageError(f"{flag} adds to --anonymize. Give both.")
    if to.lower() == "tables":
        from socialsig.corpus import export_tables

        if output is None:
            raise UsageError("--to tables writes several files. Name their folder with -o.")
        export_tables(
            result,
            output,
            anonymize=anonymize,
            keep_words=keep_words,
            redact=redact or (),
            keep_columns=names(keep_column) or (),
            force=force,
        )
        print(output)
        return
    timeline = loaded = results.load(result)
    if anonymize:
        timeline = formats.anonymized(timeline, redact or (), keep_words=keep_words)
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
