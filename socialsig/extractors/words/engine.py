"""What an engine that runs Whisper provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from socialsig.errors import SetupError
from socialsig.media.chunks import Samples
from socialsig.timeline import Span

MAX_TOKENS = 224
"""Whisper writes at most this many tokens for one window."""
POSITIONS_A_SECOND = 50
"""In the encoder's output."""
_TAG_MARKS = frozenset("()[]*")


@dataclass(frozen=True)
class Decoded:
    tokens: list[int]
    """Text tokens only."""
    log_probability: float
    """Mean for a token."""
    no_speech: float
    """Whisper's probability that nobody speaks in the window."""
    cut_short: bool = False
    """Whether the limit on tokens stopped it, and not Whisper's own end of text."""
    unfinished: bool = False
    """Whether Whisper marked the start of a last segment and left it unwritten, as it does near a window's end."""


@dataclass(frozen=True)
class Piece:
    """A word or a part of one, in seconds from the window's start."""

    text: str
    start: float
    end: float
    probability: float

    @property
    def span(self) -> Span:
        return Span(self.start, self.end)


class Engine(Protocol):
    batch: int
    """How many windows are best decoded together."""
    lanes: int
    """How many threads may call it at once."""

    def encode(self, samples: Samples) -> Any:
        """The encoder's output for up to 30 s at 16 kHz."""

    def states(self, encoded: Any) -> NDArray[np.float32]:
        """The same as an array of shape (positions, width)."""

    def languages(self, encoded: Any, part: Span | None = None) -> dict[str, float]:
        """The probability of each language code, in the whole window or in a part of it.

        A part is read together with a second of encoded silence. Without any, the smaller models only guess.
        """

    def decode(
        self,
        windows: Sequence[Any],
        language: str,
        prompt: str,
        limit: int,
        tags: bool,
        timestamps: bool = True,
        prefix: Sequence[int] = (),
    ) -> list[Decoded]:
        """Greedy decoding of at most `limit` tokens for each encoded window, as if `prompt` had been said before.

        With `tags`, Whisper may write "(coughs)" or "[Music]". Without, it has to make up words for such sounds.
        Its `timestamps` are not returned, but they count toward the limit and change what it writes.
        Its text begins with the tokens of `prefix`, which count too.
        """

    def pieces(self, encoded: Any, language: str, tokens: list[int], seconds: float) -> list[Piece]:
        """The text of `tokens`, timed by Whisper's attention to the first `seconds`."""


def positions(part: Span) -> slice:
    return slice(int(part.start * POSITIONS_A_SECOND), int(part.end * POSITIONS_A_SECOND) + 1)


def is_unfinished(tokens: Sequence[int], tokenizer: Any) -> bool:
    """Two timestamps end one segment and begin another. Both packages' tokenizers fit."""
    return len(tokens) > 2 and min(tokens[-2:]) >= tokenizer.timestamp_begin


def suppressed(tokenizer: Any, tags: bool) -> list[int]:
    """The tokens that Whisper may not write. Both packages' tokenizers fit."""
    symbols = [
        token for token in tokenizer.non_speech_tokens if not (tags and tokenizer.decode([token]).strip() in _TAG_MARKS)
    ]
    return [*symbols, tokenizer.sot, tokenizer.sot_prev, tokenizer.sot_lm, tokenizer.transcribe, tokenizer.translate]


def require(engine: str) -> None:
    if engine == "openai-whisper" and find_spec("whisper") is None:
        raise SetupError(
            "The openai-whisper engine is not installed. Run `pip install 'socialsig[openai-whisper]'`, "
            "or leave out --engine."
        )


def model_name(whisper: str) -> str:
    """A size as its Hugging Face name. Other names and folders stay as they are."""
    sizes = ("tiny", "base", "small", "medium", "large", "large-v2", "large-v3", "large-v3-turbo")
    size = {"turbo": "large-v3-turbo", "large-v1": "large"}.get(whisper, whisper)
    return f"openai/whisper-{size}" if size.removesuffix(".en") in sizes else whisper
