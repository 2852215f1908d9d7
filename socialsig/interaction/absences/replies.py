"""Replies that never came, or came late: to questions and to greetings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import fmean

from socialsig.interaction.absences.observability import Watcher
from socialsig.interaction.people import listeners
from socialsig.interaction.questions import expects_answer, is_doubtful
from socialsig.interaction.sentences import WORD_SLACK, joined, lexicon_of
from socialsig.interaction.turns import is_blip
from socialsig.settings import Expectation
from socialsig.timeline import Cue, Span, Timeline

# Word times and speech edges differ by about this much.
_EDGE_SECONDS = 0.35
_RELEASE_SECONDS = 0.25  # A last consonant can sound this long after its word's end.
# People often answer before a question is over: in its second half, or in its last half second.
_EARLY_SECONDS = 0.5
_LONGEST_AFTERTHOUGHT_SECONDS = 3.0
_LONGEST_WAIT_SECONDS = 30.0
"""Seconds of silence after which talk is a new beginning, and no longer an answer."""
_BREATH_SECONDS = 0.5
_SURE_VOICE_CONFIDENCE = 0.7
_SURE_QUESTION_CONFIDENCE = 0.9
_GREETING_EXCHANGE_SECONDS = 20.0
_LONGEST_OPENING_SECONDS = 10.0
_MISHEARD_WORDS = 3
_MISHEARD_SECONDS = 2.0


@dataclass(frozen=True)
class Sequel:
    """What follows a question."""

    window: Span
    """The time for an answer, from where the asker's voice stops. It reaches as far as a late answer."""
    early: float
    """From this time on, before the question is over, a response counts already."""
    replies: list[Cue]
    """All that others say or do from then on."""
    resumed: Cue | None
    """The asker's next talk in the window."""
    first: Cue | None
    """The reply by which the answer is timed."""


def sequel(watcher: Watcher, question: Cue) -> Sequel:
    timeline = watcher.timeline
    asked = _voice_ends(timeline, _last_afterthought(watcher, question))
    # Of a question in several pieces, only the last can be answered early.
    pieces = timeline.cues("sentence", question.person, question.span)
    piece = min([question, *pieces[-1:]], key=attrgetter("duration"))
    early = min(asked, question.end - min(piece.duration, max(_EARLY_SECONDS, piece.duration / 2)))
    window = Span(asked, asked + watcher.rules.answer_window)
    following = _next_talk(timeline, asked)
    if following and following.start >= window.end and _is_late_answer(timeline, question, following):
        window = Span(asked, following.start + _EDGE_SECONDS)
    resumed = _resumption(timeline, question.person, window)
    replies = watcher.responses(("speech", *timeline.responses_to("question")), question, Span(early, window.end))
    return Sequel(window, early, replies, resumed, _first_to_time(timeline, replies, resumed, asked))


def answers(watcher: Watcher) -> Iterator[Cue]:
    """Direct questions that nobody answers, or answers late."""
    timeline, slow = watcher.timeline, watcher.pace
    for question in timeline.cues("question"):
        if not expects_answer(question):
            continue
        after = sequel(watcher, question)
        window, replies, resumed, first = after.window, after.replies, after.resumed, after.first
        asked = window.start
        expected = Expectation(
            kind="unanswered_question",
            trigger="question",
            # A corrected transcript can hold a word where no speech was detected.
            responses=("speech", *timeline.responses_to("question"), "sentence"),
            window=watcher.rules.answer_window,
            lookback=asked - after.early,
            needs=("audio",),
            wording="{person} does not answer {target}'s question.",
            spoken_wording="{person} gives {target}'s question no spoken answer.",
        )
        people = listeners(timeline, question.person, window)
        if replies and (not resumed or replies[0].start <= resumed.start):
            if first and first.start - asked >= slow.marked_delay and first.person in people:
                yield from _delayed(watcher, expected, question, Span(asked, first.start), first.person)
            continue
        if is_doubtful(question):
            continue
        people = [question.target] if question.target in people else people
        if not resumed:
            if not _heard_until_talk_goes_on(watcher, asked):
                continue
            if people:
                yield from watcher.unmet(expected, question, window, people)
            elif _others_may_go_unnoticed(timeline) and _asks_the_listener(timeline, question):
                nobody = replace(expected, spoken_wording="Nobody is heard to answer {target}'s question.")
                yield from watcher.unmet(nobody, question, window, [""], certainty=0.7)
        elif resumed.start - asked >= slow.marked_delay and not _may_be_an_answer(timeline, resumed):
            wait = Span(asked, resumed.start)
            if wait.duration >= slow.lapse or _gives_up_waiting(timeline, resumed):
                yield from watcher.unmet(expected, question, wait, people)
            # After a shorter wait the asker may only be adding a thought, so the whole window must stay empty.
            elif not _asks_again(timeline, question, resumed):
                # A lapse at the usual pace stands by itself, whatever the asker's next words might hide.
                if wait.duration >= timeline.settings.turns.lapse and not replies:
                    yield from watcher.unmet(expected, question, wait, people, certainty=0.7)
                elif _asks_the_listener(timeline, question):
                    yield from watcher.unmet(expected, question, window, people, certainty=0.7)


def unreturned_greetings(watcher: Watcher) -> Iterator[Cue]:
    """A first greeting or farewell that draws no word, nod or smile."""
    timeline = watcher.timeline
    for greeting in timeline.cues("greeting"):
        window = _greeting_window(watcher, greeting)
        if greeting.person and window and _opens_the_exchange(watcher, greeting):
            expected = Expectation(
                kind="unreturned_greeting",
                trigger="greeting",
                responses=("speech", "sentence", *timeline.responses_to("greeting")),
                window=watcher.rules.greeting_window,
                lookback=max(0.0, window.start - greeting.start),
                needs=("audio",),
                wording=f"{{person}} does not return {{target}}'s {greeting.label or 'greeting'}.",
            )
            yield from watcher.unmet(expected, greeting, window, listeners(timeline, greeting.person, window))


def _last_afterthought(watcher: Watcher, question: Cue) -> Cue:
    """The question, or the last of the brief remarks that follow it at once and leave it standing: "Please"."""
    timeline, last = watcher.timeline, question
    after = Span(question.end, question.end + _LONGEST_AFTERTHOUGHT_SECONDS)
    for sentence in timeline.cues("sentence", question.person, after):
        words = lexicon_of(timeline, sentence)
        addressed = words.has("second_person", sentence.text) or words.starts("afterthoughts", sentence.text)
        prompt = sentence.start - last.end < watcher.pace.marked_delay and sentence.end <= after.end
        if not prompt or not addressed or timeline.cues("question", question.person, sentence.span):
            break
        if words.starts("answers", sentence.text) or words.starts("reasons", sentence.text):
            break
        last = sentence
    return last


def _voice_ends(timeline: Timeline, sentence: Cue) -> float:
    """Where the sound of a sentence stops, which is truer than its last word's time."""
    # A last consonant can stand a little apart, with no word of its own.
    around = Span(sentence.end - _EDGE_SECONDS, sentence.end + _RELEASE_SECONDS)
    nearby = [
        cue
        for cue in timeline.cues("speech", sentence.person, around)
        if cue.start < sentence.end or (cue.duration <= _EDGE_SECONDS and not _said(timeline, cue))
    ]
    if nearby and not timeline.words_in(Span(sentence.end, max(sentence.end, nearby[-1].end)), sentence.person):
        return nearby[-1].end if nearby[-1].end <= sentence.end + 2 * _EDGE_SECONDS else sentence.end
    return sentence.end


def _resumption(timeline: Timeline, person: str, window: Span) -> Cue | None:
    """The next talk of `person`. On a microphone of their own, a brief wordless sound is a breath."""
    for speech in timeline.cues("speech", person, window):
        if not timeline.observations.overlap_heard or speech.duration > _BREATH_SECONDS or _said(timeline, speech):
            return speech
    return None


def _next_talk(timeline: Timeline, asked: float) -> Cue | None:
    """The first speech after a question, by anyone, that is more than a blip."""
    later = timeline.cues("speech", span=Span(asked, asked + _LONGEST_WAIT_SECONDS))
    return next((cue for cue in later if not is_blip(timeline, cue) and not _is_under_talk(timeline, cue)), None)


def _is_under_talk(timeline: Timeline, speech: Cue) -> bool:
    """Whether `speech` has no words and starts with another's talk, of which on a shared channel it may be a part."""
    if timeline.observations.overlap_heard or not timeline.transcribed or _said(timeline, speech):
        return False
    others = (cue for cue in timeline.cues("speech", span=speech.span) if cue.person != speech.person)
    return any(abs(cue.start - speech.start) <= WORD_SLACK and _said(timeline, cue) for cue in others)


def _is_late_answer(timeline: Timeline, question: Cue, talk: Cue) -> bool:
    """Whether `talk` is the addressee's, or another's that opens like an answer. After "Anyway", it has moved on."""
    if talk.person == question.person or _gives_up_waiting(timeline, talk):
        return False
    return talk.person in (question.target, "") or lexicon_of(timeline, talk).starts("answers", _said(timeline, talk))


def _heard_until_talk_goes_on(watcher: Watcher, asked: float) -> bool:
    """Whether a late answer would have been heard. A hole in the sound could hide one."""
    following = _next_talk(watcher.timeline, asked)
    return watcher.has_context("audio", [""], asked, following.start if following else asked + _LONGEST_WAIT_SECONDS)


def _first_to_time(timeline: Timeline, replies: list[Cue], resumed: Cue | None, asked: float) -> Cue | None:
    """The first reply before the asker goes on. A blip rules out an absence, but is too doubtful to time a reply by."""
    timed = [
        cue for cue in replies if cue.kind != "speech" or not (is_blip(timeline, cue) or _is_under_talk(timeline, cue))
    ]
    timed = [cue for cue in timed if not resumed or cue.start <= resumed.start]
    # Thanks that the question talks over are for what came before it.
    talked_over = len(timed) > 1 and timed[0].end < asked
    if talked_over and lexicon_of(timeline, timed[0]).matches("thanks", _said(timeline, timed[0])):
        return timed[1]
    return next(iter(timed), None)


def _delayed(watcher: Watcher, unanswered: Expectation, question: Cue, wait: Span, person: str) -> Iterator[Cue]:
    wording = f"{{person}} takes {wait.duration:.1f} s to answer {{target}}'s question."
    late = replace(unanswered, kind="delayed_answer", wording=wording, spoken_wording="")
    for cue in watcher.claim(late, question, wait, [person]):
        yield replace(cue, value=round(wait.duration * 1000))


def _said(timeline: Timeline, speech: Cue) -> str:
    return joined(timeline.words_in(speech.span.padded(WORD_SLACK), speech.person))


def _gives_up_waiting(timeline: Timeline, resumed: Cue) -> bool:
    """Whether the asker's next words show that they missed the answer too: "Hello?", "Never mind"."""
    said = joined(timeline.words_in(Span(resumed.start - WORD_SLACK, resumed.end + 1.0), resumed.person))
    return lexicon_of(timeline, resumed).starts("pursuits", said)


def _may_be_an_answer(timeline: Timeline, resumed: Cue) -> bool:
    """Whether what follows answers after all: the asker's own answer, or another's in what seems the asker's voice."""
    words, said = lexicon_of(timeline, resumed), _said(timeline, resumed)
    if words.starts("reasons", said):
        return True
    if timeline.observations.overlap_heard or _gives_up_waiting(timeline, resumed):
        return False
    return not said or words.starts("answers", said) or _voice_confidence(timeline, resumed) < _SURE_VOICE_CONFIDENCE


def _voice_confidence(timeline: Timeline, speech: Cue) -> float:
    """The mean confidence of the voice over the sentence that `speech` begins: an opening "well" says too little."""
    end = max((cue.end for cue in timeline.cues("sentence", speech.person, speech.span)), default=speech.end)
    stretches = timeline.cues("speech", speech.person, Span(speech.start, max(end, speech.end))) or [speech]
    return fmean([cue.confidence for cue in stretches], [max(cue.duration, 0.001) for cue in stretches])


def _asks_the_listener(timeline: Timeline, question: Cue) -> bool:
    words = lexicon_of(timeline, question)
    return question.confidence > _SURE_QUESTION_CONFIDENCE and words.has("second_person", question.text)


def _others_may_go_unnoticed(timeline: Timeline) -> bool:
    """Whether there is one channel and no picture, where a silent or similar-sounding listener is not found."""
    return timeline.observations.overlap_heard is False and not timeline.seen() and not timeline.edits.forgotten


def _asks_again(timeline: Timeline, question: Cue, resumed: Cue) -> bool:
    """Whether a further question follows, which is then judged in this one's place."""
    return any(expects_answer(cue) for cue in timeline.cues("question", question.person, resumed.span))


def _opens_the_exchange(watcher: Watcher, greeting: Cue) -> bool:
    """Whether nothing earlier, heard or not, can have been a greeting that this greeting returns."""
    timeline, exchange = watcher.timeline, Span(greeting.start - _GREETING_EXCHANGE_SECONDS, greeting.start)
    if any(cue.label == greeting.label for cue in timeline.cues("greeting", span=exchange)):
        return False
    if lexicon_of(timeline, greeting).matches("returned", greeting.text):
        return False
    # A word or two just before may be a misheard "hi".
    just_before = watcher.responses(("sentence",), greeting, Span(exchange.end - _MISHEARD_SECONDS, exchange.end))
    if greeting.label == "greeting" and any(len(cue.text.split()) <= _MISHEARD_WORDS for cue in just_before):
        return False
    # A greeting that answers a question ("How can I help?") responds to someone who has already opened.
    asked = watcher.responses(("question",), greeting, Span(exchange.end - watcher.rules.answer_window, exchange.end))
    if greeting.label == "greeting" and asked:
        return False
    unknown = watcher.responses(("untranscribed",), greeting, exchange)
    return not unknown and watcher.has_context("audio", [greeting.person], exchange.start, exchange.end)


def _greeting_window(watcher: Watcher, greeting: Cue) -> Span | None:
    """The time for a reply: through the greeter's opening words and until they speak again. None for a speech."""
    timeline, reach = watcher.timeline, greeting.end + _LONGEST_OPENING_SECONDS + watcher.rules.greeting_window
    opened = _voice_ends(timeline, greeting)
    start = opened
    for speech in timeline.cues("speech", greeting.person, Span(opened, max(opened, reach))):
        wait = speech.start - opened
        if wait >= watcher.rules.greeting_window:
            break
        if wait >= watcher.pace.lapse or (wait >= watcher.pace.marked_delay and _gives_up_waiting(timeline, speech)):
            return None if _may_be_an_answer(timeline, speech) else Span(start, speech.start)
        # On mixed audio, a second "hi" in what seems the same voice may be the reply.
        again = timeline.cues("greeting", greeting.person, Span(max(opened, speech.start), speech.end))
        if again and not timeline.observations.overlap_heard:
            return None
        opened = speech.end
    return Span(start, opened + watcher.rules.greeting_window) if opened - start <= _LONGEST_OPENING_SECONDS else None
