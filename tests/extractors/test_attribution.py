import pandas as pd
import pytest
from hypothesis import given, strategies as st

from socialsig.extractors.attribution import attribute
from socialsig.timeline import Findings, ObservedWord, Spans, Speech


def said(text, start=0.0, **fields):
    """Words of 0.3 s each, without pauses."""
    return tuple(
        ObservedWord(start=start + 0.3 * index, end=start + 0.3 * (index + 1), text=word, **fields)
        for index, word in enumerate(text.split())
    )


def voices(speech, words):
    return "".join(word.voice for word in attribute(Findings(speech=tuple(speech), words=words)).words)


@pytest.mark.parametrize("heard", [0.8, 1.2, 1.7])
def test_a_change_in_running_speech_moves_to_the_end_of_the_sentence(heard):
    speech = [Speech(start=0, end=heard, voice="A"), Speech(start=heard, end=2.7, voice="B")]
    assert voices(speech, said("Will you come too? Yes I think I will.")) == "AAAABBBBB"


@pytest.mark.parametrize("confidence", [0.6, 1.0])
def test_a_one_word_answer_keeps_its_speaker(confidence):
    speech = [
        Speech(start=0, end=0.9, voice="A"),
        Speech(start=0.9, end=1.2, voice="B", confidence=confidence),
        Speech(start=1.2, end=2.1, voice="A"),
    ]
    assert voices(speech, said("Are you coming? Yeah. That is good.")) == "AAABAAA"


@pytest.mark.parametrize("pause", [0.3, 1.5])
@pytest.mark.parametrize("heard", "AB")
@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["Do you smoke?", "No.", "And any allergies?"], "ABA"),
        (["Fuma usted ahora?", "No.", "Y tiene alergias?"], "ABA"),
        (["It is usually worse at night.", "Okay.", "And any allergies?"], "ABB"),
    ],
)
def test_a_doubtful_word_goes_by_the_sequence_even_between_pauses(lines, expected, heard, pause):
    speech, words, start = [], (), 0.0
    for text, voice, confidence in zip(lines, (expected[0], heard, expected[2]), (1.0, 0.7, 1.0), strict=True):
        words += said(text, start)
        speech.append(Speech(start=start, end=words[-1].end, voice=voice, confidence=confidence))
        start = words[-1].end + pause
    speech.append(Speech(start=start + 5, end=start + 6, voice="B"))
    assert voices(speech, words) == "".join(v * len(text.split()) for v, text in zip(expected, lines, strict=True))


def test_a_sure_voice_outweighs_the_sequence():
    speech = [
        Speech(start=0, end=0.9, voice="A"),
        Speech(start=4, end=4.9, voice="A"),
        Speech(start=6, end=7, voice="B"),
    ]
    assert voices(speech, said("Will you come?") + said("Okay, never mind.", 4) + said("Sorry.", 6)) == "AAAAAAB"


def test_a_doubtful_scrap_inside_a_sentence_goes_with_it():
    speech = [
        Speech(start=0, end=0.9, voice="A"),
        Speech(start=0.9, end=1.2, voice="B", confidence=0.6),
        Speech(start=1.2, end=2.1, voice="A"),
    ]
    assert voices(speech, said("I was going to ask you that.")) == "AAAAAAA"


def test_overlapping_words_stay_on_their_channels():
    speech = [Speech(start=0, end=2, voice="A"), Speech(start=0.5, end=1, voice="B", channel=1)]
    assert voices(speech, said("so then I left") + said("mm-hm", 0.6, channel=1)) == "AAAAB"


def test_a_word_outside_speech_goes_to_the_nearest_voice_unless_it_has_one():
    speech = [Speech(start=0, end=1, voice="A"), Speech(start=5, end=6, voice="B")]
    assert voices(speech, said("well", 4.5) + said("no", 5.2, voice="C")) == "BC"


def test_voice_measurements_outside_speech_are_dropped():
    table = pd.DataFrame({"time": [0.5, 1.5, 2.5], "channel": 0, "f0_hz": [100.0, 150.0, 200.0]})
    speech = (Speech(start=0, end=1, voice="A"), Speech(start=2, end=3, voice="B"))
    named = attribute(Findings(speech=speech, voice=table)).voice
    assert named[["voice", "f0_hz"]].to_numpy().tolist() == [["A", 100.0], ["B", 200.0]]


def stretches(*parts):
    return tuple(Speech(start=start, end=end, voice=voice) for start, end, voice in parts)


def test_a_sure_voice_keeps_its_words_where_whisper_ran_two_peoples_together():
    speech = stretches((0, 1.8, "A"), (1.8, 3.3, "B"))
    assert voices(speech, said("and then I just want to no you do not really.")) == "A" * 6 + "B" * 5


def test_a_short_end_of_a_sentence_stays_with_the_voice_that_surely_says_it():
    speech = (Speech(start=0, end=1.2, voice="A"), Speech(start=1.2, end=3.0, voice="B", confidence=0.94))
    assert voices(speech, said("and I love this one for you. So yes, then.")) == "AAAABBBBBB"


def test_a_sentence_goes_on_under_overlap_and_is_marked_unsure():
    speech = stretches((0, 3.0, "A"), (1.2, 2.1, "B"))
    found = attribute(Findings(speech=speech, words=said("and then I just want to be out in space.")))
    assert {word.voice for word in found.words} == {"A"}
    assert [word.speaker_confidence < 0.7 for word in found.words] == [False] * 4 + [True] * 3 + [False] * 3
    assert found.speech == speech


def test_a_sentence_that_starts_as_someone_cuts_in_is_theirs():
    speech = stretches((0, 2.4, "A"), (1.2, 2.4, "B"))
    assert voices(speech, said("That is not it. Why did you go?")) == "AAAABBBB"


def test_an_interruption_that_starts_with_a_capital_is_kept():
    speech = stretches((0, 1.8, "A"), (1.8, 2.4, "B"))
    assert voices(speech, said("so what I was thinking was No way")) == "AAAAAABB"


def test_a_response_between_pauses_is_kept_without_punctuation():
    speech = stretches((0, 1.2, "A"), (1.4, 1.7, "B"), (1.9, 2.8, "A"))
    assert voices(speech, said("so we went there") + said("yeah", 1.4) + said("and it rained", 1.9)) == "AAAABAAA"


@pytest.mark.parametrize(("speakers", "expected"), [(None, "AAAAAAA"), (2, "AAABAAA")])
def test_speech_follows_its_words_unless_that_loses_a_voice_that_was_asked_for(speakers, expected):
    speech = (*stretches((0, 0.9, "A"), (1.2, 2.1, "A")), Speech(start=0.9, end=1.2, voice="B", confidence=0.6))
    found = attribute(Findings(speech=speech, words=said("I was going to ask you that.")), speakers=speakers)
    assert "".join(word.voice for word in found.words) == expected
    assert {stretch.voice for stretch in found.speech} == set(expected)
    assert sum(stretch.duration for stretch in found.speech) == pytest.approx(2.1)


tenths = st.integers(0, 60).map(lambda number: number / 10)


@given(
    st.lists(st.tuples(tenths, tenths.filter(bool), st.sampled_from("ABC"), st.floats(0, 1)), min_size=1, max_size=6),
    st.lists(st.tuples(tenths, tenths, st.sampled_from(["so", "Yes.", "why?", "well,"])), max_size=12),
)
def test_every_word_gets_a_voice_and_no_speech_is_lost_or_made(heard, written):
    speech = tuple(Speech(start=at, end=round(at + s, 1), voice=voice, confidence=sure) for at, s, voice, sure in heard)
    words = tuple(ObservedWord(start=at, end=at + seconds / 4, text=text) for at, seconds, text in written)
    found = attribute(Findings(speech=speech, words=words))
    assert all(word.voice in "ABC" and 0 <= word.speaker_confidence <= 1 for word in found.words)
    assert [word.text for word in found.words if word.voice] == [word.text for word in words]
    assert Spans(stretch.span for stretch in found.speech) == Spans(stretch.span for stretch in speech)


@pytest.mark.parametrize(("wait", "expected"), [(1.0, "AAAAB"), (8.0, "AAAAA")])
def test_after_a_long_silence_the_voice_alone_says_whose_a_brief_word_is(wait, expected):
    speech = [Speech(start=0, end=1.2, voice="A"), Speech(start=1.2 + wait, end=1.5 + wait, voice="A", confidence=0.75)]
    speech.append(Speech(start=20, end=22, voice="B"))
    assert voices(speech, said("Is that all today?") + said("No.", 1.2 + wait)) == expected
