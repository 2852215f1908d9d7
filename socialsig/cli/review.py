"""socialsig review"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from socialsig.cli.common import Llm, LlmContext, LlmUrl, tell

if TYPE_CHECKING:
    from socialsig.review.app import Server


def command(
    result: Annotated[Path, typer.Argument(metavar="RESULT_OR_OUT", help="A result folder, or a folder of them.")],
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="Default: a free one.")] = 0,
    no_open: Annotated[bool, typer.Option("--no-open", help="Only print the address.")] = False,
    media: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Where the recording is now: the file, or a folder with it.")
    ] = None,
    llm: Llm = None,
    llm_url: LlmUrl = None,
    llm_context: LlmContext = None,
) -> None:
    """Serve the review page on this machine, to correct a result and ask about it. Ctrl-C ends it."""
    import tempfile
    import threading

    from socialsig.llm import open_model
    from socialsig.review.app import Server
    from socialsig.review.folders import Review

    model = open_model(llm, url=llm_url, context_tokens=llm_context) if llm or llm_url or llm_context else None
    server = Server(Review(result, media=media, model=model), port)
    _end_in_order_on_signals(server)
    print(server.address, flush=True)
    tell("Whoever has this address on this machine can read and change the results. Ctrl-C ends it.")
    with tempfile.TemporaryDirectory(prefix="socialsig-") as private:
        if not no_open:
            # A browser that runs in the terminal would never return.
            threading.Thread(target=_open, args=[server.address, Path(private)], daemon=True).start()
        server.serve_until_stopped()


def _end_in_order_on_signals(server: "Server") -> None:
    """A closed terminal or a `kill` ends the server as Ctrl-C does, with its tables written and its files removed."""
    import signal

    def end(number: int, frame: object) -> None:
        server.should_exit = True

    # Windows has no SIGHUP, and nohup asks for it to be ignored.
    for number in (getattr(signal, name) for name in ("SIGHUP", "SIGTERM", "SIGBREAK") if hasattr(signal, name)):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end)


def _open(address: str, private: Path) -> None:
    """Every user can read a browser's command line, so it gets a private file that leads on to the address."""
    import html
    import webbrowser

    link, page = html.escape(address), private / "review.html"
    page.touch(0o600)
    page.write_text(
        f'<!doctype html><meta http-equiv="refresh" content="0;url={link}"><a href="{link}">Open the review page</a>',
        encoding="utf-8",
    )
    if not webbrowser.open(page.as_uri()):
        tell("warning: no browser could be started. Open the address yourself.")
