"""The languages that Whisper knows, and how one is chosen for each window."""

from collections import defaultdict

from socialsig.errors import UsageError

CODES = frozenset(
    """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy id
    is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si
    sk sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh""".split()  # noqa: SIM905
)
UNSPACED = frozenset({"ja", "lo", "my", "th", "yue", "zh"})
"""Written without spaces. Their "words" are Whisper's tokens: one to a few characters."""

_SURE = 0.9
_ENOUGH_SECONDS = 5.0
_DOUBTFUL = 0.7


def checked(language: str | None) -> str | None:
    if language is None or language.lower() in CODES:
        return language and language.lower()
    raise UsageError(
        f"language takes a code such as en, es or ja, not {language!r}. Leave it out to have it detected. "
        f"The codes: {', '.join(sorted(CODES))}."
    )


def likeliest(probabilities: dict[str, float]) -> str:
    return max(probabilities, key=probabilities.__getitem__)


class LanguageVote:
    """Weighs each window's detection by its speech, so that a lone "mm-hm" cannot change the language."""

    def __init__(self) -> None:
        self._votes: dict[str, float] = defaultdict(float)
        self._seconds: dict[str, float] = defaultdict(float)

    def choose(self, probabilities: dict[str, float], seconds: float) -> str:
        """The language for a window with `seconds` of speech: its own where that is clear, else the recording's."""
        own = likeliest(probabilities)
        if probabilities[own] >= _SURE and seconds >= _ENOUGH_SECONDS:
            return own
        return max(probabilities, key=lambda code: self._votes[code] + probabilities[code] * seconds)

    def count(self, chosen: str, probabilities: dict[str, float], seconds: float) -> None:
        """Add the vote of a window that held words. Music and coughs have none."""
        for code, probability in probabilities.items():
            self._votes[code] += probability * seconds
        self._seconds[chosen] += seconds

    @property
    def spoken(self) -> set[str]:
        """The languages in which a fair amount of speech was transcribed."""
        return {code for code, seconds in self._seconds.items() if seconds >= _ENOUGH_SECONDS}

    @property
    def main(self) -> str | None:
        """The language in which most speech was transcribed."""
        return max(self._seconds, key=self._seconds.__getitem__, default=None)

    @property
    def notes(self) -> tuple[str, ...]:
        way_out = "If that is wrong, set --language."
        if len(self._seconds) > 1:
            shares = ", ".join(f"{code} ({seconds:.0f} s)" for code, seconds in self._seconds.items())
            return (f"Speech was transcribed in more than one language: {shares}. {way_out}",)
        if self.main and self._votes[self.main] < _DOUBTFUL * self._seconds[self.main]:
            return (f"The language was taken to be {self.main}, but the detection is unsure. {way_out}",)
        return ()
