"""What happens around the models: text, tags, packing, fitting and the second try."""

from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, strategies as st

from socialsig import models
from socialsig.extractors.laughter import LaughterProcessor
from socialsig.extractors.processor import Utterance
from socialsig.extractors.words import Sound, WordProcessor, decoding, processor, whisper, windows, writing
from socialsig.extractors.words.decoding import Draft
from socialsig.extractors.words.whisper import Decoded, LanguageVote, Piece
from socialsig.extractors.words.windows import Packer, Window
from socialsig.media import AudioBlock
from socialsig.settings import Extraction
from socialsig.timeline import ModelUsed, ObservedWord, Span, Spans

spans = st.builds(lambda start, length: Span(start, start + length), st.floats(0, 20), st.floats(0.01, 3))


def pieces(written):
    return [Piece(part, number, number + 1, 0.9) for number, part in enumerate(written.split("|"))]


def utterance(start, seconds):
    samples = np.full(round((seconds + 0.4) * 16_000), 0.1, np.float32)
    return Utterance(0, start - 0.2, samples, (Span(start, start + seconds),))


@pytest.mark.parametrize(
    ("written", "language", "expected"),
    [
        (" Mm|-hmm|.| It|'s| 5|%|?", "en", ["Mm-hmm.", "It's", "5%?"]),
        (" ¿|Qué| tal|?", "es", ["¿Qué", "tal?"]),
        (" Tu| viens| ?", "fr", ["Tu", "viens?"]),
        (" -| Yes|.", "en", ["Yes."]),
        ("元気|です|か|。", "ja", ["元気", "です", "か。"]),
    ],
)
def test_punctuation_stays_with_its_word(written, language, expected):
    assert [word.text for word in writing.written_words(pieces(written), language)] == expected


@pytest.mark.parametrize(
    ("written", "left", "named"),
    [
        (" Okay|.| (|laughs|)| So|?", " Okay. So?", ["laughs"]),
        (" [|Music|]|.", "", ["music"]),
        (" Yes| *|coughs|*", " Yes", ["coughs"]),
        (" Ha| ha| ha|!| Good", " Good", ["ha ha ha"]),
        (" Well| (|laugh", " Well", ["laugh"]),
        (" He|,| he|,| he|,| he| left", " He, he, he, he left", []),
        (" f|**|k| that| s|**|t", " f**k that s**t", []),
        (" (|as| I| told| you| last| week|)", " as I told you last week", []),
    ],
)
def test_tags_are_not_words(written, left, named):
    kept, found = whisper.separate(pieces(written))
    assert "".join(piece.text for piece in kept).split() == left.split()
    assert [tag.text for tag in found] == named


@pytest.mark.parametrize(
    ("utterances", "language", "timestamps"),
    [
        ([(5, 3.0), (8.5, 3.0)], "en", False),
        ([(5, 3.0), (60, 3.0)], "en", True),
        ([(5, 0.4)], "en", True),
        ([(5, 20.0)], "en", True),
        ([(5, 3.0)], "ja", True),
    ],
)
def test_only_a_short_run_of_english_is_decoded_without_timestamps(utterances, language, timestamps):
    draft = Draft(None, Window([utterance(*each) for each in utterances]), None)
    assert draft.attempt(language, "", True).timestamps is timestamps


@given(st.integers(0, 200_000), st.lists(st.integers(20, 400), min_size=2, max_size=4))
def test_unbroken_talk_that_was_split_can_be_halved(first, lengths):
    edges = np.cumsum([first, *lengths]).tolist()
    spans = [Span(round(start * 0.016, 3), round(end * 0.016, 3)) for start, end in pairwise(edges)]
    parts = zip(spans, lengths, strict=True)
    window = Window([Utterance(0, span.start, np.ones(256 * length, np.float32), (span,)) for span, length in parts])
    assert sum(half.spoken for half in window.halves("en")) == pytest.approx(window.spoken, abs=0.01)


def test_a_loop_is_cut_but_a_repetition_is_not():
    tokens = [1, 2, *[3, 4] * 20]
    assert decoding.before_loop(Decoded(tokens, -0.1, 0.0, cut_short=True)) == [1, 2, 3, 4]
    assert decoding.before_loop(Decoded(tokens, -0.1, 0.0)) == tokens


def test_only_the_rounds_of_a_repetition_that_have_sound_are_kept():
    edges = [0.0, 0.3, 0.6, 0.9, 1.2, 1.22, 1.24, 1.6]
    said = [Piece(word, *span, 0.9) for word, span in zip(["No,"] * 6 + ["stop."], pairwise(edges), strict=True)]
    assert [word.text for word in decoding.spoken(said, Spans([Span(0, 2)]))] == ["No,"] * 4 + ["stop."]


@pytest.mark.parametrize(("second_round", "rounds"), [(0.3, 1), (2.0, 2)])
def test_a_long_phrase_is_written_twice_only_with_sound_for_both(second_round, rounds):
    phrase = "Hello, what is your phone number?".split()  # noqa: SIM905
    edges = [*(number / 3 for number in range(6)), *(2 + second_round * number / 6 for number in range(7))]
    said = [Piece(word, *span, 0.9) for word, span in zip(phrase * 2, pairwise(edges), strict=True)]
    assert [word.text for word in decoding.spoken(said, Spans([Span(0, 5)]))] == phrase * rounds


@given(st.text())
def test_splitting_loses_no_character(written):
    assert "".join(writing.split(written)) == "".join(written.split())


@given(st.lists(spans), st.lists(spans, min_size=1))
def test_fitted_and_spread_words_follow_each_other_inside_speech(rough, stretches):
    speech = Spans(stretches)
    spread = windows.spread([1 + span.duration for span in rough], list(speech)) if rough else []
    assert len(spread) == len(rough)
    for placed in (spread, [span for span in windows.fitted(sorted(rough), list(speech)) if span]):
        assert all(speech.padded(1e-9).coverage(span) == pytest.approx(1) for span in placed)
        assert all(before.end <= after.start + 1e-9 for before, after in pairwise(placed))


@given(st.lists(st.floats(0.1, 27), min_size=1, max_size=6))
def test_packed_speech_returns_to_its_own_time(lengths):
    packer, said = Packer(), [utterance(100.0 * (number + 1), seconds) for number, seconds in enumerate(lengths)]
    windows = [window for item in said for window in packer.add(item)] + packer.empty()
    assert max(window.duration for window in windows) <= 30
    starts = [window.on_clock(span)[1].start for window in windows for span in window.speech]
    assert starts == pytest.approx([item.speech[0].start for item in said])


@pytest.mark.parametrize(("loops", "tokens"), [(False, [1, 2, 3, 4]), (True, [1, 2, 3])])
def test_an_unfinished_window_is_continued_unless_that_loops(loops, tokens):
    first, onward = Decoded([1, 2, 3], 0, 0, unfinished=True), Decoded([1, 2, 3, 4], 0, 0, cut_short=loops)
    whisper = Mock(**{"decode.side_effect": [[first], [onward]]})
    assert decoding.Draft(whisper, Window([utterance(1, 29)]), None).decoded("en", "", True).tokens == tokens


def test_only_long_clear_speech_changes_the_language():
    vote = LanguageVote()
    vote.count("en", {"en": 0.98, "ko": 0.02}, 20)
    assert vote.choose({"en": 0.01, "ko": 0.99}, 0.5) == "en"
    assert vote.choose({"en": 0.01, "ko": 0.99}, 10) == "ko"
    vote.count("ko", {"en": 0.01, "ko": 0.99}, 10)
    assert vote.main == "en"
    assert "more than one language" in vote.notes[0]


@pytest.fixture
def scripted(monkeypatch):
    """Runs a WordProcessor on a Whisper that gives the listed answers in turn."""

    def run(utterances, *answers, loops_on_prompt=False):
        waiting = list(answers)

        class Whisper:
            batch = lanes = 1

            def encode(self, samples):
                return None

            def languages(self, *_):
                return {"en": 1.0}

            def decode(self, encoded, language, prompt, *_):
                self.prompted = bool(prompt)
                loops = bool(prompt) and loops_on_prompt
                return [Decoded([1] * 40 if loops else [len(waiting)], -0.1, 0.0, cut_short=loops)]

            def pieces(self, *_):
                assert not (loops_on_prompt and self.prompted)
                return waiting.pop(0)

        monkeypatch.setattr("socialsig.extractors.words.whisper_transcriber.load_engine", lambda *_: Whisper())
        monkeypatch.setattr(models, "used", lambda role, name: ModelUsed(role=role, name=name, version=""))
        processor = WordProcessor(Extraction(language="en", align=False))
        for item in utterances:
            processor.process(item)
        processor.flush()
        assert not waiting
        return [(word.text, word.start) for word in processor.finish().words]

    return run


def test_a_skipped_backchannel_gets_a_second_try(scripted):
    first, second = [Piece(" Right.", 0.2, 0.6, 0.9)], [Piece(" Mm-hmm.", 0.2, 0.6, 0.2)]
    assert scripted([utterance(5, 0.4), utterance(60, 0.4)], first, second) == [("Right.", 5.0), ("Mm-hmm.", 60.0)]


def test_a_phrase_that_whisper_writes_only_once_is_tried_until_each_round_has_it(scripted):
    once = [Piece(" Again.", 0.2, 1.2, 0.9)]
    found = scripted([utterance(start, 1.0) for start in (5, 10, 15, 20)], once, once, once, once)
    assert found == [("Again.", start) for start in (5, 10, 15, 20)]


def test_a_number_dictated_in_groups_takes_all_of_its_sound(scripted):
    groups = [utterance(5, 1.0), utterance(6.8, 1.0), utterance(8.6, 1.4)]
    assert scripted(groups, [Piece(" 555-283-9417.", 0.2, 4.4, 0.9)]) == [("555-283-9417.", 5.0)]


def test_skipped_speech_after_a_short_number_still_gets_its_second_try(scripted):
    first, second = [Piece(" 5", 0.2, 0.6, 0.9)], [Piece(" apples", 0.2, 1.0, 0.9), Piece(" please.", 1.0, 2.5, 0.9)]
    assert [text for text, _ in scripted([utterance(5, 3.0)], first, second)] == ["5", "apples", "please."]


@pytest.mark.parametrize("failure", [" [inaudible]", " I was, uh, thinking."])
def test_a_tag_for_speech_or_an_echo_of_the_prompt_is_decoded_again(scripted, failure):
    first, second = [Piece(failure, 0.2, 0.6, 0.9)], [Piece(" Sure.", 0.2, 0.6, 0.9)]
    assert scripted([utterance(5, 0.4)], first, second) == [("Sure.", 5.0)]


def test_a_loop_is_decoded_again_without_the_prompt(scripted):
    assert scripted([utterance(5, 0.4)], [Piece(" Sure.", 0.2, 0.6, 0.9)], loops_on_prompt=True) == [("Sure.", 5.0)]


def test_a_sentence_made_up_for_a_click_is_dropped(scripted):
    invented = [Piece(f" {word}", 0.2, 0.4, 0.3) for word in ("Thank", "you", "for", "watching.")]
    assert scripted([utterance(5, 0.2)], invented, invented) == []


def test_one_doubtful_sign_for_seconds_of_music_is_dropped(scripted):
    invented = [Piece(" ლ", 0.2, 5.0, 0.3)]
    assert scripted([utterance(5, 5.0)], invented, invented) == []


def test_doubtful_scraps_of_a_sentence_are_dropped_on_the_second_try(scripted):
    invented = [Piece(" and", 0.2, 0.4, 0.3), Piece(" that", 0.4, 0.6, 0.3)]
    assert scripted([utterance(5, 0.4)], [], invented) == []


@pytest.mark.parametrize(("channels", "voice"), [(1, ""), (2, "voice2")])
def test_laughs_join_into_bouts_and_have_a_voice_only_on_own_channels(channels, voice):
    processor = LaughterProcessor()
    processor.process(AudioBlock(0.0, np.zeros((channels, 16), np.float32)))
    for start, name in ((1.0, "laughs"), (2.2, "ha ha ha"), (5.0, "coughs")):
        processor.process(Sound(channels - 1, Span(start, start + 1), name, 0.5))
    assert [(event.start, event.end, event.voice) for event in processor.finish().events] == [(1.0, 3.2, voice)]


@pytest.mark.parametrize(
    ("written", "heard", "start", "kept"),
    [
        ("their", True, 1.0, False),
        ("Mm-hmm. Mm-hmm.", False, 1.0, False),
        ("own new audio", True, 1.0, True),
        ("1406", False, 1.0, True),
        ("Mm-hmm.", False, 1.4, True),
    ],
)
def test_the_second_try_adds_only_new_and_heard_words_inside_a_stretch(written, heard, start, kept):
    earlier = [ObservedWord(start=0.5, end=1.0, text="their", language="en")]
    found = [
        ObservedWord(start=start + n / 4, end=start + (n + 1) / 4, text=word, estimated=not heard, language="en")
        for n, word in enumerate(written.split())
    ]
    assert processor.credible(found, [utterance(start, 1.0)], earlier, aligned=True) == (found if kept else [])
