"""Silences, as conversation analysts divide them: pauses, gaps and lapses."""

from collections.abc import Iterator
from dataclasses import replace

from socialsig.interaction.pace import pace
from socialsig.interaction.sentences import is_finished
from socialsig.timeline import Cue, Span, Spans, Timeline

# A backchannel can lie between a silence and the turn that it belongs to.
_REACH = 5.0
_TOUCHING = 0.01


def heard_from_all(timeline: Timeline) -> Spans:
    """Where anyone who spoke would have been heard."""
    return timeline.spans("unobserved_audio").gaps(timeline.span)


def drowned(timeline: Timeline) -> Spans:
    """Where music or other loud sound takes the place of talk. That is no silence, and a reply could hide under it."""
    sounds = (name for name, kind in timeline.kinds.items() if kind.hides_talk and kind.lane != "unobserved")
    return Spans(span for name in sounds for span in timeline.spans(name))


def silences(timeline: Timeline) -> Iterator[Cue]:
    """A pause is within one speaker's talk, a gap at a change of speaker, and a lapse a long one at a turn's end."""
    speech = timeline.spans("speech") | timeline.spans("laugh") | timeline.spans("possible_laugh")
    heard, slow = heard_from_all(timeline) - drowned(timeline), pace(timeline)
    music = timeline.spans("background_music")
    if not speech:
        return
    for quiet in speech.gaps(Span(speech[0].start, max(speech[-1].end, timeline.span.end))):
        before = max(timeline.cues("turn", span=Span(quiet.start - _REACH, quiet.start)), key=_end, default=None)
        after = next(iter(timeline.cues("turn", span=Span(quiet.end, quiet.end + _REACH))), None)
        if timeline.cues("speech", "", quiet.padded(_TOUCHING)):
            # Beside talk of an unknown speaker, nobody can be said to follow anybody.
            continue
        outgoing, incoming = before.person if before else "", after.person if after else ""
        for piece in heard.within(quiet).lasting(timeline.settings.turns.shortest_silence):
            # A silence that runs into a hole, into music or off the end has no known length or next speaker.
            whole = piece == quiet and after is not None
            mid_sentence = whole and before and incoming == outgoing and before.text and not is_finished(before.text)
            what = "without speech, over music" if music.coverage(piece) > 0.5 else "of silence"
            text = f"{'' if whole else 'At least '}{piece.duration:.1f} s {what}."
            if piece.duration >= slow.lapse and not mid_sentence:
                yield _silence("lapse", piece, incoming if whole else "", outgoing, text)
            elif whole and incoming == outgoing:
                yield _silence("pause", piece, incoming, "", text)
            elif whole:
                gap = _silence("gap", piece, incoming, outgoing, text)
                yield replace(gap, label="long") if piece.duration >= slow.marked_delay else gap


def _end(cue: Cue) -> float:
    return cue.end


def _silence(kind: str, span: Span, person: str, target: str, text: str) -> Cue:
    return Cue(
        kind=kind,
        start=span.start,
        end=span.end,
        person=person,
        target=target,
        text=text,
        value=round(span.duration * 1000),
    )
