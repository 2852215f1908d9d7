"""What a reply is drafted from: the user's documents, and the conversation so far."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from socialsig import script
from socialsig.errors import InputError, UsageError
from socialsig.reasoning.retrieval import embed
from socialsig.textfiles import read_text
from socialsig.timeline import Timeline

log = logging.getLogger(__name__)


_SUFFIXES = (".txt", ".md", ".markdown")
_MAX_PASSAGE_WORDS = 90
_BLOCK = re.compile(r"^[ \t]*#{1,6}[ \t].*|^(?:(?![ \t]*#{1,6}[ \t]).*\S.*\n?)+", re.MULTILINE)
_HIDDEN = re.compile(r"\A---\n.*?\n---\n|<!--.*?-->", re.DOTALL)
_RULE = re.compile(r"[\s|:=*_`-]+")
_ITEM = re.compile(r"\s*([-*+•]|\d+[.)]|\|)\s")


@dataclass(frozen=True, kw_only=True)
class Source:
    """A passage of a document."""

    file: str
    line: int
    heading: str
    text: str
    similarity: float = 0.0
    """How near in meaning it is to the request, from about 0 to 1."""


class Documents:
    """The user's documents, cut into passages that can be cited and found by meaning."""

    def __init__(self, path: Path) -> None:
        self._passages = [passage for file in _files(path) for passage in _passages(file, path)]
        if not self._passages:
            raise InputError(f"{path} holds no text in .txt or .md files. Save the documents in one of these forms.")
        self._vectors = embed([f"{passage.heading}\n{passage.text}" for passage in self._passages])

    def nearest(self, request: Sequence[str], most: int) -> list[Source]:
        """The passages nearest to any sentence of the request or to all of it, best first."""
        similarity = (self._vectors @ embed([" ".join(request), *request]).T).max(axis=1)
        best = np.argsort(-similarity, kind="stable")[:most]
        return [replace(self._passages[index], similarity=round(float(similarity[index]), 3)) for index in best]


def sentences(text: str) -> list[str]:
    return [sentence for sentence in re.split(r"(?<=[^\d][.!?])\s+(?=[^a-z\d])|(?<=\d\d[.!?])\s+|\n", text) if sentence]


def _tidied(text: str) -> str:
    """`text` with accents joined to their letters, and without the colour codes of a pasted log."""
    return re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", unicodedata.normalize("NFC", text))


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give --docs a folder of text or Markdown files.")
    found = [path] if path.is_file() else sorted(file for file in path.rglob("*") if file.is_file())
    found = [file for file in found if not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)]
    if others := [file.name for file in found if file.suffix.lower() not in _SUFFIXES]:
        more = ", ..." if len(others) > 5 else ""
        log.warning("Not read, as only text and Markdown are: %s%s.", ", ".join(others[:5]), more)
    return [file for file in found if file.suffix.lower() in _SUFFIXES]


def _passages(file: Path, root: Path) -> Iterator[Source]:
    name = file.name if file == root else file.relative_to(root).as_posix()
    text = _HIDDEN.sub(lambda hidden: "\n" * hidden[0].count("\n"), _tidied(read_text(file)))
    heading, line, position = "", 1, 0
    lead: Source | None = None
    for block in _BLOCK.finditer(text):
        line, position = line + text.count("\n", position, block.start()), block.start()
        rows = [row.strip() for row in block[0].strip().split("\n")]
        titled = _title_rows(rows)
        heading = _plain(rows[0].strip("# ")) if titled else heading
        if body := _joined(rows[titled:]):
            passage = Source(file=name, line=line + titled, heading=heading, text=body)
            if lead:
                passage = replace(lead, text=f"{lead.text}\n{body}")
            # A paragraph that ends in a colon means nothing without the next one.
            lead = passage if body.endswith(":") else None
            if not lead:
                yield from _shortened(passage)
    if lead:
        yield lead


def _title_rows(rows: Sequence[str]) -> int:
    """How many of a block's first rows are a heading, as Markdown or a list of questions and answers writes it."""
    if len(rows) > 1 and re.fullmatch("={3,}|-{3,}", rows[1]):
        return 2
    return int(bool(re.match(r"#{1,6}\s|\*\*[^*]+\*\*$|[^.!?]+\?$", rows[0])))


def _joined(rows: Sequence[str]) -> str:
    """Wrapped lines as running text, with a line for each item of a list or row of a table."""
    kept = (row for row in rows if not _RULE.fullmatch(row))
    return "".join(("\n" if _ITEM.match(row) else " ") + _plain(row) for row in kept).strip()


def _plain(markdown: str) -> str:
    linked = re.sub(r"!?\[([^\]]*)\]\(([^)]*)\)", r"\1 (\2)", markdown)
    return " ".join(re.sub(r"\*\*|`|^> ?|^A: ", "", linked).split())


def _shortened(passage: Source) -> Iterator[Source]:
    """A long paragraph in pieces of whole sentences. Each cites the line where the paragraph starts."""
    if len(passage.text.split()) <= _MAX_PASSAGE_WORDS:
        yield passage
        return
    piece: list[str] = []
    for sentence in sentences(passage.text):
        if piece and len(" ".join([*piece, sentence]).split()) > _MAX_PASSAGE_WORDS:
            yield replace(passage, text=" ".join(piece))
            piece = []
        piece.append(sentence)
    yield replace(passage, text=" ".join(piece))


# The conversation that a reply continues, from a timeline or from typed text.

_TIME = r"[\[(]?\d+:\d\d[\d:.,]*[\])]?\s*"
_TYPED = re.compile(
    rf"(?P<time>{_TIME})?\**(?P<name>[^\W\d][\w'-]*(?: [\w'-]+){{0,2}})"
    r"\s*(?:\([^)]*\))?\**\s*:\**\s+(?P<words>.+)"
)
_UNNAMED = "Speaker"


@dataclass(frozen=True, kw_only=True)
class Turn:
    person: str
    words: str
    script: str
    """The same with its cues, as a model reads it."""


def recorded(timeline: Timeline, until: float | None = None) -> list[Turn]:
    """The turns that began before `until`, without backchannels."""
    turns: list[Turn] = []
    for line in script.lines(timeline):
        if until is not None and line.start >= until:
            break
        cues = [cue for cue in map(timeline.cue, line.cue_ids) if cue]
        said = [cue for cue in cues if cue.kind == "sentence"]
        if said and timeline.spans("backchannel", line.person).coverage(said[0].span) < 0.5:
            words = " ".join(" ".join(cue.text for cue in said).split())
            turns.append(Turn(person=line.person or _UNNAMED, words=words, script=line.text))
        elif turns and any(cue.is_absence for cue in cues):
            turns[-1] = replace(turns[-1], script=f"{turns[-1].script}\n{line.text}")
    if not turns:
        when = "" if until is None else f" before {until:g} s"
        raise UsageError(f"{timeline.media.path} has no transcribed words{when}, so there is nothing to reply to.")
    return _merged(turns)


def typed(text: str) -> list[Turn]:
    """The turns of lines such as "Ana (sighs): Hello", timed or not. Text that names nobody is one message."""
    rows = [" ".join(row.split()) for row in _tidied(text).splitlines() if row.strip()]
    matches = [_TYPED.fullmatch(row) for row in rows]
    # What stands above the first timed line is a heading, as in script.txt.
    first = next((index for index, match in enumerate(matches) if match and match["time"]), 0)
    turns: list[Turn] = []
    for row, match in zip(rows[first:], matches[first:], strict=True):
        row = re.sub(f"^{_TIME}", "", row)
        if match:
            known = (turn.person for turn in turns if turn.person.casefold() == match["name"].casefold())
            turns.append(Turn(person=next(known, match["name"]), words=match["words"], script=row))
        elif turns:
            words = turns[-1].words if re.fullmatch(r"\(.*\)", row) else f"{turns[-1].words} {row}"
            turns[-1] = replace(turns[-1], words=words, script=f"{turns[-1].script}\n{row}")
        else:
            turns.append(Turn(person=_UNNAMED, words=row, script=f"{_UNNAMED}: {row}"))
    if not turns:
        raise UsageError("The text is empty, so there is nothing to reply to.")
    return turns


def _merged(turns: Iterable[Turn]) -> list[Turn]:
    """The turns with one person's lines joined, unless something failed to happen between them."""
    merged: list[Turn] = []
    for turn in turns:
        if merged and merged[-1].person == turn.person and not merged[-1].script.split("\n")[-1].startswith("("):
            last = merged[-1]
            merged[-1] = replace(last, words=f"{last.words} {turn.words}", script=f"{last.script}\n{turn.script}")
        else:
            merged.append(turn)
    return merged
