"""What a person leaves out on their own: a listener's look or "mm-hm", a sentence's ending, or any word at all."""

from collections.abc import Iterator

from socialsig.interaction.absences.observability import SECONDS_AFTER, SECONDS_BEFORE, Watcher
from socialsig.interaction.people import addressee, listeners
from socialsig.interaction.sentences import Lexicon, continues, has_ellipsis, is_finished, is_unpunctuated, lexicon_of
from socialsig.settings import Expectation
from socialsig.timeline import Cue, Person, Span, Spans, Timeline

_HABIT_SECONDS = 5.0
_MIN_HABIT_SHARE = 0.5
_MIN_AWAY_SHARE = 0.85
_LEAST_RESPONSES = 2
# The end of one turn and the responses to it can run this far into the next.
_HANDOVER_SECONDS = 1.0

_LEAST_WORDS = 3
_TRAILING_SILENCE_SECONDS = 1.5
_FADE_SECONDS = 0.5
_LEAST_OPENINGS = 2
_SHORTEST_TURN_SECONDS = 2.0
# On mixed audio, a voice with less speech than this may be a scrap of someone else's.
_LEAST_SPEECH_SECONDS = 3.0


def _listening(timeline: Timeline, listener: str, speaker: str) -> Spans:
    return timeline.spans("turn", speaker) - timeline.spans("turn", listener)


def _looking(timeline: Timeline, person: str, target: str) -> Spans:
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
        listened = _listening(timeline, listener, speaker)
        looks = _looking(timeline, listener, speaker) & listened
        away = timeline.spans("gaze_away", listener) & listened
        all_listened, all_looks = listened.duration, looks.duration
        for turn in turns:
            elsewhere = all_listened - listened.within(turn.span).duration
            if elsewhere >= _HABIT_SECONDS and away.coverage(turn.span) >= _MIN_AWAY_SHARE:
                habit = (all_looks - looks.within(turn.span).duration) / elsewhere
                if habit >= _MIN_HABIT_SHARE:
                    yield from watcher.claim(expected, turn, turn.span, [listener], certainty=habit)


def missing_backchannels(watcher: Watcher) -> Iterator[Cue]:
    """A long telling that draws nothing from an addressee whose usual rate predicts two responses or more."""
    timeline = watcher.timeline
    unheard = watcher.observed("audio").gaps(timeline.span).padded(SECONDS_AFTER)
    for (listener, speaker), turns in _addressed_turns(timeline, watcher.rules.long_telling).items():
        listened = _listening(timeline, listener, speaker)
        around, all_listened = listened.padded(_HANDOVER_SECONDS) - unheard, (listened | unheard).duration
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
    timeline, settled = watcher.timeline, Span(min(turn.start + _HANDOVER_SECONDS, turn.end), turn.end)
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
        just_after = Span(window.start + _FADE_SECONDS, window.start + _TRAILING_SILENCE_SECONDS)
        quiet = not timeline.cues("speech", span=just_after)
        following = timeline.words_in(window, sentence.person)
        # The capital of "I" does not show that a new sentence begins.
        picked_up = following and (continues(following[0].text) or following[0].text.split("'")[0] == "I")
        # Another's word in lower case completes it, or is its own end in the wrong voice.
        next_is_lower_case = any(continues(word.text) for word in timeline.words_in(window)[:1])
        completed = next_is_lower_case and not is_unpunctuated(sentence.text)
        if quiet and not picked_up and not completed and not timeline.cues("untranscribed", sentence.person, window):
            certainty = 0.6 if is_finished(sentence.text) else 0.8
            yield from watcher.claim(expected, sentence, window, [sentence.person], certainty=certainty)


def prolonged_silences(watcher: Watcher) -> Iterator[Cue]:
    """A participant who says nothing for long, and lets more chances at the floor pass than they usually would."""
    timeline = watcher.timeline
    holes = watcher.observed("audio").gaps()
    unheard = Spans(Span(hole.start - SECONDS_AFTER, hole.end + SECONDS_BEFORE) for hole in holes)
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
    if not speech or (speech.duration < _LEAST_SPEECH_SECONDS and not timeline.observations.overlap_heard):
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
    """The probability that someone who takes this share of their other openings lets so many pass, after any turn."""
    speech = watcher.timeline.spans("speech", name)
    if not speech:
        return 0.0
    others = len([turn for turn in chances if turn.start >= speech[0].start]) - len(passed)
    taken = sum(turn.person == name for turn in chances)
    # What was not heard counts against a habit, so that a hole cannot make one look stronger.
    holes = watcher.observed("audio").gaps(watcher.timeline.span)
    unheard = sum(1 + hole.duration / _SHORTEST_TURN_SECONDS for hole in holes)
    # One more taken and one more passed keep the share of very few openings from the extremes.
    share = (taken + 1) / (max(others, taken) + unheard + 2)
    all_passed = (1 - share) ** len(passed)
    return float(1 - (1 - all_passed) ** max(1, taken + unheard))
