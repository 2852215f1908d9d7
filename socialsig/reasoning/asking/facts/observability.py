"""Whether something could have been observed at all, and why not."""

from dataclasses import dataclass

from socialsig.timeline import Cue, Spans, Timeline

THROUGHOUT = 0.9
"""The observed share from which "it did not happen" needs no caveat."""

_HOLES = {
    "face": ("unobserved_video",),
    "picture": ("unobserved_video",),
    "gaze": ("unobserved_video", "unobserved_gaze"),
    "eyes": ("unobserved_video", "unobserved_eyes"),
    "anything": (),
}
_BY_EAR = ("audio", "words")


@dataclass(frozen=True)
class Observed:
    share: float
    limit: str
    """What hid the rest, as a clause."""
    holes: list[Cue]


def observed(timeline: Timeline, needs: str, person: str, scope: Spans | None = None) -> Observed:
    """How much of `scope`, or of the recording, the channel `needs` shows of `person`."""
    scope = (scope or Spans([timeline.span])).within(timeline.span)
    if needs not in (*_HOLES, *_BY_EAR):
        names = [person] if person else [each.name for each in timeline.people]
        measured = Spans(span for name in names for span in timeline.observed(needs, name))
        share = (scope & measured).duration / scope.duration if scope else 0.0
        whose = f"{person}'s " if person else ""
        return Observed(share, f"{whose}{needs} was not measured for {1 - share:.0%} of that time", [])
    owners = ("",) if needs == "picture" else ("", person)
    kinds = _HOLES.get(needs, ("unobserved_audio",))
    overlapping = (cue for kind in kinds for span in scope for cue in timeline.cues(kind, span=span))
    holes = list(dict.fromkeys(cue for cue in overlapping if cue.person in owners))
    # Where a head in profile faces is known, though the face is not measured.
    shown = timeline.observed(needs, person) if needs == "gaze" and person else Spans()
    share = ((scope - Spans(cue.span for cue in holes)) | (scope & shown)).duration / scope.duration if scope else 0.0
    if not shown and (lacking := _lacking(timeline, needs, person)):
        return Observed(0.0, lacking, holes)
    if needs not in _HOLES:
        subject, state = "sound", "missing"
    elif any(cue.kind != "unobserved_video" for cue in holes):
        subject, state = f"{person}'s gaze", "not readable"
    else:
        in_view = any(timeline.in_view(person).coverage(cue.span) > 0.5 for cue in holes)
        subject, state = f"{person}'s face", "covered, turned away or unreadable" if in_view else "out of view"
    return Observed(share, f"{subject} is {state} for {1 - share:.0%} of that time", holes)


def _lacking(timeline: Timeline, needs: str, person: str) -> str:
    """Why the channel shows nothing at any time, if that is so."""
    if needs == "anything":
        return "" if timeline.heard() or timeline.seen() else "the recording has no sound or picture that was analyzed"
    if needs in _HOLES:
        if not timeline.seen():
            return "the picture was not analyzed" if timeline.media.has_video else "the recording has no picture"
        if needs != "picture" and not (person and timeline.seen(person)):
            if person and (faces := [other.name for other in timeline.people if other.tracks and not other.voices]):
                return f"no face could be linked to {person}'s voice, though it may be that of {' or '.join(faces)}"
            return (
                f"{person}'s face is never {'readable' if timeline.in_view(person) else 'in view'}"
                if person
                else "no face was found"
            )
        return ""
    if not timeline.heard():
        return "the sound was not analyzed" if timeline.media.has_audio else "the recording has no sound"
    if needs == "words" and not timeline.transcribed:
        return "the words were not transcribed"
    if person and not timeline.would_be_heard(timeline.person(person)):
        return f"no voice could be linked to {person}'s face"
    return ""
