"""What was expected, could be observed, and did not happen."""

from collections.abc import Iterator

from socialsig.interaction.absences import omissions, replies, smiles_and_laughs
from socialsig.interaction.absences.observability import Watcher, obstacles
from socialsig.timeline import Cue, Timeline

_RULES = (
    replies.answers,
    replies.unreturned_greetings,
    smiles_and_laughs.unreturned_smiles,
    smiles_and_laughs.unjoined_laughs,
    omissions.withheld_gaze,
    omissions.missing_backchannels,
    omissions.trailing_off,
    omissions.prolonged_silences,
)


def absences(timeline: Timeline) -> Iterator[Cue]:
    """The built-in absences and those of `settings.expectations`, on a timeline that has its turns and faces."""
    watcher = Watcher(timeline)
    for rule in _RULES:
        yield from rule(watcher)
    for expected in timeline.settings.expectations:
        if not any(obstacles(timeline, expected)):
            yield from watcher.declared(expected)
