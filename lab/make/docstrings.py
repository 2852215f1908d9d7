"""A Griffe extension that prepares docstrings for the manual's API pages. mkdocs.yml names it."""

import re
from pathlib import Path
from typing import Any

import griffe

DOCS = Path(__file__).parents[2] / "docs"
PAGE_PATH = re.compile(r"\bdocs/((?:guide|methods|reference)/[\w-]+\.md)")


class AsMarkdown(griffe.Extension):
    """Fences a docstring's example, which comes last, and turns the paths of the manual's pages into links."""

    def on_object(self, *, obj: griffe.Object, **kwargs: Any) -> None:
        if obj.docstring:
            prose, prompt, example = obj.docstring.value.partition(">>> ")
            prose = PAGE_PATH.sub(_link, prose.strip())
            obj.docstring.value = f"{prose}\n\n```pycon\n{prompt}{example}\n```" if example else prose


def _link(path: re.Match[str]) -> str:
    """A link from docs/reference/python, under the page's title."""
    title = (DOCS / path[1]).read_text(encoding="utf-8").splitlines()[0].removeprefix("# ")
    return f"[{title}](../../{path[1]})"
