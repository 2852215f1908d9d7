"""What was expected, could be observed, and did not happen."""

from collections.abc import Iterator

from socialsig.interaction.absences import listening, replies, unsaid, warmth
from socialsig.interaction.absences.watching import Watcher
from socialsig.interaction.expectations import obstacles
from socialsig.timeline import Cue, Timeline

__all__ = ["absences"]

_RULES = (
    replies.answers,
    replies.unreturned_greetings,
    warmth.unreturned_smiles,
    warmth.unjoined_laughs,
    listening.withheld_gaze,
    listening.missing_backchannels,
    unsaid.trailing_off,
    unsaid.prolonged_silences,
)


def absences(timeline: Timeline) -> Iterator[Cue]:
    """The built-in absences and those of `settings.expectations`, on a timeline that has its turns and faces."""
    watcher = Watcher(timeline)
    for rule in _RULES:
        yield from rule(watcher)
    for expected in timeline.settings.expectations:
        if not any(obstacles(timeline, expected)):
            yield from watcher.declared(expected)
