"""Fills the templates. Every value is escaped, and the pages may run only their own script and reach no network."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from socialsig._version import __version__
from socialsig.report import layout
from socialsig.report.layout import spelled
from socialsig.timeline import clock

_POLICY = (
    "default-src 'none'; script-src 'sha256-{}'; style-src 'unsafe-inline'; img-src data:; "
    "media-src 'self' file: blob:; base-uri 'none'; form-action 'none'"
)


@dataclass(frozen=True, kw_only=True)
class Served:
    """The addresses that a page needs when `socialsig review` serves it."""

    media: str = ""
    page: str = ""
    check: str = ""
    """The corpus page's section on the blind check."""
    index: str = ""
    """Empty where one result is served on its own."""


def render(
    template: str,
    *,
    styles: Sequence[str] = (),
    scripts: Sequence[str] = (),
    served: Served | None = None,
    **values: Any,
) -> str:
    script = "\n".join(_asset(f"{name}.js") for name in scripts)
    policy = _POLICY.format(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode())
    return (
        _environment()
        .get_template(template)
        .render(
            style="\n".join(_asset(f"{name}.css") for name in styles),
            script=script,
            policy=f"{policy}; connect-src 'self'" if served else policy,
            served=served,
            **values,
        )
    )


def fragment(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(**values)


def inert_json(value: object) -> str:
    """JSON that cannot end the script element that holds it."""
    return msgspec.json.encode(value, enc_hook=float).decode().replace("<", "\\u003c")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("socialsig.report", "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(version=__version__, palette=layout)
    environment.filters.update(clock=clock, spelled=spelled, percent="{:.0%}".format, counted=_counted)
    return environment


def _asset(name: str) -> str:
    return files("socialsig.report").joinpath("assets", name).read_text(encoding="utf-8")


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"
