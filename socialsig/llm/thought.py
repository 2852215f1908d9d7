"""Tells a reasoning model's answer from the thought before it."""

from dataclasses import dataclass, field

OPENING, CLOSING = "<think>", "</think>"


@dataclass
class Reply:
    """What a server has sent. Where its template opens the thought, only the closing tag is ever sent."""

    in_thought: bool = False
    """Whether the model is known to begin inside a thought."""
    text: str = ""
    cut_off: bool = False
    shown: bool = False
    """Whether any of the text was passed on."""
    _held: list[str] = field(default_factory=list)

    def add(self, piece: str) -> None:
        if piece := piece if self.text else piece.lstrip():
            self.text += piece
            self._held.append(piece)

    @property
    def has_thought(self) -> bool:
        return self.text.startswith(OPENING) or CLOSING in self.text or (self.in_thought and self.cut_off)

    @property
    def answer(self) -> str:
        return self.text.partition(CLOSING)[2].lstrip() if self.has_thought else self.text

    def release(self) -> list[str]:
        """The pieces that were not passed on yet, unless the text holds thought or may be the start of its tag."""
        if self.has_thought or OPENING.startswith(self.text):
            return []
        pieces, self._held, self.shown = self._held, [], True
        return pieces
