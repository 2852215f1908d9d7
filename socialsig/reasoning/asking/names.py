"""The ways in which a question can refer to the people of a timeline."""

import re
from collections.abc import Iterator

import numpy as np

from socialsig.timeline import Timeline

_ADDRESS = re.compile(
    r"\b(?i:hi|hello|hey|morning|afternoon|evening|thanks|thank you|bye|sorry),? ([A-Z][a-z]+)(?=[,.!?]|$)"
)
_INTRODUCTION = re.compile(r"\b(?i:my name is|my name's) ([A-Z][a-z]+)\b")
_SOMEONE = r"(?:person|one|speaker|man|woman|participant|face)"


class Names:
    def __init__(self, timeline: Timeline) -> None:
        self.all = [person.name for person in timeline.people]
        either = "|".join(map(re.escape, sorted(self.all, key=len, reverse=True))) or "(?!)"
        self.pattern = re.compile(rf"(?<!\w)({either})(?!\w)('s)?")
        """Matches a name, and in its second group a possessive."""
        self._ids = {re.escape(person.id): person.name for person in timeline.people}
        # A name that is also a word, such as Will, counts only as it is written.
        self._ids |= {re.escape(name): name for name in self.all if name.lower() not in ("will", "may", "a", "i")}
        self._guesses = dict(_by_place(timeline)) | dict(_by_spoken_name(timeline))

    def found(self, text: str) -> list[str]:
        return list(dict.fromkeys(match[1] for match in self.pattern.finditer(text)))

    def resolved(self, text: str) -> tuple[str, list[str]]:
        """The text with everyone under their name on the timeline, and a note for each reference that was inferred."""
        notes = []
        for pattern, (name, reason) in self._guesses.items():
            if match := re.search(rf"(?<!\w){pattern}(?!\w)", text, re.IGNORECASE):
                text = text.replace(match[0], name)
                notes.append(f'"{match[0]}" is taken to be {name}, {reason}.')
        for pattern, name in self._ids.items():
            text = re.sub(rf"(?<!\w){pattern}(?!\w)", name.replace("\\", r"\\"), text, flags=re.IGNORECASE)
        return text, notes


def _by_place(timeline: Timeline) -> Iterator[tuple[str, tuple[str, str]]]:
    faces = {person.name: timeline.face_signal(person.name) for person in timeline.people if person.tracks}
    order = sorted(faces, key=lambda name: np.nanmedian(faces[name]["x"]))
    if len(order) > 1:
        for side, name in (("left", order[0]), ("right", order[-1])):
            pattern = rf"(?:the )?(?:{_SOMEONE} on the {side}|{side}(?:-hand)? {_SOMEONE})"
            yield pattern, (name, f"whose face is furthest {side}")


def _by_spoken_name(timeline: Timeline) -> Iterator[tuple[str, tuple[str, str]]]:
    """Names that unnamed people give themselves or, where there are two, each other."""
    names = [person.name for person in timeline.people]
    unnamed = {person.name for person in timeline.people if person.name == person.id}
    bearers: dict[str, set[str]] = {}
    for sentence in timeline.cues("sentence"):
        for spoken in _INTRODUCTION.findall(sentence.text):
            bearers.setdefault(spoken, set()).add(sentence.person)
        for spoken in _ADDRESS.findall(sentence.text) if len(names) == 2 else ():
            bearers.setdefault(spoken, set()).update(set(names) - {sentence.person})
    for spoken, people in bearers.items():
        if len(people) == 1 and people <= unnamed and spoken not in names:
            yield f"(?-i:{spoken})", (min(people), "who goes by that name in the recording")
