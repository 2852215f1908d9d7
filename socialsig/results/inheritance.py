"""What a rerun takes over from the stored result: its settings, and the transcript that it imported."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from socialsig.errors import ResultError
from socialsig.results import record
from socialsig.settings import Settings, flat
from socialsig.settings.file import Changes, changed, checked


def stored_header(folder: Path) -> record.Header | None:
    """None where there is no result yet, or a damaged one. The run itself reports the damage."""
    with suppress(ResultError):
        return record.read_header(folder)
    return None


def settings_to_inherit(folder: Path) -> Settings | None:
    """A result's settings. Where its header or settings.json is damaged, timeline.json has a copy of them."""
    if header := stored_header(folder):
        return header.settings
    with suppress(ResultError):
        return record.read_outline(folder).settings
    return None


def for_rerun(stored: Settings, changes: Changes) -> Settings:
    """`stored` with `changes`. Its plug-ins are left out: a rerun keeps their streams even where they are missing."""
    built_in = tuple(name for name in stored.extraction.also if name not in stored.extraction.plugins)
    extraction = replace(stored.extraction, only=(*stored.extraction.only, *built_in), also=())
    given = changes.get("extraction", {})
    if given.get("expressions") and "expression" not in extraction.only:
        extraction = replace(extraction, only=(*extraction.only, "expression"))
    return changed(replace(stored, extraction=extraction), changes)


def agreed(others: Sequence[Settings]) -> Settings:
    """The settings for a recording that joins `others`: those on which they all agree, and the defaults elsewhere."""
    if not others:
        return Settings()
    first, *rest = map(asdict, others)
    shared: Changes = {}
    for section, values in first.items():
        if isinstance(values, dict):
            shared[section] = {
                key: value for key, value in values.items() if all(o[section][key] == value for o in rest)
            }
        elif all(other[section] == values for other in rest):
            shared[section] = values
    return changed(Settings(), checked(shared))


def told(settings: Settings, asked: Settings) -> list[str]:
    """The settings that differ from those that were `asked` for, as a settings file names them."""
    defaults = flat(asked)
    kept = {name: value for name, value in flat(settings).items() if value != defaults[name]}
    if "extraction.only" in kept and {*settings.extraction.only} == {*asked.extraction.only}:
        del kept["extraction.only"]
    return [name if name == "expectations" else f"{name.partition('.')[2]} = {_plain(v)}" for name, v in kept.items()]


def transcript_lost(folder: Path, path: str) -> ResultError:
    """The error for a result whose sound must be analyzed again, though its transcript cannot be had."""
    which = f"the transcript {path}, which is no longer there" if path else "a transcript of yours"
    return ResultError(
        f"{folder} was made with {which}. Give it again with --transcript, "
        "or have the words recognised in its place with --reset."
    )


def recording_changed(folder: Path, path: str) -> ResultError:
    return ResultError(
        f"{folder} was made with the transcript {path}, and its recording has changed since. If the transcript still "
        "fits, give it again with --transcript. Otherwise give another, or have the words recognised with --reset."
    )


def _plain(value: object) -> str:
    if isinstance(value, tuple):
        return ",".join(value)
    return str(value).lower() if isinstance(value, bool) else str(value)
