"""Talk that a person leaves out on their own: an ending, or any word at all."""

from collections.abc import Iterator

from socialsig.interaction.absences.watching import AFTER, BEFORE, Watcher
from socialsig.interaction.lexicon import Lexicon, lexicon_of
from socialsig.interaction.people import listeners
from socialsig.interaction.sentences import continues, has_ellipsis, is_finished, is_unpunctuated
from socialsig.settings import Expectation
from socialsig.timeline import Cue, Person, Span, Spans, Timeline

_LEAST_WORDS = 3
_TRAILING_SILENCE = 1.5
_VOICE_FADES = 0.5
_LEAST_OPENINGS = 2
_SHORTEST_TURN = 2.0
# On mixed audio, a voice with less speech than this may be a scrap of someone else's.
_LEAST_SPEECH = 3.0


def trailing_off(watcher: Watcher) -> Iterator[Cue]:
    """A sentence that stops on "and", "the" or an ellipsis, falls into silence, and is not picked up again."""
    timeline = watcher.timeline
    expected = Expectation(
        kind="trailing_off",
        trigger="sentence",
        responses=("speech",),
        window=watcher.rules.resumption_window,
        needs=("audio",),
        wording="{person} leaves the sentence unfinished.",
    )
    for sentence in timeline.cues("sentence"):
        # A question that ends on "or" hands over the floor.
        asks = timeline.cues("question", sentence.person, sentence.span)
        if asks or not sentence.person or not _dangles(sentence.text, lexicon_of(timeline, sentence)):
            continue
        window = Span(sentence.end, sentence.end + expected.window)
        quiet = not timeline.cues("speech", span=Span(window.start + _VOICE_FADES, window.start + _TRAILING_SILENCE))
        following = timeline.words_in(window, sentence.person)
        # The capital of "I" does not show that a new sentence begins.
        picked_up = following and (continues(following[0].text) or following[0].text.split("'")[0] == "I")
        # Another's word in lower case completes it, or is its own end in the wrong voice.
        completed = any(continues(word.text) for word in timeline.words_in(window)[:1]) and not is_unpunctuated(
            sentence.text
        )
        if quiet and not picked_up and not completed and not timeline.cues("untranscribed", sentence.person, window):
            certainty = 0.6 if is_finished(sentence.text) else 0.8
            yield from watcher.claim(expected, sentence, window, [sentence.person], certainty=certainty)


def prolonged_silences(watcher: Watcher) -> Iterator[Cue]:
    """A participant who says nothing for long, and lets more chances at the floor pass than they usually would."""
    timeline = watcher.timeline
    unheard = Spans(Span(hole.start - AFTER, hole.end + BEFORE) for hole in watcher.observed("audio").gaps())
    for person in timeline.people:
        may_speak = timeline.spans("speech", person.name) | timeline.spans("speech", "")
        silent = (_present(timeline, person) & watcher.observed("audio")) - may_speak
        stretches = (silent - unheard).lasting(watcher.rules.prolonged_silence)
        chances = _openings(timeline, person.name) if stretches else []
        for quiet in stretches:
            openings = [turn for turn in chances if quiet.start <= turn.start < quiet.end]
            if len(openings) < _LEAST_OPENINGS or person.name not in listeners(timeline, openings[0].person, quiet):
                continue
            if _by_chance(watcher, person.name, chances, openings) > watcher.rules.silence_chance:
                continue
            expected = Expectation(
                kind="prolonged_silence",
                trigger="turn",
                responses=("speech",),
                window=quiet.duration,
                needs=("audio",),
                wording=f"{{person}} is not heard for {quiet.duration:.0f} s while the talk goes on.",
            )
            certainty = 1.0 if timeline.observations.overlap_heard else 0.7
            yield from watcher.claim(expected, openings[0], quiet, [person.name], certainty=certainty)


def _dangles(text: str, words: Lexicon) -> bool:
    *earlier, last = text.split() or [""]
    # "Plan A" is complete.
    hanging = has_ellipsis(text) or (continues(last) and words.is_only("dangling", last))
    return hanging and len(earlier) + 1 >= _LEAST_WORDS


def _present(timeline: Timeline, person: Person) -> Spans:
    """Where a person is in view, and from their first word on. Nowhere, if their talk may pass for another's."""
    speech = timeline.spans("speech", person.name)
    if not person.voices:
        in_view = timeline.seen(person.name).bridged(timeline.settings.absences.prolonged_silence)
        return in_view if timeline.would_be_heard(person) else Spans()
    if not speech or (speech.duration < _LEAST_SPEECH and not timeline.observations.overlap_heard):
        return Spans()
    return timeline.seen(person.name) | Spans([Span(speech[0].start, max(speech[0].start, timeline.span.end))])


def _openings(timeline: Timeline, name: str) -> list[Cue]:
    """The turns that `name` could have begun: another had finished, and the floor changed hands or lay in a lapse."""
    turns = [turn for turn in timeline.cues("turn") if turn.person]
    after_lapse = {lapse.end for lapse in timeline.cues("lapse")}
    previous = ["", *(turn.person for turn in turns)]
    return [
        turn
        for turn, before in zip(turns, previous, strict=False)
        if before != name and (turn.person != before or turn.start in after_lapse)
    ]


def _by_chance(watcher: Watcher, name: str, chances: list[Cue], passed: list[Cue]) -> float:
    """How likely someone who takes this share of their other openings is to let so many pass, after any turn."""
    speech = watcher.timeline.spans("speech", name)
    if not speech:
        return 0.0
    others = len([turn for turn in chances if turn.start >= speech[0].start]) - len(passed)
    taken = sum(turn.person == name for turn in chances)
    # What was not heard counts against a habit, so that a hole cannot make one look stronger.
    unheard = sum(1 + hole.duration / _SHORTEST_TURN for hole in watcher.observed("audio").gaps(watcher.timeline.span))
    # One more taken and one more passed keep the share of very few openings from the extremes.
    share = (taken + 1) / (max(others, taken) + unheard + 2)
    return float(1 - (1 - (1 - share) ** len(passed)) ** max(1, taken + unheard))
