"""socialsig live"""

import signal
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from socialsig.cli.common import Expressions, Llm, LlmUrl, With, names, phrases, tell


def command(
    source: Annotated[
        str, typer.Option(metavar="0|FILE", help="A camera's number, or a file to play in real time.")
    ] = "0",
    window: Annotated[bool, typer.Option(help="With --no-window, follow and ask in the terminal only.")] = True,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="OUT", help="Save the run here. Otherwise nothing is stored."),
    ] = None,
    microphone: Annotated[str | None, typer.Option(metavar="NAME", help="Its number, or part of its name.")] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="STREAMS", help="Some of faces,expression,speech,prosody,words.")
    ] = None,
    also: With = None,
    expressions: Expressions = None,
    speakers: Annotated[int | None, typer.Option(metavar="N", help="How many people speak, if you know.")] = None,
    whisper: Annotated[
        str | None, typer.Option(metavar="MODEL", help="base by default; tiny for a slow machine.")
    ] = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Such as en. Detected if left out.")] = None,
    llm: Llm = None,
    llm_url: LlmUrl = None,
) -> None:
    """Read a camera and microphone as they run, and answer questions about what just happened."""
    from socialsig import live, results
    from socialsig.live.demo import Printer, follow
    from socialsig.live.questions import Questions
    from socialsig.live.window import Window
    from socialsig.settings.file import with_flags

    settings = with_flags(
        live.SETTINGS,
        only=names(only),
        also=names(also),
        expressions=phrases(expressions),
        speakers=speakers,
        whisper=whisper,
        language=language,
    )
    folder = _new_folder(output, source) if output else None
    report = partial(print, flush=True)
    printer, questions = Printer(report), Questions(report, llm, llm_url)
    session = live.Session(int(source) if source.isdecimal() else source, settings, microphone=microphone)
    try:
        with ExitStack() as stack:
            shown = stack.enter_context(Window(questions.put)) if window else None
            stack.enter_context(session)
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, lambda *_: session.stop()))
            questions.start(session.timeline)
            threading.Thread(target=_read_questions, args=(questions.put,), daemon=True).start()
            tell("Running. Type a question and press Enter; Ctrl-C ends the run.")
            follow(session, shown, printer, lambda: questions.status)
    finally:
        # What was observed before a failure is worth keeping too.
        if folder and session.ended:
            tell(f"Saved in {results.save(session.timeline(), folder)}")
    printer.update(session.timeline(), settling=-1.0)
    for note in session.timeline().notes:
        tell(f"note: {note}")
    questions.finish()


def _new_folder(output: Path, source: str) -> Path:
    """A run cannot be repeated, so it never replaces another, and a folder that cannot be made fails now."""
    from socialsig.results.permissions import make_folder

    make_folder(output)
    name = f"live-{datetime.now():%Y-%m-%d-%H%M%S}" if source.isdecimal() else Path(source).stem
    folder, number = output / name, 1
    while folder.exists():
        number += 1
        folder = output / f"{name}-{number}"
    return folder


def _read_questions(ask: Callable[[str], object]) -> None:
    # Unbuffered, because Python cannot shut down while a thread waits in its buffered standard input.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as typed:
        for line in typed:
            if question := line.decode(sys.stdin.encoding, errors="replace").strip():
                ask(question)
