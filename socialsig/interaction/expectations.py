"""Checks the kinds that a user's expectations name. A misspelt response would never come, and so accuse people."""

import difflib
from collections.abc import Collection, Iterator

from socialsig import plugins
from socialsig.errors import UsageError
from socialsig.interaction.observability import language_limit
from socialsig.settings import Expectation, Settings
from socialsig.timeline import KINDS, Timeline


def check_expectations(settings: Settings, own_kinds: Collection[str] = ()) -> None:
    """Raise unless each expectation is a new kind, and names only built-in kinds, those of plug-ins and `own_kinds`."""
    loaded = [plugins.load(name) for name in settings.extraction.plugins if plugins.usable(name)]
    declared = {*KINDS, *(kind.name for plugin in loaded for kind in plugin.kinds)}
    known = {*declared, *own_kinds}
    for expected in settings.expectations:
        if expected.kind in declared or not expected.kind.strip():
            raise UsageError(
                f"An expectation cannot be called {expected.kind!r}: its kind names the new absence, and must be a "
                "name that no other kind of cue has, such as unacknowledged_thanks."
            )
        for name in (name for name in (expected.trigger, *expected.responses) if name not in known):
            near = difflib.get_close_matches(name.lower(), known, 1)
            way_out = f"Did you mean {near[0]!r}?" if near else "docs/codebook.md lists them."
            raise UsageError(
                f"{expected.kind}: there is no kind of cue {name!r}. {way_out} A plug-in's kind needs --with, and its "
                "entry in the plug-in's kinds."
            )


def kinds_in(timeline: Timeline) -> set[str]:
    """The kinds that a timeline declares or holds."""
    return {*timeline.kinds, *(cue.kind for cue in timeline.all_cues)}


def obstacles(timeline: Timeline, expected: Expectation) -> Iterator[str]:
    """Why an expectation cannot be applied to this timeline, each as a clause."""
    if expected.kind in timeline.kinds and timeline.kind(expected.kind).lane != "absence":
        yield "another kind of cue has that name"
    known = kinds_in(timeline)
    for name in expected.responses:
        if name not in known:
            yield f"there is no kind of cue {name!r}"
        elif timeline.kind(name).channel == "words" and "speech" not in expected.responses:
            limit = language_limit(timeline, name) if timeline.transcribed else "the words were not transcribed"
            yield from filter(None, [limit])
