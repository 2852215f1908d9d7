import numpy as np
import pytest
import soundfile

import socialsig
from socialsig import script
from socialsig.extractors.music import MusicProcessor
from socialsig.extractors.processor import Graph
from socialsig.extractors.speech import SpeechProcessor, arranged_blocks
from socialsig.media.chunks import SAMPLE_RATE, to_samples
from socialsig.pipeline.assembly import Assembly
from socialsig.settings import Extraction, Settings
from socialsig.timeline import Event, Findings, ObservedWord, Speech
from tests.builders import conversation

ASKED = [("Ben", 0.5, 2.0, "I like the new job."), ("Ana", 2.3, 4.0, "Will you come with me?")]
LATER = [("Ben", 12.0, 13.0, "Welcome back.")]


def tune(seconds):
    times = np.arange(to_samples(seconds)) / SAMPLE_RATE
    notes = np.array([220, 262, 330, 294, 392, 349, 247])[(times / 0.4).astype(int) % 7]
    chords = sum(np.sin(2 * np.pi * ratio * notes * times) / ratio for ratio in (1, 1.5, 2, 3, 4, 6))
    return chords * np.exp(-3 * (times % 0.4))


def hiss(seconds):
    return np.random.default_rng(0).normal(size=to_samples(seconds))


def hum(seconds):
    times = np.arange(to_samples(seconds)) / SAMPLE_RATE
    return sum(np.sin(2 * np.pi * 60 * partial * times) / partial for partial in range(1, 30)) + 0.05 * hiss(seconds)


def at(decibels, other, sound):
    """`other` at a level against the talk in `sound`."""
    return 10 ** (decibels / 20) * other / other.std() * sound[np.abs(sound) > 0.01].std()


def events(samples):
    with Graph([SpeechProcessor(), MusicProcessor()]) as graph:
        for block in arranged_blocks(samples, SAMPLE_RATE):
            graph.process(block)
        return graph.finish().events


def analyzed(samples, folder):
    soundfile.write(folder / "talk.wav", samples / np.abs(samples).max(), SAMPLE_RATE)
    extraction = Extraction(only=("words",), whisper="tiny", language="en", align=False, speakers=2)
    return socialsig.analyze(folder / "talk.wav", Settings(extraction=extraction))


@pytest.mark.models
@pytest.mark.parametrize(("other", "kind"), [(tune, "music"), (hiss, "loud_sound")])
@pytest.mark.parametrize("before", [0, 4, 8])
def test_sound_in_place_of_talk_is_a_cue_of_its_own(sound, lines, other, kind, before):
    cut = (lines[before - 1][1].end + lines[before][1].start) / 2 if before else 0.0
    (found,) = events(np.insert(sound, to_samples(cut), at(-3, other(5), sound)))
    assert found.kind == kind
    assert (found.start, found.end) == pytest.approx((cut, cut + 5), abs=0.5)


@pytest.mark.models
@pytest.mark.parametrize("other", [hiss, hum])
@pytest.mark.parametrize("decibels", [-12, -30])
def test_steady_noise_under_the_talk_is_no_cue(sound, other, decibels):
    padded = np.pad(sound, to_samples(10))
    assert not events(padded + at(decibels, other(len(padded) / SAMPLE_RATE), sound))


@pytest.mark.models
def test_music_without_any_talk_is_music_and_noise_is_nothing():
    assert [event.kind for event in events(0.1 * tune(6))] == ["music"]
    assert not events(0.1 * hiss(6))


@pytest.mark.models
def test_talk_over_music_keeps_its_pauses_and_its_unanswered_question(sound, lines, tmp_path):
    timeline = analyzed(sound + at(-15, tune(len(sound) / SAMPLE_RATE), sound), tmp_path)
    (absence,) = timeline.cues("unanswered_question")
    assert absence.start == pytest.approx(lines[5][1].end, abs=0.3)
    (lapse,) = timeline.cues("lapse", span=absence.span)
    assert lapse.text.endswith("without speech, over music.")
    assert timeline.spans("background_music").coverage(lapse.span) == 1


@pytest.mark.parametrize("kind", ["music", "loud_sound"])
def test_no_silence_response_time_or_absence_is_counted_across_loud_sound(kind):
    counted = {"lapse", "delayed_answer"}
    assert counted <= {cue.kind for cue in conversation(ASKED + LATER).all_cues}
    timeline = conversation(ASKED + LATER, events=[(kind, "", 4.2, 11.9)], duration=13.0)
    assert {cue.kind for cue in timeline.all_cues if cue.end > 4.1}.isdisjoint(
        {*counted, "unanswered_question", "gap", "floor_transfer"}
    )


def test_a_question_soon_after_music_can_still_go_unanswered():
    later = [(name, start + 10, end + 10, text) for name, start, end, text in ASKED]
    assert conversation(later, events=[("music", "", 0.0, 10.4)]).cues("unanswered_question")


def test_a_note_taken_for_speech_is_dropped_but_a_word_in_the_music_stays():
    blips = tuple(Speech(start=start, end=start + 0.3, voice="voice1") for start in (2.0, 5.0, 11.0))
    found = Findings(
        speech=blips,
        words=(ObservedWord(start=5.0, end=5.3, text="Yes!"),),
        events=(Event(kind="music", start=0.0, end=10.0),),
    )
    assert Assembly(Extraction()).attributed(found).speech == blips[1:]


def test_a_musical_opening_is_told_as_music(data):
    settings = Settings(extraction=Extraction(only=("words",), whisper="tiny", speakers=1))
    timeline = socialsig.analyze(data / "reported" / "music_intro.flac", settings)
    (music,) = timeline.cues("music")
    assert (music.start, music.end) == pytest.approx((0, 12), abs=0.3)
    assert [cue.kind for cue in timeline.cues(span=music.span) if cue.kind != "unobserved_video"] == ["music"]
    told = script.render(timeline)
    assert "s of music." in told and "silence" not in told
