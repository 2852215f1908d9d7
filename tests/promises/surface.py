"""Lists the public surface. For a release, run: python -m tests.promises.surface > tests/promises/VERSION.txt"""

import dataclasses
import inspect
import pkgutil
import re
from importlib import import_module
from importlib.util import find_spec
from inspect import Parameter
from typing import is_typeddict

import typer

import socialsig
from socialsig.cli.app import app

_OPERATORS = re.compile("__(and|bool|call|contains|enter|exit|getitem|iter|len|lt|or|str|sub)__")


def surface():
    """Each public name, member, command and flag, with its parameters where it has any."""
    found = {}
    for name in ["socialsig", *(module.name for module in pkgutil.walk_packages(socialsig.__path__, "socialsig."))]:
        # Only these are imported, since the engines load torch.
        if not name.endswith("__main__") and "__all__" in _source(name):
            module = import_module(name)
            for public in module.__all__:
                found |= _described(f"{name}.{public}", getattr(module, public))
    main = typer.main.get_command(app)
    for name, command in {"": main, **main.commands}.items():
        prefix = f"socialsig {name}".strip()
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        # Their names cannot be seen from outside.
        found[prefix] = [f"argument{place}{'' if each.required else '='}" for place, each in enumerate(arguments, 1)]
        for option in (each for each in command.params if each not in arguments):
            takes = [] if option.is_flag else ["value"]
            found |= {f"{prefix} {flag}": takes for flag in (*option.opts, *option.secondary_opts)}
            found[prefix] += ["*", option.opts[0]] if option.required else []
    return found


def _source(name):
    return find_spec(name).loader.get_source(name)


def _described(name, thing):
    if inspect.isclass(thing) and issubclass(thing, Exception):
        return dict.fromkeys([name, *(f"{name} is {base.__name__}" for base in thing.__mro__[1:-3])])
    found = {name: parameters(thing) if _is_ours(thing) and not is_typeddict(thing) else None}
    if inspect.isclass(thing) and _is_ours(thing):
        ours = [vars(base) for base in thing.__mro__ if _is_ours(base)]
        members = {member for own in ours for member in (*own, *own.get("__annotations__", ()))}
        members |= {field.name for field in dataclasses.fields(thing)} if dataclasses.is_dataclass(thing) else set()
        for member in sorted(members):
            if not member.startswith("_") or _OPERATORS.fullmatch(member):
                value = getattr(thing, member, None)
                found[f"{name}.{member}"] = (
                    parameters(value) if inspect.isfunction(value) or inspect.ismethod(value) else None
                )
    return found


def _is_ours(thing):
    return (inspect.isclass(thing) or inspect.isroutine(thing)) and thing.__module__.startswith("socialsig")


def parameters(function):
    """As in a definition, with = for a default: ["path", "settings=", "*", "output="]."""
    written = []
    for each in inspect.signature(function).parameters.values():
        if each.kind in (Parameter.KEYWORD_ONLY, Parameter.VAR_POSITIONAL) and "*" not in written:
            written.append("*")
        stars = {Parameter.VAR_POSITIONAL: "*args=", Parameter.VAR_KEYWORD: "**kwargs="}
        written.append(stars.get(each.kind) or each.name + ("" if each.default is Parameter.empty else "="))
    return written


if __name__ == "__main__":
    for entry, written in surface().items():
        print(entry if written is None else f"{entry}({', '.join(written)})")
