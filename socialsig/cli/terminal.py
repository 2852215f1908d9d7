"""Shows an answer as it comes: how far the model has read, its draft, and then the checked text."""

from collections.abc import Callable
from contextlib import ExitStack

from rich.live import Live
from rich.text import Text

from socialsig.cli.common import progress_bars, stderr, tell


class Terminal:
    """Used as a context manager around one answer. Only a terminal sees the draft, which leaves no trace."""

    def __init__(self, *, streams: bool) -> None:
        self._streams, self._shown = streams, ExitStack()
        self._advance: Callable[[str, float, float], object] | None = None
        self._live: Live | None = None
        self._held = ""

    def __enter__(self) -> None:
        return None

    def __exit__(self, *_: object) -> None:
        self._clear()

    def progress(self, stage: str, done: float, total: float) -> None:
        if not self._advance:
            self._advance = self._shown.enter_context(progress_bars())
            if not stderr.is_terminal:
                tell(f"The model is {stage} ({total:.0f} tokens).")
        self._advance(stage, done, total)
        if done >= total:
            self._clear()

    def draft(self, text: str) -> None:
        if not text:
            self._clear()
        elif self._streams and stderr.is_terminal:
            if not self._live:
                self._live = self._shown.enter_context(Live(console=stderr, transient=True, redirect_stdout=False))
            self._live.update(Text(printable(text), style="dim"), refresh=True)

    def checked(self, text: str) -> None:
        if self._streams:
            self._held += printable(text)
            if not self._live:
                self._clear()

    def _clear(self) -> None:
        self._shown.close()
        self._advance, self._live = None, None
        print(self._held, end="", flush=True)
        self._held = ""


def printable(text: str) -> str:
    """Neither a transcript nor a model may send codes to the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
