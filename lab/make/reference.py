"""Writes docs/reference.md from the signatures and docstrings of every name in an `__all__`."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import griffe

ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "reference.md"
SETUP = """import numpy as np
import socialsig
from socialsig.media import read_audio, read_frames

timeline = socialsig.load("out/conversation")
sound = read_audio("sample_media/conversation.mp4")[0]
picture = next(read_frames("sample_media/conversation.mp4")).image
"""
OPENING = f"""# Reference

<!-- python -m lab.make.reference writes this page from the docstrings. -->

Every public name; [Python](api.md) is the introduction. Times are seconds on the player's clock, confidences run from
0 to 1, and people are given by name. The examples are tested. Each runs in a checkout after `make demo`, with the
names of its own module imported, and those below. Some change `out/conversation`.

```python
{SETUP}```
"""

Public = dict[str, dict[str, griffe.Object]]
"""Objects by public module and name."""


def public() -> Public:
    """An object that several modules offer is listed under the outermost."""
    package = cast(griffe.Module, griffe.load("socialsig", search_paths=[ROOT], allow_inspection=False))
    found: Public = {}
    listed = set()
    for module in sorted(_modules(package), key=lambda module: module.path.count(".")):
        for name in _exports(module):
            member = module[name]
            thing = member.final_target if member.is_alias else member
            if thing.path not in listed:
                listed.add(thing.path)
                found.setdefault(module.path, {})[name] = thing
    return dict(sorted(found.items()))


def page() -> str:
    modules = public()
    listed = {thing.path for things in modules.values() for thing in things.values()}
    parts = [OPENING, ", ".join(f"[`{path}`](#{path.replace('.', '')})" for path in modules) + "\n"]
    for path, things in modules.items():
        parts.append(f"## `{path}`\n")
        for name, thing in things.items():
            parts += [f"### `{path}.{name}`\n", *_entry(thing, listed)]
    return "\n".join(parts)


def _modules(module: griffe.Module) -> Iterator[griffe.Module]:
    yield module
    for member in module.members.values():
        if isinstance(member, griffe.Module):
            yield from _modules(member)


def _exports(module: griffe.Module) -> list[str]:
    if isinstance(module.filepath, Path) and module.filepath.with_suffix(".pyi").exists():
        # lazy-loader makes `__all__` from the stub when the module runs.
        return re.findall(r"^from \..* as (\w+)$", module.filepath.with_suffix(".pyi").read_text(), re.MULTILINE)
    return [str(name) for name in module.exports or ()]


def _entry(thing: griffe.Object, listed: set[str]) -> Iterator[str]:
    if isinstance(thing, griffe.Function):
        yield f"`{_signature(thing.name, thing)}`\n"
    if isinstance(thing, griffe.Attribute) and len(str(thing.value)) < 100 and "*" not in str(thing.value):
        yield f"`{thing.name} = {thing.value}`\n"
    if isinstance(thing, griffe.Class):
        start = thing.members.get("__init__")
        if isinstance(start, griffe.Function) and "dataclass" not in thing.labels:
            yield f"`{_signature(thing.name, start)}`\n"
        yield from (f"Extends `{base.name}`.\n" for base in thing.resolved_bases if base.path in listed)
    if thing.docstring:
        yield _text(thing) + "\n"
    if isinstance(thing, griffe.Class):
        owners = [thing, *(base for base in thing.mro() if base.path not in listed)]
        rows: dict[str, str] = {}
        for name, row in (each for owner in owners for each in _members(owner)):
            rows.setdefault(name, row)
        if rows:
            yield "\n".join(["| Member | Meaning |", "|---|---|", *rows.values(), ""])


def _members(owner: griffe.Class) -> Iterator[tuple[str, str]]:
    for name, member in owner.members.items():
        if name.startswith("_"):
            continue
        if isinstance(member, griffe.Function):
            if not member.docstring and any(name in base.members for base in owner.resolved_bases):
                continue
            written = _signature(name, member)
        elif isinstance(member, griffe.Attribute) and (member.annotation or member.docstring):
            written = name + (f": {member.annotation}" if member.annotation else "")
            if "dataclass" in owner.labels and member.value and not str(member.value).startswith("field("):
                written += f" = {member.value}"
        else:
            continue
        cells = (f"`{written}`", " ".join(_text(member).split()))
        yield name, "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _signature(name: str, function: griffe.Function) -> str:
    return re.sub(r"\((self|cls)\b(, )?", "(", function.signature(name=name, return_type=True))


def _text(thing: griffe.Object) -> str:
    """The docstring as Markdown. Its example, if it has one, comes last."""
    prose, prompt, example = (thing.docstring.value if thing.docstring else "").partition(">>> ")
    prose = re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](\1)", prose.strip())
    return f"{prose}\n\n```pycon\n{prompt}{example}\n```" if example else prose


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
