"""The tables of a result or a study as a folder of their own, anonymous if asked."""

import logging
import os
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from socialsig import results
from socialsig.corpus import tables
from socialsig.errors import ResultError, UsageError
from socialsig.formats.anonymous import Anonymizer
from socialsig.formats.masking import Masker, spellings_of
from socialsig.results.gathered import CODEBOOK, CORPUS_TABLES, MARKER
from socialsig.study.reading import PERSON, Result, Study, read_study
from socialsig.study.variables import chosen
from socialsig.timeline.study import Design

log = logging.getLogger(__name__)

_PARTICIPANT = "participant"
_PEOPLE_IN_A_ROLE = 3
_PLAIN_LEVEL = re.compile(r"[A-Za-z]?-?\d{1,2}([.,]\d+)?|[A-Z]|[a-z]+([ _-][a-z]+)?[ _-]?\d{0,2}")
"""What a condition is usually called: 2, B, V1, control or follow-up. Dates, addresses and proper names are not."""


def export_tables(
    source: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    anonymize: bool = False,
    keep_words: bool = False,
    redact: Iterable[str] = (),
    keep_columns: Iterable[str] = (),
    force: bool = False,
) -> list[Path]:
    """Write the tables of a result, or the corpus tables of a folder of results, with their codebook in `folder`.

    With `anonymize`, recordings and people get codes, and so do design values that could identify someone, but for
    those in `keep_columns`. `formats.anonymized` explains `keep_words` and `redact`.

    >>> "summary.csv" in [path.name for path in export_tables("out/conversation", "shared", anonymize=True)]
    True
    """
    source, folder, study = Path(source), Path(folder), read_study(source)
    if results.is_result(folder) or (folder / MARKER).is_file():
        raise UsageError(f"{folder} holds socialsig's own tables. Give another folder for the export.")
    for error in study.unreadable.values():
        log.warning("%s It is left out.", error)
    own, designs = study.results, {result.name: tables.design_of(result) for result in study.results}
    if anonymize:
        listed = f"The design has: {', '.join(study.columns) or 'none'}."
        kept = {chosen(name, dict.fromkeys(study.columns), "column", listed) for name in keep_columns}
        own, designs = _anonymous(study, [*redact], keep_words, kept)
    files = tables.joined(own, designs)
    if results.is_result(source):
        names = {file: f"{table}.csv" for file, table in CORPUS_TABLES.items()}
        files[CODEBOOK] = re.sub(r"^corpus_\w+\.csv", lambda found: names[found[0]], files[CODEBOOK], flags=re.M)
        files = {names.get(file, file): text for file, text in files.items()}
    for path in (folder / name for name, text in files.items() if not force and (folder / name).is_file()):
        if path.read_bytes() != files[path.name].encode():
            raise ResultError(f"{path} exists and may hold your own changes. Choose another folder, or add --force.")
    for name, text in files.items():
        results.write_output(folder / name, text)
    return [folder / name for name in files]


def _anonymous(
    study: Study, redact: Sequence[str], keep_words: bool, kept: Collection[str]
) -> tuple[tuple[Result, ...], dict[str, Design]]:
    """The results under codes, in a random order, so that neither gives away a name's place in the alphabet."""
    shuffled = secrets.SystemRandom().sample(study.results, len(study.results))
    named = [name for result in study.results for name in result.outline.named]
    # A word in many people's names, as in Caller1 and Caller2, is a role and names nobody.
    parts = Counter(part for name in {*named} for part in spellings_of([name], ""))
    telling = {part for part, people in parts.items() if people < _PEOPLE_IN_A_ROLE} | spellings_of(redact, "")
    levels = _coded_levels(study, Masker(dict.fromkeys(telling, "")), kept)
    participants: dict[str, str] = {}

    def cells(design: Mapping[str, str]) -> dict[str, str]:
        return {column: levels.get(column, {}).get(value, value) for column, value in design.items()}

    shared, designs = [], {}
    for result, code in zip(shuffled, _codes("R", len(shuffled)), strict=True):
        anonymizer = Anonymizer(result.at_pace(result.outline.corpus_gap), [*redact, *named], keep_words)
        files = {f"{name}.csv": results.csv_text(table).encode() for name, table in anonymizer.tables().items()}
        shared.append(replace(result, name=code, derived=files))
        people = {}
        for person in result.outline.people:
            participant = participants.setdefault(study.cells(result, person.name)[PERSON], f"S{len(participants) + 1}")
            people[person.id] = cells(result.outline.design_of.get(person.name, {})) | {_PARTICIPANT: participant}
        designs[code] = Design(recording=cells(result.outline.design), people=people)
        log.info("%s is %s.", code, result.name)
    return tuple(shared), designs


def _coded_levels(study: Study, names: Masker, kept: Collection[str]) -> dict[str, dict[str, str]]:
    """A code for each value of those design columns that are not plainly conditions.

    A column of conditions has plain values that hold nobody's name, and at most half as many as it has people.
    """
    holders: dict[str, dict[str, set[frozenset[str]]]] = defaultdict(lambda: defaultdict(set))
    for result in study.results:
        everyone = {person.name: study.cells(result, person.name)[PERSON] for person in result.outline.people}
        for column, value in result.outline.design.items():
            holders[column][value].add(frozenset(everyone.values()))
        for name, cells in result.outline.design_of.items():
            for column, value in cells.items():
                holders[column][value].add(frozenset([everyone[name]]))
    coded = {}
    for column, own in holders.items():
        is_shared = 2 * len(own) <= sum(map(len, own.values()))
        is_plain = is_shared and all(_PLAIN_LEVEL.fullmatch(value) and not names.finds(value) for value in own)
        if column not in kept and not is_plain:
            values = secrets.SystemRandom().sample([*own], len(own))
            coded[column] = dict(zip(values, _codes(f"{column}_", len(values)), strict=True))
            key = ", ".join(f"{code} is {value}" for value, code in coded[column].items())
            log.info(
                "The values of %s could identify someone, and are coded: %s. --keep-column keeps them.", column, key
            )
    return coded


def _codes(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number:0{len(str(count))}}" for number in range(1, count + 1)]
