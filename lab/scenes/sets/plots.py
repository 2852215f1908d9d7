"""One plot for each kind of absence. Each gives three scenes that differ only at the moment of the response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from lab.scenes.cast import Actor
from lab.scenes.script import Absence, Hide, Hole, Laugh, Look, Say, Scene, Smile, Step, Wait

Condition = Literal["responded", "absent", "unobserved", "unexpected"]
Steps = Sequence[Step]

_WINDOW = 5.6


@dataclass(frozen=True)
class Case:
    kind: str
    plot: str
    condition: Condition
    """ "unexpected" is a silence where no response is due, as after a rhetorical question."""
    scene: Scene

    @property
    def name(self) -> str:
        return f"{self.plot}-{self.condition}"


def voiced(actor: Actor, *, pace: float = 1.0, semitones: float = 0.0) -> Actor:
    return replace(actor, voice=replace(actor.voice, pace=pace, semitones=semitones))


def talk(people: Sequence[Actor], *lines: str, gap: float = 0.3) -> list[Step]:
    """`lines`, said by `people` in turn."""
    return [Say(people[index % len(people)].name, line, after=gap) for index, line in enumerate(lines)]


class Plots:
    """The plots for one cast and room. The first person prompts, and the second is expected to respond."""

    def __init__(self, name: str, *people: Actor, **options: Any) -> None:
        self._name, self._people = name, people
        self._options: dict[str, Any] = {"video": False, "height": 270, "frame_rate": 15, "seed": sum(name.encode())}
        self._options |= options
        self.prompter, self.responder = people[0].name, people[1].name

    def reply(
        self, kind: str, before: Steps, response: Step, then: str | None, *, wait: float = _WINDOW, cut: bool = False
    ) -> Iterator[Case]:
        """A question or greeting ends `before`. The prompter says `then` after `wait`.

        With `cut`, the unobserved scene ends too early; otherwise its sound has a hole.
        """
        who = self.responder if len(self._people) == 2 else ""
        after_silence = [Say(self.prompter, then, after=wait)] if then else [Wait(wait)]
        after_response = [Say(self.prompter, then, after=0.4)] if then else [Wait(1.0)]
        time_to_move = [] if isinstance(response, Say) else [Wait(wait - 0.4)]
        yield from self._three(
            kind,
            responded=[*before, response, *time_to_move, *after_response],
            absent=[*before, Absence(kind, who), *after_silence],
            unobserved=[*before, Wait(1.6)]
            if cut
            else [*before, Hole(min(2.5, wait - 0.6), after=0.3), *after_silence],
        )

    def delay(self, before: Steps, answer: str, wait: float) -> Iterator[Case]:
        late = Say(self.responder, answer, after=wait)
        yield from self._three(
            "delayed_answer",
            responded=[*before, replace(late, after=0.25)],
            absent=[*before, Absence("delayed_answer", self.responder), late],
            unobserved=[*before, Hole(wait - 0.5, after=0.25), late],
        )

    def smile(self, before: Steps, seconds: float, lag: float, rest: Steps = ()) -> Iterator[Case]:
        opening: Steps = [*before, Wait(0.5), Smile(self.prompter, seconds)]
        closing: Steps = [*rest, Wait(3.5 if rest else 5.0)]
        yield from self._three(
            "unreturned_smile",
            responded=[*opening, Smile(self.responder, 2.0, after=lag), *closing],
            absent=[*opening, Absence("unreturned_smile", self.responder), *closing],
            unobserved=[*opening, Hide(self.responder, 3.5, after=0.3), *closing],
        )

    def gaze(self, before: Steps, line: str, direction: Literal["down", "aside", "up"]) -> Iterator[Case]:
        turn: Steps = [Say(self.prompter, line, after=0.4), Wait(1.6)]
        away = Look(self.responder, 0.3, after=0.1, lines=1, direction=direction)
        yield from self._three(
            "withheld_gaze",
            responded=[*before, *turn],
            absent=[*before, away, Absence("withheld_gaze", self.responder, after=0.4), *turn],
            unobserved=[*before, away, Hide(self.responder, 0.5, lines=1), *turn],
        )

    def telling(self, first: Sequence[str], remark: str, second: Sequence[str], token: str) -> Iterator[Case]:
        """The listener says `token` between the sentences of `first`, and may or may not in `second`."""

        def told(lines: Sequence[str], *between: Step) -> list[Step]:
            opening, *others = (Say(self.prompter, line, after=0.55) for line in lines)
            return [opening, *(step for line in others for step in (*between, line))]

        nod_along = Say(self.responder, token, after=0.1, aside=True, gain_db=-4)
        before, end = [*told(first, nod_along), Say(self.responder, remark)], Wait(1.6)
        silent = told(second)
        yield from self._three(
            "missing_backchannel",
            responded=[*before, *told(second, nod_along), end],
            absent=[*before, Absence("missing_backchannel", self.responder, after=0.55), *silent, end],
            unobserved=[*before, silent[0], Hole(0.5, after=0.03), *silent[1:], end],
        )

    def laugh(self, before: Steps, laughs: Sequence[Path], then: str) -> Iterator[Case]:
        own, other = laughs
        laugh, rest = Laugh(self.prompter, own), Say(self.prompter, then, after=2.6)
        yield from self._three(
            "unjoined_laugh",
            responded=[*before, Laugh(self.responder, other, after=0.7, aside=True), laugh, rest],
            absent=[*before, Absence("unjoined_laugh", self.responder), laugh, rest],
            unobserved=[*before, laugh, Hole(2.0, after=0.05), rest],
        )

    def trailing(self, before: Steps, start: str, end: str, then: str, wait: float) -> Iterator[Case]:
        broken = Say(self.prompter, start)
        rest: Steps = [Say(self.responder, then, after=wait), Wait(1.5)]
        yield from self._three(
            "trailing_off",
            responded=[*before, Say(self.prompter, f"{start} {end}"), *rest],
            absent=[*before, broken, Absence("trailing_off", self.prompter), *rest],
            unobserved=[*before, broken, Hole(wait - 0.4, after=0.05), *rest],
        )

    def silent(self, own: Sequence[str], others: Sequence[str]) -> Iterator[Case]:
        """The second person says `own` before, amid and after the talk of the two others."""
        first, middle, last = (Say(self.responder, line) for line in own)
        pair, half = (self._people[0], self._people[2]), len(others) // 4 * 2
        early, late = talk(pair, *others[:half], gap=0.9), talk(pair, *others[half:], gap=0.9)
        yield from self._three(
            "prolonged_silence",
            responded=[first, *early, middle, *late, last],
            absent=[first, Absence("prolonged_silence", self.responder), *early, *late, last],
            unobserved=[first, *early, Hole(3.0, after=0.1), Wait(3.0), *late, last],
        )

    def unexpected(self, before: Steps, then: str, wait: float) -> Iterator[Case]:
        steps = [*before, Say(self.prompter, then, after=wait)]
        yield self._case("unanswered_question", "unexpected", steps)

    def _three(self, kind: str, *, responded: Steps, absent: Steps, unobserved: Steps) -> Iterator[Case]:
        yield self._case(kind, "responded", responded)
        yield self._case(kind, "absent", absent)
        yield self._case(kind, "unobserved", unobserved)

    def _case(self, kind: str, condition: Condition, steps: Steps) -> Case:
        return Case(kind, self._name, condition, Scene(self._people, (Wait(0.4), *steps), **self._options))
