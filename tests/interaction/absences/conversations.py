"""Parts of written conversations, for the tests of absences."""

from dataclasses import replace

from socialsig.interaction.derivation import with_conversation
from socialsig.timeline import Cue

OPENING = ("Ben", 0.5, 3.5, "I was at the station this morning.")
_OBSERVED = {"speech", "smile", "nod", "laugh", "unobserved_audio", "unobserved_video"}


def absences(timeline):
    return [cue for cue in timeline.cues() if cue.is_absence]


def with_looks(timeline, person, target, away):
    """`timeline` where `person`, whenever in view, looks toward `target` except during the `Spans` `away`."""
    seen = timeline.seen(person)
    looks = [Cue(kind="gaze_toward", person=person, target=target, start=s.start, end=s.end) for s in seen - away]
    looks += [Cue(kind="gaze_away", person=person, start=span.start, end=span.end) for span in seen & away]
    observed = tuple(cue for cue in timeline.all_cues if cue.kind in _OBSERVED)
    return with_conversation(replace(timeline, all_cues=observed).with_derived(looks))
