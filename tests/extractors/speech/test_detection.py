from itertools import pairwise

import numpy as np
import pytest
import soxr

from socialsig.errors import UsageError
from socialsig.extractors import speech
from socialsig.media.chunks import SAMPLE_RATE, AudioBlock, to_samples
from socialsig.timeline import Spans

pytestmark = pytest.mark.models


def utterances(sound, block, **options):
    processor, found = speech.SpeechProcessor(**options), []
    for start in range(0, len(sound), block):
        found += processor.process(AudioBlock(start / SAMPLE_RATE, sound[None, start : start + block]))
    return found + processor.flush()


@pytest.mark.parametrize(("gain", "noise", "tolerance"), [(1, 0, 0.1), (0.01, 0, 0.1), (1, 0.003, 0.2)])
def test_silences_between_lines_have_the_right_length(sound, lines, gain, noise, tolerance):
    # Noise can bury the release of a final consonant.
    found = speech.detect(gain * sound + np.random.default_rng(0).normal(0, noise, len(sound)), SAMPLE_RATE)
    for (_, before), (_, after) in pairwise(lines):
        middle = (before.end + after.start) / 2
        end = max(span.end for span in found if span.start < middle)
        start = min(span.start for span in found if span.end > middle)
        assert start - end == pytest.approx(after.start - before.end, abs=tolerance)


def test_one_word_after_a_long_silence_is_found(sound, lines):
    word = sound[to_samples(lines[1][1].start) :][: to_samples(0.25)]
    audio = np.random.default_rng(0).normal(0, 1e-3, to_samples(42))
    audio[to_samples(40) :][: len(word)] += word
    (found,) = speech.detect(audio, SAMPLE_RATE)
    assert found.start == pytest.approx(40, abs=0.06)


@pytest.mark.parametrize("level", [0, 0.001, 0.2])
def test_noise_is_not_speech(level):
    assert not list(speech.detect(np.random.default_rng(0).normal(0, level, to_samples(5)), SAMPLE_RATE))


def test_block_size_does_not_change_the_result(sound):
    small, large = (utterances(sound[: to_samples(12)], block) for block in (777, 100_000))
    assert [item.speech for item in small] == [item.speech for item in large] != []
    for item in small:
        np.testing.assert_array_equal(item.samples, sound[to_samples(item.start) :][: len(item.samples)])


def test_a_monologue_is_split_without_loss(sound, lines):
    talk = np.concatenate([sound[to_samples(span.start) : to_samples(span.end)] for _, span in lines])
    split, whole = utterances(talk, SAMPLE_RATE, longest=3), utterances(talk, SAMPLE_RATE)
    assert max(item.end - item.start for item in split) < 3.1 < max(item.end - item.start for item in whole)
    seconds = [sum(span.duration for item in items for span in item.speech) for items in (split, whole)]
    assert seconds[0] == pytest.approx(seconds[1], abs=0.5)


def test_in_haste_no_utterance_comes_more_than_a_second_after_its_end(sound, lines):
    talk = np.concatenate([sound[to_samples(span.start) : to_samples(span.end)] for _, span in lines])

    def heard(**options):
        processor = speech.SpeechProcessor(6, **options)
        blocks = (AudioBlock(at / SAMPLE_RATE, talk[None, at : at + 1600]) for at in range(0, len(talk), 1600))
        found = [(block.end, item) for block in blocks for item in processor.process(block)]
        items = [*(item for _, item in found), *processor.flush()]
        return max(now - item.speech[-1].end for now, item in found), Spans(s for item in items for s in item.speech)

    (hasty, spoken), (patient, all_spoken) = heard(hasty=True), heard()
    assert hasty < 1 < patient
    assert spoken.duration == pytest.approx(all_spoken.duration, abs=0.5)


def test_unfinished_talk_is_announced(sound, lines):
    processor, first = speech.SpeechProcessor(), lines[0][1]
    assert processor.speaking_since is None
    assert not processor.process(AudioBlock(0, sound[None, : to_samples(first.start + 0.5)]))
    assert processor.speaking_since == pytest.approx(first.start, abs=0.1)


def test_integers_at_another_rate_give_the_same_times(sound, lines):
    pcm = (soxr.resample(sound[: to_samples(5)], SAMPLE_RATE, 44_100) * 30_000).astype(np.int16)
    assert next(iter(speech.detect(pcm, 44_100))).start == pytest.approx(lines[0][1].start, abs=0.05)


@pytest.mark.parametrize(
    ("samples", "rate", "message"),
    [(np.zeros((16_000, 2)), 16_000, "transposing"), ([0.0, np.nan], 16_000, "NaN"), (np.zeros(99), 16, "hertz")],
)
def test_bad_arrays_are_refused(samples, rate, message):
    with pytest.raises(UsageError, match=message):
        speech.detect(samples, rate)
