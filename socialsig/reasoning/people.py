"""Finds who is meant: by name, by role, by place in the picture, or by how they introduce themselves."""

import logging
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np

from socialsig import script
from socialsig.errors import UsageError
from socialsig.llm import LanguageModel, Message, open_model
from socialsig.reasoning.choices import about
from socialsig.reasoning.english import spaced, words_of
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)

Prompt = Callable[[str], list[Message]]
"""Puts a question to a model together with the recording."""

_STATED_NAME = re.compile(r"\b(?i:my name is|my name's) ([A-Z][a-z]+(?: [A-Z][a-z]+)?)")
_I_AM = r"(?:my name is|my name s|i m|i am|i ll be|i will be|call me)(?: uh| um)*(?: the| a| an| your| our)?"
_GREETS = r"(?:hi|hello|hey|morning|afternoon|evening|thanks|thank you|bye|sorry)"
_ORDINALS = ("first", "second", "third", "fourth")
_NOBODY = "nobody"
_MIN_GUESS_PROBABILITY = 0.6
_OPENING_LINES = 25


@dataclass(frozen=True)
class Match:
    name: str
    reason: str = ""
    """Why, as a clause, unless the reference is the person's name or id."""

    def note(self, reference: str) -> str:
        return f'"{reference}" is taken to be {self.name}, {self.reason}.'


class People:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self.names = [person.name for person in timeline.people]
        self._said = [(cue.person, cue.text) for cue in timeline.cues("sentence") if cue.person]
        self._guesses: dict[str, dict[str, float]] = {}

    def stated_names(self) -> dict[str, str]:
        """What people say that they are called, where that is not their name on the timeline."""
        given = [(person, name) for person, text in self._said for name in _STATED_NAME.findall(text)]
        return {person: name for person, name in reversed(given) if name.casefold() != person.casefold()}

    def find(self, reference: str) -> Match | None:
        """The one person whom the timeline itself shows to be meant."""
        if not (words := _bare(reference)):
            return None
        for way in (self._by_name, self._by_design, self._by_place, self._by_speech):
            matches = {match.name: match for match in way(words, reference)}
            if len(matches) == 1:
                return matches.popitem()[1]
        return None

    def guess(self, reference: str, model: LanguageModel, prompt: Prompt, taken: Collection[str] = ()) -> Match | None:
        """Whom a model takes a description such as "the caller" to mean, of those who are not `taken`."""
        if self.is_stranger(reference) or not self.names:
            return None
        # Offered a way out, a small model takes it even where the answer is plain.
        choices = list(dict.fromkeys(self.names if model.small else [*self.names, _NOBODY]))
        key = _bare(reference)
        if key not in self._guesses:
            question = f"Which speaker is {reference}, {' or '.join(choices)}?"
            self._guesses[key] = dict(zip(choices, model.choose(prompt(question), choices), strict=True))
        shares = {name: share for name, share in self._guesses[key].items() if name not in taken}
        best = max(shares, key=shares.__getitem__)
        if best == _NOBODY or shares[best] < _MIN_GUESS_PROBABILITY * sum(shares.values()):
            return None
        return Match(best, "as the model reads the conversation")

    def is_stranger(self, reference: str) -> bool:
        """Whether `reference` is an id that nobody has, or a name that is never heard though everyone has one."""
        if re.fullmatch(r"P\d+", reference.strip()):
            return True
        named = all(person.name != person.id and len(person.name) > 1 for person in self._timeline.people)
        return named and self._is_unheard_name(reference)

    def require(self, reference: str, model: Callable[[], LanguageModel]) -> Match:
        """The person who is meant, or an error. The model is opened only if the timeline does not settle it."""
        match = self.find(reference)
        if not match and _bare(reference) and not self._is_unheard_name(reference):
            opening = "\n".join(line.text for line in script.lines(self._timeline, cues=False)[:_OPENING_LINES])
            match = self.guess(reference, model(), lambda question: about(opening, question))
        if not match:
            known = ", ".join(self.names) or "nobody"
            raise UsageError(f"Nobody in this recording is known as {reference!r}. It has: {known}.")
        return match

    def _is_unheard_name(self, reference: str) -> bool:
        heard = any(spaced(reference) in spaced(text) for _, text in self._said)
        return not heard and reference.istitle() and not reference.startswith("The ")

    def _by_name(self, words: str, reference: str) -> Iterator[Match]:
        people = self._timeline.people
        exact = [p for p in people if spaced(p.name).strip() in (words, spaced(reference).strip())]
        exact = exact or [person for person in people if person.id.casefold() == words]
        # "Speaker B" holds a name, and "Ana" is part of one. A lone letter counts only as a capital.
        held = [p for p in people if re.search(rf"(?<!\w)({re.escape(p.name)}|(?i:{p.id}))(?![\w'])", reference)]
        yield from (Match(p.name) for p in exact or held or [p for p in people if f" {words} " in spaced(p.name)])

    def _by_design(self, words: str, reference: str) -> Iterator[Match]:
        for name in self.names:
            for column, value in self._timeline.design_of(name).items():
                if _bare(value) == words:
                    yield Match(name, f"whose {column} that is in the manifest")

    def _by_place(self, words: str, reference: str) -> Iterator[Match]:
        speakers = list(dict.fromkeys(cue.person for cue in self._timeline.cues("turn") if cue.person))
        for ordinal, name in zip(_ORDINALS, speakers, strict=False):
            if words in (f"{ordinal} speaker", f"{ordinal} voice"):
                yield Match(name, f"who is the {ordinal} to speak")
        faces = {name: face for name in self.names if len(face := self._timeline.face_signal(name))}
        wanted = set(words.split())
        for sides, axis in ((("top", "bottom"), "y"), (("left", "right"), "x")):
            if len(faces) > 1 and len(named := wanted.intersection(sides)) == 1:
                order = sorted(faces, key=lambda name: np.nanmedian(faces[name][axis]), reverse=sides[1] in named)
                is_row = axis == "y" and not wanted.isdisjoint(("left", "right"))
                faces = {name: faces[name] for name in order[: (len(order) + 1) // 2 if is_row else 1]}
                if len(faces) == 1:
                    yield Match(order[0], f"whose face is furthest to the {min(named)}")
        if len(faces) == 3 and not wanted.isdisjoint(("middle", "centre", "center")):
            yield Match(sorted(faces, key=lambda name: np.nanmedian(faces[name]["x"]))[1], "who is in the middle")

    def _by_speech(self, words: str, reference: str) -> Iterator[Match]:
        said = [(person, spaced(text)) for person, text in self._said]
        if reference.istitle():  # A recogniser spells names by ear.
            heard = {word.casefold() for _, text in self._said for word in re.findall(r"(?<= )[A-Z]\w+", text)}
            words = " ".join((get_close_matches(word, heard, 1, 0.75) or [word])[0] for word in words.split())
        introduces = re.compile(rf" {_I_AM}(?: \w+)? {words} | this is {words} (?:speaking|here|from|calling|with|at) ")
        introduced = [Match(person, "who introduces themselves so") for person, text in said if introduces.search(text)]
        yield from introduced
        speakers = {person for person, _ in said}
        if not introduced and len(speakers) == 2:
            greeters = {person for person, text in said if re.search(rf" {_GREETS} {words} ", text)}
            yield from (Match(min(speakers - {person}), "who is called so") for person in greeters)


def named(timeline: Timeline, reference: str, llm: str | LanguageModel | None) -> str:
    """The name of the person who is meant. An inference is logged."""
    match = People(timeline).require(reference, lambda: open_model(llm))
    if match.reason:
        log.info("%s", match.note(reference))
    return match.name


def _bare(reference: str) -> str:
    return " ".join(words_of(re.sub(r"^\s*the\s+|['\u2019]s(?:\s.*)?$", "", reference, flags=re.IGNORECASE)))
