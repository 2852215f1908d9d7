"""socialsig analyze"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli import common


def command(
    inputs: Annotated[
        list[Path],
        typer.Argument(metavar="INPUT...", help="Media files, folders of them, or a manifest CSV.", readable=False),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="Gets one result folder for each recording.")
    ],
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="STREAMS", help="Some of faces,expression,speech,prosody,words. The rest counts as unobserved."
        ),
    ] = None,
    also: common.With = None,
    expressions: common.Expressions = None,
    speakers: Annotated[int | None, typer.Option(metavar="N", help="How many people speak, if you know.")] = None,
    whisper: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="tiny, base, small (the default), a Hugging Face name or a folder."),
    ] = None,
    engine: Annotated[
        str | None, typer.Option(metavar="NAME", help="What runs Whisper: ctranslate2 (the default) or openai-whisper.")
    ] = None,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="Such as en or es. Detected if left out.")
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="NAME", help="The usual pace: in-person (the default), phone or video-call.")
    ] = None,
    pace: Annotated[
        str | None,
        typer.Option(
            metavar="FROM",
            help="Whose usual gap sets what counts as slow: corpus (the default), own, preset, or give seconds.",
        ),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A TOML file of settings. Flags overrule it.")
    ] = None,
    transcript: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own transcript or diarization, in place of ours.")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option("--jobs", "-j", metavar="N", help="Analyze N recordings at once, in worker processes.")
    ] = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this existing Dask cluster.")] = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force",
            help="Extract again, write into folders that hold other files, and set aside corrections that do not fit.",
        ),
    ] = False,
    reset: Annotated[
        bool, typer.Option("--reset", help="Go back to the default settings, and drop an imported transcript.")
    ] = False,
) -> None:
    """Analyze recordings. A rerun keeps the earlier settings, and does only what is missing or stale."""
    from socialsig.settings.file import from_flags

    chosen = from_flags(
        settings,
        pace=pace,
        only=common.names(only),
        also=common.names(also),
        expressions=common.phrases(expressions),
        speakers=speakers,
        whisper=whisper,
        engine=engine,
        language=language,
        preset=preset,
    )
    from socialsig import corpus
    from socialsig.results.gathered import QUALITY

    try:
        with common.progress_bars() as progress:
            outcomes = corpus.analyze(
                inputs,
                output,
                chosen,
                jobs=jobs,
                scheduler=scheduler,
                transcript=transcript,
                force=force,
                reset=reset,
                progress=progress if common.stderr.is_terminal else None,
            )
    except KeyboardInterrupt:
        common.tell("Interrupted. What was done is kept: run the same command to go on.")
        raise typer.Exit(130) from None

    for outcome in outcomes:
        if outcome.status != "failed":
            print(output / outcome.name)
    counts: Counter[str] = Counter(outcome.status for outcome in outcomes)
    if len(outcomes) > 1 or counts["current"]:
        wording = {"analyzed": "analyzed", "updated": "derived again", "current": "up to date", "failed": "failed"}
        summary = ", ".join(f"{counts[status]} {words}" for status, words in wording.items() if counts[status])
        common.tell(f"{summary}. See {output / QUALITY}." if len(outcomes) > 1 else "The result is up to date.")
    if counts["failed"]:
        raise typer.Exit(1)
