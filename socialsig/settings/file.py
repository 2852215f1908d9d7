"""Settings from a TOML file, with flags laid over them."""

import difflib
import os
import tomllib
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, get_args, get_type_hints

import msgspec

from socialsig.errors import InputError, UsageError
from socialsig.settings import Settings
from socialsig.textfiles import read_text

__all__ = ["read_settings"]

_MOST_DOTS = 1000
_FLAGS = {"preset": "turns"} | dict.fromkeys(
    ("only", "also", "speakers", "whisper", "engine", "language", "expressions"), "extraction"
)
_PLAIN_TYPES = {"`str`": "text", "`int`": "a whole number", "`float`": "a number", "`bool`": "true or false"} | {
    "`array`": "a list",
    "`object`": "a table",
    "`int | null`": "a whole number",
    "`str | null`": "text",
    "`float | null`": "a number",
}


def read_settings(path: str | os.PathLike[str]) -> Settings:
    """The defaults, changed by what a TOML file sets. Its tables are the fields of `Settings`."""
    path = Path(path)
    try:
        text = read_text(path)
        # The parser takes time and memory by the square of the parts of a dotted key.
        if any(line.count(".") > _MOST_DOTS for line in text.split("\n")):
            raise RecursionError
        written = tomllib.loads(text)
    except RecursionError as error:
        raise UsageError(
            f"{path} is nested too deeply. Settings are plain keys under tables such as [turns]."
        ) from error
    except InputError as error:
        raise UsageError(str(error)) from error
    except ValueError as error:
        raise UsageError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, and numbers a decimal point."
        ) from error
    try:
        _check_keys(written, Settings, "")
        return msgspec.convert(written, Settings)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from error
    except msgspec.ValidationError as error:
        raise UsageError(f"{path}: {_reworded(error)}") from error


def with_flags(settings: Settings, **flags: Any) -> Settings:
    """`settings` with each flag that was given in place of the setting of the same name."""
    for name, value in flags.items():
        if value is not None:
            section = _FLAGS[name]
            settings = replace(settings, **{section: replace(getattr(settings, section), **{name: value})})
    if flags.get("expressions") and "expression" not in settings.extraction.streams:
        raise UsageError("--expressions needs the stream expression. Add it to --only.")
    return settings


def with_pace(settings: Settings, pace: str | None) -> Settings:
    """`settings` with what --pace says: own, preset, corpus or seconds."""
    if pace is None:
        return settings
    try:
        gap = None if pace in ("own", "preset", "corpus") else float(pace)
        turns = replace(settings.turns, own_pace=pace == "own", corpus_pace=pace == "corpus", usual_gap=gap)
    except (ValueError, UsageError) as error:
        raise UsageError(
            f"--pace is own, preset, corpus or the usual gap in seconds, such as 0.8; not {pace!r}."
        ) from error
    return replace(settings, turns=turns)


def _check_keys(written: object, schema: type, where: str) -> None:
    if isinstance(written, list):
        for table in written:
            _check_keys(table, schema, where)
    elif isinstance(written, Mapping):
        sections = _sections(schema)
        for key, value in written.items():
            if key not in _keys(schema):
                place = f" in [{where}]" if where else ""
                raise UsageError(f"there is no setting {key!r}{place}. {_suggestion(key, schema)}")
            if key in sections:
                _check_keys(value, sections[key], key)


def _suggestion(key: str, schema: type) -> str:
    """The nearest key: one in the same table if there is any, unless the exact name stands in another."""
    wanted = key.casefold().replace("-", "_")
    homes = {name: home for home, section in _sections(Settings).items() for name in _keys(section)}
    own = _keys(schema)
    if wanted in own or wanted not in homes:
        for meant in difflib.get_close_matches(wanted, own, 1):
            return f"Did you mean {meant!r}?"
    for meant in difflib.get_close_matches(wanted, homes, 1, 0.75):
        return f"Did you mean {meant!r} under [{homes[meant]}]?"
    return f"The choices are {', '.join(own)}."


def _keys(schema: Any) -> list[str]:
    return [field.name for field in fields(schema)]


def _sections(schema: type) -> dict[str, type]:
    hints = get_type_hints(schema).items()
    return {name: kind for name, hint in hints for kind in (hint, *get_args(hint)) if _is_table(kind)}


def _is_table(kind: object) -> bool:
    return isinstance(kind, type) and is_dataclass(kind)


def _reworded(error: msgspec.ValidationError) -> str:
    problem, _, where = str(error).partition(" - at `$.")
    where = where.rstrip("`")
    if where == "expectations":
        return "write each expectation under its own [[expectations]], with double brackets."
    for name, plain in _PLAIN_TYPES.items():
        problem = problem.replace(name, plain)
    problem = problem.replace("Object missing required field", "it needs").replace("Expected", "expected")
    return f"{where}: {problem.rstrip('.')}." if where else problem
