"""A correction does what the user meant, and stays done."""

from dataclasses import replace

import numpy as np
import pytest

from socialsig import corpus, results, script
from socialsig.errors import Conflict, UsageError
from socialsig.interaction import derive, editing
from socialsig.interaction.corrections.cues import checked
from socialsig.interaction.corrections.tally import tally
from socialsig.interaction.responses import responses
from socialsig.settings import AbsenceRules, FaceRules, Settings
from socialsig.timeline import Cue, Span, Speech
from tests.builders import conversation, invitation, observations

NEVER_MIND = Span(14.0, 15.5)


def said(timeline, person=None):
    return " ".join(word.text for word in timeline.words if person in (None, word.person))


def span_of(timeline, text):
    return next(word.span for word in timeline.words if word.text == text)


def times(timeline, kind, person=None):
    return [(cue.start, cue.end) for cue in timeline.cues(kind, person)]


def heard_again(timeline, change=lambda word: word, later=0.0):
    """The same corrections on another analysis, whose words are changed and `later`."""
    heard = timeline.observations
    words, speech = (
        [replace(each, start=each.start + later, end=each.end + later) for each in items]
        for items in (map(change, heard.words), heard.speech)
    )
    return derive(replace(heard, words=tuple(words), speech=tuple(speech)), timeline.edits, timeline.settings)


def test_a_corrected_word_leaves_the_others_to_a_better_transcript():
    timeline = editing.reword(invitation(), span_of(invitation(), "London"), "Ana", "New York")
    better = heard_again(timeline, lambda word: replace(word, text=word.text.upper()), later=0.05)
    assert said(better) == said(invitation()).upper().replace("LONDON", "New York")


def test_words_typed_without_a_transcript_join_the_later_one():
    whole = invitation().observations
    typed = editing.reword(derive(replace(whole, words=(), streams=("speech",))), NEVER_MIND, "Ana", "Forget it.")
    assert said(derive(whole, typed.edits)) == said(invitation()).replace("Okay. Never mind.", "Forget it.")


def test_a_short_word_is_known_again_when_its_time_has_moved_past_its_length():
    timeline = conversation([("Ana", 1.0, 1.6, "it is a bit of luck")])
    timeline = editing.reword(timeline, span_of(timeline, "a"), "Ana", "one")
    assert [said(heard_again(timeline, later=later)) for later in (-0.12, 0.12)] == ["it is one bit of luck"] * 2


@pytest.mark.parametrize("moved", [{"Will", "you", "come", "with", "me?"}, {"me?"}])
def test_retyped_words_do_not_double_when_a_new_analysis_gives_them_to_another(moved):
    timeline = editing.reword(invitation(), Span(8.5, 10), "Ana", "Will you go with me?")
    again = heard_again(timeline, lambda word: replace(word, voice="voice2") if word.text in moved else word)
    assert said(again) == said(timeline)


@pytest.mark.parametrize(
    "typed",
    [
        "Well now, I am moving to London in June.",
        "I am really and truly moving to London in June. At last.",
        "a b c " * 9,
    ],
)
def test_inserted_words_have_a_length_and_keep_their_order(typed):
    timeline = editing.reword(invitation(), Span(5.3, 8.0), "Ana", typed)
    words = timeline.words_in(Span(5.3, 8.0))
    assert [word.text for word in words] == typed.split() and min(word.duration for word in words) >= 0.04
    assert times(timeline, "speech") == times(invitation(), "speech")


def test_words_that_overlap_in_time_can_be_retyped_as_they_are_shown():
    timeline = conversation([("Ana", 1.0, 3.0, "Absolutely extraordinary."), ("Ben", 1.1, 1.5, "Oh my.")])
    timeline = editing.give(timeline, Span(1.1, 1.5), "Ben", "Ana")
    typed = "Absolutely so. Oh dear, my word, extraordinary."
    assert said(editing.reword(timeline, Span(1.0, 3.0), "Ana", typed, was=said(timeline))) == typed


@pytest.fixture
def with_marker():
    """Ana talks from 1 to 6 s, and only her last second is transcribed."""
    heard = observations([("Ana", 5.0, 6.0, "Oh really?"), ("Ben", 7.0, 8.0, "Yes, really.")])
    return derive(replace(heard, speech=(Speech(start=1.0, end=6.0, voice="voice1"), *heard.speech[1:])))


def test_words_are_given_away_without_the_untranscribed_speech_beside_them(with_marker):
    timeline = editing.give(with_marker, Span(5.0, 6.0), "Ana", "Ben")
    assert times(timeline, "untranscribed", "Ana") == times(with_marker, "untranscribed") == [(1.0, 4.85)]
    assert times(timeline, "speech", "Ben") == [(4.85, 6.0), (7.0, 8.0)]


@pytest.mark.parametrize(
    ("span", "typed"), [(Span(1.0, 4.85), "I never knew that."), (Span(1.0, 6.0), "I never knew that. Oh really?")]
)
def test_words_typed_over_untranscribed_speech_fill_it(with_marker, span, typed):
    timeline = editing.reword(with_marker, span, "Ana", typed)
    assert said(timeline, "Ana") == "I never knew that. Oh really?" and not timeline.cues("untranscribed")
    assert timeline.words[0].start == 1.0 and span_of(timeline, "Oh") == span_of(with_marker, "Oh")


def test_a_fixed_word_does_not_swallow_the_untranscribed_speech_beside_it(with_marker):
    timeline = editing.reword(with_marker, Span(1.0, 6.0), "Ana", "Ah well, really?")
    assert times(timeline, "untranscribed") == times(with_marker, "untranscribed")


def test_a_struck_marker_is_silence_and_leaves_no_sliver(with_marker):
    timeline = editing.strike(with_marker, with_marker.cues("untranscribed")[0])
    for again in (timeline, heard_again(timeline, later=-0.1)):
        assert len(again.cues("speech", "Ana")) == 1 and again.cues("speech")[0].start == 4.85
        assert said(again) == said(with_marker) and not again.cues("untranscribed")


def test_words_typed_into_silence_are_speech_and_an_answer():
    timeline = editing.reword(invitation(), Span(10.3, 10.7), "Ben", "Yes.")
    assert (10.3, 10.7) in times(timeline, "speech", "Ben") and not timeline.cues("unanswered_question")


def test_what_was_corrected_in_a_false_voice_spares_the_real_one_that_it_is_merged_with():
    lines = [("Ana", 1.0, 5.0, "This is quite a long story."), ("Cy", 2.0, 3.0, ""), ("Cy", 3.5, 4.0, "Mm-hm.")]
    timeline = conversation([*lines, ("Ben", 6.0, 7.0, "Go on.")])
    timeline = editing.give(editing.strike(timeline, timeline.cues("untranscribed")[0]), Span(3.5, 4.0), "Cy", "Ben")
    merged = editing.merge(timeline, "Cy", "Ana")
    assert (said(merged, "Ana"), said(merged, "Ben")) == ("This is quite a long story.", "Mm-hm. Go on.")
    assert times(merged, "speech", "Ana") == [(1.0, 5.0)]


@pytest.fixture
def rising_smile():
    """A smile that rises and falls slowly, so that its edges depend on the threshold."""
    seen = invitation().observations
    ramp = np.interp(seen.faces["time"], [16, 19, 20, 23], [0.05, 0.95, 0.95, 0.05]).astype("float32")
    return derive(replace(seen, faces=seen.faces.assign(smile=np.where(seen.faces["track"] == "face1", ramp, 0.05))))


@pytest.mark.parametrize("threshold", [0.4, 0.55, 0.7])
def test_a_struck_or_moved_smile_stays_so_at_another_threshold(rising_smile, threshold):
    (smile,), other = rising_smile.cues("smile"), Settings(faces=FaceRules(smile=threshold))
    assert times(derive(rising_smile.observations, None, other), "smile") not in ([], [(smile.start, smile.end)])
    struck, moved = editing.strike(rising_smile, smile), editing.move(rising_smile, smile, Span(18.5, 20.0))
    assert times(derive(struck.observations, struck.edits, other), "smile") == []
    assert times(derive(moved.observations, moved.edits, other), "smile") == [(18.5, 20.0)]


def test_an_added_cue_counts_once_when_the_analysis_finds_it_too(rising_smile):
    missed = derive(rising_smile.observations, None, Settings(faces=FaceRules(smile=0.99)))
    added = editing.add(missed, "smile", Span(18.0, 21.0), "Ana")
    assert not missed.cues("smile") and times(derive(added.observations, added.edits), "smile") == [(18.0, 21.0)]


def test_a_strike_takes_only_its_stretch_of_a_behaviour_that_has_grown():
    struck = editing.strike(invitation(), invitation().cues("smile")[0])
    longer = conversation([], faces={"Ana": {"smile": [(12.0, 21.5)]}, "Ben": {}}, duration=24.0).observations
    (left,) = derive(replace(struck.observations, faces=longer.faces), struck.edits).cues("smile")
    assert (left.start, left.end, left.text) == (12.0, 18.0, "Ana smiles for 6.0 s.")


@pytest.mark.parametrize(
    "change",
    [
        lambda timeline: editing.merge(timeline, "Ana", "Ben"),
        lambda timeline: editing.link(editing.link(timeline, "face1", "Ben"), "face2", "Ana"),
        lambda timeline: editing.link(editing.ignore(editing.ignore(timeline, "face1"), "face2"), "face1", "Ben"),
        lambda timeline: editing.unlink(timeline, "voice1"),
        lambda timeline: editing.reword(timeline, Span(8.5, 10.0), "Ana", "So will you come along?"),
        lambda timeline: editing.give(timeline, Span(8.5, 10.0), "Ana", "Ben"),
    ],
)
def test_strikes_and_checks_outlast_other_corrections(change):
    timeline = invitation()
    timeline = editing.strike(editing.strike(timeline, timeline.cues("smile")[0]), timeline.cues("question")[1])
    after = change(editing.check(timeline, timeline.cues("question")[0]))
    assert not after.cues("smile") and [cue.start for cue in after.cues("question")] == [1.0]
    assert checked(after) == {after.cues("question")[0].id}


def test_a_confirmed_speaker_is_sure():
    unsure = heard_again(invitation(), lambda word: replace(word, speaker_confidence=0.5))
    timeline = editing.give(unsure, NEVER_MIND, "Ana", "Ana")
    assert [word.text for word in timeline.words if not word.speaker_unsure] == ["Okay.", "Never", "mind."]
    assert timeline.cues("speech") == unsure.cues("speech")


def test_a_question_whose_absence_is_struck_out_counts_as_answered_under_any_window():
    timeline = editing.strike(invitation(), invitation().cues("unanswered_question")[0])
    for settings in (Settings(), Settings(absences=AbsenceRules(answer_window=3.0))):
        again = derive(timeline.observations, timeline.edits, settings)
        assert [(each.responder, each.outcome) for each in responses(again)] == [("Ben", "answered")] * 2
        assert responses(again)[1].latency_ms is None


def test_a_moved_absence_keeps_its_sentence_and_its_question():
    timeline = editing.move(invitation(), invitation().cues("unanswered_question")[0], Span(10.0, 13.0))
    timeline = heard_again(editing.rename(timeline, {"Ben": "Bo"}), later=0.1)
    assert "Bo does not answer Ana's question." in script.render(timeline)
    assert times(timeline, "unanswered_question") == [(10.0, 13.0)] and responses(timeline)[1].outcome == "unanswered"


def test_a_moved_delay_tells_its_new_length():
    late = editing.give(invitation(), NEVER_MIND, "Ana", "Ben")
    (delay,) = editing.move(late, late.cues("delayed_answer")[0], Span(11.0, 14.0)).cues("delayed_answer")
    assert (delay.text, delay.value) == ("Ben takes 3.0 s to answer Ana's question.", 3000)


def test_a_marked_question_goes_with_its_words():
    timeline = editing.add(invitation(), "question", Span(5.3, 8.0), "Ana")
    timeline = editing.give(editing.reword(timeline, Span(5.3, 8.0), "Ana", "To Paris."), Span(5.3, 8.0), "Ana", "Ben")
    assert [(cue.person, cue.text) for cue in timeline.cues("question", span=Span(5.3, 8.0))] == [("Ben", "To Paris.")]


def test_someone_new_leaves_again_with_their_last_words():
    timeline = editing.give(editing.give(invitation(), NEVER_MIND, "Ana", "Cy", new=True), NEVER_MIND, "Cy", "Ana")
    assert timeline.people == invitation().people and timeline.cues("unanswered_question", "Ben")


def test_a_cue_of_ones_own_can_be_struck_and_can_take_a_struck_ones_place():
    struck = editing.strike(invitation(), invitation().cues("smile")[0])
    added = struck.with_cues([Cue(kind="smile", person="Ana", start=18.0, end=20.0)])
    added = derive(added.observations, added.edits)
    assert times(added, "smile") == [(18.0, 20.0)] and not editing.strike(added, added.cues("smile")[0]).cues("smile")


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        (lambda timeline: editing.give(timeline, NEVER_MIND, "Ben", "Ana"), UsageError, "Ben says nothing"),
        (lambda timeline: editing.give(timeline, NEVER_MIND, "Ana", "Bem"), UsageError, "It has: Ana, Ben"),
        (lambda timeline: editing.reword(timeline, Span(90, 91), "Ana", "Hi."), UsageError, "ends at 0:24.0"),
        (lambda timeline: editing.reword(timeline, Span(11, 12), "Ana", " "), UsageError, "no words to delete"),
        (lambda timeline: editing.reword(timeline, NEVER_MIND, "Ana", "Hi.", was="Bye."), Conflict, "changed"),
        (lambda timeline: editing.strike(timeline, "nod-P1-5"), Conflict, "no longer"),
    ],
)
def test_a_correction_that_cannot_be_meant_is_refused(change, error, cause):
    with pytest.raises(error, match=cause):
        change(invitation())


def test_methods_count_what_differs_from_the_analysis(tmp_path):
    timeline = editing.reword(invitation(), Span(5.3, 8.0), "Ana", "I am moving to Rome in June.")
    timeline = editing.reword(timeline, Span(5.3, 8.0), "Ana", "I am now moving to Paris in June.")
    timeline = editing.give(timeline, NEVER_MIND, "Ana", "Ben")
    for start in (18.5, 19.0):
        timeline = editing.move(timeline, timeline.cues("smile")[0], Span(start, 21.0))
    timeline = editing.strike(added := editing.add(timeline, "nod", Span(2, 3), "Ben"), added.cues("nod")[0])
    timeline = editing.check(editing.strike(timeline, timeline.cues("greeting")[0]), timeline.cues("question")[0])
    assert tally(timeline) == {"reworded": 2, "given": 3, "moved": 1, "struck": 1}
    told = "changed, added or deleted 2 words, changed the speaker of 3 words, moved 1 cue and struck out 1 cue."
    assert told in corpus.methods(results.save(timeline, tmp_path / "talk"))


def test_a_replaced_word_is_not_counted_as_given_to_a_neighbour_who_says_it_too():
    timeline = conversation([("Ana", 1.0, 2.5, "Hi, Ben. How nice."), ("Ben", 2.6, 3.6, "Hi, Ana.")])
    assert tally(editing.reword(timeline, Span(1.0, 2.5), "Ana", "Good morning.")) == {"reworded": 4}
