"""Runs the rules of plug-ins. Their cues are remembered in the observations, for wherever the plug-in is missing."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from socialsig import plugins
from socialsig.errors import PluginError, UsageError
from socialsig.interaction.corrections.cues import with_found
from socialsig.timeline import Cue, Timeline

_PLACEHOLDER = re.compile(r"\{\{([^{}]+)\}\}")


def with_plugins(timeline: Timeline) -> Timeline:
    """`timeline` with its plug-ins' kinds and cues, and with a note for each plug-in that could not be run."""
    for name in dict.fromkeys((*timeline.settings.extraction.plugins, *timeline.observations.ruled)):
        try:
            timeline, cues = _run(name, timeline)
        except (PluginError, UsageError) as error:
            if name not in timeline.observations.ruled:
                raise
            cues = _recalled(timeline, timeline.observations.ruled[name])
            cause = error if isinstance(error, PluginError) else f"The plug-in {name} is not installed."
            note = f"{cause} Its rules were not run{', so its cues are those that it last gave' * bool(cues)}."
            timeline = replace(with_found(timeline, cues), notes=(*timeline.notes, note))
        ruled = timeline.observations.ruled | {name: tuple(_nameless(timeline, cues))}
        timeline = replace(timeline, observations=replace(timeline.observations, ruled=ruled))
    return timeline


def _run(name: str, timeline: Timeline) -> tuple[Timeline, list[Cue]]:
    plugin, cues = plugins.load(name), []
    kinds = {kind.name: kind for kind in (*timeline.observations.kinds, *plugin.kinds)}
    timeline = replace(timeline, observations=replace(timeline.observations, kinds=tuple(kinds.values())))
    people = {"", *(person.name for person in timeline.people)}
    with plugins.blamed(name):
        for rule in plugin.rules:
            found = list(rule(timeline))
            for cue in found:
                if not isinstance(cue, Cue) or not {cue.person, cue.target} <= people:
                    raise ValueError(f"a rule gave {cue!r}, which is no Cue of this recording's people")
                cue.check()
            timeline = with_found(timeline, found)
            cues += found
    return timeline, cues


def _nameless(timeline: Timeline, cues: Sequence[Cue]) -> Iterator[Cue]:
    """Cues that know people by a face track or voice alone, and so outlast renaming and go with `forget`."""
    keys = {person.name: (*person.tracks, *person.voices, person.id)[0] for person in timeline.people}
    either = "|".join(map(re.escape, sorted(keys, key=len, reverse=True))) or "(?!)"
    names = re.compile(rf"(?<![0-9A-Za-z])(?:{either})(?![0-9A-Za-z])")
    for cue in cues:
        text, label = (names.sub(lambda name: "{{" + keys[name[0]] + "}}", each) for each in (cue.text, cue.label))
        yield replace(cue, person=keys.get(cue.person, ""), target=keys.get(cue.target, ""), text=text, label=label)


def _recalled(timeline: Timeline, remembered: Sequence[Cue]) -> list[Cue]:
    """The cues whose people, and whose trigger, are still on the timeline."""
    names = {key: one.name for one in timeline.people for key in (*one.tracks, *one.voices, one.id)} | {"": ""}
    cues = []
    for cue in remembered:
        if names.keys() >= {cue.person, cue.target, *_PLACEHOLDER.findall(cue.text + cue.label)}:
            text, label = (_PLACEHOLDER.sub(lambda key: names[key[1]], each) for each in (cue.text, cue.label))
            cues.append(replace(cue, person=names[cue.person], target=names[cue.target], text=text, label=label))
    with_all = with_found(timeline, cues)
    return [cue for cue in cues if not cue.trigger or with_all.cue(cue.trigger)]
