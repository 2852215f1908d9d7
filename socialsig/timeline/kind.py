"""All that is known about a kind of cue, apart from how it is found."""

import math
import re
from dataclasses import KW_ONLY, dataclass

from socialsig.errors import UsageError

LANES = ("absence", "silence", "speech", "smile", "gaze", "head", "face", "body", "other", "talk", "unobserved")
PROMPTS = ("question", "greeting", "turn", "smile", "laugh")
_LANE_OF_PREFIX = {"unobserved": "unobserved"} | dict.fromkeys(("brow", "lip", "jaw", "eyes"), "face")


@dataclass(frozen=True)
class CueKind:
    """Declares a kind of cue to the script, tables, absences, page, figure, live view, codebook and `ask`.

    Only `name` is needed. Return your own in `Findings.kinds`, and the result remembers them.
    """

    name: str
    meaning: str = ""
    """Its entry in the codebook, with the unit of its `Cue.value`. `ask` knows the kind by its first sentence."""
    _: KW_ONLY
    channel: str = ""
    """What must be observed to find it: audio, words, picture, face, eyes, gaze, hands or a stream's signal."""
    responds_to: tuple[str, ...] = ()
    """What it is a wordless response to: some of `PROMPTS`. It rules out their absences."""
    mutual: bool = False
    """Whether the cue's target does it too."""
    hides_talk: bool = False
    """Whether talk cannot be heard during it. The script always tells it, in place of words."""
    noun: str = ""
    """As in "one head shake". By default the name, with spaces."""
    does: str = ""
    """As in "Ana shakes their head"."""
    doing: str = ""
    """As in "Ana (shaking head): No", and under a face while it lasts."""
    weight: float = 6.0
    """Its rank where the script has no room for all, from 1 to 8 for a laugh. At 0 it is never told."""
    shortest: float = 0.0
    """The least seconds that are worth telling."""
    line_share: float | None = None
    """The share of a spoken line that it must cover for `doing` to stand by the speaker's name. None for never."""
    column: str = ""
    """The column of summary.csv that counts it for each person, if any."""
    lane: str = "other"
    """Its row on the page and in the figure: one of `LANES`. The last two have no row of their own."""
    outlined: bool = False
    """Whether it is drawn hollow, to tell it from the others in its row."""
    colour: str = ""
    """Its mark in the live view's lanes, such as "#f0c419". Without one it has no mark."""
    routine: bool = False
    """Whether it is too frequent for the page to list it unasked."""
    recall_measured: bool = False
    """Whether it is known how many are missed in real people. If not, finding none is told as "none was detected"."""

    def __post_init__(self) -> None:
        if isinstance(self.responds_to, str):
            raise UsageError(f"{self.name}: responds_to takes a list, such as [{self.responds_to!r}].")
        object.__setattr__(self, "responds_to", tuple(self.responds_to))
        object.__setattr__(self, "noun", self.noun or self.name.replace("_", " "))
        if unknown := sorted(set(self.responds_to) - set(PROMPTS)):
            raise UsageError(f"{self.name}: a kind can respond to {', '.join(PROMPTS)}, not to {unknown[0]!r}.")
        if self.lane not in LANES:
            raise UsageError(f"{self.name}: there is no lane {self.lane!r}. Choose from: {', '.join(LANES)}.")
        if not re.fullmatch("(#[0-9a-fA-F]{6})?", self.colour):
            raise UsageError(f"{self.name}: write the colour like '#f0c419', not {self.colour!r}.")
        if not all(0 <= number < math.inf for number in (self.weight, self.shortest, self.line_share or 0)):
            raise UsageError(f"{self.name}: weight, shortest and line_share take finite numbers from 0.")

    @classmethod
    def plain(cls, name: str) -> "CueKind":
        """A kind that nobody declared, as far as its name tells."""
        return cls(name, lane=_LANE_OF_PREFIX.get(name.partition("_")[0], "other"), mutual=name.startswith("mutual_"))

    @property
    def audible(self) -> bool:
        return self.channel in ("audio", "words")

    @property
    def bodily(self) -> bool:
        """Whether it takes the stream `body` to find it."""
        return self.channel in ("hands", "body")

    @property
    def is_gesture(self) -> bool:
        """Whether it answers a question without a sound, as a nod does."""
        return "question" in self.responds_to and not self.audible

    @property
    def visible(self) -> bool:
        """Whether it is something that others see a person do."""
        return self.channel in ("face", "eyes", "gaze", "expression", "hands", "body") and self.lane != "unobserved"
