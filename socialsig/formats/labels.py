"""Finds who speaks in captions. "Ana: hello" names a speaker, and "My point is: no" does not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from socialsig.formats.segments import UNSPACED
from socialsig.interaction.sentences import is_finished

_NEW_SPEAKER = re.compile(r"(?:>>+|[-\u2013\u2014](?![\d-]))\s*")
_LABEL = re.compile(
    r"\[([^\]]{1,60})\]:\s*|[\[(](speaker[ _]?\w{1,3})[\])]:?\s*|([^:\uff1a?!]{1,80}?) ?(?::(?![\d/)])|\uff1a)\s*", re.I
)
_BRACKETED_LINE = re.compile(r"[\[(]([^\[\]()]{1,60})[\])]")
_MANNER = re.compile(r"^\[[^\[\]]+\]|[(\[][a-z ]+[)\]]$")
_NUMBERED = re.compile(r"(?:speaker|participant|s|p)[ _]?\d+", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=\S)")
_PARTICLES = frozenset("al bin bint da de del della den der di dos du el la le ten ter van von y".split())  # noqa: SIM905
# Capitalised words that start sentences, and come before a colon more often than they are names.
_OPENERS = frozenset(
    """a and also but chapter example fact finally first i it like listen look next no note now oh ok okay one part plus
    ps remember right second see so step the then third three tip two update wait warning we well yes you""".split()  # noqa: SIM905
)
_LONGEST_NAME_WORDS, _LONGEST_NAME_SIGNS = 6, 4
_NEARLY_ALL = 0.8
_FIRST_CUES = 5


class Line(NamedTuple):
    speaker: str
    text: str


class _Label(NamedTuple):
    name: str
    rest: str
    sure: bool
    """Whether its form alone marks it as a speaker's."""

    @property
    def key(self) -> str:
        return self.name.casefold()


def with_speakers(cues: Sequence[Sequence[Line]]) -> tuple[list[list[Line]], tuple[str, ...]]:
    """For each cue, what each speaker says in it; and notes. A line without a name continues the last speaker."""
    if any(line.speaker for cue in cues for line in cue):
        return [_joined(cue) for cue in cues], ()
    cues = _bracketed_as_labels(cues)
    names, doubted = _names(cues)
    speaker, turns = "", []
    for cue in cues:
        own: list[Line] = []
        for part in (part for line in cue for part in _parts(line.text, names)):
            text = _unmarked(part)
            label = _label(text)
            if label and label.key in names:
                speaker, text = _without_manner(label, names)
            elif text != part:
                speaker = ""
            own.append(Line(speaker, text))
        turns.append(_joined(own))
    shown = ", ".join(f"{name}:" for name in doubted[:3])
    note = f"Too few captions are labelled to tell whether {shown} names a speaker, so it was read as words."
    return turns, (f"{note} If it does, write it as [{doubted[0]}]: instead.",) if doubted else ()


def _names(cues: Sequence[Sequence[Line]]) -> tuple[set[str], list[str]]:
    """The speakers' names in lower case, and the labels that might have been names."""
    firsts = [_label(_unmarked(cue[0].text)) for cue in cues]
    opening = [label for label in firsts if label]
    labels = [*opening, *_later_labels(cues)]
    times = Counter(label.key for label in labels)
    likely = [label for label in labels if label.sure or _is_name(label.name, times[label.key])]
    # Where sentences start with a capital, so does what follows a name.
    texts = (label.rest if label else cue[0].text for label, cue in zip(firsts, cues, strict=True))
    capitals = 2 * sum(text[:1].isupper() for text in texts) >= len(cues)
    run_on = {label for label in labels if capitals and times[label.key] == 1 and label.rest[:1].islower()}
    one_word = len(opening) > 1 and not any(" " in label.name for label in opening)
    if len(opening) >= _NEARLY_ALL * len(cues) and (likely or one_word or len(times) < len(opening)):
        # Zoom labels every cue, with whatever people typed as their name.
        clauses = {label for label in run_on if len(label.name.split()) > 2}
        typed = [each for each in opening if times[each.key] > 1 or (len(opening) == len(cues) and each not in clauses)]
        return {label.key for label in (*likely, *typed)}, []
    likely = [label for label in likely if label.sure or " " in label.name or label not in run_on]
    names = {label.key for label in likely}
    # Otter labels only where a turn starts.
    early = {label.key for label in firsts[: max(_FIRST_CUES, len(cues) // 10)] if label} & names
    takes_turns = any(len(names) > 1 or times[name] > 1 for name in early)
    if takes_turns or 2 * len(likely) >= len(cues) or any(label.sure for label in likely):
        return names, []
    return set(), list(dict.fromkeys(label.name for label in likely))


def _later_labels(cues: Sequence[Sequence[Line]]) -> Iterator[_Label]:
    """Those after a cue's first line, unless a wrapped sentence may have put the word there."""
    for before, line in (pair for cue in cues for pair in pairwise(cue)):
        label = _label(_unmarked(line.text))
        if label and (is_finished(before.text) or _NEW_SPEAKER.match(line.text) or not label.rest[:1].islower()):
            yield label


def _is_name(label: str, times: int) -> bool:
    words = re.findall(r"[^\W_][\w'\u2019-]*", re.sub(r"\([^()]*\)", "", label))
    if not 0 < len(words) <= _LONGEST_NAME_WORDS or label[0] in "\"'\u201c" or re.search("[、。\uff0c]", label):
        return False
    if words[0].casefold() in _OPENERS and label not in ("A", "I"):
        return times > 1 and len(words) > 1 and all(word.istitle() and len(word) > 1 for word in words)
    if UNSPACED.match(label):
        return times > 1 or len(label) <= _LONGEST_NAME_SIGNS
    if not any(word[0].isupper() for word in words):
        # Without capitals, only coming again shows a name.
        return times > 1 and (len(words) == 1 or not any(word[0].islower() for word in words))
    return all(not word[0].islower() or word in _PARTICLES for word in words)


def _label(text: str) -> _Label | None:
    if not (found := _LABEL.match(text)) or (found[3] and not _is_balanced(found[3])):
        return None
    name = (found[1] or found[2] or found[3]).strip()
    return _Label(name, text[found.end() :], not found[3] or bool(_NUMBERED.fullmatch(name))) if name else None


def _without_manner(label: _Label, names: set[str]) -> Line:
    """In "Ana (laughing):" and "[Music] Ana:", the brackets belong to the text, where "Ana:" is a label too."""
    bare = _MANNER.sub("", label.name).strip()
    if bare.casefold() not in names:
        return Line(label.name, label.rest)
    return Line(bare, " ".join([*_MANNER.findall(label.name), label.rest]).strip())


def _is_balanced(text: str) -> bool:
    return text.count("[") == text.count("]") and text.count("(") == text.count(")")


def _unmarked(text: str) -> str:
    """Without the dash or the >> that subtitlers put before a new speaker."""
    mark = _NEW_SPEAKER.match(text)
    return text[mark.end() :] if mark else text


def _parts(text: str, names: set[str]) -> Iterator[str]:
    """A line, cut where a known speaker's label follows the end of a sentence."""
    first, own = 0, _label(text)
    for gap in _SENTENCE_END.finditer(text, len(text) - len(own.rest) if own else 0):
        label = _label(_unmarked(text[gap.end() : gap.end() + 90]))
        if label and label.key in names:
            yield text[first : gap.start()]
            first = gap.end()
    yield text[first:]


def _bracketed_as_labels(cues: Sequence[Sequence[Line]]) -> Sequence[Sequence[Line]]:
    """Where every cue opens with a line such as "(Ana)", that is its speaker and not a sound."""
    heads = [_BRACKETED_LINE.fullmatch(cue[0].text) if len(cue) > 1 else None for cue in cues]
    if len(cues) < 2 or not all(heads):
        return cues
    return [[Line("", f"[{head[1]}]:"), *cue[1:]] for head, cue in zip(heads, cues, strict=True) if head]


def _joined(lines: Sequence[Line]) -> list[Line]:
    runs = groupby((line for line in lines if line.text), key=lambda line: line.speaker)
    return [Line(speaker, " ".join(line.text for line in run)) for speaker, run in runs]
