"""Who holds the floor: turns, overlaps, interruptions and floor transfers."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from socialsig.interaction.lexicon import lexicon_of
from socialsig.interaction.sentences import is_finished, joined
from socialsig.interaction.silences import drowned
from socialsig.interaction.timing import ESTIMATED, Edges
from socialsig.timeline import Cue, Span, Spans, Timeline

_WORD_SLACK = 0.15
# Someone else who speaks alone for this long in a pause has taken the floor.
_FLOOR_TAKEN = 0.15
_LONGEST_BLIP = 0.5
_SHORTEST_OVERLAP = 0.03
_LONG_OVERLAP = 1.0
# Two who start within this time of each other have started together.
_TOGETHER = 0.2
_CUT_OFF = ("-", "\N{EN DASH}", "\N{EM DASH}")


def turns(timeline: Timeline) -> Iterator[Cue]:
    rules = timeline.settings.turns
    talk = {person.name: _floor_talk(timeline, person.name) for person in timeline.people}
    for name, own in talk.items():
        others = Spans(span for other, spans in talk.items() if other != name for span in spans)
        held = Spans(
            pause
            for pause in own.gaps()
            if pause.duration < rules.turn_pause
            and (pause.duration < 2 * rules.shortest_silence or others.within(pause).duration < _FLOOR_TAKEN)
        )
        for turn in own | held:
            yield _cue("turn", turn, name, text=joined(timeline.words_in(turn.padded(_WORD_SLACK), name)))


def overlaps(timeline: Timeline) -> Iterator[Cue]:
    for one, other in combinations([person.name for person in timeline.people], 2):
        for span in (timeline.spans("speech", one) & timeline.spans("speech", other)).lasting(_SHORTEST_OVERLAP):
            one_was_first = timeline.spans("speech", one).coverage(Span(span.start - 0.001, span.start)) > 0
            incoming, outgoing = (other, one) if one_was_first else (one, other)
            text = f"{incoming} and {outgoing} speak at once for {span.duration:.1f} s."
            yield _cue("overlap", span, incoming, outgoing, text=text, value=span.duration * 1000)


def floor_transfers(timeline: Timeline) -> Iterator[Cue]:
    """Each heard change of speaker, with its offset in milliseconds: negative where the turns overlap."""
    holder: Cue | None = None
    music, edges = drowned(timeline), Edges(timeline)
    for turn in timeline.cues("turn"):
        if holder and turn.end <= holder.end:
            continue
        if holder and turn.person != holder.person:
            offset = turn.start - holder.end
            between = Span(min(holder.end, turn.start), max(holder.end, turn.start))
            heard = all(timeline.heard(cue.person).coverage(between) > 0.999 for cue in (holder, turn))
            if heard and not timeline.cues("speech", "", between) and not music.within(between):
                when = f"{abs(offset) * 1000:.0f} ms {'after' if offset >= 0 else 'before'}"
                label = ESTIMATED if edges.is_estimated(holder.person, holder.end, turn.person, turn.start) else ""
                text = f"{turn.person} starts {when} {holder.person} stops{' (estimated)' if label else ''}."
                transfer = _cue("floor_transfer", between, turn.person, holder.person, text=text, value=offset * 1000)
                yield replace(transfer, label=label)
                if turn.start - holder.start >= _TOGETHER and _cuts_off(timeline, holder, -offset):
                    text = f"{turn.person} cuts in on {holder.person}."
                    yield _cue("interruption", between, turn.person, holder.person, text=text, value=-offset * 1000)
        holder = turn


def is_blip(timeline: Timeline, speech: Cue) -> bool:
    """A brief sound on its own in which no word was found: it may be a click or a breath, and may be a "mm"."""
    if not timeline.transcribed or speech.source != "measured" or speech.duration > _LONGEST_BLIP:
        return False
    near = timeline.cues("speech", speech.person, speech.span.padded(2 * timeline.settings.turns.shortest_silence))
    alone = sum(cue.duration for cue in near) <= _LONGEST_BLIP
    return alone and not timeline.words_in(Span(near[0].start, near[-1].end).padded(_WORD_SLACK), speech.person)


def _floor_talk(timeline: Timeline, name: str) -> Spans:
    """A person's speech, less their backchannels, their blips and their laughs without words."""
    laughs = timeline.spans("laugh", name) | timeline.spans("possible_laugh", name)

    def only_laughs(span: Span) -> bool:
        said = timeline.words_in(span, name)
        return laughs.coverage(span) >= 0.5 and (
            not said or lexicon_of(timeline, said).is_only("laughter", joined(said))
        )

    talk = Spans(cue.span for cue in timeline.cues("speech", name) if not is_blip(timeline, cue)) - timeline.spans(
        "backchannel", name
    )
    return Spans(span for span in talk if not only_laughs(span))


def _cuts_off(timeline: Timeline, holder: Cue, overlap: float) -> bool:
    """The newcomer started well before the end, and the speaker gave up mid-sentence or was talked over at length."""
    if not timeline.observations.overlap_heard and holder.text.endswith(_CUT_OFF):
        # Mixed audio may show no overlap, only a broken word with the newcomer latched on.
        return overlap > -timeline.settings.turns.shortest_silence
    unfinished = bool(holder.text) and not is_finished(holder.text)
    return overlap >= timeline.settings.turns.interruption_overlap and (unfinished or overlap >= _LONG_OVERLAP)


def _cue(kind: str, span: Span, person: str, target: str = "", *, text: str = "", value: float | None = None) -> Cue:
    value = None if value is None else round(value)
    return Cue(kind=kind, start=span.start, end=span.end, person=person, target=target, text=text, value=value)
