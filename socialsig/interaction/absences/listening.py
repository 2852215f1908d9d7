"""Listeners who fall short of their own habit: no look, or no "mm-hm".

Time that was not observed counts against a habit, so that losing a channel cannot make one look stronger.
"""

from collections.abc import Iterator

from socialsig.interaction.absences.watching import AFTER, Watcher
from socialsig.interaction.people import addressee
from socialsig.settings import Expectation
from socialsig.timeline import Cue, Span, Spans, Timeline

_HABIT_SECONDS = 5.0
_USUALLY_LOOKS, _LOOKS_ELSEWHERE = 0.5, 0.85
_LEAST_RESPONSES = 2
# The end of one turn and the responses to it can run this far into the next.
_HANDOVER = 1.0


def listening(timeline: Timeline, listener: str, speaker: str) -> Spans:
    return timeline.spans("turn", speaker) - timeline.spans("turn", listener)


def looking(timeline: Timeline, person: str, target: str) -> Spans:
    return Spans(cue.span for cue in timeline.cues("gaze_toward", person) if cue.target == target)


def withheld_gaze(watcher: Watcher) -> Iterator[Cue]:
    """An addressee who usually looks toward this speaker, and is seen to look away throughout a turn."""
    timeline = watcher.timeline
    expected = Expectation(
        kind="withheld_gaze",
        trigger="turn",
        responses=("gaze_toward",),
        window=watcher.rules.addressed_turn,
        needs=("gaze",),
        wording="{person} does not look toward {target}, who is speaking, as they usually do.",
    )
    for (listener, speaker), turns in _addressed_turns(timeline, expected.window).items():
        listened = listening(timeline, listener, speaker)
        looks = looking(timeline, listener, speaker) & listened
        away = timeline.spans("gaze_away", listener) & listened
        all_listened, all_looks = listened.duration, looks.duration
        for turn in turns:
            elsewhere = all_listened - listened.within(turn.span).duration
            if elsewhere >= _HABIT_SECONDS and away.coverage(turn.span) >= _LOOKS_ELSEWHERE:
                habit = (all_looks - looks.within(turn.span).duration) / elsewhere
                if habit >= _USUALLY_LOOKS:
                    yield from watcher.claim(expected, turn, turn.span, [listener], certainty=habit)


def missing_backchannels(watcher: Watcher) -> Iterator[Cue]:
    """A long telling that draws nothing from an addressee whose usual rate predicts two responses or more."""
    timeline = watcher.timeline
    unheard = watcher.observed("audio").gaps(timeline.span).padded(AFTER)
    for (listener, speaker), turns in _addressed_turns(timeline, watcher.rules.long_telling).items():
        listened = listening(timeline, listener, speaker)
        around, all_listened = listened.padded(_HANDOVER) - unheard, (listened | unheard).duration
        sounds, nods = (
            sum(around.coverage(cue.span) > 0 for cue in timeline.cues(kind, listener))
            for kind in ("backchannel", "nod")
        )
        for turn in turns:
            usual = sounds + (nods if watcher.can_observe("face", [listener], turn.span) else 0)
            if usual < _LEAST_RESPONSES or usual * turn.duration < _LEAST_RESPONSES * (all_listened - turn.duration):
                continue
            expected = Expectation(
                kind="missing_backchannel",
                trigger="turn",
                responses=("speech", "sentence", *timeline.responses_to("turn")),
                window=turn.duration,
                # Mixed audio hides a sound made under the speaker's voice, and a habitual nodder must be seen.
                needs=("audio",) if timeline.observations.overlap_heard and nods <= sounds else ("audio", "face"),
                wording=f"Unusually, {{person}} does not respond during {turn.duration:.0f} s of {{target}}'s talk.",
            )
            if not _responds(watcher, expected, turn, listener):
                yield from watcher.claim(expected, turn, turn.span, [listener], certainty=0.8)


def _responds(watcher: Watcher, expected: Expectation, turn: Cue, listener: str) -> bool:
    """Whether the listener, or a face that may be theirs, does anything during `turn`."""
    timeline, settled = watcher.timeline, Span(min(turn.start + _HANDOVER, turn.end), turn.end)
    # A laugh or a smile may be left over from the turn before. A gesture is brief.
    gestures = (kind for kind in timeline.responses_to("turn") if timeline.kind(kind).is_gesture)
    early = watcher.responses(("backchannel", *gestures), turn, turn.span)
    responses = early + watcher.responses(expected.responses, turn, settled)
    return any(cue.person in (listener, "") or not timeline.person(cue.person).voices for cue in responses)


def _addressed_turns(timeline: Timeline, shortest: float) -> dict[tuple[str, str], list[Cue]]:
    """Turns of at least `shortest` seconds, by their addressee and their speaker."""
    addressed: dict[tuple[str, str], list[Cue]] = {}
    for turn in timeline.cues("turn"):
        if turn.person and turn.duration >= shortest and (listener := addressee(timeline, turn.person, turn.span)):
            addressed.setdefault((listener, turn.person), []).append(turn)
    return addressed
