"""Reads a reference file of any format, and matches files to recordings by name."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from socialsig.agreement.coding import Coding
from socialsig.agreement.references import tables, tiers
from socialsig.agreement.references.gathering import Gathered
from socialsig.agreement.references.vocabulary import COVERED, Vocabulary
from socialsig.errors import InputError
from socialsig.formats import elan, read_transcript, rttm, textgrid
from socialsig.formats.reading import SUFFIXES
from socialsig.formats.segments import Segment
from socialsig.results import is_result
from socialsig.textfiles import folded, read_text

_SUFFIXES = (*SUFFIXES, ".uem")


@dataclass(frozen=True)
class Reference:
    coding: Coding
    files: tuple[Path, ...]


def read_codings(path: Path, vocabulary: Vocabulary) -> dict[str, Coding]:
    """By the recording that the file names, or by "" where it names none."""
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES and path.exists():
        raise InputError(f"{path} is not a format that is known as a reference. Give one of: {', '.join(_SUFFIXES)}.")
    text = read_text(path)
    if suffix in (".eaf", ".textgrid"):
        found = elan.read_tiers(path) if suffix == ".eaf" else textgrid.read_tiers(path, text)
        return {"": tiers.coding_of(path, found, vocabulary, blank_counts=suffix == ".eaf")}
    if suffix == ".uem":
        return _covered(path, text)
    if suffix == ".rttm" and (recordings := rttm.by_recording(path, text)):
        return {name: _talk(path, own, ()) for name, own in recordings.items()}
    if _is_table(suffix, text) and (codings := tables.codings_in(path, vocabulary)):
        return codings
    transcript = read_transcript(path)
    return {"": _talk(path, transcript.segments, transcript.notes)}


def _is_table(suffix: str, text: str) -> bool:
    """Whisper's TSV, and captions in a text file, have readers of their own."""
    has_cells = suffix in (".csv", ".tsv") or (suffix == ".txt" and "\t" in text[:500])
    return has_cells and not text.startswith("start\tend\ttext\n")


def _talk(path: Path, segments: Sequence[Segment], notes: Sequence[str]) -> Coding:
    gathered = Gathered(path)
    gathered.talk += segments
    gathered.notes += notes
    return gathered.coding()


def _covered(path: Path, text: str) -> dict[str, Coding]:
    found: dict[str, Gathered] = defaultdict(lambda: Gathered(path))
    for number, cells in enumerate(map(str.split, text.split("\n")), 1):
        try:
            if cells and not cells[0].startswith((";", "#")):
                found[cells[0]].add(COVERED, float(cells[2].replace(",", ".")), float(cells[3].replace(",", ".")), "")
        except (ValueError, IndexError) as error:
            raise InputError(f"{path}, line {number}: expected a file, a channel, a start and an end.") from error
    return {name: own.coding() for name, own in found.items()}


def files_in(folder: Path) -> list[Path]:
    """Those that could be references. A result's own tables are not."""
    found = []
    for parent, children, names in os.walk(folder):
        children[:] = [name for name in children if not name.startswith(".") and not is_result(Path(parent, name))]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in _SUFFIXES)


class References:
    """The reference of each of `recordings`, from one file or a folder of them. Each is read when it is asked for."""

    def __init__(self, path: Path, recordings: Collection[str], vocabulary: Vocabulary) -> None:
        self._recordings, self._vocabulary = recordings, vocabulary
        self._files: dict[str, list[Path]] = defaultdict(list)
        self._read: dict[str, Coding] = {}
        self.strays: list[str] = []
        """The files, or names in a file, that belong to no recording."""
        if is_result(path):
            raise InputError(f"{path} is a result. To use its corrections as a reference, export it to ELAN first.")
        if path.is_dir():
            for file in files_in(path):
                self._place(file.relative_to(path).as_posix(), file)
            return
        codings = read_codings(path, vocabulary)
        for name, coding in codings.items():
            alone = len(codings) == len(recordings) == 1
            names = [name, coding.media, path.name] if len(codings) == 1 else [name, coding.media]
            if recording := next(iter(recordings) if alone else filter(None, map(self._recording, names)), None):
                if recording in self._read:
                    raise _twice(path, recording)
                self._read[recording] = coding
                self._files[recording].append(path)
            elif len(recordings) > 1:
                self.strays.append(name or path.name)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self._recordings if name in self._files)

    def of(self, recording: str) -> Reference:
        files = tuple(self._files[recording])
        if recording in self._read:
            return Reference(self._read[recording], files)
        return Reference(_joined({file: self._own(file, recording) for file in files}), files)

    def _own(self, file: Path, recording: str) -> Coding:
        codings = read_codings(file, self._vocabulary)
        belongs = {name: self._recording(name) or self._recording(coding.media) for name, coding in codings.items()}
        own = [coding for name, coding in codings.items() if len(codings) == 1 or belongs[name] == recording]
        if len(own) > 1:
            raise _twice(file, recording)
        if not own:
            raise InputError(f"{file} covers {len(codings)} recordings, and none is called {recording}.")
        return own[0]

    def _place(self, name: str, file: Path) -> None:
        if recording := self._recording(name):
            self._files[recording].append(file)
        elif len(self._recordings) > 1:
            self.strays.append(name)

    def _recording(self, name: str) -> str:
        """The recording that "talk.words.csv" or "day1/talk.eaf" belongs to: the longest name that fits."""
        name = folded(name.replace("\\", "/"))
        while name:
            tails = (name, PurePosixPath(name).name)
            fits = (
                [own for own in self._recordings if folded(own) == name],
                [own for own in self._recordings if f"/{name}".endswith(f"/{folded(own)}")],
                [own for own in self._recordings if folded(PurePosixPath(own).name).replace(" ", "_") in tails],
            )
            if found := next((each[0] for each in fits if len(each) == 1), None):
                return found
            name = name.rpartition(".")[0]
        return ""


def _twice(path: Path, recording: str) -> InputError:
    return InputError(f"{path} holds several codings of {recording}. Give each in a file of its own.")


def _joined(codings: dict[Path, Coding]) -> Coding:
    """Several files of one recording. RTTM is preferred for speech, and the most finely timed for words."""
    if len(codings) == 1:
        return next(iter(codings.values()))
    ordered = sorted(codings.items(), key=lambda item: (item[0].suffix.lower() != ".rttm", -len(item[1].words or ())))
    joined, used = Coding(), defaultdict[str, list[str]](list)
    for path, own in ordered:
        parts = {part: getattr(own, part) for part in ("speech", "words", "covered") if getattr(joined, part) is None}
        parts = {part: value for part, value in parts.items() if value is not None}
        kinds = [kind for kind in own.events if kind not in joined.events]
        used[path.name] += [{"covered": "the coded time"}.get(part, part) for part in (*parts, *kinds)]
        joined = replace(
            joined,
            **parts,
            events={**joined.events, **{kind: own.events[kind] for kind in kinds}},
            coded={**joined.coded, **{kind: own.coded[kind] for kind in kinds if kind in own.coded}},
            notes=joined.notes + own.notes * bool(parts or kinds),
        )
    sources = "; ".join(f"{', '.join(own) or 'nothing'} from *.{name.partition('.')[2]}" for name, own in used.items())
    return replace(joined, notes=(f"There are several files for a recording. Taken: {sources}.", *joined.notes))
